// Lesson 3: two dimensions, structs and constants. A box blur of an image.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <vector>

namespace kj = kerjit;

// KJ_STRUCT lets kernels use a struct, which keeps the host's layout.
struct pixel {
  std::uint8_t grey;
  std::uint8_t alpha;
};
KJ_STRUCT(pixel, grey, alpha)

constexpr int rows = 120;
constexpr int columns = 157;

int blurred_on_host(const std::vector<pixel>& image, int y, int x, int radius) {
  int sum = 0;
  for (int row = y - radius; row <= y + radius; ++row) {
    for (int column = x - radius; column <= x + radius; ++column)
      sum += image[std::clamp(row, 0, rows - 1) * columns + std::clamp(column, 0, columns - 1)].grey;
  }
  return sum / ((2 * radius + 1) * (2 * radius + 1));
}

int main() {
  // An mdspan knows its extents and strides. A `constant` is passed like a var, but each value is compiled
  // in: short loops over it unroll, and the division becomes a multiplication.
  const kj::kernel blur{"blur", [](kj::item<2> at, kj::mdspan<pixel, 2> to, kj::mdspan<const pixel, 2> from,
                                   kj::constant<int> radius) {
    kj::var<int> sum = 0;
    for (auto down : kj::loop(-radius, radius + 1)) {  // kj::loop is a counted loop on the device
      for (auto right : kj::loop(-radius, radius + 1)) {
        auto row = kj::clamp(at[0] + down, 0, from.extent(0) - 1);
        auto column = kj::clamp(at[1] + right, 0, from.extent(1) - 1);
        sum += from(row, column).grey;
      }
    }
    to[at].grey = sum / ((2 * radius + 1) * (2 * radius + 1));
    to[at].alpha = from[at].alpha;
  }};

  std::vector<pixel> image;
  for (int n = 0; n < rows * columns; ++n)
    image.push_back(
        {static_cast<std::uint8_t>(n % columns < 4 ? 0 : 255 - n / columns), static_cast<std::uint8_t>(n)});

  kj::queue q;
  kj::buffer sharp{q, image};
  kj::buffer<pixel> soft{q, image.size()};

  for (const int radius : {1, 3}) {
    // The last dimension varies fastest.
    q.launch(blur, kj::range{rows, columns}, kj::strided_view{soft, {rows, columns}},
             kj::strided_view{sharp, {rows, columns}}, radius);
    const std::vector<pixel> result = q.read(soft);

    std::printf("An edge, blurred by %d:", radius);
    for (int x = 0; x < 8; ++x) std::printf(" %3d", result[x].grey);
    std::printf("\n");

    for (int n = 0; n < rows * columns; ++n) {
      if (result[n].grey != blurred_on_host(image, n / columns, n % columns, radius)) return 1;
      if (result[n].alpha != image[n].alpha) return 1;
    }
  }
}
