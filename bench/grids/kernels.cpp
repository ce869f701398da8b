// The grid kernels, with each of the ways in which people treat the edges. The compiler's rules were chosen
// by the first twelve.
#include "bench/grids/contest.hpp"

namespace kerjit::bench::grids {
namespace {

constexpr std::array<float, 5> weights KJ_WEIGHTS;

var<float> star(const item<3>& it, const auto& u, int radius) {
  const auto z = it[0], y = it[1], x = it[2];
  var<float> sum = -8.5F * u[it];
  for (int r = 1; r <= radius; ++r) {
    sum += weights[r] * (u(z, y, x - r) + u(z, y, x + r) + u(z, y - r, x) + u(z, y + r, x) + u(z - r, y, x) +
                         u(z + r, y, x));
  }
  return sum;
}

template <class Peer>
void square(contest& run, const grid& g, const auto& body) {
  using T = typename Peer::element;
  if (run.wants(g)) run.run<Peer, 2>(g, body, run.random<T>({g.n.y, g.n.x}), run.random<T>({g.n.y, g.n.x}));
}

template <class Peer>
void cube(contest& run, const grid& g, const auto& body) {
  using T = typename Peer::element;
  if (run.wants(g))
    run.run<Peer, 3>(g, body, run.random<T>({g.n.z, g.n.y, g.n.x}), run.random<T>({g.n.z, g.n.y, g.n.x}));
}

void stencils(contest& run) {
  square<five_points>(run, {"5 points", run.sized(11'003, 12'007), 1}, [](item<2> it, auto v, auto u) {
    const auto y = it[0], x = it[1];
    v[it] = 0.2F * (u[it] + u(y, x - 1) + u(y, x + 1) + u(y - 1, x) + u(y + 1, x));
  });
  square<seventeen_points>(
      run, {"17 points, doubles", run.sized(8'009, 7'001), 4, true}, [](item<2> it, auto v, auto u) {
        const var<int> y = it[0], x = it[1];
        $if (y >= 4 && y < u.extent(0) - 4 && x >= 4 && x < u.extent(1) - 4) {
          var<double> sum = -5.7 * u(y, x);
          for (int r = 1; r <= 4; ++r)
            sum += double{weights[r]} * (u(y, x - r) + u(y, x + r) + u(y - r, x) + u(y + r, x));
          v(y, x) = sum;
        }
      });
  for (const point n : {run.sized(509, 499, 523), run.sized(512, 512, 512)}) {
    cube<seven_points>(run, {"7 points", n, 1}, [](item<3> it, auto v, auto u) { v[it] = star(it, u, 1); });
    cube<twenty_five_points>(run, {"25 points", n, 4},
                             [](item<3> it, auto v, auto u) { v[it] = star(it, u, 4); });
  }
  cube<thirteen_points>(run, {"13 points", run.sized(401, 601, 467), 2, true},
                        [](item<3> it, auto v, auto u) {
                          for (int d = 0; d < 3; ++d) {
                            $if (it[d] < 2 || it[d] >= u.extent(d) - 2) $return;
                          }
                          v[it] = star(it, u, 2);
                        });
  cube<box_of_27>(run, {"27 points, doubles", run.sized(383, 401, 397), 1}, [](item<3> it, auto v, auto u) {
    var<double> sum = 0;
    for (auto k : loop(-1, 2)) {
      for (auto j : loop(-1, 2)) {
        for (auto i : loop(-1, 2)) sum += u(it[0] + k, it[1] + j, it[2] + i);
      }
    }
    v[it] = sum * (1.0 / 27);
  });
}

void divergence(contest& run) {
  const grid g{"staggered divergence", run.sized(397, 419, 431)};
  if (!run.wants(g)) return;
  const auto [nz, ny, nx] = g.n;
  run.run<staggered, 3>(
      g,
      [](item<3> it, auto out, auto u, auto v, auto w) {
        const auto z = it[0], y = it[1], x = it[2];
        out[it] = 0.1F * (u(z, y, x + 1) - u[it] + v(z, y + 1, x) - v[it] + w(z + 1, y, x) - w[it]);
      },
      run.random<float>({nz, ny, nx}), run.random<float>({nz, ny, nx + 1}),
      run.random<float>({nz, ny + 1, nx}), run.random<float>({nz + 1, ny, nx}));
}

void stream_and_collide(const item<3>& it, const auto& next, const auto& now) {
  constexpr std::array<int, 19> cx KJ_D3Q19_X;
  constexpr std::array<int, 19> cy KJ_D3Q19_Y;
  constexpr std::array<int, 19> cz KJ_D3Q19_Z;
  const auto z = it[0], y = it[1], x = it[2];
  std::array<var<float>, 19> f;
  var<float> density = 0, ux = 0, uy = 0, uz = 0;
  for (int q = 0; q < 19; ++q) {
    f[q] = now(q, z - cz[q], y - cy[q], x - cx[q]);
    density += f[q];
    ux += cx[q] * f[q];
    uy += cy[q] * f[q];
    uz += cz[q] * f[q];
  }
  ux /= density;
  uy /= density;
  uz /= density;
  const auto rest = 1 - (1.5F * ((ux * ux) + (uy * uy) + (uz * uz)));
  for (int q = 0; q < 19; ++q) {
    const float weight = q == 0 ? 1.0F / 3 : q < 7 ? 1.0F / 18 : 1.0F / 36;
    const auto along = (cx[q] * ux) + (cy[q] * uy) + (cz[q] * uz);
    const auto settled = weight * density * (rest + (3 * along) + (4.5F * along * along));
    next(q, z, y, x) = f[q] + (1.2F * (settled - f[q]));
  }
}

void lattice_boltzmann(contest& run) {
  const grid g{"D3Q19", run.sized(203, 199, 251), 1};
  if (!run.wants(g)) return;
  const auto [nz, ny, nx] = g.n;
  run.run<d3q19, 3>(
      g, [](item<3> it, auto next, auto now) { stream_and_collide(it, next, now); },
      run.random<float>({19, nz, ny, nx}), run.random<float>({19, nz, ny, nx}));
}

void images(contest& run) {
  square<blur_of_bytes>(
      run, {"3 x 3 blur of bytes", run.sized(15'013, 16'001)}, [](item<2> it, auto v, auto u) {
        var<int> sum = 8;
        for (int dy = -1; dy <= 1; ++dy) {
          for (int dx = -1; dx <= 1; ++dx) {
            sum += u(clamp(it[0] + dy, 0, u.extent(0) - 1), clamp(it[1] + dx, 0, u.extent(1) - 1)) *
                   (2 - (dy * dy)) * (2 - (dx * dx));
          }
        }
        v[it] = sum >> 4;
      });
  square<mean_of_shorts>(run, {"5 x 5 mean of shorts", run.sized(10'007, 13'001), 2},
                         [](item<2> it, auto v, auto u) {
                           var<int> sum = 0;
                           $for (var<int> dy = -2, dy <= 2, ++dy) {
                             $for (var<int> dx = -2, dx <= 2, ++dx) sum += u(it[0] + dy, it[1] + dx);
                           }
                           v[it] = sum / 25;
                         });
}

void views(contest& run) {
  if (const grid g{"sub-image of bytes", run.sized(15'013, 16'001)}; run.wants(g)) {
    const auto whole = run.random<std::uint8_t>({g.n.y, g.n.x + margin});
    run.run<sub_image, 2>(
        g, [](item<2> it, auto v, auto u) { v[it] = min(u[it] + 40, 255); },
        run.random<std::uint8_t>({g.n.y, g.n.x}),
        strided_view{whole.elements().subspan(37), {g.n.y, g.n.x}, {g.n.x + margin, 1}});
  }
  if (const grid g{"plus a transposed view, doubles", run.sized(6'007, 7'001)}; run.wants(g)) {
    const auto [nz, ny, nx] = g.n;
    run.run<plus_transposed, 2>(
        g, [](item<2> it, auto v, auto a, auto b) { v[it] = a[it] + b[it]; }, run.random<double>({ny, nx}),
        run.random<double>({ny, nx}),
        strided_view{run.random<double>({nx, ny}).elements(), {ny, nx}, {1, ny}});
  }
}

void other_planes(contest& run) {
  square<game_of_life>(run, {"game of life, periodic", run.sized(12'289, 13'331)},
                       [](item<2> it, auto next, auto now) {
                         const var<int> y = it[0], x = it[1], height = now.extent(0), width = now.extent(1);
                         var<int> alive = 0;
                         for (int dy = -1; dy <= 1; ++dy) {
                           for (int dx = -1; dx <= 1; ++dx)
                             alive += now((y + dy + height) % height, (x + dx + width) % width) & 1;
                         }
                         next[it] = alive == 3 || (alive == 4 && (now[it] & 1) != 0);
                       });
  square<column_blur>(run, {"15-tap column blur of shorts", run.sized(9'973, 10'240)},
                      [](item<2> it, auto v, auto u) {
                        var<int> sum = 0;
                        for (auto dy : loop(-7, 8))
                          sum += u(clamp(it[0] + dy, 0, u.extent(0) - 1), it[1]) * (8 - abs(dy));
                        v[it] = sum >> 6;
                      });
  if (const grid g{"upwind advection", run.sized(7'919, 9'001), 1}; run.wants(g)) {
    const auto plane = [&] { return run.random<float>({g.n.y, g.n.x}); };
    run.run<upwind, 2>(
        g,
        [](item<2> it, auto v, auto u, auto wind_x, auto wind_y) {
          const auto y = it[0], x = it[1];
          const auto across = wind_x[it] - 0.5F, down = wind_y[it] - 0.5F;
          const auto along_x = where(across > 0, u[it] - u(y, x - 1), u(y, x + 1) - u[it]);
          const auto along_y = where(down > 0, u[it] - u(y - 1, x), u(y + 1, x) - u[it]);
          v[it] = u[it] - (across * along_x) - (down * along_y);
        },
        plane(), plane(), plane(), plane());
  }
  if (const grid g{"halving an image", run.sized(6'151, 7'211)}; run.wants(g)) {
    run.run<halving, 2>(
        g,
        [](item<2> it, auto v, auto u) {
          const auto y = 2 * it[0], x = 2 * it[1];
          v[it] = 0.25F * (u(y, x) + u(y, x + 1) + u(y + 1, x) + u(y + 1, x + 1));
        },
        run.random<float>({g.n.y, g.n.x}), run.random<float>({2 * g.n.y, 2 * g.n.x}));
  }
}

void other_cubes(contest& run) {
  if (const grid g{"uneven diffusion, doubles", run.sized(97, 1'031, 613), 1}; run.wants(g)) {
    const auto field = [&] { return run.random<double>({g.n.z, g.n.y, g.n.x}); };
    run.run<diffusion, 3>(
        g,
        [](item<3> it, auto v, auto u, auto k) {
          const auto z = it[0], y = it[1], x = it[2];
          const auto from = [&](int dz, int dy, int dx) {
            return (k(z + dz, y + dy, x + dx) + k[it]) * (u(z + dz, y + dy, x + dx) - u[it]);
          };
          v[it] = u[it] + (0.05 * (from(0, 0, 1) + from(0, 0, -1) + from(0, 1, 0) + from(0, -1, 0) +
                                   from(1, 0, 0) + from(-1, 0, 0)));
        },
        field(), field(), field());
  }
  cube<twenty_five_points>(run, {"25 points in large planes", run.sized(131, 1'499, 1'301), 4},
                           [](item<3> it, auto v, auto u) { v[it] = star(it, u, 4); });
  cube<channels_last>(
      run, {"4 points, 14 channels last", {run.sized(2'503, 3'001).y, run.sized(2'503, 3'001).x, 14}, 1},
      [](item<3> it, auto v, auto u) {
        const auto y = it[0], x = it[1], c = it[2];
        v[it] = 0.25F * (u(y, x - 1, c) + u(y, x + 1, c) + u(y - 1, x, c) + u(y + 1, x, c));
      });
}

}  // namespace

void untuned_kernels(contest& run) {
  other_planes(run);
  other_cubes(run);
}

void tuned_kernels(contest& run) {
  stencils(run);
  divergence(run);
  lattice_boltzmann(run);
  images(run);
  views(run);
}

}  // namespace kerjit::bench::grids
