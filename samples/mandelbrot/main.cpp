// Draws the Mandelbrot set into mandelbrot.png, or into the file that the argument names.
#include <png.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "mandelbrot.hpp"

namespace kj = kerjit;

namespace {

using rgb = kj::vec<std::uint8_t, 3>;

kj::var<rgb> colour(kj::var<int> steps, kj::var<int> max_steps) {
  const kj::var<kj::vec<float, 3>> phases{3.0F, 3.6F, 4.3F};
  const auto shade = 127.5F + 127.5F * kj::cos(0.5F * kj::sqrt(kj::cast<float>(steps)) + phases);
  return kj::where(steps == max_steps, kj::var<rgb>{}, kj::cast<std::uint8_t>(shade));
}

int steps_on_host(int row, int column, const mandelbrot::window& w) {
  const float a = std::fma(static_cast<float>(column), w.pixel, w.left);
  const float b = std::fma(static_cast<float>(row), -w.pixel, w.top);
  float x = 0;
  float y = 0;
  for (int n = 0; n < w.max_steps; ++n) {
    const float y_squared = std::fma(y, y, 0.0F);  // Which no compiler fuses with a sum.
    if (std::fma(x, x, y_squared) > 4) return n;
    y = std::fma(2 * x, y, b);
    x = std::fma(x, x, a - y_squared);
  }
  return w.max_steps;
}

}  // namespace

int main(int argc, char** argv) {
  const char* const path = argc > 1 ? argv[1] : "mandelbrot.png";
  kj::queue q;
  const int width = q.get_device().kind() == kj::device_kind::cpu ? 480 : 1920;
  const int height = width * 9 / 16;
  const mandelbrot::window view = mandelbrot::valley(width);

  const kj::buffer<int> steps{q, width * height};
  const kj::buffer<rgb> pixels{q, steps.size()};
  q.launch(mandelbrot::escape_times, kj::range{height, width}, kj::strided_view{steps, {height, width}},
           view);
  q.assign(pixels, kj::elementwise([](kj::var<int> n, kj::var<int> most) { return colour(n, most); }, steps,
                                   view.max_steps));

  const std::vector<int> found = q.read(steps);
  for (int n = 0; n < width * height; ++n) {
    if (found[n] != steps_on_host(n / width, n % width, view)) return 1;
  }

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = height;
  image.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&image, path, 0, q.read(pixels).data(), 0, nullptr) == 0) {
    std::printf("cannot write %s: %s\n", path, image.message);
    return 2;
  }
  std::printf("wrote %s, %d x %d\n", path, width, height);
}
