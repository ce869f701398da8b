#include <kerjit/error.hpp>
#include <kerjit/runtime/queue.hpp>

#include <mutex>

#include "runtime/queue/queue_state.hpp"

namespace kerjit {

class runtime::graph_state final : public detail::counted {
 public:
  explicit graph_state(detail::shared<queue_state> recorder) : recorder_{std::move(recorder)} {}

  void record(detail::callback body) {
    ordered_stream& stream = recorder_->stream();
    collection call;
    const auto note_call = [&] {
      call = recorder_->own_collection();
      body();
    };
    command_list work = recorder_->collect(note_call, collected_for::graph);
    if (const std::exception_ptr failure = work.compile(recorder_->device())) std::rethrow_exception(failure);
    const std::vector<ir::byte_range> abandoned = abandoned_memory(work);
    command_list fused = fuse(work, abandoned, recorder_->device(), patience::waits_for_compiler).work;
    fused.take_memory_of(work);
    release_untouched(fused, abandoned);
    fused.plan(stream);
    const std::scoped_lock lock{mutex_};
    replay_.exchange(fused, stream.device().backend());
    size_ = work.size();
    recorded_ = call;
  }

  void launch(queue_state& on) {
    if (&on.device() != &recorder_->device()) {
      throw error{errc::invalid, "a graph runs only on queues of the device that it was recorded for"};
    }
    const std::scoped_lock lock{mutex_};
    on.run(replay_, recorded_);
  }

  std::size_t size() {
    const std::scoped_lock lock{mutex_};
    return size_;
  }

 private:
  detail::shared<queue_state> recorder_;
  std::mutex mutex_;
  replay replay_;
  collection recorded_;
  std::size_t size_ = 0;
};

namespace {

runtime::graph_state& recorded(const graph& work) {
  const auto& state = detail::access::state(work);
  if (!state) throw error{errc::invalid, "this graph is empty: it did not come from queue::record"};
  return *state;
}

}  // namespace

graph queue::record(detail::callback body) {
  auto work =
      detail::access::make<graph>(detail::shared<runtime::graph_state>{new runtime::graph_state{state_}});
  work.update(body);
  return work;
}

void queue::launch(const graph& work) { recorded(work).launch(*state_); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes what the handle names
void graph::update(detail::callback body) { recorded(*this).record(body); }

std::size_t graph::size() const { return state_ ? state_->size() : 0; }

}  // namespace kerjit
