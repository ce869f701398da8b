// Compile or load: the one way from a kernel's variant to its bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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

/// Gives variants that may be needed soon, the likeliest first.
using guesser = std::function<std::vector<request>()>;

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
  /// Likewise for one; throws its failure. If nothing had foreseen it and it had to be compiled, this then
  /// passes what `likely` gives to `guess`.
  std::shared_ptr<const artifact> get(const request& one, const guesser& likely = {});

  /// Like `get`, but a variant that must be compiled is compiled in the background, and until that has ended
  /// this gives nothing. Keep its kernel alive and ask again. It waits for no compilation, but may read or
  /// write the disk cache, and loads the compiler if that has not been done.
  std::optional<outcome> get_if_ready(const request& one);

  /// Compiles in the background, within a bound, those that are not at hand. They are for one target. Nothing
  /// shows of one, whether it compiles or not, until `get` asks for it.
  void guess(std::span<const request> likely);

  /// Whether it will probably pay to get ready to compile, before anything has been missed: the disk cache
  /// has not seen this `stage` of a program with these kernels, and there is no bundle.
  [[nodiscard]] bool is_first_run(std::string_view stage, std::uint64_t kernels_fingerprint);
  /// Loads the back end's compiler, if that is slow. Blocks.
  void prepare(backend which);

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
