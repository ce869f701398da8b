// A range kernel as one link of a chain that becomes a single kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "jit/fusion/affine_values.hpp"

namespace kerjit::jit::fusion {

/// Immutable. Its function has no `return_`, and reaches global memory only by plain loads and stores.
struct link {
  explicit link(ir::function body);

  struct access {
    ir::value at;
    std::uint32_t parameter;
    ir::type type;
    bool writes;
  };

  ir::function f;
  std::vector<access> accesses;  ///< To global memory, in order.
  affine_tape addresses;         ///< One for each access.
  std::uint64_t weight = 0;
  bool has_long_functions = false;  ///< Such as `sin`.
  bool has_loops;
  std::uint64_t serial;  ///< No other link has it.
};

/// The links that one kernel makes. A test such as `i < n`, on which all items of a launch agree, is taken
/// out, so a kernel with a guard fuses as well as one without. Thread-safe.
class link_maker {
 public:
  /// The canonical kernel outlives it.
  explicit link_maker(const ir::function& kernel);

  /// Why it makes none, as in "because ..."; or empty.
  [[nodiscard]] std::string_view obstacle() const { return obstacle_; }
  [[nodiscard]] const affine_tape& guards() const { return guard_values_; }

  /// It lives as long as this.
  const link& for_launch(std::span<const std::byte> arguments);

 private:
  /// For each guard: whether its result is known, and above that the result.
  using outcomes = std::uint64_t;

  [[nodiscard]] ir::function settled(outcomes known) const;

  const ir::function& kernel_;
  std::string_view obstacle_;
  std::vector<ir::value> guards_;
  affine_tape guard_values_;
  std::mutex mutex_;
  std::map<outcomes, link> links_;
};

}  // namespace kerjit::jit::fusion
