#include "runtime/device/ordered_stream.hpp"

#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <new>
#include <thread>

#include "runtime/backend/argument_block.hpp"
#include "runtime/backend/loops.hpp"
#include "runtime/backend/messages.hpp"

namespace kerjit::runtime {
namespace {

bool is_claimed(ir::queue_record* record) {
  return record != nullptr && std::atomic_ref{record->fault.claimed}.load(std::memory_order_acquire) != 0;
}

/// Makes a call of the back end whose failure the user will be told.
template <class Call>
void on_users_behalf(device_resources& device, Call call) {
  try {
    call();
  } catch (const error& failure) {
    device.note_thrown(failure);
    throw;
  }
}

/// Stands for work whose end cannot be seen: that of a lost device, or of a capture that outlived its queue.
class no_event final : public backend::event {
 public:
  [[nodiscard]] bool is_complete() const override { return true; }
  void wait() const override {}
  [[nodiscard]] double seconds_since(const event& /*start*/) const override { return 0; }
};

}  // namespace

ordered_stream::ordered_stream(device_resources& device, std::unique_ptr<backend::stream> stream,
                               bool is_shared)
    : device_{device}, stream_{std::move(stream)}, is_shared_{is_shared}, planner_{device.limits()} {}

ordered_stream::~ordered_stream() {
  if (record_ != nullptr) device_.pinned().free(record_, sizeof(ir::queue_record));
}

std::unique_lock<std::mutex> ordered_stream::interrupt() {
  std::unique_lock lock{mutex_};
  planner_.interrupt();
  return lock;
}

void ordered_stream::launch(backend::launch_command& command, const ir::metadata& kernel, bool reports_faults,
                            bool independent) {
  if (reports_faults) command.arguments.set_fault_record(fault_record_for(kernel));
  command.independent = independent;
  const std::scoped_lock lock{mutex_};
  has_new_spinner_ |= command.may_spin;
  if (device_.overlaps()) {
    command.arguments.set_ordering(is_shared_.load(std::memory_order_relaxed)
                                       ? planner_.plan_among_strangers(command)
                                       : planner_.plan(command, kernel, independent));
  }
  try {
    on_users_behalf(device_, [&] { stream_->run(command); });
  } catch (...) {
    planner_.interrupt();  // It has counted a launch that did not happen.
    throw;
  }
}

void ordered_stream::run(std::span<const backend::command> commands, backend::graph* replayable,
                         bool may_spin) {
  if (replayable != nullptr) device_.prints().flush();
  const auto lock = interrupt();
  has_new_spinner_ |= may_spin;
  on_users_behalf(device_, [&] {
    if (replayable != nullptr && !is_captured()) return stream_->replay(*replayable, commands);
    backend::run_all(*stream_, commands);
  });
}

void* ordered_stream::allocate(std::size_t size_bytes) {
  // Memory from a captured stream would belong to the graph, and exist only while that runs.
  if (is_captured()) return device_.allocate_now(size_bytes);
  const auto lock = interrupt();
  void* const spare = spares_.take(size_bytes);
  return spare != nullptr ? spare : stream_->allocate(size_bytes);
}

bool ordered_stream::try_free(void* memory, std::size_t size_bytes) noexcept {
  const auto lock = interrupt();
  try {
    if (end_ || is_captured()) return false;
    const auto free = [&](const spare_blocks::block& one) { stream_->free(one.memory, one.size_bytes); };
    // The host can touch its own memory at any time, and a checker must see each block's end.
    const bool keeps = !device_.has().host_memory && device_.settings().compile.checks == 0;
    if (keeps && spares_.keep({memory, size_bytes}, free)) return true;
    free({memory, size_bytes});
    return true;
  } catch (const error&) {
    return false;
  }
}

void ordered_stream::release_spares() noexcept {
  std::unique_lock lock{mutex_};
  const std::vector<spare_blocks::block> all = spares_.take_all();
  lock.unlock();
  for (const spare_blocks::block& each : all) {
    device_.garbage().after({shared_from_this()}, [&device = device_, each] {
      device.free_now(each.memory, each.size_bytes);
      return true;
    });
  }
}

std::shared_ptr<backend::event> ordered_stream::mark_timed() {
  const auto lock = interrupt();
  return stream_->mark(true);
}

std::shared_ptr<backend::event> ordered_stream::mark_unless_captured() {
  const auto lock = interrupt();
  if (end_) return end_;
  return is_captured() ? nullptr : stream_->mark(false);
}

bool ordered_stream::may_be_spinning() {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(has_new_spinner_, false) && (end_ || !is_captured())) {
    planner_.interrupt();
    after_spinners_ = end_ ? end_ : stream_->mark(false);
  }
  if (after_spinners_ && after_spinners_->is_complete()) after_spinners_ = nullptr;
  return after_spinners_ != nullptr;
}

void ordered_stream::wait_for(std::shared_ptr<const backend::event> other,
                              const device_resources& its_device) {
  if (!device_.shares_back_end_with(its_device)) return other->wait();
  const auto lock = interrupt();
  stream_->wait_for(std::move(other));
  // An event from a capture draws this stream into it.
  if (stream_->is_captured()) is_shared_ = true;
}

void ordered_stream::wait() {
  if (is_captured()) throw error{errc::invalid, "a queue cannot wait while its stream is being captured"};
  interrupt().unlock();
  on_users_behalf(device_, [&] { stream_->wait(); });
  after_wait();
}

void ordered_stream::wait(const backend::event& mark) {
  on_users_behalf(device_, [&] { mark.wait(); });
  after_wait();
}

void ordered_stream::after_wait() {
  device_.prints().flush();
  stream_->report_failure();
  report_fault();
  report_lost_lines();
  device_.garbage().collect();
}

void ordered_stream::report_fault() {
  ir::queue_record* const record = record_.load(std::memory_order_acquire);
  if (!is_claimed(record)) return;
  const auto lock = interrupt();
  // The kernel that claimed the record may still be filling it in.
  if (end_) {
    end_->wait();
  } else {
    stream_->wait();
  }
  if (!is_claimed(record)) return;
  const auto culprit = device_.tokens().find(record->fault.kernel_token);
  throw error{errc::device_fault, describe_fault(std::exchange(record->fault, {}), culprit.get())};
}

void ordered_stream::report_lost_lines() {
  ir::queue_record* const record = record_.load(std::memory_order_acquire);
  if (record == nullptr) return;
  const std::uint64_t lost = std::atomic_ref{record->lost_lines}.load();
  std::uint64_t reported = reported_lines_;
  if (lost <= reported || !reported_lines_.compare_exchange_strong(reported, lost)) return;
  throw error{
      errc::device_fault,
      fmt::format("print lost {} lines, as the device holds only {} MiB of them between waits: 8 bytes "
                  "for each line and for each value",
                  lost - reported, sizeof(ir::print_log::ring) >> 20U)};
}

void* ordered_stream::share() {
  const auto lock = interrupt();
  void* const native = stream_->native();
  is_shared_ = true;
  return native;
}

void ordered_stream::keep_for_capture(std::shared_ptr<const void> object) {
  std::shared_ptr<keepsakes> kept;
  const std::scoped_lock lock{mutex_};
  if (auto capture = stream_->mark_end_of_captured_graph(); capture != capture_) {
    capture_ = std::move(capture);
    kept_for_capture_ = kept = std::make_shared<keepsakes>(1, shared_from_this());  // For its fault record.
    device_.garbage().after(capture_, [kept] { return true; });
  }
  kept = kept_for_capture_.lock();
  if (kept) kept->push_back(std::move(object));
}

std::uint64_t ordered_stream::fault_record() {
  if (record_.load(std::memory_order_acquire) == nullptr) {
    const std::scoped_lock lock{mutex_};
    if (record_ == nullptr)
      record_ = new (device_.pinned().allocate(sizeof(ir::queue_record))) ir::queue_record{};
  }
  return reinterpret_cast<std::uintptr_t>(record_.load(std::memory_order_relaxed));
}

std::uint64_t ordered_stream::fault_record_for(const ir::metadata& kernel) {
  const std::uint64_t address = fault_record();
  if (kernel.uses.print && !device_.has().host_calls) {
    std::atomic_ref{record_.load()->print_log}.store(device_.prints().log_address());
    device_.prints().flush();  // Makes room.
  }
  return address;
}

bool ordered_stream::has_unreported_fault(std::uint32_t token) const {
  ir::queue_record* const record = record_.load(std::memory_order_acquire);
  return is_claimed(record) && record->fault.kernel_token == token;
}

void ordered_stream::close() noexcept {
  std::shared_ptr<backend::event> end;
  try {
    end = mark_unless_captured();
    device_.prints().flush();
  } catch (const error&) {
    wait_quietly(*stream_);
  }
  {
    const std::scoped_lock lock{mutex_};
    end_ = end ? std::move(end) : std::make_shared<no_event>();
    is_shared_ = false;
  }
  release_spares();
  device_.garbage().after({shared_from_this()}, [self = shared_from_this()] { return true; });
}

void ordered_stream::throw_known_fault() {
  device_.prints().flush();
  stream_->report_failure();
  auto* const record = record_.load(std::memory_order_acquire);
  if (!is_claimed(record)) return report_lost_lines();
  // The kernel that claimed it may still be filling it in.
  std::this_thread::sleep_for(std::chrono::milliseconds{10});
  throw error{errc::device_fault,
              describe_fault(record->fault, device_.tokens().find(record->fault.kernel_token).get())};
}

std::vector<std::shared_ptr<ordered_stream>> lock_all(
    std::span<const std::weak_ptr<ordered_stream>> streams) {
  std::vector<std::shared_ptr<ordered_stream>> alive;
  for (const auto& each : streams) {
    if (auto locked = each.lock()) alive.push_back(std::move(locked));
  }
  return alive;
}

}  // namespace kerjit::runtime
