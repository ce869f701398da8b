#include "jit/preconditions/barriers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <string>
#include <utility>

#include "jit/passes/portable/passes.hpp"
#include "support/default_arithmetic.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;

/// Compares each item that it follows with the earlier ones of its sub-group and work-group.
class witnesses {
 public:
  witnesses(const outline& kernel, const launch_shape& launch) : kernel_{kernel}, launch_{launch} {}

  std::vector<attendance> follow(std::uint64_t item) {
    std::vector<attendance> found = find_attendance(kernel_, launch_, item);
    for (std::size_t n = 0; n < found.size(); ++n) {
      if (found[n].what != attendance::kind::unknown) compare(kernel_.collectives[n], {item, found[n]});
    }
    return found;
  }

  /// Ends at two neighbours that differ, if the items at the ends do.
  void bisect(std::uint64_t first, std::uint64_t last) {
    const std::vector<attendance> of_first = follow(first);
    if (follow(last) == of_first) return;
    while (last - first > 1) {
      const std::uint64_t middle = first + ((last - first) / 2);
      (follow(middle) == of_first ? first : last) = middle;
    }
  }

 private:
  struct witness {
    std::uint64_t item;
    attendance found;
  };

  void compare(ir::value v, witness own) {
    const auto collective = kernel_.f[v].as<outline::collective>();
    if (own.found.what == attendance::kind::present_if_group_is) {
      // With the arguments, a condition that is still not known may well guard against this very launch.
      if (!collective.is_barrier || !launch_.arguments.empty()) return;
      own.found.what = attendance::kind::present;
    }
    const std::uint64_t local_id = own.item % launch_.group_items();
    const std::uint64_t rank = collective.scope == memory_scope::sub_group
                                   ? local_id % ir::sub_group_size(kernel_.f.metadata)
                                   : local_id;
    std::vector<witness>& peers = seen_[{v, own.item - rank}];
    for (const witness& other : peers) {
      if (other.found == own.found) return;
      if (other.found.what != own.found.what || other.found.loops == own.found.loops) refuse(v, other, own);
    }
    peers.push_back(own);
  }

  [[noreturn]] void refuse(ir::value v, witness more, witness less) const {
    const auto times = [](const witness& w) {
      return w.found.what == attendance::kind::absent ? 0 : w.found.times;
    };
    if (times(more) < times(less)) std::swap(more, less);
    const std::uint32_t items = launch_.group_items();
    const std::string who = times(less) == 0
                                ? fmt::format("the item with local id {} does, and {} does not",
                                              more.item % items, less.item % items)
                                : fmt::format("the item with local id {} does {} times, and {} only {}",
                                              more.item % items, times(more), less.item % items, times(less));
    passes::refuse(
        kernel_.f, errc::kernel_not_supported,
        fmt::format("only part of a group reaches the {} at {}: {}{}",
                    kernel_.f[v].as<outline::collective>().is_barrier ? "barrier" : "shuffle or vote",
                    kernel_.f.where(v),
                    launch_.arguments.empty() ? "" : fmt::format("in work-group {}, ", more.item / items),
                    who));
  }

  const outline& kernel_;
  const launch_shape& launch_;
  /// By collective, and by the first of the items that must come to it together.
  std::map<std::pair<ir::value, std::uint64_t>, std::vector<witness>> seen_;
  support::default_arithmetic folding_;
};

}  // namespace

bool barrier_check::is_needed_for(const ir::function& kernel) {
  if (!kernel.metadata.uses.group_barrier && !kernel.metadata.uses.sub_groups) return false;
  const uniformity spreads{kernel};
  return std::ranges::any_of(kernel.values(), [&](ir::value v) { return spreads.may_be_missed(v); });
}

barrier_check::barrier_check(const ir::function& kernel) : kernel_{kernel} {
  for (const ir::instruction& in : kernel_.f.instructions) {
    if (in.type == ir::type::pointer) continue;
    if (in.op == opcode::argument || in.op == opcode::specialization)
      deciding_arguments_.push_back({static_cast<std::uint32_t>(in.immediate), ir::size_of(in.type)});
    if (in.op == opcode::global_offset) {
      deciding_arguments_.push_back(
          {static_cast<std::uint32_t>(offsetof(ir::launch_values, global_offset) + (8 * in.immediate)), 8});
    }
  }
}

void barrier_check::unless_approved(const launch_shape& launch, const std::invocable auto& check) const {
  std::uint64_t key = launch.arguments.size();
  const auto mix = [&](std::uint64_t word) { key = std::rotl((key ^ word) * 0x9e3779b97f4a7c15U, 29); };
  std::ranges::for_each(launch.local_size, mix);
  std::ranges::for_each(launch.groups, mix);
  for (const ir::integer_argument& each : deciding_arguments_) {
    if (!launch.arguments.empty()) mix(each.bits_in(launch.arguments));
  }
  std::atomic<std::uint64_t>& place = approved_.at(key % approved_.size());
  if (place.load(std::memory_order_relaxed) == key) return;
  check();
  place.store(key, std::memory_order_relaxed);
}

void barrier_check::check_shape(const std::array<std::uint32_t, 3>& local_size) const {
  const launch_shape launch{local_size};
  unless_approved(launch, [&] {
    witnesses items{kernel_, launch};
    for (std::uint32_t item = 0; item < launch.group_items(); ++item) items.follow(item);
  });
}

void barrier_check::check_launch(const launch_shape& launch) const {
  unless_approved(launch, [&] {
    const std::uint64_t group = launch.group_items();
    const std::uint64_t sub_group = std::min<std::uint64_t>(group, ir::sub_group_size(kernel_.f.metadata));
    const std::uint64_t all = group * launch.groups[0] * launch.groups[1] * launch.groups[2];
    witnesses items{kernel_, launch};
    for (const std::uint64_t count : {sub_group, group, all}) items.bisect(0, count - 1);
    // In several dimensions, the launch's edges meet in its last group.
    if (kernel_.f.metadata.rank > 1) items.bisect(all - group, all - group + sub_group - 1);
    if (kernel_.f.metadata.rank > 1) items.bisect(all - group, all - 1);
  });
}

}  // namespace kerjit::jit
