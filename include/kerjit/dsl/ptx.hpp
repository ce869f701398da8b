// Inline PTX, and the hand-placed parts of a programmatic dependent launch.
#pragma once

#include <kerjit/dsl/control.hpp>
#include <kerjit/dsl/pointer.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace kerjit {

/// The variables that PTX writes, and may read too. They are %0, %1 and so on; a vec gives one for each lane.
class outputs {
 public:
  template <traced... Vs>
  explicit outputs(Vs&... variables) {
    (detail::for_each_leaf([&](detail::leaf& part) { targets.push_back(&part.node); }, variables), ...);
  }

  std::vector<detail::handle*> targets;
};

/// The values that PTX reads, numbered after the outputs. Each takes a register of its own type; a pointer is
/// a generic 64-bit address.
class inputs {
 public:
  template <class... Vs>
  explicit inputs(const Vs&... xs) {
    (append(xs), ...);
  }

  std::vector<detail::handle> values;

 private:
  template <class V>
  void append(const V& x) {
    if constexpr (detail::holds_long_array<V>) {
      detail::for_each_leaf([&](const auto& part) { append(part); }, x);
    } else {
      const detail::snapshot parts{x};
      values.insert(values.end(), parts.handles.begin(), parts.handles.end());
    }
  }
};

struct ptx_options {
  int min_arch = 1;   ///< Below this, such as 80 for sm_80, the fallback runs instead.
  bool pure = false;  ///< The outputs depend on this item's operands alone, and nothing else happens.
  ptx_memory touches = ptx_memory::inferred;
};

/// 90 on sm_90, and 0 on the CPU. A branch on it is resolved when the kernel is compiled.
var<int> cuda_arch();

/// Runs PTX in place. Write `%%` for a percent sign. The CPU refuses a kernel that would run it.
void ptx(std::string_view text, const outputs& written, const inputs& read, ptx_options options = {},
         detail::site where = KJ_HERE);

/// Likewise, but the CPU and GPUs below `options.min_arch` run what `fallback()` traces.
template <class Fallback>
  requires requires(Fallback f) { f(); }
void ptx(std::string_view text, const outputs& written, const inputs& read, Fallback fallback,
         ptx_options options = {}, detail::site where = KJ_HERE) {
  KJ_IF (detail::condition{cuda_arch() >= options.min_arch, where})
    ptx(text, written, read, options, where);
  else
    fallback();
}

/// The address of work-group memory as PTX's `.shared` instructions take it.
var<std::uint32_t> shared_address(const ptr<const void>& local);

/// Starts to bring the line of memory around an element into a GPU's second-level cache. The CPU does
/// nothing.
void prefetch(const ptr<const void>& element, detail::site where = KJ_HERE);

/// With `opportunistic_queue_serialize`: blocks until the preceding launch has finished and its writes are
/// visible. A kernel that calls it must do so on every path.
void wait_for_predecessor(detail::site where = KJ_HERE);

/// Lets the next launch start once every work-group has called this or finished. It publishes no memory.
void release_dependents(detail::site where = KJ_HERE);

}  // namespace kerjit
