#include "runtime/memory/allocation.hpp"

#include <algorithm>

namespace kerjit::runtime {
namespace {

/// The limit on a CPU queue's commands already bounds what smaller blocks hold.
constexpr std::size_t smallest_counted_bytes = std::size_t{64} << 10;

bool is_among(std::span<const std::weak_ptr<ordered_stream>> all, const ordered_stream& one) {
  return std::ranges::any_of(all, [&](const auto& each) { return each.lock().get() == &one; });
}

void add_to(std::vector<std::weak_ptr<ordered_stream>>& all, ordered_stream& one) {
  std::erase_if(all, [](const auto& known) { return known.expired(); });
  all.push_back(one.weak_from_this());
}

}  // namespace

detail::allocation_handle allocation::on_device(ordered_stream& home, std::size_t size_bytes) {
  device_resources& device = home.device();
  detail::allocation_handle made{new allocation{device, false}};
  made->data_ = home.allocate(size_bytes);
  made->size_bytes_ = made->pooled_bytes_ = size_bytes;
  made->set_home(home);
  return made;
}

detail::allocation_handle allocation::pinned(device_resources& device, std::size_t size_bytes) {
  void* const memory = device.pinned().allocate(size_bytes);
  auto made = borrowed(device, true, size_bytes,
                       [&device, memory, size_bytes] { device.pinned().free(memory, size_bytes); });
  made->data_ = memory;
  return made;
}

detail::allocation_handle allocation::borrowed(device_resources& device, bool is_pinned,
                                               std::size_t size_bytes, std::function<void()> release) {
  detail::allocation_handle made{new allocation{device, is_pinned}};
  made->size_bytes_ = size_bytes;
  made->release_ = std::move(release);
  return made;
}

allocation::~allocation() {
  if (!release_ && pooled_bytes_ == 0) return;
  const std::shared_ptr<ordered_stream> home = home_.lock();
  auto dispose = [&device = device_, home, users = lock_all(guests_), data = data_, size_bytes = size_bytes_,
                  is_pooled = pooled_bytes_ != 0, release = std::move(release_)]() mutable {
    if (home && users.empty() && is_pooled && home->try_free(data, size_bytes)) {
      // Later work can reuse a device's own memory. The host's is taken until the queue gets that far.
      if (!device.has().host_memory || size_bytes < smallest_counted_bytes) return;
      release = [] {};
    } else if (is_pooled) {
      release = [&device, data, size_bytes] { device.free_now(data, size_bytes); };
    }
    if (home) users.push_back(home);
    const reclaimer::debt owed{users.empty() ? nullptr : users.back().get(), size_bytes};
    device.garbage().after(
        {users.begin(), users.end()},
        [give_back = std::move(release)] {
          give_back();
          return true;
        },
        owed);
  };
  // An open batch may reach the memory through a pointer, which keeps nothing alive.
  home && home->batch().exists() ? home->batch().after(std::move(dispose)) : dispose();
}

void allocation::set_home(ordered_stream& home) {
  home_ = home.weak_from_this();
  home_address_ = &home;
}

bool allocation::has_guests() {
  const std::scoped_lock lock{mutex_};
  return !guests_.empty();
}

bool allocation::has_met(const ordered_stream& guest) {
  const std::scoped_lock lock{mutex_};
  return is_among(guests_, guest);
}

void allocation::note_guest(ordered_stream& guest) {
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
  add_to(guests_, guest);
}

void allocation::note_writer(ordered_stream& user) {
  if (!remembers_writers_ || &user == home_address_) return;
  const std::scoped_lock lock{mutex_};
  if (!is_among(writers_, user)) add_to(writers_, user);
}

std::vector<std::shared_ptr<ordered_stream>> allocation::writers() {
  const std::scoped_lock lock{mutex_};
  return lock_all(writers_);
}

}  // namespace kerjit::runtime

void kerjit::detail::note_address_taken(counted* owner) noexcept {
  if (owner != nullptr) runtime::as_allocation(owner)->note_address_taken();
}
