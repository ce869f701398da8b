// Shared ownership of the library's objects, without the build time of <memory>.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace kerjit {

namespace runtime {
class allocation;  // NOLINT(bugprone-forward-declaration-namespace)
class compilation_state;
class device_state;
class event_state;
class graph_state;
class kernel_state;
class queue_state;
}  // namespace runtime

namespace detail {

/// Deletes itself when its last `shared` goes, unless that is in a forked child.
class counted {
 public:
  counted() noexcept;
  counted(const counted&) = delete;
  counted& operator=(const counted&) = delete;
  virtual ~counted() noexcept;

  void retain() noexcept;
  void release() noexcept;
  /// If so, all that earlier owners did is visible.
  [[nodiscard]] bool has_one_owner() noexcept;

 private:
  std::size_t owners_ = 0;
  unsigned process_;
};

/// Throws errc::invalid.
[[noreturn]] void refuse_moved_from();

/// T derives from `counted`. Only `*` and `->` need its definition; both throw if there is no object.
template <class T>
class shared {
 public:
  shared() = default;
  explicit shared(counted* object) noexcept : object_{object} {
    if (object_ != nullptr) object_->retain();
  }
  shared(const shared& other) noexcept : shared{other.object_} {}
  shared(shared&& other) noexcept : object_{std::exchange(other.object_, nullptr)} {}
  shared& operator=(shared other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~shared() {
    if (object_ != nullptr) object_->release();
  }

  explicit operator bool() const { return object_ != nullptr; }
  [[nodiscard]] counted* erased() const { return object_; }
  T& operator*() const {
    if (object_ == nullptr) refuse_moved_from();
    return *static_cast<T*>(object_);
  }
  T* operator->() const { return &**this; }

 private:
  counted* object_ = nullptr;
};

/// The library's way to the private side of its public classes.
struct access {
  template <class Public>
  static const auto& state(const Public& object) {
    return object.state_;
  }

  /// A view's `data()`, for code that keeps the view's owner for as long as it uses the address.
  template <class View>
  static auto* address(const View& memory) {
    return memory.address();
  }

  template <class Public, class... Arguments>
  static Public make(Arguments&&... arguments) {
    return Public{std::forward<Arguments>(arguments)...};
  }
};

/// Borrows something that can be called with no arguments.
class callback {
 public:
  template <class F>
    requires(std::is_invocable_v<F&> && !std::is_same_v<std::remove_cvref_t<F>, callback>)
  callback(F&& body)
      : body_{const_cast<std::remove_cvref_t<F>*>(&body)},
        call_{[](void* erased) { (*static_cast<std::remove_reference_t<F>*>(erased))(); }} {}

  void operator()() const { call_(body_); }

 private:
  void* body_;
  void (*call_)(void*);
};

}  // namespace detail
}  // namespace kerjit
