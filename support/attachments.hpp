// Lets a higher layer keep state with an object that knows nothing of it.
#pragma once

#include <atomic>
#include <forward_list>
#include <memory>
#include <mutex>
#include <typeinfo>

namespace kerjit::support {

/// At most one object of each type. Thread-safe.
class attachments {
 public:
  /// Makes it on the first call. Later calls take no lock.
  template <class T>
  T& get() {
    void* known = find(typeid(T));
    if (known != nullptr) return *static_cast<T*>(known);
    const std::scoped_lock lock{mutex_};
    known = find(typeid(T));
    if (known != nullptr) return *static_cast<T*>(known);
    const auto made = std::make_shared<T>();
    newest_.store(&nodes_.emplace_front(node{&typeid(T), made, newest_.load()}), std::memory_order_release);
    return *made;
  }

  /// No other thread may be using them.
  void clear() {
    newest_ = nullptr;
    nodes_.clear();
  }

 private:
  struct node {
    const std::type_info* type;
    std::shared_ptr<void> object;
    const node* older;
  };

  [[nodiscard]] void* find(const std::type_info& type) const {
    for (const node* each = newest_.load(std::memory_order_acquire); each != nullptr; each = each->older) {
      if (*each->type == type) return each->object.get();
    }
    return nullptr;
  }

  std::mutex mutex_;
  std::forward_list<node> nodes_;
  std::atomic<const node*> newest_ = nullptr;
};

}  // namespace kerjit::support
