// A running kernel names itself by a token, in a fault record or a printed line.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "jit/artifact.hpp"

namespace kerjit::runtime {

/// The tokens of one device's variants that can report something. Thread-safe.
class kernel_tokens {
 public:
  void add(std::uint32_t token, std::shared_ptr<const jit::artifact> variant) {
    const std::scoped_lock lock{mutex_};
    variants_[token] = std::move(variant);
  }

  void remove(std::uint32_t token) {
    const std::scoped_lock lock{mutex_};
    variants_.erase(token);
  }

  /// Null once the variant has been unloaded.
  std::shared_ptr<const jit::artifact> find(std::uint32_t token) {
    const std::scoped_lock lock{mutex_};
    const auto known = variants_.find(token);
    return known == variants_.end() ? nullptr : known->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::uint32_t, std::shared_ptr<const jit::artifact>> variants_;
};

}  // namespace kerjit::runtime
