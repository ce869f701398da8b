// The bytes that one command has touched, and at which lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "dsl/ir/byte_range.hpp"

namespace kerjit::backend::cpu {

class touches {
 public:
  /// One kind of access at one line.
  struct origin {
    std::uint32_t text = 0;  ///< As in `event`.
    bool writes = false;
    bool is_atomic = false;

    friend auto operator<=>(const origin&, const origin&) = default;
  };

  struct clash {
    std::uint64_t address;
    origin own;
    origin other;
  };

  /// Past a million scattered ranges from one origin, it ignores more.
  void add(origin from, ir::byte_range bytes);
  /// Moves the other's here.
  void take(touches& other);
  /// Must come between `add` or `take` and what follows.
  void sort();

  /// A byte that both have touched, not both by reading or both by atomics.
  [[nodiscard]] std::optional<clash> clash_with(const touches& other) const;
  /// Whether one origin has touched them all.
  [[nodiscard]] bool covers(ir::byte_range bytes) const;
  /// Drops the ranges that meet these bytes.
  void forget(ir::byte_range bytes);
  [[nodiscard]] std::size_t ranges() const;
  [[nodiscard]] std::vector<std::uint32_t> texts() const;

 private:
  std::map<origin, std::vector<ir::byte_range>> of_;
};

}  // namespace kerjit::backend::cpu
