// The process's kernels that no device has loaded yet, in the order of their construction.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "jit/variants/canonical_kernel.hpp"

namespace kerjit::runtime {

using kernel_pointer = std::shared_ptr<const jit::canonical_kernel>;

/// A kernel's place among them. Thread-safe, as the functions below are.
class new_kernel {
 public:
  /// It is left out if its variant cannot be guessed, or if a wrong guess would be costly.
  new_kernel(const kernel_pointer& kernel, std::uint64_t fingerprint);
  new_kernel(const new_kernel&) = delete;
  new_kernel& operator=(const new_kernel&) = delete;
  ~new_kernel() { leave(); }

  void leave() const noexcept;

  /// Up to `limit` others, the nearest first: those that were constructed after it, and then those before.
  [[nodiscard]] std::vector<kernel_pointer> neighbours(std::size_t limit) const;

 private:
  std::uint64_t serial_;
};

std::vector<kernel_pointer> oldest_new_kernels(std::size_t limit);

/// The same in each run of a program that has constructed the same kernels; 0 if there are none.
std::uint64_t fingerprint_of_new_kernels();

}  // namespace kerjit::runtime
