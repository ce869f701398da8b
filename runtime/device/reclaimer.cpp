#include "runtime/device/reclaimer.hpp"

#include <kerjit/error.hpp>

#include <iterator>
#include <ranges>

#include "support/process.hpp"

namespace kerjit::runtime {

namespace {

/// A lost device runs nothing any more, so its work counts as done. After any other failure, ask again later.
template <class Question>
bool is_done(Question ask) noexcept {
  try {
    return ask();
  } catch (const error& failure) {
    return failure.code() == errc::device_fault;
  }
}

}  // namespace

bool reclaimer::entry::is_due(bool may_block) noexcept {
  std::erase_if(unmarked, [&](const std::shared_ptr<work_source>& user) {
    return is_done([&] {
      auto mark = user->mark_unless_captured();
      if (mark) marks.push_back(mark);
      return mark != nullptr;
    });
  });
  std::erase_if(marks, [&](const std::shared_ptr<backend::event>& mark) {
    return is_done([&] {
      if (may_block) mark->wait();
      return mark->is_complete();
    });
  });
  return unmarked.empty() && marks.empty();
}

void reclaimer::after(work_sources users, action release, debt owed) noexcept {
  entry added{std::move(users), {}, std::move(release), owed};
  owed_bytes_ += owed.size_bytes;
  if (!support::is_exiting()) added.is_due(false);
  std::unique_lock lock{mutex_};
  entries_.push_back(std::move(added));
  const std::size_t waiting = ++waiting_;
  const bool is_time = waiting <= few || waiting >= next_sweep_;
  lock.unlock();
  if (is_time) sweep(false);
}

void reclaimer::after(std::shared_ptr<backend::event> done, action release) {
  const std::scoped_lock lock{mutex_};
  entries_.push_back({{}, {std::move(done)}, std::move(release)});
  ++waiting_;
}

void reclaimer::await_debts(const work_source& queue, std::size_t limit_bytes) noexcept {
  constexpr std::size_t always_allowed = 3;
  std::vector<std::shared_ptr<backend::event>> awaited;
  std::unique_lock lock{mutex_};
  std::size_t count = 0;
  std::size_t total_bytes = 0;
  for (const entry& each : std::views::reverse(entries_)) {
    if (each.owed.queue != &queue) continue;
    total_bytes += each.owed.size_bytes;
    if (++count > always_allowed && total_bytes > limit_bytes)
      awaited.insert(awaited.end(), each.marks.begin(), each.marks.end());
  }
  lock.unlock();
  for (const auto& mark : awaited) {
    is_done([&] {
      mark->wait();
      return true;
    });
  }
  collect();
}

bool reclaimer::sweep(bool may_block) noexcept {
  if (support::is_exiting()) return false;
  std::unique_lock lock{mutex_};
  std::vector<entry> taken = std::exchange(entries_, {});
  waiting_ = 0;
  lock.unlock();

  std::vector<entry> kept;
  for (entry& each : taken) {
    if (each.is_due(may_block) && is_done(std::cref(each.release))) {
      owed_bytes_ -= each.owed.size_bytes;
    } else {
      kept.push_back(std::move(each));
    }
  }
  const bool released_any = kept.size() < taken.size();
  taken.clear();

  lock.lock();
  entries_.insert(entries_.begin(), std::move_iterator{kept.begin()}, std::move_iterator{kept.end()});
  waiting_ = entries_.size();
  next_sweep_ = 2 * entries_.size();
  return released_any;
}

}  // namespace kerjit::runtime
