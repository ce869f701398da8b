#include "runtime/allocation.hpp"

#include <kerjit/error.hpp>

#include <algorithm>

#include "runtime/timeline.hpp"

namespace kerjit::runtime {
namespace {

bool is_among(std::span<const std::weak_ptr<timeline>> all, const timeline& one) {
  return std::ranges::any_of(all, [&](const auto& each) { return each.lock().get() == &one; });
}

}  // namespace

detail::allocation_handle allocation::on_device(timeline& home, std::size_t size_bytes) {
  device_state& device = home.device();
  detail::allocation_handle made{new allocation{device, false}};
  void* const memory = home.allocate(size_bytes);
  made->data_ = memory;
  made->size_bytes_ = size_bytes;
  made->home_ = home.weak_from_this();
  made->home_address_ = &home;
  made->release_ = [&device, memory, size_bytes] { device.free_now(memory, size_bytes); };
  return made;
}

detail::allocation_handle allocation::pinned(device_state& device, std::size_t size_bytes) {
  void* const memory = device.pinned().allocate(size_bytes);
  auto made =
      borrowed(device, true, [&device, memory, size_bytes] { device.pinned().free(memory, size_bytes); });
  made->data_ = memory;
  return made;
}

detail::allocation_handle allocation::borrowed(device_state& device, bool is_pinned,
                                               std::function<void()> release) {
  detail::allocation_handle made{new allocation{device, is_pinned}};
  made->release_ = std::move(release);
  return made;
}

allocation::~allocation() {
  if (!release_) return;
  std::vector<std::shared_ptr<timeline>> users = lock_all(guests_);
  if (auto home = home_.lock()) {
    try {
      if (users.empty() && home->try_free(data_, size_bytes_)) return;
    } catch (const error&) {
      return;  // The device is lost, and its memory with it.
    }
    users.push_back(std::move(home));
  }
  device_.garbage().after(std::move(users), [release = std::move(release_)] {
    release();
    return true;
  });
}

bool allocation::has_guests() {
  const std::scoped_lock lock{mutex_};
  return !guests_.empty();
}

bool allocation::has_met(const timeline& guest) {
  const std::scoped_lock lock{mutex_};
  return is_among(guests_, guest);
}

void allocation::note_guest(timeline& guest) {
  const std::scoped_lock lock{mutex_};
  if (is_among(guests_, guest)) return;
  if (const auto home = home_.lock()) {
    if (const auto allocated = home->mark_unless_captured()) {
      // A capture cannot depend on work from outside it.
      if (guest.is_captured()) {
        allocated->wait();
      } else if (!allocated->is_complete()) {
        guest.wait_for(allocated, device_);
      }
    }
  }
  std::erase_if(guests_, [](const auto& known) { return known.expired(); });
  guests_.push_back(guest.weak_from_this());
}

}  // namespace kerjit::runtime
