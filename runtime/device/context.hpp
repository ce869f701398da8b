// The root of the runtime: the settings, the compiler engine and the devices.
#pragma once

#include <kerjit/runtime/device.hpp>

#include <atomic>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "jit/engine/engine.hpp"
#include "runtime/device/back_ends.hpp"
#include "runtime/device/device_state.hpp"

namespace kerjit::runtime {

/// Thread-safe. It must outlive whatever was made on its devices.
class context {
 public:
  /// Throws errc::feature_not_supported, naming what was looked for, if it finds none.
  using device_finder = std::function<backend::device_list()>;

  /// `find_best` replaces the search for the first of the `back_ends`, and `version_of_best` then its
  /// `driver_version`.
  explicit context(support::settings configuration, device_finder find_best = {},
                   jit::driver_query version_of_best = {});
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  ~context();

  /// The one behind the public interface, set up from the environment. It is never destroyed.
  static context& shared();

  [[nodiscard]] const support::settings& settings() const { return settings_; }
  jit::engine& engine() { return engine_; }

  /// As the public `device` constructor; an empty selector gives the best one, and says once on standard
  /// error if that is the CPU although there is a GPU.
  device_state& select(std::string_view selector);
  std::vector<device_state*> devices();

 private:
  /// The devices of one back end, looked for when first wanted.
  struct family {
    back_end about{};
    device_finder find;
    jit::driver_query ask_version;
    std::once_flag searched;
    std::vector<std::unique_ptr<device_state>> found;
    std::exception_ptr absence;
    std::atomic<int> driver_version = 0;
  };

  [[nodiscard]] std::future<void> load_compiler(family& members);
  family& search(family& members);
  device_state& select_best();
  family& family_of(jit::backend which);

  support::settings settings_;
  jit::engine engine_;
  std::deque<family> families_;  ///< The best first.
  std::once_flag fell_back_;
};

}  // namespace kerjit::runtime
