#include "jit/preconditions/subscripts.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "jit/analysis/intervals.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

/// No expression is larger, and none is begun once there are this many steps.
constexpr std::size_t max_steps = 28;
static_assert(sure_subscripts::given_slots + (2 * max_steps) <= sure_subscripts::max_slots);
constexpr int longest_walk = 32;

/// What an index needs to know about each of its parts.
struct expression {
  std::uint8_t ids = 0;    ///< A bit for the local id and one for the group's id, on each axis.
  std::uint8_t steps = 0;  ///< At most.
};

class subscript_finder {
 public:
  explicit subscript_finder(const ir::function& f) : f_{f} {}

  sure_subscripts run() && {
    std::vector<value> open;
    value skippable = ir::no_value;  // The outermost open region of which an item may miss the rest.
    for (const value v : f_.values()) {
      const opcode op = f_[v].op;
      if (op == opcode::return_ || op == opcode::fault || op == opcode::inline_ptx) break;
      expressions_.push_back(classify(v));
      if (ir::opens_region(op)) open.push_back(v);
      if (op == opcode::if_) skippable = std::min(skippable, v);
      if (op == opcode::leave) skippable = std::min(skippable, f_.operand(v, 0));
      if (op == opcode::end) {
        if (open.back() == skippable) skippable = ir::no_value;
        open.pop_back();
      }
      if (ir::accesses_memory(op) && skippable == ir::no_value) add_access(v);
    }
    return std::move(found_);
  }

 private:
  /// The axis, if this is a global id with its offset.
  [[nodiscard]] std::optional<std::uint64_t> axis_of_id(value v) const {
    if (f_[v].op != opcode::add) return std::nullopt;
    const ir::instruction& id = f_[f_.operand(v, 0)];
    const ir::instruction& offset = f_[f_.operand(v, 1)];
    const bool is_id =
        id.op == opcode::global_id && offset.op == opcode::global_offset && id.immediate == offset.immediate;
    return is_id ? std::optional{id.immediate} : std::nullopt;
  }

  [[nodiscard]] std::optional<expression> classify(value v) const {
    const opcode op = f_[v].op;
    if (!ir::is_integer(f_[v].type)) return std::nullopt;
    const auto id = [&](unsigned bits) {
      return expression{static_cast<std::uint8_t>(bits << (2 * f_[v].immediate)), 1};
    };
    if (op == opcode::constant || op == opcode::argument || op == opcode::specialization ||
        op == opcode::global_size || op == opcode::global_offset)
      return expression{0, 1};
    if (op == opcode::global_id) return id(3);
    if (f_.metadata.index == ir::index_kind::nd_range) {
      if (op == opcode::local_size || op == opcode::group_count) return expression{0, 1};
      if (op == opcode::local_id || op == opcode::group_id) return id(op == opcode::local_id ? 1 : 2);
    }
    return classify_arithmetic(v);
  }

  [[nodiscard]] std::optional<expression> classify_arithmetic(value v) const {
    const opcode op = f_[v].op;
    const bool is_unary = op == opcode::cast || op == opcode::negate;
    const bool scales = op == opcode::divide || op == opcode::shift_left || op == opcode::shift_right;
    if (!is_unary && !scales && op != opcode::add && op != opcode::subtract && op != opcode::multiply)
      return std::nullopt;
    const std::optional<expression> a = expressions_[f_.operand(v, 0)];
    const std::optional<expression> b = is_unary ? expression{} : expressions_[f_.operand(v, 1)];
    if (!a || !b || (a->ids & b->ids) != 0 || std::size_t{1} + a->steps + b->steps > max_steps)
      return std::nullopt;
    if (b->ids != 0 && (scales || (op == opcode::multiply && a->ids != 0))) return std::nullopt;
    return expression{static_cast<std::uint8_t>(a->ids | b->ids),
                      static_cast<std::uint8_t>(1 + a->steps + b->steps)};
  }

  /// Whether it is the address with which an mdspan or a subspan states a bound, and which moves nothing.
  [[nodiscard]] bool carries_bound(value v) const {
    return f_[v].op == opcode::address && f_[v].immediate == 0 && f_[v].operand_count == 3;
  }

  /// Walks back over members and subscripts, as far as other arithmetic: `&a[n]` may be the base of `p[-1]`.
  void add_access(value access) {
    std::uint64_t member_offset = 0;
    value v = f_.operand(access, 0);
    for (int n = 0; n < longest_walk; ++n, v = f_.operand(v, 0)) {
      if (f_[v].op == opcode::assume_aligned) continue;
      if (f_[v].op != opcode::address) return;
      const std::uint64_t stride = f_[v].immediate;
      const bool has_bound = f_[v].operand_count == 3;
      const std::optional<std::int64_t> known = f_.integer(f_.operand(v, 1));
      if (!has_bound && known && (*known < 0 || *known > INT32_MAX)) return;
      if (has_bound || carries_bound(f_.operand(v, 0))) {
        if (stride != 0 && std::exchange(member_offset, 0) >= stride) return;
        if (has_bound) add_subscript(access, f_.operand(v, 1), f_.operand(v, 2));
      } else {
        if (!known) return;
        member_offset += static_cast<std::uint64_t>(*known) * stride;
      }
    }
  }

  /// An index as `rest + addend`, with no `rest` if it is constant. Signed sums are taken not to overflow.
  [[nodiscard]] std::pair<value, std::int64_t> split(value index) const {
    std::int64_t addend = 0;
    for (int n = 0; n < longest_walk && ir::is_signed(f_[index].type); ++n) {
      if (const auto whole = f_.integer(index); whole && addend == 0) return {ir::no_value, *whole};
      const opcode op = f_[index].op;
      if (op != opcode::add && op != opcode::cast) break;
      const value first = f_.operand(index, 0);
      if (op == opcode::add) {
        const std::optional<std::int64_t> part = f_.integer(f_.operand(index, 1));
        if (!part || *part < INT32_MIN || *part > INT32_MAX) break;
        addend += *part;
      } else if (!interval::of(f_[first].type).within(interval::of(f_[index].type))) {
        break;
      }
      index = first;
    }
    return {index, addend};
  }

  void add_subscript(value access, value index, value bound) {
    const auto [rest, addend] = split(index);
    if (!expressions_[bound] || expressions_[bound]->ids != 0) return;
    const sure_subscripts::use here{addend, access};
    if (const auto known = positions_.find({rest, bound}); known != positions_.end()) {
      sure_subscripts::subscript& same = found_.subscripts[known->second];
      if (addend < same.lowest.addend) same.lowest = here;
      if (addend > same.highest.addend) same.highest = here;
      return;
    }
    const bool is_argument = f_[bound].op == opcode::argument;
    const std::optional<std::uint8_t> index_slot = rest == ir::no_value ? 0 : affordable_slot(rest);
    if (!index_slot) return;
    const std::optional<std::uint8_t> bound_slot = is_argument ? 0 : affordable_slot(bound);
    if (!bound_slot) return;
    positions_[{rest, bound}] = found_.subscripts.size();
    found_.subscripts.push_back({*index_slot, *bound_slot,
                                 is_argument ? static_cast<std::uint32_t>(f_[bound].immediate) : 0, here,
                                 here});
  }

  std::optional<std::uint8_t> affordable_slot(value v) {
    const bool is_affordable = found_.steps.size() < max_steps || slots_.contains(v) || axis_of_id(v);
    return expressions_[v] && is_affordable ? std::optional{slot(v)} : std::nullopt;
  }

  /// It recurses no deeper than `max_steps`.
  std::uint8_t slot(value v) {
    if (const auto axis = axis_of_id(v)) return static_cast<std::uint8_t>(1 + *axis);
    if (const auto known = slots_.find(v); known != slots_.end()) return known->second;
    // An index has the same bits whether or not its 64-bit sums and products were signed.
    const interval range = interval::of(f_[v].type == ir::type::u64 ? ir::type::i64 : f_[v].type);
    sure_subscripts::step next{
        .op = f_[v].op,
        .type = f_[v].type,
        .immediate = f_.integer(v).value_or(static_cast<std::int64_t>(f_[v].immediate)),
        .least = static_cast<std::int64_t>(range.low),
        .most = static_cast<std::int64_t>(range.high)};
    if (f_[v].operand_count > 0) next.a = slot(f_.operand(v, 0));
    if (f_[v].operand_count > 1) next.b = slot(f_.operand(v, 1));
    if (next.op == opcode::multiply && expressions_[f_.operand(v, 1)]->ids != 0) std::swap(next.a, next.b);
    found_.steps.push_back(next);
    return slots_[v] = static_cast<std::uint8_t>(sure_subscripts::given_slots + found_.steps.size() - 1);
  }

  const ir::function& f_;
  std::vector<std::optional<expression>> expressions_;  ///< By value.
  std::map<value, std::uint8_t> slots_;
  std::map<std::pair<value, value>, std::size_t> positions_;  ///< In `subscripts`, by index and bound.
  sure_subscripts found_;
};

}  // namespace

sure_subscripts find_sure_subscripts(const ir::function& f) { return subscript_finder{f}.run(); }

}  // namespace kerjit::jit
