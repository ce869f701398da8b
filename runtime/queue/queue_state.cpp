#include "runtime/queue/queue_state.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <string>

#include "runtime/backend/argument_block.hpp"
#include "runtime/memory/allocation.hpp"

namespace kerjit::runtime {
namespace {

/// A long batch runs in pieces, so that the device works while the host collects. The first are short.
constexpr std::size_t shortest_piece = 32;
constexpr std::size_t longest_piece = 256;
/// While kernels are missing it pays to see more of them, up to this.
constexpr std::size_t longest_cold_piece = 8192;
/// Later pieces share their graphs.
constexpr std::size_t distinct_pieces = 16;

/// On all threads. It spares a launch the look at its own thread's.
std::atomic<int> open_collections{0};
thread_local int own_collections = 0;

ir::byte_range destination_of(const backend::command& command) {
  if (const auto* copy = std::get_if<backend::copy_command>(&command))
    return ir::byte_range::of(copy->to, copy->size_bytes);
  const auto& fill = std::get<backend::fill_command>(command);
  return ir::byte_range::of(fill.to, fill.count * fill.pattern_bytes);
}

/// Runs `body` and returns what it threw, if anything.
std::exception_ptr attempt(detail::callback body) {
  try {
    body();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

queue_state::~queue_state() { stream_->close(); }

ordered_stream& queue_state::stream() const {
  device_.check_process();
  return *stream_;
}

const queue_state::recording* queue_state::own_recording() {
  const auto own = std::find_if(recordings_.rbegin(), recordings_.rend(), [](const recording& each) {
    return each.thread == std::this_thread::get_id();
  });
  return own == recordings_.rend() ? nullptr : &*own;
}

command_list* queue_state::own_batch() {
  const std::thread::id self = std::this_thread::get_id();
  if (author_ != self) run_batch();
  const auto own = open_batches_.find(self);
  if (own == open_batches_.end()) return nullptr;
  rethrow(std::exchange(own->second.failure, nullptr));
  author_ = self;
  return &batch_;
}

collection queue_state::own_collection() {
  if (!is_deferring()) return {};
  const std::scoped_lock lock{mutex_};
  const recording* const own = own_recording();
  if (own == nullptr) return {};
  return own->call.purpose == collected_for::compiling ? collection::precompiling() : own->call;
}

void queue_state::check_may_run() {
  if (open_collections.load(std::memory_order_relaxed) == 0 || own_collections == 0 || is_recording()) return;
  if (collection::precompiling().id == 0) {
    throw error{errc::invalid,
                "a queue is given work inside another queue's record, update, repeat_while or launch_tuned, "
                "which would leave it out; "
                "give it all to that queue, whose graphs run independent work side by side"};
  }
  throw error{errc::invalid,
              "a queue is given work inside another queue's precompile or launch_tuned, where nothing may "
              "run; to compile for two queues, call one's precompile inside the other's"};
}

bool queue_state::is_only_compiling() {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(recordings_, [](const recording& each) {
    return each.thread == std::this_thread::get_id() && each.call.purpose == collected_for::compiling;
  });
}

void queue_state::run_open_batch() {
  const std::scoped_lock lock{mutex_};
  run_batch_and_report();
}

void queue_state::flush_home_of(allocation& memory) {
  const std::shared_ptr<ordered_stream> home = memory.home_to_follow(*stream_);
  if (!home) return;
  home->batch().flush();
  // It may be a temporary, which this queue's batch is about to keep.
  if (memory.mark_counted_by(*stream_)) make_room(memory.size_bytes());
}

template <class UseOf>
bool queue_state::announce_each(memory_list memory, UseOf use_of) {
  check_may_run();
  const auto is_routine = [&](detail::counted* each) {
    return each == nullptr || as_allocation(each)->is_routine_for(*stream_);
  };
  if (std::ranges::all_of(memory, is_routine)) return true;
  // A kernel may read through one argument what it has written through another.
  for (const bool overwrites : {true, false}) {
    for (std::size_t n = 0; n < memory.size(); ++n) {
      const memory_use use = use_of(n);
      if (use.overwrites() != overwrites || is_routine(memory[n])) continue;
      allocation& used = *as_allocation(memory[n]);
      flush_home_of(used);
      if (!used.contents().is_settled()) used.contents().note_use(use, own_collection());
      if (use.writes) used.note_writer(*stream_);
    }
  }
  return false;
}

void queue_state::announce(memory_list memory, std::span<const memory_use> uses) {
  announce_each(memory, [&](std::size_t n) { return uses[n]; });
}

template <class Add>
bool queue_state::defer(memory_list memory, Add add) {
  if (!is_deferring()) return false;
  const std::scoped_lock lock{mutex_};
  const recording* const own = recordings_.empty() ? nullptr : own_recording();
  command_list* const work = own != nullptr ? own->work : own_batch();
  if (work == nullptr) return false;
  add(*work);
  if (own != nullptr && own->call.purpose == collected_for::compiling) return true;
  for (detail::counted* const each : memory) work->hold(each);
  const std::size_t full =
      batch_.is_compiled() ? std::min(shortest_piece << piece_, longest_piece) : longest_cold_piece;
  if (work == &batch_ && batch_.size() >= full) run_batch_and_report();
  return true;
}

void queue_state::launch(launch_plan& plan, memory_list memory) {
  // A promise about an empty launch says nothing about the one before that.
  if (skipped_launch_.load(std::memory_order_relaxed)) plan.drop_promise();
  skipped_launch_.store(plan.is_empty(), std::memory_order_relaxed);
  if (plan.is_empty()) return;
  const bool is_routine = announce_each(memory, [&](std::size_t n) {
    const ir::parameter& parameter = plan.kernel().metadata().parameters[n];
    std::uint64_t address = 0;
    if (parameter.is_global_memory())
      address = read_argument<ir::span_argument>(plan.arguments(), parameter).address;
    return memory_use{parameter.read, parameter.written, plan.kernel().fingerprint(), {address, address}};
  });
  for (const std::uint32_t n : plan.kernel().canonical().choices.leaked)
    detail::note_address_taken(memory[n]);
  if (defer(memory, [&](command_list& work) { work.add_launch(plan); })) return count_work();
  variant_pointer variant = plan.kernel().get(plan.query());
  backend::launch_command& command = plan.bind(variant);
  const bool is_captured = stream_->is_captured();
  if (!is_routine || is_captured) note_uses(*stream_, memory);
  if (is_captured) stream_->keep_for_capture(variant);
  stream_->launch(command, variant->metadata(), variant->reports_faults, plan.is_independent());
  count_work();
}

void queue_state::run_now(const backend::command& command, memory_list memory) {
  note_uses(*stream_, memory);
  stream_->run({&command, 1});
}

void queue_state::submit(const backend::command& command, memory_list memory) {
  if (!defer(memory, [&](command_list& work) { work.add(command); })) run_now(command, memory);
  count_work();
}

void queue_state::copy(const backend::copy_command& command, detail::counted* from, detail::counted* to) {
  const std::array memory{from, to};
  announce(memory, copy_uses(destination_of(command)));
  submit(command, memory);
}

void queue_state::write(const backend::command& command, detail::counted* to, detail::counted* staged) {
  const std::array memory{staged, to};
  first_contents* const contents = to != nullptr ? &as_allocation(to)->contents() : nullptr;
  if (contents != nullptr && !contents->is_settled() && contents->takes_data(own_collection())) {
    run_now(command, memory);
  } else {
    announce(memory, copy_uses(destination_of(command)));
  }
  submit(command, memory);
}

void queue_state::announce_collected(const command_list& work, collection call) {
  for (const detail::allocation_handle& each : work.memory()) {
    if (!each->contents().is_settled()) each->contents().note_graph_launch(call);
    flush_home_of(*each);
    each->note_writer(*stream_);
  }
}

void queue_state::repeat_while(const bool* flag, detail::counted* flags_owner, detail::callback body) {
  check_may_run();
  const auto add_loop = [&] {
    std::size_t start = 0;
    defer({}, [&](command_list& work) {
      start = work.size();
      work.add(backend::loop_start{});
    });
    const std::array memory{flags_owner};
    const std::exception_ptr thrown = attempt([&] {
      body();
      announce(memory, std::array{memory_use{.reads = true}});
    });
    device_.check_process();
    defer(memory,
          [&](command_list& work) { thrown ? work.truncate(start) : work.add(backend::loop_end{flag}); });
    rethrow(thrown);
    count_work();
  };
  if (is_recording()) return add_loop();

  collection call;
  command_list loop = collect(
      [&] {
        call = own_collection();
        add_loop();
      },
      collected_for::graph);
  rethrow(loop.compile(device_));
  announce_collected(loop, call);
  batch([&] {
    defer({}, [&](command_list& work) {
      work.append(loop);
      loop.clear();
      // A loop cannot change over to a kernel that arrives later, and outside a batch it has no other chance.
      if (open_batches_.at(std::this_thread::get_id()).depth == 1) patience_ = patience::waits_for_compiler;
    });
  });
}

void queue_state::run(replay& graph, collection recorded) {
  check_may_run();
  announce_collected(graph.work(), recorded);
  if (!defer({}, [&](command_list& work) { work.append(graph.work()); })) graph.run(*stream_);
  if (graph.work().size() > 0) count_work();
}

void queue_state::run_batch() {
  // What came before a launch that fails to compile still runs, as it would outside a batch.
  const std::exception_ptr refusal = batch_.compile(device_);
  const std::exception_ptr failure = attempt([&] {
    if (batch_.size() == 0) return;
    batches_.run(batch_, std::exchange(piece_, std::min(piece_ + 1, distinct_pieces)), *stream_, device_,
                 patience_);
  });
  batch_.clear();
  patience_ = patience::none;
  piece_bytes_ = 0;
  stream_->batch().note_ran();
  if (failure || refusal) open_batches_.at(author_).failure = failure ? failure : refusal;
}

void queue_state::run_batch_and_report() {
  run_batch();
  if (const auto own = open_batches_.find(std::this_thread::get_id()); own != open_batches_.end())
    rethrow(std::exchange(own->second.failure, nullptr));
}

void queue_state::batch(detail::callback body) {
  ordered_stream& own_stream = stream();
  if (is_recording()) return body();
  const std::thread::id self = std::this_thread::get_id();
  std::unique_lock lock{mutex_};
  if (open_batches_.empty()) {
    piece_ = 0;
    own_stream.batch().set_owner(this);
  }
  open_batch& own = open_batches_[self];
  ++own.depth;
  ++scopes_;
  lock.unlock();
  const std::exception_ptr thrown = attempt(body);
  device_.check_process();
  lock.lock();
  std::exception_ptr failure;
  if (--own.depth == 0) {
    if (author_ == self) run_batch();
    failure = own.failure;
    open_batches_.erase(self);
  }
  if (open_batches_.empty()) own_stream.batch().set_owner(nullptr);
  --scopes_;
  rethrow(failure ? failure : thrown);
}

command_list queue_state::collect(detail::callback body, collected_for purpose) {
  command_list work;
  std::unique_lock lock{mutex_};
  const collection call = collection::begin(purpose);
  recordings_.push_back({std::this_thread::get_id(), &work, call});
  ++scopes_;
  lock.unlock();
  const bool starts_precompile = purpose == collected_for::compiling && collection::precompiling().id == 0;
  if (starts_precompile) collection::precompiling() = call;
  ++open_collections;
  ++own_collections;
  const std::exception_ptr thrown = attempt(body);
  --own_collections;
  --open_collections;
  if (starts_precompile) collection::precompiling() = {};
  device_.check_process();
  lock.lock();
  std::erase_if(recordings_, [&](const recording& each) { return each.work == &work; });
  --scopes_;
  rethrow(thrown);
  return work;
}

void queue_state::make_room(std::size_t size_bytes) {
  const std::size_t limit_bytes = device().limits().backlog_bytes;
  if (is_deferring()) {
    const std::scoped_lock lock{mutex_};
    if (own_recording() == nullptr && open_batches_.contains(std::this_thread::get_id())) {
      if (piece_bytes_ > 0 && piece_bytes_ + size_bytes > limit_bytes) run_batch_and_report();
      piece_bytes_ += size_bytes;
    }
  }
  device_.garbage().limit_debts(*stream_, limit_bytes);
}

void queue_state::flush(std::string_view action) {
  device_.check_process();
  if (!is_deferring()) return;
  const std::scoped_lock lock{mutex_};
  if (own_recording() != nullptr) {
    throw error{errc::invalid, "a queue cannot " + std::string{action} +
                                   " inside record, update, repeat_while or precompile, where nothing runs"};
  }
  run_batch_and_report();
}

}  // namespace kerjit::runtime
