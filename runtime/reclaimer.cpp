#include "runtime/reclaimer.hpp"

#include <kerjit/error.hpp>

#include <iterator>

#include "runtime/process.hpp"
#include "runtime/timeline.hpp"

namespace kerjit::runtime {

bool reclaimer::entry::is_due(bool may_block) noexcept {
  // A device that fails here is lost or shut down, and runs nothing any more. Its users hear of it when they
  // wait.
  const auto or_lost = [](auto is_done) {
    return [is_done](const auto& each) {
      try {
        return is_done(each);
      } catch (const error&) {
        return true;
      }
    };
  };
  std::erase_if(unmarked, or_lost([&](const std::shared_ptr<timeline>& user) {
                  auto mark = user->mark_unless_captured();
                  if (mark) marks.push_back(mark);
                  return mark != nullptr;
                }));
  std::erase_if(marks, or_lost([&](const std::shared_ptr<backend::event>& mark) {
                  if (may_block) mark->wait();
                  return mark->is_complete();
                }));
  return unmarked.empty() && marks.empty();
}

void reclaimer::after(std::vector<std::shared_ptr<timeline>> users, action release) noexcept {
  entry added{std::move(users), {}, std::move(release)};
  if (!is_exiting()) added.is_due(false);
  std::unique_lock lock{mutex_};
  entries_.push_back(std::move(added));
  const bool is_time = ++waiting_ <= few || waiting_ >= next_sweep_;
  lock.unlock();
  if (is_time) sweep(false);
}

void reclaimer::after(std::shared_ptr<backend::event> done, action release) {
  const std::scoped_lock lock{mutex_};
  entries_.push_back({{}, {std::move(done)}, std::move(release)});
  ++waiting_;
}

bool reclaimer::sweep(bool may_block) noexcept {
  if (is_exiting()) return false;
  std::unique_lock lock{mutex_};
  std::vector<entry> taken = std::exchange(entries_, {});
  waiting_ = 0;
  lock.unlock();

  std::vector<entry> kept;
  for (entry& each : taken) {
    bool is_released = true;
    try {
      is_released = each.is_due(may_block) && each.release();
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): as in is_due
    }
    if (!is_released) kept.push_back(std::move(each));
  }
  const bool released_any = kept.size() < taken.size();
  taken.clear();

  lock.lock();
  entries_.insert(entries_.end(), std::move_iterator{kept.begin()}, std::move_iterator{kept.end()});
  waiting_ = entries_.size();
  next_sweep_ = 2 * entries_.size();
  return released_any;
}

}  // namespace kerjit::runtime
