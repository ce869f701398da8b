#include "algorithms/machinery/kernel_table.hpp"

namespace kerjit::algorithms {

std::optional<untyped_kernel> kernel_table::find(std::string_view key) {
  const std::scoped_lock lock{mutex_};
  const untyped_kernel* const known = kernels_.find(key);
  return known != nullptr ? std::optional{*known} : std::nullopt;
}

void kernel_table::add(std::string_view key, const untyped_kernel& traced) {
  const std::scoped_lock lock{mutex_};
  kernels_.add(std::string{key}, traced);
}

}  // namespace kerjit::algorithms
