// Each test of tiles runs on the device, and in the emulator as it is lowered for several GPUs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tests/support/kernels.hpp"

namespace kerjit::test {

struct way {
  std::string name;
  int arch = 0;  ///< Of the emulated GPU; 0 for the real device.
  std::vector<std::string> disabled_passes{};

  friend std::ostream& operator<<(std::ostream& out, const way& each) { return out << each.name; }
};

class tiles : public testing::TestWithParam<way> {
 public:
  void SetUp() override;

  template <std::size_t Rank, class Lambda, class... Arguments>
  void launch(const range<Rank>& programs, const Lambda& lambda, const Arguments&... arguments) {
    using signature = detail::signature_of<Lambda>;
    const detail::kernel_recipe recipe = signature::recipe("tiles", properties{}, lambda);
    const untyped_kernel k{recipe};
    detail::argument_block<signature> block;
    block.pack(k, arguments...);
    launch_options options;
    options.global_size = programs.by_axis();
    options.has_clusters = cluster > 1;
    options.cluster_size = {cluster, 1, 1};
    GetParam().arch == 0 ? q.launch_untyped(k, options, block.bytes.data(), block.owners.data())
                         : emulate(recipe, options, block.bytes);
  }

  /// Whole numbers from -3 to 3, or from 0 to 6, which every type holds.
  template <class T, std::size_t Rank>
  ndarray<T, Rank> small_numbers(const std::array<std::int64_t, Rank>& extents) {
    std::vector<T> values(std::accumulate(extents.begin(), extents.end(), 1L, std::multiplies{}));
    for (T& each : values)
      each = T(static_cast<int>(((seed_ = (seed_ * 1664525) + 1013904223) >> 16) % 7) -
               (std::is_unsigned_v<T> ? 0 : 3));
    return {q, extents, values};
  }
  template <class T>
  ndarray<T, 2> small_numbers(std::int64_t rows, std::int64_t columns) {
    return small_numbers<T>(std::array{rows, columns});
  }

  /// In row-major order.
  template <class Array>
  std::vector<double> numbers_in(const Array& array) {
    const auto values = q.read(array);
    return {values.begin(), values.end()};
  }

  queue& q = shared_queue();
  int cluster = 1;   ///< Along the last dimension.
  std::string plan;  ///< What the compiler chose for the last emulated launch.

 private:
  void emulate(const detail::kernel_recipe& recipe, const launch_options& options,
               std::span<std::byte> arguments);

  std::uint32_t seed_ = 1;
};

/// Names the first difference.
testing::AssertionResult agree(const std::vector<double>& got, const std::vector<double>& expected,
                               double tolerance = 0);

}  // namespace kerjit::test
