// Gravity between all pairs of bodies.
#pragma once

#include <kerjit/kerjit.hpp>

#include <cstddef>
#include <random>
#include <vector>

namespace nbody {

namespace kj = kerjit;

/// A position and a mass, or a velocity and nothing.
using float4 = kj::vec<float, 4>;

inline constexpr float softening = 0.01F;  ///< Added to each squared distance.
inline constexpr int tile_size = 256;

/// One step of the symplectic Euler method. A work-group loads a tile of bodies, and all its items use each.
inline const kj::kernel advance{"advance", kj::properties{kj::work_group_size<tile_size>, kj::fast_math},
                                [](kj::nd_item<1> it, kj::span<float4> next, kj::span<float4> velocities,
                                   kj::span<const float4> bodies, kj::var<float> dt) {
                                  const auto body_or_void = [&](auto n) {
                                    return kj::where(n < bodies.size(), bodies[n], kj::var<float4>{});
                                  };
                                  const auto i = it.get_global_id(0);
                                  const auto self = body_or_void(i);
                                  kj::work_group_static<float4[tile_size]> tile;
                                  kj::var<float4> pull;
                                  for (const auto first : kj::loop(0, bodies.size(), tile_size)) {
                                    tile[it.get_local_id(0)] = body_or_void(first + it.get_local_id(0));
                                    kj::group_barrier(it.get_group());
                                    kj::unroll(16);
                                    for (const auto n : kj::loop(0, tile_size)) {
                                      const auto other = tile[n];
                                      const auto d = other - self;
                                      const auto closeness =
                                          kj::rsqrt(softening + d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
                                      const auto strength = other[3] * closeness * closeness * closeness;
                                      for (std::size_t axis = 0; axis < 3; ++axis)
                                        pull[axis] += strength * d[axis];
                                    }
                                    kj::group_barrier(it.get_group());
                                  }
                                  $if (i < bodies.size()) {
                                    velocities[i] += dt * pull;
                                    next[i] = self + dt * velocities[i];
                                  }
                                }};

inline void step(kj::queue& q, const kj::buffer<float4>& next, const kj::buffer<float4>& velocities,
                 const kj::buffer<float4>& bodies, float dt) {
  const std::size_t tiles = (bodies.size() + tile_size - 1) / tile_size;
  q.launch(advance, kj::nd_range{tiles * tile_size, tile_size}, next, velocities, bodies, dt);
}

/// A round cloud whose mass is about 1.
inline std::vector<float4> cloud(std::size_t count) {
  std::mt19937 random{1};
  std::normal_distribution<float> place;
  std::uniform_real_distribution<float> mass{0, 2 / static_cast<float>(count)};
  std::vector<float4> bodies(count);
  for (float4& body : bodies) body = {place(random), place(random), place(random), mass(random)};
  return bodies;
}

}  // namespace nbody
