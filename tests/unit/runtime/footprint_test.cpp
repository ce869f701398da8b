#include "runtime/backend/footprint.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace kerjit::runtime::KJ_THIS_FILE {
namespace {

TEST(footprint, agrees_with_a_map_of_every_byte) {
  constexpr std::uint64_t bytes = 400;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random{seed};
    footprint ranges{1000};
    std::array<bool, bytes> read{};
    std::array<bool, bytes> written{};
    for (int step = 0; step < 40; ++step) {
      const std::uint64_t begin = random() % (bytes - 20);
      const memory_access access{{begin, begin + 1 + random() % 20}, 4, random() % 3 == 0};
      bool is_hazard = false;
      for (std::uint64_t at = access.begin; at < access.end; ++at) {
        is_hazard |= written[at] || (access.writes && read[at]);
        (access.writes ? written : read)[at] = true;
      }
      ASSERT_EQ(ranges.hazards({&access, 1}), is_hazard ? 4U : 0U) << "seed " << seed << ", step " << step;
      ranges.add({&access, 1});
    }
  }
}

TEST(footprint, neighbours_share_a_range) {
  footprint ranges{2};
  for (std::uint64_t n = 0; n < 100; ++n) ranges.add(std::array{memory_access{{8 * n, 8 * n + 8}, 1, true}});
  EXPECT_TRUE(ranges.has_room_for(1));
  ranges.add(std::array{memory_access{{1000, 1008}, 1, true}});
  EXPECT_FALSE(ranges.has_room_for(1));
}

}  // namespace
}  // namespace kerjit::runtime::KJ_THIS_FILE
