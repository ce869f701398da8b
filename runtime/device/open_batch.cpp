#include "runtime/device/open_batch.hpp"

#include <utility>

namespace kerjit::runtime {

detail::shared<queue_state> open_batch::owner() {
  const std::scoped_lock lock{mutex_};
  return detail::shared<queue_state>{owner_};
}

void open_batch::set_owner(detail::counted* queue) {
  {
    const std::scoped_lock lock{mutex_};
    owner_ = queue;
  }
  if (queue == nullptr) note_ran();
}

void open_batch::after(std::function<void()> action) {
  std::unique_lock lock{mutex_};
  if (owner_ != nullptr) return actions_.push_back(std::move(action));
  lock.unlock();
  action();
}

void open_batch::note_ran() {
  std::unique_lock lock{mutex_};
  const std::vector<std::function<void()>> due = std::exchange(actions_, {});
  lock.unlock();
  for (const auto& action : due) action();
}

}  // namespace kerjit::runtime
