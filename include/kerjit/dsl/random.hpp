// Counter-based random numbers: the same bits on every device and for every launch shape.
#pragma once

#include <kerjit/dsl/vec.hpp>

#include <cstdint>

namespace kerjit {

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): 128 random bits for each counter and key.
var<vec<std::uint32_t, 4>> philox(const var<vec<std::uint32_t, 4>>& counter, const var<std::uint64_t>& key);

/// One of a seed's 2^64 independent streams; an item's id is the usual choice. Each call takes one block of
/// 128 bits, so the calls that give four values are four times cheaper per value.
class random_stream {
 public:
  random_stream(const var<std::uint64_t>& seed, const var<std::uint64_t>& stream,
                const var<std::uint64_t>& first_block = 0)
      : seed_{seed}, stream_{stream}, block_{first_block} {}

  var<vec<std::uint32_t, 4>> bits4();
  /// Multiples of 2^-24 in [0, 1).
  var<vec<float, 4>> uniform4();
  /// Mean 0 and variance 1. Devices agree only within the error of log, sin and cos.
  var<vec<float, 4>> normal4();

  var<std::uint32_t> bits() { return bits4()[0]; }
  var<float> uniform() { return uniform4()[0]; }
  var<float> normal() { return normal4()[0]; }

 private:
  var<std::uint64_t> seed_, stream_, block_;
};

}  // namespace kerjit
