// The part of a command list that settles how its commands are ordered.
#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "runtime/backend/argument_block.hpp"
#include "runtime/commands/command_list.hpp"

namespace kerjit::runtime {
namespace {

/// A copy or a fill up to this size may be a flag, which tells another queue or the host that all earlier
/// work is done.
constexpr std::uint64_t largest_flag_bytes = 16;

/// As if it were memory, so that the first failure to be reported is the earliest launch's.
constexpr memory_access fault_report{{1, 2}, 0, true};

task launch_task(const backend::launch_command& launch, const launch_note& note,
                 const backend::device_limits& device) {
  const ir::metadata& kernel = note.variant->metadata();
  const bool is_brief = device.has.overlap && (launch.is_brief || ir::is_brief(kernel, launch.arguments));
  const bool stands_between =
      launch.root_sync || launch.signal_mask != 0 || launch.listens || note.options.independent;
  const std::uint64_t groups = backend::product(launch.groups);
  const std::uint64_t groups_to_fill =
      device.compute_units *
      (kernel.index == ir::index_kind::tiles ? 1 : ir::divide_up(1024, backend::product(launch.local_size)));
  return {is_brief ? task::kind::brief_launch : task::kind::long_launch, groups >= groups_to_fill,
          stands_between, stands_between};
}

}  // namespace

void command_list::plan(ordered_stream& stream, ordering how) {
  fault_record_ = 0;
  may_spin_ = false;
  for (std::size_t n = 0; n < size(); ++n) {
    auto* const launch = std::get_if<backend::launch_command>(&commands_[n]);
    if (launch == nullptr) continue;
    launch->arguments = block_of(n);
    may_spin_ |= launch->may_spin;
    launch->independent = notes_[n].options.independent && n > 0;
    if (notes_[n].variant->reports_faults) {
      fault_record_ = stream.fault_record_for(kernel_of(n));
      launch->arguments.set_fault_record(fault_record_);
    }
  }
  const device_resources& device = stream.device();
  plan_loops(device.settings().compile.checks != 0);
  if (!device.has().graphs) return;
  // Branches that wait behind a spinner can hold up other streams, which share the device's channels.
  const bool may_branch = how == ordering::by_hazards && device.settings().overlap && !may_spin_;
  branching order = may_branch ? plan_branches(device.limits()) : branching{size()};
  edges_ = std::move(order.edges);
  has_branches_ = std::ranges::any_of(order.branch_of, std::identity{});
  if (device.overlaps()) plan_overlap(device.limits(), order.branch_of);
}

void command_list::plan_loops(bool is_checked) {
  std::vector<std::size_t> open;
  std::size_t last_to_assert = 0;
  for (std::size_t n = 0; n < size(); ++n) {
    if (notes_[n].variant && notes_[n].variant->reports_faults && (is_checked || kernel_of(n).uses.faults))
      last_to_assert = n;
    if (std::holds_alternative<backend::loop_start>(commands_[n])) open.push_back(n);
    auto* const end = std::get_if<backend::loop_end>(&commands_[n]);
    if (end == nullptr) continue;
    std::get<backend::loop_start>(commands_[open.back()]).length = end->length = n - open.back();
    // After a failure, nothing may ever clear the flag.
    end->has_failed = last_to_assert > open.back()
                          ? &reinterpret_cast<const ir::queue_record*>(fault_record_)->fault.claimed
                          : nullptr;
    open.pop_back();
  }
}

branching command_list::plan_branches(const backend::device_limits& device) const {
  std::vector<memory_access> all;
  std::vector<memory_access> own;
  std::vector<std::size_t> ends;
  std::vector<task> tasks;
  for (std::size_t n = 0; n < size(); ++n) {
    list_accesses(n, own);
    const backend::launch_command* const launch = launch_at(n);
    task& next = tasks.emplace_back(launch != nullptr ? launch_task(*launch, notes_[n], device) : task{});
    const bool marks_loop = std::holds_alternative<backend::loop_start>(commands_[n]) ||
                            std::holds_alternative<backend::loop_end>(commands_[n]);
    if (marks_loop || !std::ranges::all_of(own, &memory_access::is_bounded))
      next.follows_all = next.precedes_all = true;
    if (next.precedes_all) {
      own.clear();
    } else if (launch == nullptr) {
      next.follows_all = own.front().end - own.front().begin <= largest_flag_bytes;
    } else if (notes_[n].variant->reports_faults) {
      own.push_back(fault_report);
    }
    all.insert(all.end(), own.begin(), own.end());
    ends.push_back(all.size());
  }
  for (std::size_t n = 0, first = 0; n < size(); first = ends[n++])
    tasks[n].accesses = std::span{all}.subspan(first, ends[n] - first);
  return find_branches(tasks);
}

void command_list::plan_overlap(const backend::device_limits& device,
                                std::span<const std::uint8_t> branch_of) {
  struct branch {
    overlap_planner planner;
    std::size_t latest = SIZE_MAX;
  };
  std::array<std::optional<branch>, most_branches> branches;
  auto next_edge = edges_.begin();
  for (std::size_t n = 0; n < size(); ++n) {
    std::optional<branch>& slot = branches.at(branch_of[n]);
    branch& own = slot ? *slot : slot.emplace(branch{overlap_planner{device}});
    const auto first_edge = next_edge;
    while (next_edge != edges_.end() && next_edge->to == n) ++next_edge;
    auto* const launch = std::get_if<backend::launch_command>(&commands_[n]);
    // A launch overlaps only the one before it in its branch, and only if it follows nothing else.
    if (next_edge - first_edge != 1 || first_edge->from != own.latest) own.planner.interrupt();
    own.latest = n;
    if (auto* end = std::get_if<backend::loop_end>(&commands_[n]))
      end->overlaps = own.planner.follows_launch();
    if (launch == nullptr) {
      own.planner.interrupt();
      continue;
    }
    launch_ordering order = own.planner.plan(*launch, kernel_of(n), notes_[n].options.independent);
    if (n + 1 == size()) order.release_early = 0;
    launch->arguments.set_ordering(order);
  }
}

}  // namespace kerjit::runtime
