// The Mandelbrot set.
#pragma once

#include <kerjit/kerjit.hpp>

namespace mandelbrot {

namespace kj = kerjit;

/// A rectangle of the complex plane.
struct window {
  float left;
  float top;
  float pixel;
  int max_steps;
};
KJ_STRUCT(window, left, top, pixel, max_steps)

/// The valley between the set's two largest parts.
inline window valley(int width) { return {-0.80F, 0.20F, 0.1F / static_cast<float>(width), 1000}; }

/// For each pixel, the steps of z = z * z + c until |z| exceeds 2. Every rounding is spelled out, so all
/// devices draw the same picture.
inline const kj::kernel escape_times{"escape times", kj::properties{kj::no_contraction},
                                     [](kj::item<2> it, kj::mdspan<int, 2> steps, kj::var<window> w) {
                                       const auto c_real = kj::fma(kj::cast<float>(it[1]), w.pixel, w.left);
                                       const auto c_imaginary =
                                           kj::fma(kj::cast<float>(it[0]), -w.pixel, w.top);
                                       kj::var<float> x = 0;
                                       kj::var<float> y = 0;
                                       kj::var<int> n = 0;
                                       $while (n < w.max_steps && kj::fma(x, x, y * y) <= 4) {
                                         const auto next_x = kj::fma(x, x, c_real - y * y);
                                         y = kj::fma(2 * x, y, c_imaginary);
                                         x = next_x;
                                         ++n;
                                       }
                                       steps[it] = n;
                                     }};

}  // namespace mandelbrot
