// A sort, as its kernels see it.
#pragma once

#include <cstdint>

#include "algorithms/machinery/elements.hpp"

namespace kerjit::algorithms {

using word = var<std::uint64_t>;

/// Maps keys to unsigned integers that ascend in the order wanted.
struct key_order {
  const element_type* type;
  bool is_descending = false;
  int bits =
      8 * static_cast<int>(type->size_bytes);  ///< The order of unsigned keys may ignore any above so many.
};

/// Each line along the axis is sorted by itself.
struct sort_job {
  [[nodiscard]] std::int64_t length() const { return shape[axis]; }
  [[nodiscard]] std::int64_t line_count() const { return product(shape) / length(); }

  sizes shape;  ///< Not empty.
  std::size_t axis;
  key_order order;
  formula records;              ///< Gives a key, and then any payload.
  const element_type* payload;  ///< Null if there is none.
  /// For the keys if they are `stored`, and then for the payload. They may be shorter along the axis.
  detail::list<const operand> to;
  bool stores_keys;
};

/// The job's records and destinations inside a kernel. The constructor passes them; everything else traces.
class sorted_lines {
 public:
  /// `arrays` is from `lines_along`, and outlives it.
  sorted_lines(launcher& call, const sort_job& job, const iteration_space& arrays);

  /// Call it before any branch or loop.
  void begin() const { all_.read_numbers(); }
  [[nodiscard]] index length() const { return *length_; }
  [[nodiscard]] value load(const index& line, const index& n) const;
  [[nodiscard]] std::vector<ir::type> record_types() const;
  void store(const index& line, const index& n, const value& record) const;
  /// Of `key_order::bits` bits.
  [[nodiscard]] word rank_of(const value& record) const;

 private:
  const sort_job& job_;
  elements all_;
  number_argument length_;
  number_argument flips_;
};

}  // namespace kerjit::algorithms
