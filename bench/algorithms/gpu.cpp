// Array expressions and algorithms beside a copy, CUB, CuPy, PyTorch and torch.compile.
#include <cmath>

#include "bench/algorithms/cub_peer.hpp"
#include "bench/algorithms/workload.hpp"
#include "bench/support/python_peers.hpp"

namespace kerjit::bench {
namespace {

class comparison {
 public:
  comparison(queue& q, report& results, const python_times& python, workload w)
      : q_{q}, results_{results}, python_{python}, w_{w} {}

  void run() {
    if (results_.wants(w_.name("expression"))) expression();
    if (results_.wants(w_.name("transpose"))) transpose();
    if (results_.wants(w_.name("reduce"))) reduce();
    if (results_.wants(w_.name("scan"))) scan();
    if (results_.wants(w_.name("copy_if"))) copy_if();
    for (const int bins : {256, 131'072}) {
      if (results_.wants(w_.name(fmt::format("histogram of {}", bins)))) histogram(bins);
    }
  }

 private:
  [[nodiscard]] view<float> floats(std::size_t offset) const {
    return w_.random_array(q_, offset, 24, 0x1p-24F);
  }
  [[nodiscard]] int count() const { return static_cast<int>(w_.count()); }
  [[nodiscard]] double cub_target() const { return w_.is_large() ? 0.95 : 1; }

  template <class Call>
  double time(std::string_view what, Call ours, const std::string& peer, const cub_peer::call& theirs,
              double target, double arrays) {
    q_.wait();
    const auto seconds =
        median_seconds({w_.per_call(ours, [&] { q_.wait(); }), w_.per_call(theirs, cub_peer::wait)});
    results_.add({w_.name(what), peer, seconds[0], seconds[1], target, arrays * w_.bytes()});
    return seconds[0];
  }

  void add_python_rows(std::string_view what, double seconds, double arrays) {
    for (auto [next, end] = python_.equal_range(w_.name(what)); next != end; ++next) {
      const auto& [peer, peer_seconds] = next->second;
      results_.add({next->first, peer, seconds, peer_seconds, peer == "torch.compile" ? 1.0 : 2.0,
                    arrays * w_.bytes()});
    }
  }

  template <class T>
  void require_close(std::string_view what, const view<T>& ours, const view<T>& theirs, float tolerance = 0) {
    require(q_.reduce(abs(ours - theirs) <= tolerance * theirs, logical_and{}).get(), w_.name(what));
  }

  void expression() {
    const view<float> x = floats(1);
    const view<float> z = floats(2);
    const view<float> w = floats(3);
    const view<float> y = w_.array<float>(q_, 1);
    const buffer<float> from{q_, 2 * w_.count()};
    const buffer<float> to{q_, from.size()};
    const double seconds = time(
        "expression", [&] { q_.assign(y, 1.5F * x + sin(z) * w - 0.25F); }, "a copy of as many bytes",
        cub_peer::copy(to.data(), from.data(), to.size_bytes()), w_.is_large() ? 0.97 : 0, 4);
    add_python_rows("expression", seconds, 4);
    const auto last = [&](const view<float>& array) { return q_.read(array.subspan(array.size() - 1))[0]; };
    require(std::abs(last(y) - (1.5F * last(x) + std::sin(last(z)) * last(w) - 0.25F)) < 1e-5F,
            w_.name("expression"));
  }

  void transpose() {
    const int side = 1 << (w_.log2_count / 2);
    const strided_view from{floats(1), {side, side}};
    const strided_view to{w_.array<float>(q_, 1), {side, side}};
    const buffer<float> copied{q_, w_.count()};
    add_python_rows("transpose",
                    time(
                        "transpose", [&] { q_.assign(to, transposed(from)); }, "a copy",
                        cub_peer::copy(copied.data(), from.elements().data(), copied.size_bytes()), 0, 2),
                    2);
    require(q_.reduce(transposed(to) == from, logical_and{}).get(), w_.name("transpose"));
  }

  void reduce() {
    const view<float> x = floats(1);
    const buffer<float> ours{q_, 1};
    const buffer<float> theirs{q_, 1};
    time(
        "reduce", [&] { q_.reduce_into(ours, x, plus{}); }, "CUB",
        cub_peer::sum(theirs.data(), x.data(), count()), cub_target(), 1);
    require_close<float>("reduce", ours, theirs, 1e-5F);
  }

  void scan() {
    const view<float> x = floats(1);
    const view<float> ours = w_.array<float>(q_, 2);
    const view<float> theirs = w_.array<float>(q_, 2);
    time(
        "scan", [&] { q_.inclusive_scan(ours, x, plus{}); }, "CUB",
        cub_peer::inclusive_sum(theirs.data(), x.data(), count()), cub_target(), 2);
    require_close("scan", ours, theirs, 1e-3F);
  }

  void copy_if() {
    const view<float> x = floats(1);
    const view<float> ours = w_.array<float>(q_, 2);
    const view<float> theirs = w_.array<float>(q_, 2);
    const buffer<std::int64_t> kept{q_, 1};
    const auto select = [&] { return q_.copy_if(ours, x, x > 0.5F); };
    time("copy_if", select, "CUB", cub_peer::copy_above(theirs.data(), kept.data(), x.data(), count(), 0.5F),
         cub_target(), 1.5);
    const auto total = static_cast<std::size_t>(q_.read(kept)[0]);
    require(std::cmp_equal(select().get(), total), w_.name("copy_if"));
    require_close("copy_if", ours.subspan(0, total), theirs.subspan(0, total));
  }

  void histogram(int bins) {
    const std::string what = fmt::format("histogram of {}", bins);
    const view<int> keys = w_.random_array<int>(q_, 1, std::ilogb(bins));
    const buffer<std::uint32_t> ours{q_, bins};
    const buffer<std::uint32_t> theirs{q_, bins};
    time(
        what, [&] { q_.histogram(ours, keys); }, "CUB",
        cub_peer::histogram(theirs.data(), bins, keys.data(), count()), bins > 256 ? 2 : cub_target(), 1);
    require(q_.read(ours) == q_.read(theirs), w_.name(what));
  }

  queue& q_;
  report& results_;
  const python_times& python_;
  workload w_;
};

void measure(report& results) {
  queue q{results.open("cuda")};
  const bool has_python_peer = std::ranges::any_of(workloads, [&](const workload& w) {
    return results.wants(w.name("expression")) || results.wants(w.name("transpose"));
  });
  const python_times python =
      has_python_peer ? run_python_peers(results, "array_peers.py", "cupy, torch") : python_times{};
  for (const workload& w : workloads) comparison{q, results, python, w}.run();
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Array algorithms", argc, argv, kerjit::bench::measure);
}
