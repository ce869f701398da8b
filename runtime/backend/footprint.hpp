// The memory that launches read and write, as ranges of addresses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dsl/ir/byte_range.hpp"
#include "dsl/ir/metadata.hpp"
#include "dsl/ir/reach.hpp"

namespace kerjit::runtime {

/// What a launch does through one parameter. Memory of unknown extent is every address.
struct memory_access : ir::byte_range {
  std::uint32_t wait_bit;
  bool writes;
  bool reads = true;

  [[nodiscard]] bool is_bounded() const { return begin != 0; }
};

using reach_rule = decltype(&ir::reach_of);

/// Replaces `accesses` by those of one launch.
void list_accesses(const ir::metadata& kernel, std::span<const std::byte> arguments,
                   std::vector<memory_access>& accesses, reach_rule reach = ir::reach_of);

/// The union of some launches' accesses, in a bounded number of ranges.
class footprint {
 public:
  explicit footprint(std::size_t capacity);

  /// The wait bits of the accesses that must not overtake what is here.
  [[nodiscard]] std::uint32_t hazards(std::span<const memory_access> accesses) const;

  [[nodiscard]] bool is_empty() const { return read_.empty() && written_.empty(); }
  [[nodiscard]] bool has_room_for(std::size_t accesses) const {
    return read_.size() + written_.size() + accesses <= capacity_;
  }
  void add(std::span<const memory_access> accesses);
  void clear();

 private:
  using intervals = std::vector<ir::byte_range>;  ///< Sorted; no two touch.

  static bool meets(const intervals& set, const memory_access& access);
  static void insert(intervals& set, const memory_access& access);

  std::size_t capacity_;
  intervals read_;
  intervals written_;
};

}  // namespace kerjit::runtime
