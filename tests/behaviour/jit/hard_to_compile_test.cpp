// Kernels that take an unusual way through NVRTC keep their meaning.
#include <array>
#include <cstdint>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using u32 = std::uint32_t;

TEST(long_kernel, keeps_its_variables_memory_and_exits) {
  constexpr u32 steps = 450;
  constexpr int group = 32;
  const auto lambda = [](nd_item<1> it, span<u32> out, span<const u32> in, var<int> rounds) {
    work_group_static<u32[group]> tile;
    private_array<u32, 4> own;
    const var<int> id = it.get_local_id(0);
    var<u32> x = id;
    tile[id] = 3 * x;
    group_barrier(it.get_group());
    const auto step = [&](u32 first, u32 end) {
      for (u32 n = first; n < end; ++n) {
        $if (x % 3 == 0) x += in[n % 8] + own[x % 4];
        x = x * 5 + tile[(id + n) % group];
        own[x % 4] = x;
      }
    };
    for (const auto round : loop(0, rounds)) {
      step(0, 201);
      $if (round == id % 4) $break;
      step(201, 301);
      $if (id == 7) $return;
      step(301, steps);
    }
    out[id] = x;
  };
  const auto expected = [](int id) {
    std::array<u32, 4> own{};
    u32 x = id;
    for (int round = 0; round < 3; ++round) {
      for (u32 n = 0; n < steps; ++n) {
        if (x % 3 == 0) x += 9 + own[x % 4];
        x = x * 5 + 3 * ((id + n) % group);
        own[x % 4] = x;
        if (n == 200 && round == id % 4) return x;
        if (n == 300 && id == 7) return 0U;
      }
    }
    return x;
  };
  EXPECT_EQ(output_of<u32>(group, nd_range{group, group}, lambda, upload(std::vector<u32>(8, 9)), 3),
            tabulate(group, expected));
}

TEST(signed_shifts, of_a_negation_that_only_nvrtc_finds_are_right) {
  const auto lambda = [](nd_item<1> it, span<int> out, span<const int> in, var<int> key) {
    const var<int> i = it.get_global_id(0);
    $if (i < in.size()) {
      $if (in[i] > 0) out[i] = 1;
      out[i] += in[i] + ((((i ^ key) ^ ~key) + 1) >> 5);
    }
  };
  EXPECT_EQ(output_of<int>(70, nd_range{70, 70}, lambda, upload(std::vector(70, 9)), 12345),
            tabulate(70, [](int i) { return 10 + (-i >> 5); }));
}

TEST(clamps, can_be_compared_with_their_operands) {
  const std::vector<int> given = counting(128, -20);
  const auto clamped = [](int x) { return std::max(std::min(x, 64), 0); };
  for (const bool with_limit : {false, true}) {
    const auto lambda = [&](nd_item<1> it, span<int> out, span<const int> in) {
      var<int> x = in[it];
      var<int> limit = in[84];
      const var<int> y = max(min(x, limit), 0);
      out[it] = y;
      $if (y != (with_limit ? limit : x)) out[it.get_global_id(0) + 128] = 1;
    };
    EXPECT_EQ(output_of<int>(256, nd_range{128, 128}, lambda, upload(given)), tabulate(256, [&](int n) {
                const int x = given[n % 128];
                return n < 128 ? clamped(x) : static_cast<int>(clamped(x) != (with_limit ? 64 : x));
              }));
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
