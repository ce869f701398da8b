// Turns artifacts into code that a device can launch, loading each image once.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/backend/backend.hpp"
#include "runtime/device/stream_set.hpp"

namespace kerjit::runtime {

struct loaded_module {
  std::shared_ptr<const jit::image> image;
  std::unique_ptr<backend::module> code;
};

/// After its last owner has gone, it lives until the device's work so far has finished.
struct loaded_variant {
  std::shared_ptr<const jit::artifact> artifact;
  std::shared_ptr<loaded_module> module;
  std::unique_ptr<backend::function> code;
  std::uint32_t token = 0;  ///< Unique on its device.
  std::uint32_t max_work_group_size = 0;
  std::uint64_t static_local_bytes = 0;
  bool reports_faults = false;

  /// What the launcher last worked out, packed with what it depended on.
  mutable std::atomic<std::uint64_t> range_group_size{0};

  [[nodiscard]] const ir::metadata& metadata() const { return artifact->metadata; }
};

using variant_pointer = std::shared_ptr<const loaded_variant>;

/// Thread-safe.
class loader {
 public:
  loader(device_resources& device, stream_set& streams);
  loader(const loader&) = delete;
  loader& operator=(const loader&) = delete;
  ~loader();

  variant_pointer load(std::shared_ptr<const jit::artifact> artifact);

 private:
  struct recent_modules;

  std::shared_ptr<loaded_module> load(const std::shared_ptr<const jit::image>& image);
  bool unload(const loaded_variant* variant);

  device_resources& device_;
  stream_set& streams_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<loaded_module>> modules_;
  std::size_t next_pruning_ = 0;
  /// Kept loaded, so that a kernel which is constructed again and again is loaded once.
  std::unique_ptr<recent_modules> recent_;
  std::uint32_t last_token_ = 0;
};

}  // namespace kerjit::runtime
