// Compile or load: the one way from a kernel's variant to its bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jit/compiler.hpp"
#include "jit/engine/toolchain.hpp"
#include "jit/variants/request.hpp"
#include "support/settings.hpp"

namespace kerjit::jit {

class journal;

/// A cubin or an object file. Kernels that were compiled together share one, so it can be loaded once.
struct image {
  std::string id;  ///< Equal for equal bytes.
  std::vector<std::byte> bytes;
};

/// One compiled variant.
struct artifact {
  std::shared_ptr<const jit::image> image;
  std::string symbol;
  /// What the code assumes: the request's facts, or fewer when a bundle holds only a more general variant.
  launch_facts facts;
  ir::metadata metadata;
  resource_usage usage;
  std::vector<std::string> messages;
};

/// Exactly one is set.
struct outcome {
  std::shared_ptr<const jit::artifact> artifact;
  std::exception_ptr failure;
};

struct statistics {
  std::uint64_t compiled = 0;
  std::uint64_t disk_hits = 0;
};

/// Thread-safe. Threads that ask for one variant at once share one compilation.
class engine {
 public:
  /// Throws errc::invalid if one of the settings' bundles cannot be read.
  explicit engine(const settings& configuration);
  engine(const settings& configuration, toolchain compilers);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine();

  /// Looks in memory, bundles and the disk cache, then compiles what is missing, together. Blocks. Throws
  /// errc::invalid in a process that was forked while another thread was in here.
  std::vector<outcome> get(std::span<const request> requests);
  /// Likewise for one; throws its failure.
  std::shared_ptr<const artifact> get(const request& one);

  /// Call it before a `get` that will run in the background: loads NVRTC if that is going to need it.
  void prepare_for(std::span<const request> requests);

  /// Keeps the bundle's kernels at hand. Throws errc::invalid if it cannot be read.
  void add_bundle(const std::filesystem::path& path);

  [[nodiscard]] statistics stats() const;
  [[nodiscard]] const jit::journal& journal() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace kerjit::jit
