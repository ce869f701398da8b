#include "runtime/launch/overrun.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>
#include <span>

#include "jit/analysis/origins.hpp"
#include "runtime/backend/messages.hpp"

namespace kerjit::runtime {
namespace {

using ir::opcode;
using jit::sure_subscripts;

/// The least and the greatest value in any item.
struct extremes {
  std::int64_t low;
  std::int64_t high;

  [[nodiscard]] bool is_known() const { return low <= high; }
};

/// For a value that wraps, as a right program's may.
constexpr extremes unknown{1, 0};

constexpr extremes exactly(std::int64_t number) { return {number, number}; }

template <class T>
std::int64_t read(const std::byte* place) {
  T number;
  std::memcpy(&number, place, sizeof number);
  return number;
}

std::int64_t read_integer(const std::byte* place, ir::type type) {
  if (type == ir::type::i32) return read<std::int32_t>(place);
  if (type == ir::type::u32) return read<std::uint32_t>(place);
  if (type == ir::type::i16) return read<std::int16_t>(place);
  if (type == ir::type::u16) return read<std::uint16_t>(place);
  if (type == ir::type::i8) return read<std::int8_t>(place);
  return type == ir::type::u8 ? read<std::uint8_t>(place) : read<std::int64_t>(place);
}

extremes sum(extremes a, extremes b) {
  const bool wraps =
      __builtin_add_overflow(a.low, b.low, &a.low) || __builtin_add_overflow(a.high, b.high, &a.high);
  return wraps ? unknown : a;
}

extremes difference(extremes a, extremes b) {
  const bool wraps =
      __builtin_sub_overflow(a.low, b.high, &a.low) || __builtin_sub_overflow(a.high, b.low, &a.high);
  return wraps ? unknown : a;
}

extremes product(extremes a, std::int64_t factor) {
  if (__builtin_mul_overflow(a.low, factor, &a.low) || __builtin_mul_overflow(a.high, factor, &a.high))
    return unknown;
  return {std::min(a.low, a.high), std::max(a.low, a.high)};
}

extremes evaluate(const sure_subscripts::step& step, extremes a, extremes b, const launch_options& launch,
                  const std::byte* arguments) {
  const opcode op = step.op;
  if (op == opcode::add) return sum(a, b);
  if (op == opcode::cast) return a;
  if (op == opcode::multiply) return product(a, b.low);
  if (op == opcode::constant) return exactly(step.immediate);
  if (op == opcode::argument || op == opcode::specialization)
    return exactly(read_integer(arguments + step.immediate, step.type));
  if (op == opcode::subtract) return difference(a, b);
  if (op == opcode::negate) return difference(exactly(0), a);
  if (step.type == ir::type::u64 && a.low < 0) return unknown;
  if (op == opcode::divide) return b.low > 0 ? extremes{a.low / b.low, a.high / b.low} : unknown;
  if (op == opcode::shift_left || op == opcode::shift_right) {
    if (b.low < 0 || b.low > 30) return unknown;
    return op == opcode::shift_left ? product(a, std::int64_t{1} << b.low)
                                    : extremes{a.low >> b.low, a.high >> b.low};
  }
  const auto axis = static_cast<std::size_t>(step.immediate);
  const std::int64_t items = launch.global_size[axis];
  const std::int64_t group = launch.local_size[axis];
  if (op == opcode::local_id) return {0, group - 1};
  if (op == opcode::local_size) return exactly(group);
  if (op == opcode::group_id) return {0, (items / group) - 1};
  if (op == opcode::group_count) return exactly(items / group);
  if (op == opcode::global_id) return {0, items - 1};
  return exactly(op == opcode::global_size ? items : launch.global_offset[axis]);
}

/// Out of line, as most kernels have no steps.
[[gnu::noinline]] void evaluate_all(std::span<const sure_subscripts::step> steps,
                                    const launch_options& launch, const std::byte* arguments,
                                    std::span<extremes> slots) {
  std::size_t next = sure_subscripts::given_slots;
  for (const sure_subscripts::step& step : steps) {
    const extremes a = slots[step.a];
    const extremes b = slots[step.b];
    const extremes result = a.is_known() && b.is_known() ? evaluate(step, a, b, launch, arguments) : unknown;
    slots[next++] = result.low >= step.least && result.high <= step.most ? result : unknown;
  }
}

std::string describe_memory(const jit::origin& memory) {
  if (memory.parameter >= 0) return fmt::format("argument {}", memory.parameter + 1);
  return memory.space == jit::memory_space::local ? "work-group memory" : "an array";
}

}  // namespace

overrun_finder::overrun_finder(const ir::function& kernel) : kernel_{jit::find_sure_subscripts(kernel)} {
  std::set<std::uint32_t> words;
  for (const sure_subscripts::step& each : kernel_.steps) {
    if (each.op == opcode::argument || each.op == opcode::specialization)
      words.insert(static_cast<std::uint32_t>(each.immediate / 8 * 8));
  }
  for (const sure_subscripts::subscript& each : kernel_.subscripts) {
    if (each.bound_argument != 0) words.insert(each.bound_argument);
  }
  words_.assign(words.begin(), words.end());
}

std::optional<overrun> overrun_finder::find_unless_passed(const launch_options& options,
                                                          const std::byte* arguments) {
  std::uint64_t hash = 1;
  const auto mix = [&](std::int64_t word) {
    hash = std::rotl((hash ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15U, 29);
  };
  for (std::size_t axis = 0; axis < 3; ++axis) {
    mix(options.global_size[axis]);
    mix(options.global_offset[axis]);
    mix(options.local_size[axis]);
  }
  for (const std::uint32_t offset : words_) mix(read<std::int64_t>(arguments + offset));
  std::atomic<std::uint64_t>& place = passed_[hash % passed_.size()];
  if (place.load(std::memory_order_relaxed) == hash) return std::nullopt;
  const std::optional<overrun> found = find_anew(options, arguments);
  if (!found) place.store(hash, std::memory_order_relaxed);
  return found;
}

std::optional<overrun> overrun_finder::find_anew(const launch_options& options,
                                                 const std::byte* arguments) const {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): a slot is filled before it is read
  std::array<extremes, sure_subscripts::max_slots> slots;
  slots[0] = exactly(0);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t first = options.global_offset[axis];
    slots[1 + axis] = {first, first + options.global_size[axis] - 1};
  }
  if (!kernel_.steps.empty()) evaluate_all(kernel_.steps, options, arguments, slots);
  for (const sure_subscripts::subscript& each : kernel_.subscripts) {
    const extremes base = slots[each.index];
    const std::int64_t extent = each.bound_argument != 0 ? read<std::int64_t>(arguments + each.bound_argument)
                                                         : slots[each.bound].low;
    const extremes index = sum(base, {each.lowest.addend, each.highest.addend});
    if (index.low >= 0 && index.high < extent) continue;
    if (!base.is_known() || !index.is_known() || !slots[each.bound].is_known()) continue;
    return index.high >= extent ? overrun{each.highest.access, index.high, extent}
                                : overrun{each.lowest.access, index.low, extent};
  }
  return std::nullopt;
}

error overrun_error(const ir::function& kernel, const launch_options& options, const overrun& found) {
  const jit::origin memory = jit::origins{kernel}.of[kernel.operand(found.access, 0)];
  return kernel_error(
      errc::kernel_argument, kernel.metadata,
      fmt::format(
          "over the range {}, {} would {} {} out of bounds: index {}, extent {}; make the range fit the "
          "array, or guard the access with $if",
          describe(options.global_size, kernel.metadata.rank), kernel.where(found.access),
          ir::describe(kernel[found.access].op).effect == ir::effect::read ? "read" : "write",
          describe_memory(memory), found.index, found.extent));
}

}  // namespace kerjit::runtime
