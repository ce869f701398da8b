#include "support/bounded_cache.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace kerjit::support::KJ_THIS_FILE {
namespace {

TEST(bounded_cache, evicts_what_has_gone_longest_unused) {
  bounded_cache<std::string, int> cache{{2}};
  EXPECT_TRUE(cache.add("a", 1).empty());
  EXPECT_FALSE(cache.is_full());
  cache.add("b", 2);
  EXPECT_TRUE(cache.is_full());
  EXPECT_EQ(*cache.find(std::string_view{"a"}), 1);
  EXPECT_EQ(cache.stalest(), 2);
  EXPECT_EQ(cache.add("c", 3), std::vector{2});
  EXPECT_EQ(cache.find(std::string_view{"b"}), nullptr);
  EXPECT_TRUE(cache.add("a", 9).empty());
  EXPECT_EQ(cache.add("d", 4), std::vector{3});
  EXPECT_EQ(*cache.find(std::string_view{"a"}), 1);
}

TEST(bounded_cache, agrees_with_a_plain_list_under_both_limits) {
  constexpr cache_weight limit{10, 100};
  const auto weight_of = [](std::size_t key) { return cache_weight{1 + (key % 3), key * key / 5}; };
  bounded_cache<std::size_t, std::size_t> cache{limit};
  std::vector<std::size_t> latest_first;
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int step = 0; step < 2000; ++step) {
    const std::size_t key = random() % 25;
    const bool is_known = std::erase(latest_first, key) != 0;
    if (step % 7 == 0) {
      cache.erase_if([&](std::size_t each) { return each == key; });
      continue;
    }
    ASSERT_EQ(cache.find(key) != nullptr, is_known);
    latest_first.insert(latest_first.begin(), key);
    cache_weight total{0, 0};
    std::vector<std::size_t> evicted;
    std::erase_if(latest_first, [&](std::size_t each) {
      total = {total.count + weight_of(each).count, total.size_bytes + weight_of(each).size_bytes};
      const bool leaves = each != key && (total.count > limit.count || total.size_bytes > limit.size_bytes);
      if (leaves) evicted.insert(evicted.begin(), each);
      return leaves;
    });
    ASSERT_EQ(cache.add(key, key, weight_of(key)), evicted);
    ASSERT_EQ(cache.size(), latest_first.size());
  }
}

}  // namespace
}  // namespace kerjit::support::KJ_THIS_FILE
