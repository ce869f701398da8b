// The memory behind buffers and views, and which queues have used it.
#pragma once

#include <kerjit/runtime/view.hpp>

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "dsl/ir/byte_range.hpp"
#include "runtime/device/ordered_stream.hpp"
#include "runtime/memory/first_contents.hpp"

namespace kerjit::runtime {

/// Thread-safe. Its destructor never waits: the memory goes once the work that uses it has finished.
class allocation final : public detail::counted {
 public:
  /// Both throw errc::memory_allocation.
  static detail::allocation_handle on_device(ordered_stream& home, std::size_t size_bytes);
  static detail::allocation_handle pinned(device_resources& device, std::size_t size_bytes);
  /// Another library's memory, which `release` gives back.
  static detail::allocation_handle borrowed(device_resources& device, bool is_pinned, std::size_t size_bytes,
                                            std::function<void()> release);

  ~allocation() override;

  [[nodiscard]] device_resources& device() const { return device_; }
  [[nodiscard]] void* data() const { return data_; }
  /// Empty for another library's memory.
  [[nodiscard]] ir::byte_range extent() const {
    return ir::byte_range::of(data_, data_ != nullptr ? size_bytes_ : 0);
  }
  [[nodiscard]] std::size_t size_bytes() const { return size_bytes_; }
  [[nodiscard]] bool is_pinned() const { return is_pinned_; }
  [[nodiscard]] bool is_reachable_from(const device_resources& user) const {
    return &user == &device_ ||
           (is_pinned_ && (user.has().host_memory || user.shares_back_end_with(device_)));
  }

  /// Says that its address never leaves the library, and that no two queues use it at once.
  void keep_private() { is_private_ = true; }
  [[nodiscard]] bool is_private() const { return is_private_; }

  /// Says that the library that lent it forbids writes.
  void keep_read_only() { is_read_only_ = true; }
  [[nodiscard]] bool is_read_only() const { return is_read_only_; }

  void note_address_taken() { is_address_taken_.store(true, std::memory_order_relaxed); }
  /// Whether nothing can read it any more but the work of the one who asks, who has one handle.
  [[nodiscard]] bool is_abandoned() {
    return has_one_owner() && pooled_bytes_ != 0 && !is_address_taken_.load(std::memory_order_relaxed) &&
           !has_guests();
  }
  /// Returns false if the latest call gave this number too.
  bool mark_held_by(std::uint64_t holder) {
    if (held_by_.load(std::memory_order_relaxed) == holder) return false;
    held_by_.store(holder, std::memory_order_relaxed);
    return true;
  }

  /// Names the allocating queue, before any other can see the memory.
  void set_home(ordered_stream& home);

  /// Call it before giving `user` work on this memory. The first time, `user` is ordered after whatever the
  /// allocating queue has been given so far.
  void note_use(ordered_stream& user) {
    if (&user != home_address_) note_guest(user);
  }

  /// The allocating queue's stream if `note_use` would order `user` after it; otherwise null.
  [[nodiscard]] std::shared_ptr<ordered_stream> home_to_follow(const ordered_stream& user) {
    return home_address_ == nullptr || &user == home_address_ || has_met(user) ? nullptr : home_.lock();
  }
  /// Returns false if the latest call named this guest too.
  bool mark_counted_by(const ordered_stream& guest) { return counted_by_.exchange(&guest) != &guest; }
  /// Whether another queue than the allocating one has used it.
  [[nodiscard]] bool has_guests();

  first_contents& contents() { return contents_; }
  /// Whether `user` can be given work on it with no more ado.
  [[nodiscard]] bool is_routine_for(const ordered_stream& user) const {
    return &user == home_address_ && contents_.is_settled();
  }

  /// From now on, `writers` gives the other queues that `note_writer` has named.
  void remember_writers() { remembers_writers_ = true; }
  void note_writer(ordered_stream& user);
  [[nodiscard]] std::vector<std::shared_ptr<ordered_stream>> writers();

 private:
  allocation(device_resources& device, bool is_pinned) : device_{device}, is_pinned_{is_pinned} {}

  void note_guest(ordered_stream& guest);
  bool has_met(const ordered_stream& guest);

  device_resources& device_;
  bool is_pinned_;
  bool is_private_ = false;
  bool is_read_only_ = false;
  std::atomic<bool> is_address_taken_ = false;
  std::atomic<std::uint64_t> held_by_ = 0;
  void* data_ = nullptr;
  std::size_t size_bytes_ = 0;
  std::size_t pooled_bytes_ = 0;   ///< 0 unless a stream allocated it.
  std::function<void()> release_;  ///< Of any other memory, for when nothing uses it.

  /// An expired stream has no work left. While `home_` is held, no other can have its address.
  std::weak_ptr<ordered_stream> home_;
  const ordered_stream* home_address_ = nullptr;
  std::atomic<const ordered_stream*> counted_by_ = nullptr;
  std::mutex mutex_;
  std::vector<std::weak_ptr<ordered_stream>> guests_;
  std::vector<std::weak_ptr<ordered_stream>> writers_;
  bool remembers_writers_ = false;
  first_contents contents_;
};

inline allocation* as_allocation(detail::counted* owner) { return static_cast<allocation*>(owner); }

}  // namespace kerjit::runtime
