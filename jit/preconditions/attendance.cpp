#include "jit/preconditions/attendance.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "dsl/ir/evaluate.hpp"
#include "jit/analysis/intervals.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;
using wide = __int128_t;

struct knowledge {
  std::optional<std::uint64_t> bits;  ///< In the first trip of each open loop.
  std::uint32_t changes_in = 0;       ///< The depth of the innermost loop between whose trips it may change.
};

/// Ordered so that the larger of two holds for a region inside another.
enum class reach : std::uint8_t { yes, with_the_group, maybe, no };

class item_walk {
 public:
  item_walk(const outline& kernel, const launch_shape& launch, std::uint64_t item)
      : kernel_{kernel},
        f_{kernel.f},
        launch_{launch},
        local_id_{static_cast<std::uint32_t>(item % launch.group_items())},
        group_{item / launch.group_items()},
        values_(f_.size()),
        found_(kernel.collectives.size()) {}

  std::vector<attendance> run() && {
    for (const value v : f_.values()) {
      const opcode op = f_[v].op;
      if (op == opcode::return_ && open_.back().state != reach::no &&
          (open_.back().state == reach::yes || kernel_.spreads.of_path(v).varies_in_group()))
        return std::move(found_);
      if (op == opcode::notify) {
        attend(v);
      } else if (op == opcode::write) {
        write(v);
      } else if (ir::describe(op).effect == ir::effect::control) {
        control(v);
      } else {
        values_[v] = compute(v);
      }
    }
    confirm();
    return std::move(found_);
  }

 private:
  struct region {
    value opener;
    reach state;
    std::uint32_t changes_in;  ///< Of whether the item gets this far in it.
    bool is_certain;           ///< That an item which enters the region around it enters this too.
    bool may_be_left = false;
  };

  /// What does not count if the item goes on to a return, as nothing waits for it then.
  struct provisional {
    std::uint32_t collective;
    attendance found;
    std::uint32_t depth;  ///< Of the next loop whose trips are to be counted; 0 if there is none.
    std::uint32_t changes_in;
  };

  void attend(value v) {
    const std::uint32_t number = f_[v].as<outline::collective>().number;
    const region& here = open_.back();
    if (here.state == reach::no) pending_.push_back({number, {attendance::kind::absent}, 0, 0});
    if (here.state >= reach::maybe) return;
    confirm();
    found_[number].what =
        here.state == reach::yes ? attendance::kind::present : attendance::kind::present_if_group_is;
    if (here.state == reach::yes && depth_ > 0)
      pending_.push_back({number, found_[number], depth_, here.changes_in});
  }

  void confirm() {
    std::erase_if(pending_, [&](const provisional& each) {
      if (each.depth == 0) found_[each.collective] = each.found;
      return each.depth == 0;
    });
  }

  void control(value v) {
    const opcode op = f_[v].op;
    const region current = open_.back();
    if (op == opcode::else_ || op == opcode::end) open_.pop_back();
    if (op == opcode::if_ || op == opcode::else_)
      enter_arm(op == opcode::if_ ? v : current.opener, op == opcode::if_);
    if (op == opcode::loop || op == opcode::block)
      open_.push_back({v, current.state, current.changes_in, true});
    if (op == opcode::loop) enter_loop(v);
    if (op == opcode::end && f_[current.opener].op == opcode::loop) count_trips(current);
    if (op == opcode::end && f_[current.opener].op != opcode::if_)
      for_each_written(current.opener, [&](knowledge& held) { held = {std::nullopt, depth_}; });
    if (ir::is_exit(op)) leave(v);
  }

  void for_each_written(value opener, auto visit) {
    for (value v = opener; v < kernel_.regions.end[opener]; ++v) {
      if (f_[v].op == opcode::write) visit(values_[f_.operand(v, 0)]);
    }
  }

  void enter_loop(value loop) {
    const auto counted = kernel_.inductions.find(loop);
    values_[loop] = counted != kernel_.inductions.end() ? values_[counted->second.counter] : knowledge{};
    ++depth_;
    for_each_written(loop, [&](knowledge& held) { held.changes_in = depth_; });
  }

  void enter_arm(value opener, bool is_first) {
    const value condition = f_.operand(opener, 0);
    const knowledge& test = values_[condition];
    reach state =
        kernel_.spreads.of_value(condition).varies_in_group() ? reach::maybe : reach::with_the_group;
    if (test.bits) state = (*test.bits != 0) == is_first ? reach::yes : reach::no;
    const region& outer = open_.back();
    const auto counted = kernel_.inductions.find(outer.opener);
    const bool is_new_doubt =
        outer.state != reach::no && (counted == kernel_.inductions.end() || counted->second.exit != opener);
    // What the item may never come near, it does not pass by either.
    open_.push_back({opener, outer.state == reach::maybe ? outer.state : std::max(state, outer.state),
                     std::max(outer.changes_in, is_new_doubt ? test.changes_in : 0), state == reach::yes});
  }

  void leave(value v) {
    const region current = open_.back();
    const auto target = f_[v].op == opcode::leave
                            ? std::ranges::find(open_, f_.operand(v, 0), &region::opener)
                            : open_.begin();
    reach rest = kernel_.spreads.of_path(v).varies_in_group() ? reach::maybe : reach::with_the_group;
    if (current.state < reach::maybe &&
        std::all_of(target + 1, open_.end(), [](const region& r) { return r.is_certain && !r.may_be_left; }))
      rest = reach::no;
    for (region& each : std::ranges::subrange{target, open_.end()}) {
      each.changes_in = std::max(each.changes_in, current.changes_in);
      if (current.state == reach::no) continue;
      each.state = std::max(each.state, rest);
      each.may_be_left = true;
    }
  }

  void write(value v) {
    knowledge& held = values_[f_.operand(v, 0)];
    const knowledge& given = values_[f_.operand(v, 1)];
    const region& here = open_.back();
    const bool replaces =
        here.state == reach::yes || kernel_.regions.parent[v] == kernel_.regions.parent[f_.operand(v, 0)];
    if (here.state != reach::no) held = {replaces ? given.bits : std::nullopt, given.changes_in};
    held.changes_in = std::max(held.changes_in, here.changes_in);
  }

  void count_trips(const region& loop) {
    std::uint32_t changes_in = loop.changes_in;
    const std::optional<std::uint64_t> trips =
        loop.may_be_left ? std::nullopt : trips_of(loop.opener, changes_in);
    for (provisional& each : pending_) {
      if (each.depth != depth_) continue;
      each.changes_in = std::max(each.changes_in, changes_in);
      const bool is_counted = trips && each.changes_in < depth_;
      each.depth = is_counted ? depth_ - 1 : 0;
      if (is_counted) each.found = {each.found.what, each.found.loops + 1, each.found.times * *trips};
    }
    --depth_;
  }

  /// Of a loop that the item enters. Raises `changes_in` to that of all that they depend on.
  std::optional<std::uint64_t> trips_of(value loop, std::uint32_t& changes_in) const {
    const auto known = kernel_.inductions.find(loop);
    if (known == kernel_.inductions.end()) return std::nullopt;
    const induction& counted = known->second;
    const auto number = [&](value v, ir::type t) -> std::optional<wide> {
      changes_in = std::max(changes_in, values_[v].changes_in);
      if (!values_[v].bits || (!ir::is_integer(t) && t != ir::type::boolean)) return std::nullopt;
      const std::uint64_t bits = ir::convert(*values_[v].bits, t, ir::type::u64);
      return ir::is_signed(t) ? wide{static_cast<std::int64_t>(bits)} : wide{bits};
    };
    value test = f_.operand(counted.exit, 0);
    bool ends_if = true;
    while (f_[test].op == opcode::select || f_[test].op == opcode::bit_xor) {
      const bool chooses = f_[test].op == opcode::select;
      const std::optional<wide> flag = number(f_.operand(test, chooses ? 0 : 1), ir::type::boolean);
      if (!flag) return std::nullopt;
      ends_if ^= !chooses && *flag != 0;
      test = f_.operand(test, chooses ? (*flag != 0 ? 1 : 2) : 0);
    }
    if (f_[test].op != opcode::less && f_[test].op != opcode::less_equal) return std::nullopt;
    const bool is_left = reads(f_.operand(test, 0), counted.counter);
    if (!is_left && !reads(f_.operand(test, 1), counted.counter)) return std::nullopt;
    const value limit = f_.operand(test, is_left ? 1 : 0);
    const ir::type t = f_[counted.counter].type;
    const std::optional<wide> first = number(loop, t);
    const std::optional<wide> end = number(limit, f_[limit].type);
    const std::optional<wide> step = number(counted.step, t);
    const opcode update = f_[counted.update].op;
    if (!first || !end || !step || (update != opcode::add && update != opcode::subtract)) return std::nullopt;

    const int direction = is_left != ends_if ? 1 : -1;
    const bool includes_end = (f_[test].op == opcode::less_equal) != ends_if;
    const wide stride = direction * (update == opcode::add ? *step : -*step);
    const wide distance = (direction * (*end - *first)) + (includes_end ? 1 : 0);
    if (stride <= 0 || distance <= 0) return std::nullopt;
    const wide trips = (distance + stride - 1) / stride;
    const wide last = *first + (direction * trips * stride);
    const auto [low, high] = std::minmax({*first, last});
    const bool fits = interval{low, high}.within(interval::of(t)) &&
                      interval{low, high}.within(interval::of(f_[limit].type));
    return fits ? std::optional{static_cast<std::uint64_t>(trips)} : std::nullopt;
  }

  [[nodiscard]] bool reads(value v, value variable) const {
    if (f_[v].op == opcode::cast) v = f_.operand(v, 0);
    return f_[v].op == opcode::read && f_.operand(v, 0) == variable;
  }

  [[nodiscard]] std::optional<std::uint64_t> from_group_shape(const ir::instruction& in) const {
    const std::array<std::uint32_t, 3>& size = launch_.local_size;
    if (in.op == opcode::lane) return local_id_ % ir::sub_group_size(f_.metadata);
    if (in.op == opcode::sub_group_id) return local_id_ / ir::sub_group_size(f_.metadata);
    if (in.op == opcode::local_size) return size.at(in.immediate);
    if (in.op != opcode::local_id) return std::nullopt;
    return local_id_ / std::array{1U, size[0], size[0] * size[1]}.at(in.immediate) % size.at(in.immediate);
  }

  [[nodiscard]] std::optional<std::uint64_t> from_launch(const ir::instruction& in) const {
    const auto argument = [&](std::size_t offset) {
      return ir::integer_argument{static_cast<std::uint32_t>(offset), ir::size_of(in.type)}.bits_in(
          launch_.arguments);
    };
    if (in.type == ir::type::pointer) return std::nullopt;
    if (in.op == opcode::argument || in.op == opcode::specialization) return argument(in.immediate);
    if (in.op == opcode::global_size)
      return argument(offsetof(ir::launch_values, global_size) + (8 * in.immediate));
    if (in.op == opcode::global_offset)
      return argument(offsetof(ir::launch_values, global_offset) + (8 * in.immediate));
    const std::array<std::int64_t, 3>& count = launch_.groups;
    if (in.op == opcode::group_count) return count.at(in.immediate);
    if (in.op != opcode::group_id && in.op != opcode::global_id) return std::nullopt;
    const std::uint64_t group =
        group_ / std::array<std::int64_t, 3>{1, count[0], count[0] * count[1]}.at(in.immediate) %
        count.at(in.immediate);
    if (in.op == opcode::group_id) return group;
    return (group * launch_.local_size.at(in.immediate)) +
           from_group_shape({.op = opcode::local_id, .immediate = in.immediate}).value_or(0);
  }

  [[nodiscard]] knowledge compute(value v) const {
    const ir::instruction& in = f_[v];
    if (in.op == opcode::constant) return {in.immediate};
    if (in.op == opcode::read) return values_[f_.operand(v, 0)];
    const ir::operation& operation = ir::describe(in.op);
    if (operation.effect != ir::effect::none) return {std::nullopt, depth_};
    if (in.operand_count == 0) {
      const std::optional<std::uint64_t> bits = from_group_shape(in);
      return {bits || launch_.arguments.empty() ? bits : from_launch(in)};
    }
    const std::span<const value> operands = f_.operands(v);
    knowledge result;
    std::array<std::uint64_t, 3> bits{};
    std::size_t known = 0;
    for (const value operand : operands) {
      const knowledge& given = values_[operand];
      // As in `a && b`, where only `b` changes.
      if (in.op == opcode::bit_and && given.bits == 0U && given.changes_in == 0) return given;
      result.changes_in = std::max(result.changes_in, given.changes_in);
      if (given.bits && known < bits.size()) bits.at(known++) = *given.bits;
    }
    if (const knowledge& test = values_[operands[0]]; in.op == opcode::select && test.bits) {
      const knowledge& chosen = values_[operands[*test.bits != 0 ? 1 : 2]];
      return {chosen.bits, std::max(test.changes_in, chosen.changes_in)};
    }
    if (known != operands.size()) return result;
    const ir::type from = f_[operands[0]].type;
    if (in.op == opcode::cast) result.bits = ir::convert(bits[0], from, in.type);
    if (operation.scalar && operation.scalar->is_exact())
      result.bits = ir::evaluate(in.op, from, std::span{bits}.first(known));
    return result;
  }

  const outline& kernel_;
  const ir::function& f_;
  const launch_shape& launch_;
  std::uint32_t local_id_;
  std::uint64_t group_;
  std::vector<knowledge> values_;  ///< A loop has its counter's on entry.
  std::vector<region> open_{{ir::no_value, reach::yes, 0, true}};
  std::uint32_t depth_ = 0;
  std::vector<attendance> found_;
  std::vector<provisional> pending_;
};

}  // namespace

std::vector<attendance> find_attendance(const outline& kernel, const launch_shape& launch,
                                        std::uint64_t item) {
  return item_walk{kernel, launch, item}.run();
}

}  // namespace kerjit::jit
