// The N-body and Mandelbrot samples' kernels.
#include <fmt/core.h>

#include "bench/kernels/arena.hpp"
#include "bench/kernels/peer.hpp"
#include "samples/mandelbrot/mandelbrot.hpp"
#include "samples/nbody/nbody.hpp"

namespace kerjit::bench {
namespace {

void gravity(arena& gpu, int count) {
  constexpr float dt = 0.1F;
  const buffer bodies{gpu.q, nbody::cloud(count)};
  const buffer<nbody::float4> velocities{gpu.q, count};
  const buffer<nbody::float4> next{gpu.q, count};
  gpu.compare({fmt::format("N-body step, {} bodies", count), 0.97, 0,
               [&] {
                 gpu.q.fill(velocities, {});
                 nbody::step(gpu.q, next, velocities, bodies, dt);
               },
               [&] {
                 gpu.q.fill(velocities, {});
                 peer::nbody_step(next.data(), velocities.data(), bodies.data(), count, dt, nbody::softening);
               }},
              numbers_of<float>(next), 1e-5);
}

void escape_times(arena& gpu, int width, int height) {
  const mandelbrot::window w = mandelbrot::valley(width);
  const buffer<int> steps{gpu.q, width * height};
  gpu.compare({fmt::format("Mandelbrot, {} x {}", width, height), 0.97, 0,
               [&] {
                 gpu.q.launch(mandelbrot::escape_times, range{height, width},
                              strided_view{steps, {height, width}}, w);
               },
               [&] { peer::escape_times(steps.data(), width, height, w.left, w.top, w.pixel, w.max_steps); }},
              steps);
}

}  // namespace

void simulation_kernels(arena& gpu) {
  gravity(gpu, 131'072);
  gravity(gpu, 30'011);
  escape_times(gpu, 7680, 4320);
  escape_times(gpu, 1001, 703);
}

}  // namespace kerjit::bench
