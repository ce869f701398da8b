// Lets a cloud of bodies collapse from rest, on the device and on the host. With the argument "tiny", a GPU
// takes the CPU's 600 bodies.
#include <array>
#include <cmath>
#include <cstdio>
#include <string_view>
#include <utility>

#include "nbody.hpp"

namespace kj = kerjit;

namespace {

struct particle {
  std::array<double, 3> position;
  std::array<double, 3> velocity;
  double mass;
};

void step_on_host(std::vector<particle>& all, double dt) {
  for (particle& self : all) {
    for (const particle& other : all) {
      double square = nbody::softening;
      for (int axis = 0; axis < 3; ++axis) square += std::pow(other.position[axis] - self.position[axis], 2);
      const double strength = other.mass / (square * std::sqrt(square));
      for (int axis = 0; axis < 3; ++axis)
        self.velocity[axis] += dt * strength * (other.position[axis] - self.position[axis]);
    }
  }
  for (particle& self : all) {
    for (int axis = 0; axis < 3; ++axis) self.position[axis] += dt * self.velocity[axis];
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2 || (argc == 2 && std::string_view{argv[1]} != "tiny")) {
    std::puts("usage: nbody [tiny]");
    return 64;
  }
  constexpr int steps = 5;
  constexpr float dt = 0.1F;
  kj::queue q;
  const bool is_tiny = argc == 2 || q.get_device().kind() == kj::device_kind::cpu;
  const std::vector<nbody::float4> start = nbody::cloud(is_tiny ? 600 : 10'000);

  kj::buffer bodies{q, start};
  kj::buffer<nbody::float4> next{q, start.size()};
  const kj::buffer velocities{q, std::vector<nbody::float4>(start.size())};
  for (int n = 0; n < steps; ++n) {
    nbody::step(q, next, velocities, bodies, dt);
    std::swap(bodies, next);
  }

  std::vector<particle> expected;
  expected.reserve(start.size());
  for (const nbody::float4& body : start) expected.push_back({{body[0], body[1], body[2]}, {}, body[3]});
  for (int n = 0; n < steps; ++n) step_on_host(expected, dt);

  const std::vector<nbody::float4> found = q.read(bodies);
  for (std::size_t n = 0; n < found.size(); ++n) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!(std::abs(found[n][axis] - expected[n].position[axis]) < 1e-5)) return 1;
    }
  }
  std::printf("%zu bodies are where the host has them after %d steps\n", found.size(), steps);
}
