#include <algorithm>

#include <utility>

#include "runtime/fusion/job.hpp"

namespace kerjit::runtime {

bool drop_unread_results(const command_list& work, command_list& result) {
  struct pending {
    std::size_t command;
    ir::byte_range bytes;
  };
  std::vector<pending> unread;
  std::vector<std::size_t> dropped;
  std::vector<memory_access> accesses;
  for (std::size_t n = 0; n < work.size(); ++n) {
    const backend::launch_command* const launch = work.launch_at(n);
    const bool replaces = work.note_of(n).options.only_replaces_first;
    if (unread.empty() && !replaces) continue;
    // After a signal or a copy, another queue may look.
    if (launch == nullptr || launch->signal_mask != 0) {
      unread.clear();
      continue;
    }
    work.list_accesses(n, accesses);
    std::erase_if(unread, [&](const pending& earlier) {
      const auto touches = std::ranges::count_if(
          accesses, [&](const memory_access& each) { return each.meets(earlier.bytes); });
      if (replaces && touches == 1 && earlier.bytes == accesses.front()) dropped.push_back(earlier.command);
      return touches != 0;
    });
    constexpr std::size_t most_pending = 8;
    if (unread.size() == most_pending) unread.erase(unread.begin());
    if (replaces) unread.push_back({n, accesses.front()});
  }
  if (dropped.empty()) return false;
  std::ranges::sort(dropped);
  command_list rest;
  const auto is_dropped = [&](std::size_t n) { return std::ranges::binary_search(dropped, n); };
  for (std::size_t n = 0; n < work.size(); ++n) {
    if (!is_dropped(n)) rest.add_from(work, n, !is_dropped(n - 1));
  }
  result = std::move(rest);
  return true;
}

}  // namespace kerjit::runtime
