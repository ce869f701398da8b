#include "runtime/device/printer.hpp"
#include "dsl/ir/print_format.hpp"

#include <bit>
#include <cstdio>
#include <new>
#include <vector>

namespace kerjit::runtime {

printer::~printer() {
  if (log_ != nullptr) pinned_.free(log_, sizeof(ir::print_log));
}

std::uint64_t printer::log_address() {
  const std::scoped_lock lock{mutex_};
  if (log_ == nullptr) log_ = new (pinned_.allocate(sizeof(ir::print_log))) ir::print_log();
  return reinterpret_cast<std::uintptr_t>(log_.load());
}

bool printer::write_lines() {
  if (device_.was_reset()) return true;
  const std::scoped_lock lock{mutex_};
  ir::print_log& log = *log_;
  const auto word = [&](std::uint64_t position) {
    return std::atomic_ref{log.ring.at(position % ir::print_log::capacity)};
  };
  const std::uint64_t end = std::atomic_ref{log.placed}.load();
  const std::uint64_t start = log.freed;
  std::uint64_t next = start;
  std::vector<std::uint64_t> values;
  while (next < end && word(next).load() != 0) {
    const auto heading = std::bit_cast<ir::print_log::heading>(word(next++).exchange(0));
    values.resize(heading.values);
    for (std::uint64_t& each : values) each = word(next++).exchange(0);
    const std::shared_ptr<const jit::artifact> kernel = tokens_.find(heading.kernel_token);
    if (kernel && heading.format < kernel->messages.size())
      ir::print_line(kernel->messages[heading.format].c_str(), values.data(), values.size());
    std::atomic_ref{log.freed}.store(next, std::memory_order_release);
  }
  if (next != start) static_cast<void>(std::fflush(stdout));
  return next == end;
}

}  // namespace kerjit::runtime
