// First every task is dealt to a branch. The result is then cut wherever all that comes before precedes all
// that comes after, and each section either keeps its branches or becomes a chain.
#include "runtime/commands/branches.hpp"

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

namespace kerjit::runtime {
namespace {

using position = std::int32_t;
constexpr position none = -1;

/// For each branch, the latest of some tasks.
struct frontier : std::array<position, most_branches> {
  frontier() : array{} { fill(none); }

  void include(const frontier& other) {
    std::ranges::transform(*this, other, begin(), [](position a, position b) { return std::max(a, b); });
  }
};

using few_tasks = boost::container::static_vector<position, most_branches>;

// Rough times, in microseconds.
constexpr double full_edge_time = 1.5;
constexpr double overlapped_time = 0.3;
double time_of(const task& one) {
  constexpr double bytes_in_unit_time = 2e6;
  double time = one.what == task::kind::brief_launch ? 1 : one.what == task::kind::transfer ? 2 : 5;
  // A small launch may touch little of its arguments.
  if (!one.fills_device && one.what != task::kind::transfer) return time;
  for (const memory_access& each : one.accesses)
    time += static_cast<double>(each.end - each.begin) / bytes_in_unit_time;
  return time;
}

bool has_hazard(const task& earlier, const task& later) {
  return earlier.precedes_all || later.follows_all ||
         std::ranges::any_of(earlier.accesses, [&](const memory_access& a) {
           return std::ranges::any_of(
               later.accesses, [&](const memory_access& b) { return (a.writes || b.writes) && a.meets(b); });
         });
}

/// The last tasks to write and to read each part of memory.
class memory_history {
 public:
  explicit memory_history(std::span<const task> tasks) {
    for (const task& each : tasks) {
      for (const memory_access& access : each.accesses)
        bounds_.insert(bounds_.end(), {access.begin, access.end});
    }
    std::ranges::sort(bounds_);
    bounds_.erase(std::ranges::unique(bounds_).begin(), bounds_.end());
    parts_.resize(bounds_.size());
  }

  void add_hazards(const task& next, frontier& found) {
    for (const memory_access& access : next.accesses) {
      for (const part& each : parts_of(access)) found.include(access.writes ? each.users : each.writers);
    }
  }

  void note(const task& done, position n, std::size_t branch) {
    for (const memory_access& access : done.accesses) {
      for (part& each : parts_of(access)) {
        each.users.at(branch) = n;
        if (access.writes) each.writers.at(branch) = n;
      }
    }
  }

 private:
  struct part {
    frontier users;
    frontier writers;
  };

  std::span<part> parts_of(const ir::byte_range& bytes) {
    const auto part_at = [&](std::uint64_t bound) {
      return parts_.begin() + (std::ranges::lower_bound(bounds_, bound) - bounds_.begin());
    };
    return {part_at(bytes.begin), part_at(bytes.end)};
  }

  std::vector<std::uint64_t> bounds_;
  std::vector<part> parts_;
};

struct dealt_task {
  std::size_t branch = 0;
  frontier ancestors;  ///< With itself.
  few_tasks parents;
  position first_stranger = 0;  ///< The first task that is no ancestor.
  position next_in_branch = none;
};

class dealer {
 public:
  explicit dealer(std::span<const task> tasks) : history_{tasks} {
    dealt_.reserve(tasks.size());
    for (const task& each : tasks) add(each);
  }

  std::vector<dealt_task> result() && { return std::move(dealt_); }

 private:
  void add(const task& next) {
    const auto n = static_cast<position>(dealt_.size());
    frontier wanted = next.follows_all ? tails_ : floor_;
    history_.add_hazards(next, wanted);
    dealt_task own = following(wanted);
    own.branch = choose_branch(own);
    if (const position tail = tails_.at(own.branch); tail > own.ancestors.at(own.branch)) {
      wanted.at(own.branch) = tail;
      own = following(wanted, own.branch);
    }
    own.first_stranger = n;
    for (std::size_t b = 0; b < most_branches; ++b) {
      const position known = own.ancestors.at(b);
      const position stranger = known == none ? heads_.at(b) : dealt_[known].next_in_branch;
      if (stranger != none) own.first_stranger = std::min(own.first_stranger, stranger);
    }
    const position tail = std::exchange(tails_.at(own.branch), n);
    (tail == none ? heads_.at(own.branch) : dealt_[tail].next_in_branch) = own.ancestors.at(own.branch) = n;
    if (next.precedes_all) floor_.at(own.branch) = n;
    history_.note(next, n, own.branch);
    dealt_.push_back(own);
  }

  [[nodiscard]] dealt_task following(const frontier& wanted, std::size_t branch = 0) const {
    dealt_task own;
    own.branch = branch;
    frontier latest_first = wanted;
    std::ranges::sort(latest_first, std::greater{});
    for (const position each : latest_first) {
      if (each == none || own.ancestors.at(dealt_[each].branch) >= each) continue;
      own.parents.push_back(each);
      own.ancestors.include(dealt_[each].ancestors);
    }
    return own;
  }

  /// That of a parent; else one that it follows anyway; else the one that has been idle longest.
  [[nodiscard]] std::size_t choose_branch(const dealt_task& own) const {
    for (const position parent : own.parents) {
      if (dealt_[parent].next_in_branch == none) return dealt_[parent].branch;
    }
    for (std::size_t b = 0; b < most_branches; ++b) {
      if (tails_.at(b) == own.ancestors.at(b)) return b;
    }
    return std::ranges::min_element(tails_) - tails_.begin();
  }

  memory_history history_;
  std::vector<dealt_task> dealt_;
  frontier heads_;
  frontier tails_;
  frontier floor_;  ///< What every later task follows.
};

struct section {
  position first;
  position end;
};

bool branches_pay(std::span<const task> tasks, std::span<const dealt_task> dealt, section part) {
  if (part.end - part.first < 2) return false;
  double chained = 0;
  double filled = 0;
  position last_to_wait = part.first;
  std::vector<double> ends;
  for (position n = part.first; n < part.end; ++n) {
    const task& own = tasks[n];
    const few_tasks& parents = dealt[n].parents;
    const bool follows_launch = n > part.first && tasks[n - 1].what != task::kind::transfer;
    const bool overlaps = follows_launch && own.what != task::kind::transfer;
    if (overlaps && tasks[n - 1].what == task::kind::brief_launch &&
        (parents.empty() || parents.front() < last_to_wait)) {
      chained += own.what == task::kind::brief_launch && !own.fills_device ? overlapped_time : time_of(own);
    } else {
      chained += time_of(own) + (overlaps || n == part.first ? 0 : full_edge_time);
      last_to_wait = n;
    }

    double start = full_edge_time;
    for (const position parent : parents) {
      const bool is_chained = parents.size() == 1 && dealt[parent].branch == dealt[n].branch &&
                              own.what != task::kind::transfer && tasks[parent].what != task::kind::transfer;
      if (parent >= part.first)
        start = std::max(start, ends[parent - part.first] + (is_chained ? 0 : full_edge_time));
    }
    ends.push_back(start + time_of(own));
    if (own.fills_device) filled += time_of(own);
  }
  return std::max(std::ranges::max(ends), full_edge_time + filled) + full_edge_time <= chained;
}

std::vector<section> sections_of(std::span<const dealt_task> dealt) {
  std::vector<section> found;
  auto end = static_cast<position>(dealt.size());
  for (position n = end, first_stranger = end; n-- > 0;) {
    first_stranger = std::min(first_stranger, dealt[n].first_stranger);
    if (first_stranger >= n) found.push_back({n, std::exchange(end, n)});
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace

branching::branching(std::size_t count) : branch_of(count) {
  for (std::uint32_t n = 1; n < count; ++n) edges.push_back({n - 1, n});
}

branching find_branches(std::span<const task> tasks) {
  branching found{tasks.size()};
  if (std::ranges::adjacent_find(tasks, std::not_fn(has_hazard)) == tasks.end()) return found;
  found.edges.clear();
  const std::vector<dealt_task> dealt = dealer{tasks}.result();
  std::vector<position> last_ones;  // Of the section before.
  for (const section part : sections_of(dealt)) {
    const bool keeps_branches = branches_pay(tasks, dealt, part);
    std::vector<position> own_last;
    for (position n = part.first; n < part.end; ++n) {
      const auto follow = [&](position parent) {
        found.edges.push_back({static_cast<std::uint32_t>(parent), static_cast<std::uint32_t>(n)});
        std::erase(own_last, parent);
      };
      const std::size_t edges_before = found.edges.size();
      for (const position parent : keeps_branches ? dealt[n].parents : few_tasks{n - 1}) {
        if (parent >= part.first) follow(parent);
      }
      if (found.edges.size() == edges_before) std::ranges::for_each(last_ones, follow);
      own_last.push_back(n);
      // A section starts on the branch on which a chain ends.
      if (keeps_branches)
        found.branch_of[n] =
            static_cast<std::uint8_t>((dealt[n].branch - dealt[part.first].branch) % most_branches);
    }
    last_ones = std::move(own_last);
  }
  return found;
}

}  // namespace kerjit::runtime
