#include "runtime/cpu/stream.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <cwchar>
#include <memory>
#include <utility>
#include <vector>

#include "dsl/ir/rounding.hpp"
#include "runtime/backend/loops.hpp"
#include "runtime/cpu/launch.hpp"

namespace kerjit::backend::cpu {
namespace {

/// A copy or a fill up to this is not worth another core.
constexpr std::size_t brief_bytes = std::size_t{128} << 10;
/// A longer one is shared out in pieces so small that each core gets much the same bytes as from a kernel.
constexpr std::size_t piece_bytes = std::size_t{16} << 10;

struct marker final : event {
  explicit marker(std::shared_ptr<work_queue> in) : queue{std::move(in)}, point{queue->last()} {}

  [[nodiscard]] bool is_complete() const override {
    const bool is_reached = queue->has_reached(point);
    if (is_reached) tell_host();
    return is_reached;
  }
  void wait() const override {
    queue->wait(point);
    tell_host();
  }
  void tell_host() const {
    if (checked) checked->tell_host(finished);
  }
  [[nodiscard]] double seconds_since(const event& start) const override {
    return std::chrono::duration<double>{time - static_cast<const marker&>(start).time}.count();
  }

  std::shared_ptr<work_queue> queue;
  work_queue::ticket point;
  std::chrono::steady_clock::time_point time;
  std::shared_ptr<traffic> checked;  ///< Only in the checked mode.
  traffic::clock finished;
};

/// With their own arguments.
struct kept_commands {
  explicit kept_commands(std::span<const command> borrowed) : commands{borrowed.begin(), borrowed.end()} {
    for (command& each : commands) {
      if (auto* launch = std::get_if<launch_command>(&each))
        launch->arguments =
            runtime::argument_block{blocks.emplace_back(launch->arguments.begin(), launch->arguments.end())};
    }
  }

  std::vector<command> commands;
  std::vector<std::vector<std::byte>> blocks;
};

std::size_t bytes_of(const copy_command& copy) { return copy.size_bytes; }
std::size_t bytes_of(const fill_command& fill) { return fill.count * fill.pattern_bytes; }

void transfer(const copy_command& copy, std::size_t offset, std::size_t size_bytes) {
  std::memcpy(static_cast<std::byte*>(copy.to) + offset, static_cast<const std::byte*>(copy.from) + offset,
              size_bytes);
}

/// `offset` is a whole number of patterns.
void transfer(const fill_command& fill, std::size_t offset, std::size_t size_bytes) {
  std::byte* const to = static_cast<std::byte*>(fill.to) + offset;
  if (fill.pattern_bytes == 1) return void(std::memset(to, static_cast<int>(fill.pattern[0]), size_bytes));
  if (fill.pattern_bytes == sizeof(wchar_t)) {
    wchar_t word = 0;
    std::memcpy(&word, fill.pattern.data(), sizeof word);
    return void(std::wmemset(reinterpret_cast<wchar_t*>(to), word, size_bytes / sizeof word));
  }
  // What has been written is doubled until it is a block that stays in the nearest cache, and that is
  // repeated.
  constexpr std::size_t block_bytes = 8192;
  std::memcpy(to, fill.pattern.data(), fill.pattern_bytes);
  for (std::size_t done = fill.pattern_bytes, next = 0; done < size_bytes; done += next) {
    next = std::min({done, block_bytes, size_bytes - done});
    std::memcpy(to + done, to, next);
  }
}

class cpu_stream final : public stream {
 public:
  cpu_stream(pool& threads, std::uint32_t checks, std::shared_ptr<traffic> others)
      : pool_{threads}, queue_{threads.make_queue()} {
    if (checks != 0) launch_memory_.checks.emplace(checks, std::move(others));
  }
  cpu_stream(const cpu_stream&) = delete;
  cpu_stream& operator=(const cpu_stream&) = delete;
  ~cpu_stream() override {
    queue_->wait(queue_->last());
    pool_.remove(*queue_);
  }

  void run(const launch_command& launch) override {
    if (!launch_memory_.checks && is_brief(launch) && is_idle())
      return run_launch(launch, *queue_, launch_memory_);
    launch_command next = launch;
    if (launch_memory_.checks) {
      next.independent &= launch_memory_.checks->follows_launch();
      const ir::metadata& kernel = static_cast<const kernel_function&>(*launch.code).artifact.metadata;
      queue_->submit(
          [this, ticket = order().submit(launch, kernel)] { launch_memory_.checks->admit(ticket); });
    }
    queue_->submit([this, command = next,
                    arguments = std::vector(launch.arguments.begin(), launch.arguments.end())]() mutable {
      command.arguments = runtime::argument_block{arguments};
      run_launch(command, *queue_, launch_memory_);
    });
  }

  void run(const copy_command& copy) override {
    check_transfer(ir::byte_range::of(copy.to, copy.size_bytes),
                   ir::byte_range::of(copy.from, copy.size_bytes));
    const work_queue::ticket done = start(copy);
    if (copy.borrows_host_memory) {
      queue_->wait(done);
      tell_host();
      queue_->rethrow_failure();
    }
  }

  void run(const fill_command& fill) override {
    check_transfer(ir::byte_range::of(fill.to, fill.count * fill.pattern_bytes), {});
    start(fill);
  }

  void run_loop(std::span<const command> loop) override {
    // The checks follow each command from its submission.
    if (launch_memory_.checks) return stream::run_loop(loop);
    queue_->submit([this, own = std::make_shared<kept_commands>(loop)] {
      follow_loops(
          own->commands, [this](const auto& each) { perform(each); },
          [](const loop_end& end) { return *end.flag && !has_failed(end); });
    });
  }

  void* allocate(std::size_t size_bytes) override {
    void* const memory = allocate_memory(size_bytes);
    if (launch_memory_.checks) order().all()->allocate(order().id(), ir::byte_range::of(memory, size_bytes));
    return memory;
  }

  void free(void* memory, std::size_t size_bytes) override {
    const auto release = [this, memory, size_bytes] {
      if (launch_memory_.checks) order().all()->free(order().id(), ir::byte_range::of(memory, size_bytes));
      free_memory(memory);
    };
    is_idle() ? release() : void(queue_->submit(release));
  }

  std::shared_ptr<event> mark(bool timed) override {
    auto here = std::make_shared<marker>(queue_);
    if (launch_memory_.checks) {
      here->checked = order().all();
      const auto note = [this, here] { here->finished = here->checked->of(order().id()); };
      is_idle() ? note() : void(here->point = queue_->submit(note));
    }
    if (timed) here->point = queue_->submit([here] { here->time = std::chrono::steady_clock::now(); });
    return here;
  }

  void wait_for(std::shared_ptr<const event> other) override {
    if (other->is_complete()) return;
    queue_->submit([this, other = std::move(other)] {
      other->wait();
      if (launch_memory_.checks)
        order().all()->tell(order().id(), static_cast<const marker&>(*other).finished);
    });
  }

  void wait() override {
    if (launch_memory_.checks) launch_memory_.checks->interrupt();
    queue_->wait(queue_->last());
    tell_host();
    queue_->rethrow_failure();
  }

  void report_failure() override {
    queue_->rethrow_failure();
    if (launch_memory_.checks) order().report_changed_source();
  }

 private:
  /// Then work that takes less time than handing it over is done at once, by the caller.
  [[nodiscard]] bool is_idle() const { return queue_->has_reached(queue_->last()); }

  /// Only in the checked mode.
  [[nodiscard]] const queue_order& order() const { return launch_memory_.checks->queue(); }

  void tell_host() const {
    if (launch_memory_.checks) order().all()->tell_host(order().all()->of(order().id()));
  }

  void check_transfer(ir::byte_range written, ir::byte_range read) {
    if (!launch_memory_.checks) return;
    launch_memory_.checks->interrupt();
    if (work_queue::task check = launch_memory_.checks->submit(written, read))
      queue_->submit(std::move(check));
  }

  template <class Transfer>
  work_queue::ticket start(const Transfer& work) {
    if (bytes_of(work) > brief_bytes || !is_idle()) return queue_->submit([this, work] { perform(work); });
    perform(work);
    return 0;
  }

  void perform(const launch_command& launch) { run_launch(launch, *queue_, launch_memory_); }

  template <class Transfer>
  void perform(const Transfer& work) {
    const std::size_t size_bytes = bytes_of(work);
    if (size_bytes <= brief_bytes) return transfer(work, 0, size_bytes);
    queue_->parallel_for(ir::divide_up(size_bytes, piece_bytes), loop_order::any,
                         [&](std::uint64_t begin, std::uint64_t end, std::uint32_t /*seat*/) {
                           transfer(work, begin * piece_bytes,
                                    std::min(end * piece_bytes, size_bytes) - (begin * piece_bytes));
                         });
  }

  pool& pool_;
  std::shared_ptr<work_queue> queue_;
  launch_memory launch_memory_;
};

}  // namespace

std::unique_ptr<stream> make_stream(pool& threads, std::uint32_t checks, std::shared_ptr<traffic> others) {
  return std::make_unique<cpu_stream>(threads, checks, std::move(others));
}

}  // namespace kerjit::backend::cpu
