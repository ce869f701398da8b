#include "jit/fusion/affine_values.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <cstring>

namespace kerjit::jit::fusion {
namespace {

using ir::opcode;
using maybe = std::optional<affine>;

bool reads_argument(opcode op) { return op == opcode::argument || op == opcode::specialization; }

/// An address's last operand is only a bound.
std::span<const ir::value> inputs_of(const ir::function& f, ir::value v) {
  return f[v].op == opcode::address ? f.operands(v).first(2) : f.operands(v);
}

bool is_followed(const ir::instruction& in) {
  using enum opcode;
  constexpr std::array arithmetic{
      constant, argument,   specialization, global_id, global_size, global_offset,
      add,      subtract,   multiply,       cast,      address,     assume_aligned,
      less,     less_equal, equal,          not_equal, select};
  constexpr std::array logic{bit_and, bit_or, bit_xor};
  if (in.type == ir::type::boolean && std::ranges::count(logic, in.op) != 0) return true;
  if (in.type == ir::type::boolean && (in.op == cast || reads_argument(in.op))) return false;
  return !ir::is_float(in.type) && std::ranges::count(arithmetic, in.op) != 0;
}

bool is_uniform(const affine& x) { return x.steps == extents{}; }

/// `a + b * factor`.
maybe add_multiple(affine a, const affine& b, std::int64_t factor) {
  const auto add_to = [&](std::int64_t& sum, std::int64_t term) {
    return !__builtin_mul_overflow(term, factor, &term) && !__builtin_add_overflow(sum, term, &sum);
  };
  const bool fits = add_to(a.first, b.first) && add_to(a.steps[0], b.steps[0]) &&
                    add_to(a.steps[1], b.steps[1]) && add_to(a.steps[2], b.steps[2]);
  return fits ? maybe{a} : std::nullopt;
}

/// Known only if all items agree.
maybe compare(opcode op, const affine& a, const affine& b, const extents& items) {
  const maybe difference = add_multiple(a, b, -1);
  const auto bounds = difference ? difference->extremes(items) : std::nullopt;
  if (!bounds) return std::nullopt;
  const auto [least, greatest] = *bounds;
  const auto answer = [](bool always, bool never) {
    return always || never ? maybe{affine{always ? 1 : 0}} : std::nullopt;
  };
  if (op == opcode::less) return answer(greatest < 0, least >= 0);
  if (op == opcode::less_equal) return answer(greatest <= 0, least > 0);
  const bool same = least == 0 && greatest == 0;
  const bool apart = least > 0 || greatest < 0;
  return op == opcode::equal ? answer(same, apart) : answer(apart, same);
}

std::int64_t read_number(const std::byte* place, ir::type type) {
  std::int64_t bits = 0;
  std::memcpy(&bits, place, ir::size_of(type));
  const auto spare = 64 - (8 * ir::size_of(type));
  return ir::is_signed(type) ? static_cast<std::int64_t>(static_cast<std::uint64_t>(bits) << spare) >> spare
                             : bits;
}

bool fits_type(const affine& x, ir::type type, const extents& items) {
  if (type == ir::type::i64 || type == ir::type::pointer) return true;
  const auto bounds = x.extremes(items);
  const auto bits = std::min(8 * ir::size_of(type), 63U) - (ir::is_signed(type) ? 1 : 0);
  const auto greatest = static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1);
  return bounds && (*bounds)[1] <= greatest && (*bounds)[0] >= (ir::is_signed(type) ? ~greatest : 0);
}

maybe of_launch(opcode op, std::size_t axis, const ir::launch_values& launch) {
  if (op == opcode::global_size) return affine{launch.global_size.at(axis)};
  if (op == opcode::global_offset) return affine{launch.global_offset.at(axis)};
  affine id;
  id.steps.at(axis) = launch.global_size.at(axis) > 1 ? 1 : 0;
  return id;
}

maybe of_operands(opcode op, std::int64_t immediate, const maybe& a, const maybe& b, const extents& items) {
  // One side may decide alone.
  if (const affine deciding{op == opcode::bit_or ? 1 : 0};
      (op == opcode::bit_and || op == opcode::bit_or) && (a == deciding || b == deciding))
    return deciding;
  if (!a || !b) return std::nullopt;
  switch (op) {
    case opcode::add: return add_multiple(*a, *b, 1);
    case opcode::subtract: return add_multiple(*a, *b, -1);
    case opcode::address: return add_multiple(*a, *b, immediate);
    case opcode::multiply:
      if (is_uniform(*b)) return add_multiple({}, *a, b->first);
      return is_uniform(*a) ? add_multiple({}, *b, a->first) : std::nullopt;
    case opcode::bit_and:
    case opcode::bit_or: return a;
    case opcode::bit_xor: return affine{a->first ^ b->first};
    default: return compare(op, *a, *b, items);
  }
}

}  // namespace

std::optional<std::array<std::int64_t, 2>> affine::extremes(const extents& items) const {
  std::array bounds{first, first};
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(steps[axis], items[axis] - 1, &reach)) return std::nullopt;
    std::int64_t& bound = bounds[reach < 0 ? 0 : 1];
    if (__builtin_add_overflow(bound, reach, &bound)) return std::nullopt;
  }
  return bounds;
}

std::vector<bool> find_affine_candidates(const ir::function& f) {
  std::vector<bool> found(f.size());
  for (const ir::value v : f.values())
    found[v] =
        is_followed(f[v]) && std::ranges::all_of(inputs_of(f, v), [&](ir::value x) { return found[x]; });
  return found;
}

affine_tape::affine_tape(const ir::function& f, std::span<const ir::value> wanted) {
  const std::vector<bool> candidates = find_affine_candidates(f);
  std::vector<bool> is_needed(f.size());
  for (const ir::value v : wanted) is_needed[v] = candidates[v];
  for (ir::value v = f.size(); v-- > 0;) {
    for (const ir::value x : is_needed[v] ? inputs_of(f, v) : std::span<const ir::value>{})
      is_needed[x] = true;
  }
  std::vector<std::uint32_t> step_of(f.size(), no_step);
  for (const ir::value v : f.values()) {
    if (!is_needed[v]) continue;
    step_of[v] = static_cast<std::uint32_t>(steps_.size());
    step& next = steps_.emplace_back(
        step{f[v].op, f[v].type, {}, f.integer(v).value_or(static_cast<std::int64_t>(f[v].immediate))});
    std::ranges::transform(inputs_of(f, v), next.operands.begin(), [&](ir::value x) { return step_of[x]; });
    if (reads_argument(next.op)) argument_offsets_.push_back(static_cast<std::uint32_t>(next.immediate));
  }
  for (const ir::value v : wanted) results_.push_back(step_of[v]);
}

void affine_tape::evaluate(std::span<const std::byte> arguments, std::vector<maybe>& results) const {
  ir::launch_values launch;
  std::memcpy(&launch, arguments.data(), sizeof launch);
  boost::container::small_vector<maybe, 64> values;
  const auto value_of = [&](const step& each) -> maybe {
    const auto operand = [&](std::size_t n) -> const maybe& { return values[each.operands.at(n)]; };
    switch (each.op) {
      case opcode::constant: return affine{each.immediate};
      case opcode::argument:
      case opcode::specialization: return affine{read_number(arguments.data() + each.immediate, each.type)};
      case opcode::global_id:
      case opcode::global_size:
      case opcode::global_offset: return of_launch(each.op, each.immediate, launch);
      case opcode::cast:
      case opcode::assume_aligned: return operand(0);
      case opcode::select: {
        const maybe& test = operand(0);
        return test ? operand(test->first != 0 ? 1 : 2) : std::nullopt;
      }
      default: return of_operands(each.op, each.immediate, operand(0), operand(1), launch.global_size);
    }
  };
  for (const step& each : steps_) {
    const maybe x = value_of(each);
    values.push_back(x && fits_type(*x, each.type, launch.global_size) ? x : std::nullopt);
  }
  for (const std::uint32_t n : results_) results.push_back(n != no_step ? values[n] : std::nullopt);
}

}  // namespace kerjit::jit::fusion
