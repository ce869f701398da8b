#include "runtime/device/open_batch.hpp"

#include <utility>

namespace kerjit::runtime {

void open_batch::flush() {
  std::unique_lock lock{mutex_};
  const detail::shared<batch_owner> queue{owner_.load()};
  lock.unlock();
  if (queue) queue->run_open_batch();
}

void open_batch::set_owner(batch_owner* queue) {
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
