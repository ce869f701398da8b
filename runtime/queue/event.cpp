#include <kerjit/error.hpp>
#include <kerjit/runtime/queue.hpp>

#include "runtime/queue/queue_state.hpp"

namespace kerjit {

class runtime::event_state final : public detail::counted {
 public:
  explicit event_state(ordered_stream& stream)
      : stream_{stream.shared_from_this()}, mark_{stream.mark_timed()} {}

  [[nodiscard]] ordered_stream& stream() const { return *stream_; }

  /// Throws in a forked child.
  [[nodiscard]] const std::shared_ptr<backend::event>& mark() const {
    stream_->device().check_process();
    return mark_;
  }

 private:
  std::shared_ptr<ordered_stream> stream_;
  std::shared_ptr<backend::event> mark_;
};

event queue::record_event() {
  state_->flush("record an event");
  return detail::access::make<event>(
      detail::shared<runtime::event_state>{new runtime::event_state{state_->stream()}});
}

void queue::wait_for(const event& other) {
  state_->flush("wait for an event");
  if (const auto& state = detail::access::state(other)) {
    state_->stream().wait_for(state->mark(), state->stream().device());
  }
}

bool event::is_complete() const { return !state_ || state_->mark()->is_complete(); }

void event::wait() const {
  if (state_) state_->stream().wait(*state_->mark());
}

double elapsed_seconds(const event& start, const event& end) {
  const auto& first = detail::access::state(start);
  const auto& last = detail::access::state(end);
  if (!first || !last || &first->stream().device() != &last->stream().device()) {
    throw error{errc::invalid, "elapsed_seconds needs two events that were recorded on one device"};
  }
  start.wait();
  end.wait();
  return last->mark()->seconds_since(*first->mark());
}

}  // namespace kerjit
