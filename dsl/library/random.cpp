#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/math.hpp>
#include <kerjit/dsl/random.hpp>

#include <numbers>

namespace kerjit {

using block = var<vec<std::uint32_t, 4>>;

block philox(const block& counter, const var<std::uint64_t>& key) {
  constexpr std::uint32_t multiplier_0 = 0xD2511F53;
  constexpr std::uint32_t multiplier_1 = 0xCD9E8D57;
  constexpr std::uint32_t key_step_0 = 0x9E3779B9;
  constexpr std::uint32_t key_step_1 = 0xBB67AE85;
  block x = counter;
  for (std::uint32_t round = 0; round < 10; ++round) {
    x = block{mul_hi(x[2], multiplier_1) ^ x[1] ^ (cast<std::uint32_t>(key) + (round * key_step_0)),
              x[2] * multiplier_1,
              mul_hi(x[0], multiplier_0) ^ x[3] ^ (cast<std::uint32_t>(key >> 32) + (round * key_step_1)),
              x[0] * multiplier_0};
  }
  return x;
}

block random_stream::bits4() {
  const var<std::uint64_t> n = block_++;
  return philox(block{n, n >> 32, stream_, stream_ >> 32}, seed_);
}

var<vec<float, 4>> random_stream::uniform4() { return cast<float>(bits4() >> 8) * 0x1p-24F; }

var<vec<float, 4>> random_stream::normal4() {
  // Box and Muller's transform, of each pair.
  var<vec<float, 4>> x = uniform4();
  for (std::size_t n = 0; n < 4; n += 2) {
    const var<float> radius = sqrt(-2.0F * log(1.0F - x[n]));
    const var<float> angle = (2 * std::numbers::pi_v<float>)*x[n + 1];
    x[n] = radius * cos(angle);
    x[n + 1] = radius * sin(angle);
  }
  return x;
}

}  // namespace kerjit
