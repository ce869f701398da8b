// The root of the runtime: the settings, the compiler engine and the devices.
#pragma once

#include <kerjit/runtime/device.hpp>

#include <array>
#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "algorithms/machinery/kernel_table.hpp"
#include "jit/engine/engine.hpp"
#include "runtime/backend/backend.hpp"

namespace kerjit::runtime {

/// Thread-safe. It must outlive whatever was made on its devices.
class context {
 public:
  /// Throws errc::feature_not_supported, naming what was looked for, if it finds none.
  using device_finder = std::function<std::vector<std::unique_ptr<backend::device>>()>;

  /// `find_gpus` replaces the search for the CUDA driver.
  explicit context(support::settings configuration, device_finder find_gpus = {});
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  ~context();

  /// The one behind the public interface, set up from the environment. It is never destroyed.
  static context& shared();

  [[nodiscard]] const support::settings& settings() const { return settings_; }
  jit::engine& engine() { return engine_; }
  kernel_table& own_kernels() { return own_kernels_; }

  /// As the public `device` constructor; an empty selector gives the best one, and says once on standard
  /// error if that is the CPU although there is a GPU.
  device_state& select(std::string_view selector);
  std::vector<device_state*> devices();

  /// A fresh state for a GPU that was reset.
  std::unique_ptr<device_state> reopen(device_state& gpu);

 private:
  /// The devices of one kind, looked for when first wanted.
  struct family {
    device_finder find;
    std::once_flag searched;
    std::vector<std::unique_ptr<device_state>> found;
    std::exception_ptr absence;
  };

  family& search(device_kind kind);
  std::unique_ptr<device_state> open(std::unique_ptr<backend::device> found, device_state* original);

  support::settings settings_;
  std::atomic<int> cuda_driver_version_ = 0;
  jit::engine engine_;
  std::array<family, 2> families_;
  std::once_flag fell_back_;
  kernel_table own_kernels_;
};

}  // namespace kerjit::runtime
