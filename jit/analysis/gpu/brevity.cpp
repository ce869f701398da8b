#include "jit/analysis/gpu/brevity.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <string_view>
#include <vector>

#include "jit/analysis/describe.hpp"
#include "jit/analysis/induction.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/analysis/weight.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

/// Times are in instructions that each wait for the last, for about four cycles.
constexpr double longest_brief_time = 8192;
constexpr double access_time = 16;
/// The accesses of a loop's trip are in flight together, and those of the next trip follow them.
constexpr double memory_latency = 128;
constexpr double endless = std::numeric_limits<double>::infinity();

bool may_linger(const ir::function& f, value v) {
  if (ir::is_barrier(f[v], memory_scope::device)) return true;
  if (f[v].op != opcode::inline_ptx && f[v].op != opcode::pure_ptx) return false;
  const std::string& text = f.strings[f[v].as<ir::assembly>().text];
  return std::ranges::any_of(std::array{"bra", "brx", "call", "nanosleep", "try_wait"},
                             [&](std::string_view word) { return text.find(word) != std::string::npos; });
}

class stopwatch {
 public:
  stopwatch(const ir::function& f, bool small)
      : f_{f},
        regions_{f},
        pointers_{f},
        inductions_{find_inductions(f, regions_)},
        bounds_{find_intervals(f, small)} {}

  /// The integer arguments on which the counted loops that may be long depend.
  std::vector<value> deciding_arguments() {
    std::vector<bool> decides(f_.size());
    for (const auto& [loop, counted] : inductions_) {
      if (counted.first != ir::no_value && most_trips(loop) == endless)
        decides[counted.exit] = decides[counted.first] = decides[counted.step] = true;
    }
    std::vector<value> arguments;
    for (const value v : std::views::reverse(f_.values())) {
      if (!decides[v] || ir::describe(f_[v].op).effect == ir::effect::read) continue;
      for (const value operand : f_.operands(v)) decides[operand] = true;
      if (f_[v].op == opcode::argument && ir::is_integer(f_[v].type) && ir::size_of(f_[v].type) >= 4)
        arguments.push_back(v);
    }
    return arguments;
  }

  void suppose(const std::vector<value>& arguments, const interval& each) {
    for (const value v : arguments) bounds_[v] = each;
    for (const value v : f_.values()) update(v);
  }

  /// As if an item took both arms of every branch.
  double item_time() {
    struct trip {
      value loop;
      double time = 0;
      double latency = 0;
    };
    std::vector<trip> open{{ir::no_value}};
    for (const value v : f_.values()) {
      if (may_linger(f_, v)) return endless;
      const global_accesses accesses = global_accesses_of(f_, pointers_, v);
      if (std::ranges::any_of(accesses, &global_access::reads)) open.back().latency = memory_latency;
      open.back().time += !accesses.empty() ? access_time : weight_of(f_[v]);
      if (f_[v].op == opcode::loop) open.push_back({v});
      if (open.size() == 1 || regions_.end[open.back().loop] != v) continue;
      const trip inner = open.back();
      open.pop_back();
      open.back().time += most_trips(inner.loop) * (inner.time + inner.latency);
    }
    return open.back().time;
  }

 private:
  void update(value v) {
    if (f_[v].operand_count != 0) bounds_[v] = propagate(f_, v, bounds_);
  }

  /// As in `x &= x - 1`.
  [[nodiscard]] bool clears_a_bit(const induction& counted) const {
    const value step = counted.step;
    const value test = f_.operand(counted.exit, 0);
    return f_[step].operand_count == 2 &&
           std::ranges::count(f_.operands(counted.update), f_.operand(step, 0)) != 0 &&
           f_[counted.update].op == opcode::bit_and && f_[test].op == opcode::equal &&
           f_.integer(f_.operand(test, 1)) == 0 &&
           f_.integer(f_.operand(step, 1)) == (f_[step].op == opcode::add ? -1 : 1);
  }

  double most_trips(value loop) {
    const auto known = inductions_.find(loop);
    if (known == inductions_.end()) return endless;
    const induction& counted = known->second;
    if (clears_a_bit(counted)) return ir::sub_group_size(f_.metadata);
    for (int trips = 1; counted.first != ir::no_value && trips <= longest_brief_time; trips *= 2) {
      if (has_ended(loop, counted, trips)) return trips;
    }
    return endless;
  }

  [[nodiscard]] interval counter_after(const induction& counted, int trips) const;

  bool has_ended(value loop, const induction& counted, int trips) {
    const std::span head = std::span{bounds_}.subspan(loop, counted.exit - loop);
    const std::vector<interval> for_any_trip(head.begin(), head.end());
    const interval counter = counter_after(counted, trips);
    for (value v = loop + 1; v < counted.exit; ++v) {
      update(v);
      if (f_[v].op == opcode::read && f_.operand(v, 0) == counted.counter) bounds_[v] = counter;
    }
    const bool is_certain = bounds_[f_.operand(counted.exit, 0)].low == 1;
    std::ranges::copy(for_any_trip, head.begin());
    return is_certain;
  }

  const ir::function& f_;
  ir::region_map regions_;
  origins pointers_;
  std::map<value, induction> inductions_;
  std::vector<interval> bounds_;
};

interval stopwatch::counter_after(const induction& counted, int trips) const {
  const interval whole = interval::of(f_[counted.counter].type);
  const interval first = bounds_[counted.first];
  const interval step = bounds_[counted.step];
  const opcode op = f_[counted.update].op;
  interval after = whole;
  if (op == opcode::add) after = {first.low + (trips * step.low), first.high + (trips * step.high)};
  if (op == opcode::subtract) after = {first.low - (trips * step.high), first.high - (trips * step.low)};
  // A counter that is halved or doubled gets past every bound within its width.
  const bool halves = (op == opcode::shift_right && step.low >= 1) || (op == opcode::divide && step.low >= 2);
  const bool doubles =
      (op == opcode::shift_left && step.low >= 1) || (op == opcode::multiply && step.low >= 2);
  const int bits = std::min(trips, 62);
  if (halves && first.low >= 0) after = {0, first.high >> bits};
  if (doubles && first.low >= 1) after = {std::min(first.low << bits, whole.high), whole.high};
  return after.within(whole) ? after : whole;
}

}  // namespace

ir::brevity find_brevity(const ir::function& f, bool small) {
  stopwatch watch{f, small};
  if (watch.item_time() <= longest_brief_time) return {.limit = 1, .arguments = {}};
  const std::vector<value> arguments = watch.deciding_arguments();
  ir::brevity found;
  for (std::uint32_t limit = 1; !arguments.empty() && limit <= small_limit; limit *= 2) {
    watch.suppose(arguments, {1, limit});
    if (watch.item_time() > longest_brief_time) break;
    found.limit = limit;
  }
  for (const value v : arguments) {
    if (found.limit != 0)
      found.arguments.push_back({static_cast<std::uint32_t>(f[v].immediate), ir::size_of(f[v].type)});
  }
  return found;
}

}  // namespace kerjit::jit
