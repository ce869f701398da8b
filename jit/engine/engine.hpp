// Compile or load: the one way from a kernel's variant to its bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jit/artifact.hpp"
#include "jit/engine/toolchain.hpp"
#include "jit/variants/request.hpp"
#include "support/event_log.hpp"
#include "support/settings.hpp"

namespace kerjit::jit {

/// Exactly one is set.
struct outcome {
  std::shared_ptr<const jit::artifact> artifact;
  std::exception_ptr failure;
};

/// From the environment. Throws errc::invalid, naming the variable, for a value that it cannot read.
support::settings read_settings();

/// Thread-safe. Threads that ask for one variant at once share one compilation.
class engine {
 public:
  /// Throws errc::invalid if one of the settings' bundles cannot be read.
  explicit engine(const support::settings& configuration);
  engine(const support::settings& configuration, toolchain compilers);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine();

  /// Looks in memory, bundles and the disk cache, then compiles what is missing, together. Blocks. Throws
  /// errc::invalid in a process that was forked while another thread was in here.
  std::vector<outcome> get(std::span<const request> requests);
  /// Likewise for one; throws its failure.
  std::shared_ptr<const artifact> get(const request& one);

  /// Call it before a `get` that will run in the background: prepares each compiler that it will need.
  void prepare_for(std::span<const request> requests);

  /// Keeps the bundle's kernels at hand. Throws errc::invalid if it cannot be read.
  void add_bundle(const std::filesystem::path& path);

  [[nodiscard]] statistics stats() const;
  [[nodiscard]] const support::event_log& events() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace kerjit::jit
