// An operator with an identity, whatever it is made from, and its sums across a warp.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "algorithms/machinery/value.hpp"

namespace kerjit::algorithms {

/// Its values are the operator's own, followed by a position for argmin and argmax, or by whether there is
/// one at all for an operator without an identity.
class monoid {
 public:
  /// For a scan of many lines as one, it `restarts` at each position 0, and a value ends with whether it has.
  explicit monoid(const detail::combiner& op, bool restarts = false) : op_{op}, restarts_{restarts} {}

  [[nodiscard]] bool commutes() const { return op_.identity != nullptr; }
  [[nodiscard]] bool finds_position() const { return op_.finds_position; }
  [[nodiscard]] bool adds_floats() const { return op_.adds_floats; }
  [[nodiscard]] std::int64_t element_bytes() const { return op_.type->size_bytes; }
  /// Bounds on a value's registers, and on the words that a `mailbox` needs for it. These do not trace.
  [[nodiscard]] std::int64_t size_bytes() const {
    return op_.type->size_bytes + (op_.finds_position ? 8 : 0);
  }
  [[nodiscard]] std::int64_t max_words() const { return op_.type->size_bytes + 2; }

  [[nodiscard]] value identity() const;
  [[nodiscard]] value from_element(const value& x, const index& position) const;
  value operator()(const value& earlier, const value& later) const;
  [[nodiscard]] value result(const value& sum) const;

  /// For argmin and argmax: the sum of `earlier` and some elements, in far fewer steps than one by one. The
  /// kth lies at `first + offsets[k]`, and the offsets ascend.
  [[nodiscard]] value first_best(const value& earlier, const std::vector<value>& elements, const index& first,
                                 const std::vector<int>& offsets) const;

  /// For sums of floats: adds `recent` to `settled`, and leaves in it what the rounding lost. That is Kahan's
  /// summation, whose error does not grow with the number of steps.
  void carry(value& settled, value& recent) const;

  /// As a tree, in order.
  [[nodiscard]] value of_all(std::span<const value> items) const;

  /// Every lane gets the sum, in order, of those that are a multiple of `step` away, in its run of `width`.
  [[nodiscard]] value reduce_lanes(value x, int step = 1, int width = warp_size) const;

  struct scanned {
    value before;  ///< The sum of the lower lanes.
    value total;
  };
  /// Only the first `lanes`, a power of two, count.
  [[nodiscard]] scanned scan_lanes(value x, int lanes = warp_size) const;

 private:
  [[nodiscard]] value apply(const value& earlier, const value& later) const;
  [[nodiscard]] value preferred(const value& a, const value& b) const;

  const detail::combiner& op_;
  bool restarts_;
};

}  // namespace kerjit::algorithms
