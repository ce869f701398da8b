#include "runtime/device/printer.hpp"

#include <array>
#include <bit>
#include <cstdio>
#include <new>
#include <vector>

namespace kerjit::runtime {
namespace {

std::string format_field(const std::string& field, std::uint64_t bits) {
  // A width and a precision have three digits each.
  std::array<char, 2048> text{};
  const auto print = [&](auto number) {
    return std::snprintf(text.data(), text.size(), field.c_str(), number);
  };
  if (std::string_view{"gGfFeEaA"}.find(field.back()) != std::string_view::npos) {
    print(std::bit_cast<double>(bits));
  } else if (std::string_view{"duxXo"}.find(field.back()) != std::string_view::npos) {
    field.find("ll") != std::string::npos ? print(static_cast<unsigned long long>(bits))
                                          : print(static_cast<unsigned>(bits));
  }
  return text.data();
}

}  // namespace

std::string format_line(std::string_view format, std::span<const std::uint64_t> values) {
  std::string line;
  for (std::size_t start = format.find('%'); start != std::string_view::npos; start = format.find('%')) {
    const std::size_t letter = format.find_first_not_of("-+ #.l0123456789", start + 1);
    if (letter == std::string_view::npos) break;
    line += format.substr(0, start);
    if (format[letter] == '%') {
      line += '%';
    } else if (!values.empty()) {
      line += format_field(std::string{format.substr(start, letter + 1 - start)}, values.front());
      values = values.subspan(1);
    }
    format.remove_prefix(letter + 1);
  }
  return line += format;
}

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
      static_cast<void>(std::fputs(format_line(kernel->messages[heading.format], values).c_str(), stdout));
    std::atomic_ref{log.freed}.store(next, std::memory_order_release);
  }
  if (next != start) static_cast<void>(std::fflush(stdout));
  return next == end;
}

}  // namespace kerjit::runtime
