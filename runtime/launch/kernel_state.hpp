// A kernel's canonical IR, and its variants that are loaded.
#pragma once

#include <kerjit/runtime/shared.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "jit/engine/engine.hpp"
#include "jit/fusion/link.hpp"
#include "jit/preconditions/barriers.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/new_kernels.hpp"
#include "runtime/launch/overrun.hpp"

namespace kerjit::runtime {

/// What selects a variant. The constants are read from the argument block.
struct variant_query {
  device_state& device;
  const jit::launch_facts& facts;
  std::span<const std::byte> arguments;
};

/// Thread-safe.
class kernel_state final : public detail::counted {
 public:
  /// Past this many, the variant that has gone longest without a launch is unloaded.
  static constexpr std::size_t max_loaded_variants = 4096;

  explicit kernel_state(jit::canonical_kernel traced);
  ~kernel_state() override;

  [[nodiscard]] const jit::canonical_kernel& canonical() const { return *canonical_; }
  [[nodiscard]] const ir::metadata& metadata() const { return canonical_->function.metadata; }
  /// Equal for kernels that do the same, however often they are traced. Never 0.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }
  [[nodiscard]] bool has_local_spans() const { return has_local_spans_; }
  overrun_finder& overruns() { return overruns_; }
  /// Made on first use.
  jit::fusion::link_maker& links();
  /// Empty unless it can refuse some launch.
  [[nodiscard]] const std::optional<jit::barrier_check>& barriers() const { return barriers_; }

  /// Null if it is not loaded. Does not allocate.
  variant_pointer find(const variant_query& query);
  /// Compiles and loads it if need be. A compilation sets off guesses about other kernels.
  variant_pointer get(const variant_query& query);

  /// For compiling many at once: ask the engine for this, then `add` its answer.
  [[nodiscard]] jit::request request(const variant_query& query) const;
  variant_pointer add(const variant_query& query, std::shared_ptr<const jit::artifact> artifact);

 private:
  struct variant_table;

  static std::uint64_t fingerprint_of(const ir::function& f);

  std::shared_ptr<const jit::canonical_kernel> canonical_;
  std::uint64_t fingerprint_ = fingerprint_of(canonical_->function);
  new_kernel place_{canonical_, fingerprint_};
  overrun_finder overruns_;
  std::optional<jit::barrier_check> barriers_;
  bool has_local_spans_ = false;
  std::vector<ir::parameter> constants_;
  std::once_flag has_links_;
  std::unique_ptr<jit::fusion::link_maker> links_;
  std::mutex mutex_;
  std::unique_ptr<variant_table> variants_;
};

}  // namespace kerjit::runtime
