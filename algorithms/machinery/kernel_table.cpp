#include "algorithms/machinery/kernel_table.hpp"

namespace kerjit::algorithms {

std::optional<untyped_kernel> kernel_table::find(std::string_view key) {
  const std::scoped_lock lock{mutex_};
  const auto known = places_.find(key);
  if (known == places_.end()) return std::nullopt;
  kernels_.splice(kernels_.begin(), kernels_, known->second);
  return known->second->second;
}

void kernel_table::add(std::string_view key, const untyped_kernel& traced) {
  const std::scoped_lock lock{mutex_};
  if (places_.contains(key)) return;
  kernels_.emplace_front(key, traced);
  places_.emplace(kernels_.front().first, kernels_.begin());
  if (kernels_.size() <= capacity) return;
  places_.erase(kernels_.back().first);
  kernels_.pop_back();
}

}  // namespace kerjit::algorithms
