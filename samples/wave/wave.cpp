// A pulse of sound in a closed box passes through a slow sphere, which focuses it like a lens. The middle
// plane is drawn into wave.png, or into the file that the argument names.
#include <kerjit/kerjit.hpp>

#include <png.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <utility>
#include <vector>

namespace kj = kerjit;

namespace {

using field = kj::ndarray<float, 3>;
using rgb = kj::vec<std::uint8_t, 3>;

/// The stencil's reach. The pressure stays 0 in so many cells at each wall.
constexpr int wall = 2;

/// The squared distance from a point on the box's long axis, in units of its height.
kj::var<float> distance_squared(const kj::item<3>& it, const kj::mdspan<float, 3>& grid, float along) {
  const auto place = [&](int d) { return kj::cast<float>(it[d]) / kj::cast<float>(grid.extent(1)); };
  const auto z = place(0) - 0.5F, y = place(1) - 0.5F, x = place(2) - along;
  return (x * x) + (y * y) + (z * z);
}

const kj::kernel set_up{"set_up",
                        [](kj::item<3> it, kj::mdspan<float, 3> pressure, kj::mdspan<float, 3> stiffness) {
                          pressure[it] = exp(-300 * distance_squared(it, pressure, 0.3F));
                          // The square of the cells that sound travels in a step.
                          stiffness[it] = where(distance_squared(it, pressure, 0.8F) < 0.06F, 0.08F, 0.2F);
                        }};

/// Of the fourth order.
kj::var<float> laplacian(const kj::item<3>& it, const kj::mdspan<const float, 3>& u) {
  const auto z = it[0], y = it[1], x = it[2];
  const auto ring = [&](int r) {
    return u(z - r, y, x) + u(z + r, y, x) + u(z, y - r, x) + u(z, y + r, x) + u(z, y, x - r) +
           u(z, y, x + r);
  };
  return ((16 * ring(1)) - ring(2) - (90 * u[it])) / 12;
}

/// Overwrites the last step with the next, and gives the energy that this scheme conserves.
const kj::kernel advance{"advance",
                         [](kj::item<3> it, kj::mdspan<float, 3> other, kj::mdspan<const float, 3> now,
                            kj::mdspan<const float, 3> stiffness, kj::reducer<double, kj::plus> energy) {
                           const auto pull = laplacian(it, now);
                           const auto next = (2 * now[it]) - other[it] + (stiffness[it] * pull);
                           const auto speed = next - now[it];
                           other[it] = next;
                           energy.combine((speed * speed / stiffness[it]) - (next * pull));
                         }};

kj::var<rgb> colour(kj::var<float> pressure, kj::var<float> stiffness) {
  const auto tint = tanh(pressure);
  const kj::var<kj::vec<float, 3>> shade{1 + min(tint, 0.0F), 1 - abs(tint), 1 - max(tint, 0.0F)};
  return kj::cast<std::uint8_t>(shade * where(stiffness < 0.1F, 215.0F, 255.0F));
}

}  // namespace

int main(int argc, char** argv) {
  const char* const path = argc > 1 ? argv[1] : "wave.png";
  kj::queue q;
  const int side = q.get_device().kind() == kj::device_kind::cpu ? 32 : 256;
  const int length = side * 3 / 2;
  const kj::range inside{side - (2 * wall), side - (2 * wall), length - (2 * wall)};
  const kj::properties past_the_wall{kj::global_offset{wall, wall, wall}};

  field now{q, {side, side, length}}, other{q, {side, side, length}};
  const field stiffness{q, {side, side, length}};
  q.fill(now, 0.0F);
  q.fill(stiffness, 1.0F);
  q.launch(set_up, inside, past_the_wall, now, stiffness);
  q.copy(now, other);

  const int steps = 5 * side / 2;
  const kj::buffer<double> energies{q, steps};
  for (int n = 0; n < steps; ++n) {
    q.launch(advance, inside, past_the_wall, other, now, stiffness, energies.subspan(n, 1));
    std::swap(now, other);
  }
  const std::vector<double> energy = q.read(energies);
  std::printf("energy %.5f at first, and %.5f after %d steps\n", energy.front(), energy.back(), steps);
  if (!(std::abs(energy.back() - energy.front()) < 1e-3 * energy.front())) return 1;

  const auto middle = [&](const field& whole) { return whole.slice(side / 2, kj::all, kj::all); };
  const auto loudest = q.reduce(abs(middle(now)), kj::maximum{});
  const kj::ndarray<rgb, 2> pixels{q, {side, length}};
  q.assign(pixels, kj::elementwise([](kj::var<float> p, kj::var<float> k) { return colour(p, k); },
                                   2 * middle(now) / loudest, middle(stiffness)));
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = length;
  image.height = side;
  image.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&image, path, 0, q.read(pixels).data(), 0, nullptr) == 0) {
    std::printf("cannot write %s: %s\n", path, image.message);
    return 2;
  }
  std::printf("wrote %s, %d x %d\n", path, length, side);
}
