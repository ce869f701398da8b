// Runs a grid kernel three ways: over mdspans, over spans that it indexes by hand, and as its peer.
#pragma once

#include <kerjit/kerjit.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bench/grids/peers.hpp"
#include "bench/support/report.hpp"

namespace kerjit::bench::grids {

/// A span that is indexed as a CUDA programmer does it, in ints.
template <class T, std::size_t Rank>
struct by_hand {
  span<T> elements;
  var<vec<int, 4>> extents;
  var<vec<int, 4>> strides;
  std::size_t unit;  ///< The dimension whose stride is 1.

  [[nodiscard]] var<int> extent(std::size_t d) const { return extents[static_cast<int>(d)]; }

  template <class... Index>
  decltype(auto) operator()(const Index&... indices) const {
    var<int> place = 0;
    std::size_t d = 0;
    for (const var<int>& i : {cast<var<int>>(indices)...}) {
      place += d == unit ? i : i * strides[static_cast<int>(d)];
      ++d;
    }
    return elements[place];
  }
  decltype(auto) operator[](const item<2>& it) const { return (*this)(it[0], it[1]); }
  decltype(auto) operator[](const item<3>& it) const { return (*this)(it[0], it[1], it[2]); }
};

struct grid {
  std::string name;
  point n;              ///< With a `z` of 1 in two dimensions.
  int radius = 0;       ///< So many points at each edge are left alone:
  bool guards = false;  ///< by the kernel's own test, or else by the range.
};

class contest {
 public:
  explicit contest(report& results);

  /// Of extents that suit a GPU. The CPU gets a tenth as many points.
  [[nodiscard]] point sized(int z, int y, int x) const;
  [[nodiscard]] point sized(int y, int x) const;
  [[nodiscard]] bool wants(const grid& g) const { return results_.wants(g.name); }

  /// Floats are in [0, 1).
  template <class T, std::size_t Rank>
  strided_view<T, Rank> random(const int (&extents)[Rank]) {
    static const kernel fill{"random", [](item<1> i, span<T> out, var<int> seed) {
                               random_stream stream{seed, i};
                               if constexpr (floating<T>) {
                                 out[i] = stream.uniform();
                               } else {
                                 out[i] = stream.bits();
                               }
                             }};
    std::array<std::int64_t, Rank> sizes{};
    std::int64_t count = 1;
    for (std::size_t d = 0; d < Rank; ++d) count *= sizes[d] = extents[d];
    const buffer<T> made{q_, count};
    q_.launch(fill, range{count}, made, ++seed_);
    return {made, sizes};
  }

  /// `body` takes an item<Dimensions> and the arrays, of which it writes the first.
  template <class Peer, std::size_t Dimensions, class T, std::size_t Rank, class... Inputs>
  void run(const grid& g, const auto& body, const strided_view<T, Rank>& out, const Inputs&... in) {
    const kernel plain{g.name, [&](item<Dimensions> it, mdspan<T, Rank> v,
                                   for_each<mdspan<const T, Rank>, Inputs>... u) { body(it, v, u...); }};
    const kernel twin{g.name + " by hand",
                      [&](item<Dimensions> it, span<T> v, numbers sizes, numbers steps,
                          for_each<span<const T>, Inputs>... u, for_each<numbers, Inputs>... extents,
                          for_each<numbers, Inputs>... strides) {
                        body(it, by_hand<T, Rank>{v, sizes, steps, unit_of(out)},
                             by_hand<const T, Rank>{u, extents, strides, unit_of(in)}...);
                      }};
    const int edge = g.guards ? 0 : g.radius;
    const auto launch = [&](const auto& k, const auto&... arguments) {
      if constexpr (Dimensions == 2) {
        q_.launch(k, range{g.n.y - (2 * edge), g.n.x - (2 * edge)}, properties{global_offset{edge, edge}},
                  arguments...);
      } else {
        q_.launch(k, range{g.n.z - (2 * edge), g.n.y - (2 * edge), g.n.x - (2 * edge)},
                  properties{global_offset{edge, edge, edge}}, arguments...);
      }
    };
    const std::array<const void*, 3> inputs{in.elements().data()...};
    const int deep = Dimensions == 3 ? g.radius : 0;
    const peer_call call{g.n,
                         {deep, g.radius, g.radius},
                         {g.n.z - deep, g.n.y - g.radius, g.n.x - g.radius},
                         out.elements().data(),
                         inputs[0],
                         inputs[1],
                         inputs[2]};
    sides all{.plain = [&] { launch(plain, out, in...); },
              .twin =
                  [&] {
                    launch(twin, out.elements(), packed(out.extents()), packed(out.strides()),
                           in.elements()..., packed(in.extents())..., packed(in.strides())...);
                  },
              .peers = {}};
#if KJ_WITH_NVCC
    for (const point block : blocks(Dimensions))
      all.peers.emplace_back([&, block] { run_on_cuda<Peer>(call, block, q_.native_stream()); });
#endif
#if KJ_WITH_CPU
    if (on_cpu_) all.peers = {[&] { run_on_openmp<Peer>(call); }};
#endif
    require_agreement(g, all, out.elements());
    time(g, all, (bytes_of(out) + ... + bytes_of(in)));
  }

  /// Adds a row for the geometric mean of those since the last such row.
  void sum_up(const std::string& name);

 private:
  using numbers = var<vec<int, 4>>;
  template <class T, class>
  using for_each = T;

  struct sides {
    std::function<void()> plain;
    std::function<void()> twin;
    std::vector<std::function<void()>> peers;  ///< The fastest counts.
  };

  static std::array<point, 5> blocks(std::size_t dimensions);

  static std::size_t unit_of(const auto& array) {
    return array.strides()[0] == 1 ? 0 : array.strides().size() - 1;
  }

  template <std::size_t Rank>
  static vec<int, 4> packed(const std::array<std::int64_t, Rank>& numbers) {
    vec<int, 4> all{};
    for (std::size_t d = 0; d < Rank; ++d) all[d] = static_cast<int>(numbers[d]);
    return all;
  }

  template <class T, std::size_t Rank>
  static double bytes_of(const strided_view<T, Rank>& array) {
    double bytes = sizeof(T);
    for (const std::int64_t extent : array.extents()) bytes *= static_cast<double>(extent);
    return bytes;
  }

  template <class T>
  void require_agreement(const grid& g, const sides& all, const view<T>& out) {
    const buffer<T> expected{q_, out.size()};
    q_.fill(out, T{7});
    q_.wait();
    all.peers.front()();
    q_.copy(out, expected);
    for (const auto& side : {all.plain, all.twin}) {
      q_.fill(out, T{7});
      side();
      require(q_.reduce(abs((1.0 * out) - expected), maximum{}).get() < 1e-4, g.name);
    }
  }

  void time(const grid& g, const sides& all, double bytes);

  report& results_;
  queue q_;
  bool on_cpu_;
  int seed_ = 0;
  std::vector<row> rows_;
};

void tuned_kernels(contest& run);
void untuned_kernels(contest& run);

}  // namespace kerjit::bench::grids
