// A device as its queues and kernels see it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "jit/engine/engine.hpp"
#include "runtime/device/device_resources.hpp"
#include "runtime/device/loader.hpp"
#include "runtime/device/stream_set.hpp"
#include "support/attachments.hpp"

namespace kerjit::runtime {

/// Thread-safe.
class device_state : public device_resources {
 public:
  /// Finds the same hardware again, after a reset.
  using reopener = std::function<std::unique_ptr<backend::device>()>;

  /// `original` is null unless this takes the place of a device that was reset.
  device_state(std::unique_ptr<backend::device> opened, const support::settings& configuration,
               jit::engine& compiler, reopener reopen, device_state* original = nullptr);
  device_state(const device_state&) = delete;
  device_state& operator=(const device_state&) = delete;
  ~device_state();

  [[nodiscard]] jit::engine& engine() const { return engine_; }
  stream_set& streams() { return streams_; }
  loader& code() { return code_; }
  /// They are dropped while the device still works.
  support::attachments& attached() { return attached_; }

  /// What a public `device` names, however often it has been reset.
  [[nodiscard]] device_state& original() const { return original_; }
  /// Where new queues and queries go: this, or after a reset its successor. Throws in a forked child.
  device_state& current();

 private:
  jit::engine& engine_;
  reopener reopen_;
  device_state& original_;
  stream_set streams_{*this};
  loader code_{*this, streams_};
  support::attachments attached_;
  std::mutex mutex_;
  std::unique_ptr<device_state> successor_;
};

}  // namespace kerjit::runtime
