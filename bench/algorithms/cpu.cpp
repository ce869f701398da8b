// Each array algorithm on the CPU, beside a hand-written loop on one thread or on all. Every call is waited
// for.
#include <algorithm>
#include <cmath>

#include "bench/algorithms/openmp_peer.hpp"
#include "bench/algorithms/workload.hpp"
#include "bench/support/cpu_race.hpp"

namespace kerjit::bench {
namespace {

namespace peer = openmp_peer;

template <class T>
std::span<T> on_host(const view<T>& memory) {
  return {memory.data(), memory.size()};
}

/// No array is aligned, and no two alike.
class comparison {
 public:
  comparison(queue& q, report& results) : q_{q}, results_{results} {}

  void vectors(std::size_t count) {
    shape_ = fmt::format("{}", count);
    bytes_ = 4.0 * static_cast<double>(count);
    const view<float> x = all_x_.subspan(0, count);
    const view<float> z = all_z_.subspan(0, count);
    const view<float> w = all_w_.subspan(0, count);
    const view<float> y = ours_.subspan(1, count);
    float* const out = theirs_.data() + 1;

    arrays(
        "expression", 4, y, [&] { q_.assign(y, 1.5F * x + abs(z) * w - 0.25F); },
        [&](bool all) { peer::expression(all, out, 1.5F, on_host(x), z.data(), w.data(), 0.25F); });
    numbers(
        "dot product", 2, [&] { return q_.reduce(x * z, plus{}).get(); },
        [&](bool all) { return peer::dot(all, on_host(x), z.data()); }, 1e-2);
    numbers(
        "maximum", 1, [&] { return q_.reduce(x, maximum{}).get(); },
        [&](bool all) { return peer::maximum(all, on_host(x)); });
    numbers(
        "argmin", 1, [&] { return q_.argmin(x).get(); },
        [&](bool all) { return peer::argmin(all, on_host(x)); });
    arrays(
        "inclusive sum", 2, y, [&] { q_.inclusive_scan(y, x, plus{}); },
        [&](bool all) { peer::inclusive_sum(all, out, on_host(x)); });
    arrays(
        "exclusive sum", 2, y, [&] { q_.exclusive_scan(y, x, plus{}); },
        [&](bool all) { peer::exclusive_sum(all, out, on_host(x)); });
    arrays(
        "copy_if, keeping half", 1.5, y.subspan(0, peer::copy_above(false, out, on_host(x), 0.5F)),
        [&] { q_.copy_if(y, x, x > 0.5F); }, [&](bool all) { peer::copy_above(all, out, on_host(x), 0.5F); });
    for (const int bins : {200, 70'001}) histogram(x, bins);
  }

  void matrices(std::size_t rows, std::size_t columns) {
    shape_ = fmt::format("{} x {}", rows, columns);
    bytes_ = 4.0 * static_cast<double>(rows * columns);
    const strided_view m{all_x_.subspan(0, rows * columns), {rows, columns}};
    const peer::matrix plain{m.elements().data(), rows, columns};
    const view<float> row = all_z_.subspan(0, columns);
    const view<float> y = ours_.subspan(1, rows * columns);
    float* const out = theirs_.data() + 1;

    arrays(
        "matrix + row", 2, y, [&] { q_.assign(strided_view{y, {rows, columns}}, m + row); },
        [&](bool all) { peer::add_row(all, out, plain, row.data()); });
    arrays(
        "transpose", 2, y, [&] { q_.assign(strided_view{y, {columns, rows}}, transposed(m)); },
        [&](bool all) { peer::transpose(all, out, plain); });
    const view<float> of_rows = y.subspan(0, rows);
    arrays(
        "row sums", 1, of_rows, [&] { q_.reduce_into(of_rows, m, plus{}, along{1}); },
        [&](bool all) { peer::row_sums(all, out, plain); });
    const view<float> of_columns = y.subspan(0, columns);
    arrays(
        "column sums", 1, of_columns, [&] { q_.reduce_into(of_columns, m, plus{}, along{0}); },
        [&](bool all) { peer::column_sums(all, out, plain); });
  }

  static constexpr std::size_t most = 40'000'003;

 private:
  view<float> make_random(std::size_t offset) {
    view<float> values = buffer<float>{q_, most + offset}.subspan(offset);
    q_.assign(values,
              elementwise([](var<std::int64_t> i, var<int> seed) { return random_stream{seed, i}.uniform(); },
                          iota{most}, static_cast<int>(offset)));
    q_.wait();
    return values;
  }

  [[nodiscard]] std::string name(std::string_view what) const { return fmt::format("{}, {}", what, shape_); }

  /// Returns whether the filter selects it. The peer's last run is on all threads.
  bool time(std::string_view what, double passes, const std::function<void()>& ours,
            const std::function<void(bool)>& theirs) {
    const auto waited_for = [&] {
      ours();
      q_.wait();
    };
    race(results_, {name(what), passes * bytes_, waited_for, theirs});
    return results_.wants(name(what));
  }

  /// The peer's few long sums lose digits.
  void arrays(std::string_view what, double passes, const view<float>& written,
              const std::function<void()>& ours, const std::function<void(bool)>& theirs) {
    const auto are_close = [](float a, float b) { return std::abs(a - b) <= 1e-5F + (1e-2F * std::abs(b)); };
    if (time(what, passes, ours, theirs))
      require(std::ranges::equal(on_host(written), on_host(theirs_.subspan(1, written.size())), are_close),
              name(what));
  }

  void numbers(std::string_view what, double passes, const std::function<double()>& ours,
               const std::function<double(bool)>& theirs, double tolerance = 0) {
    if (time(what, passes, ours, theirs))
      require(std::abs(ours() - theirs(true)) <= tolerance * ours(), name(what));
  }

  void histogram(const view<float>& x, int bins) {
    const std::string what = fmt::format("histogram of {} bins", bins);
    if (!results_.wants(name(what))) return;
    const buffer<int> keys{q_, x.size()};
    q_.assign(keys, x * bins);
    const buffer<std::uint32_t> ours{q_, bins};
    std::vector<std::uint32_t> theirs(bins);
    time(
        what, 1, [&] { q_.histogram(ours, keys); },
        [&](bool all) { peer::histogram(all, theirs, on_host(keys)); });
    require(q_.read(ours) == theirs, name(what));
  }

  queue& q_;
  report& results_;
  std::string shape_;
  double bytes_ = 0;  ///< Of one array.
  view<float> all_x_ = make_random(1);
  view<float> all_z_ = make_random(2);
  view<float> all_w_ = make_random(3);
  buffer<float> ours_{q_, most + 1};
  buffer<float> theirs_{q_, most + 1};
};

void measure(report& results) {
  queue q{results.open("cpu")};
  comparison all{q, results};
  for (const std::size_t count : {std::size_t{3001}, std::size_t{700'001}, comparison::most})
    all.vectors(count);
  for (const auto& [rows, columns] :
       {std::pair{37, 81}, {809, 863}, {6007, 6521}, {100'003, 7}, {7, 100'003}})
    all.matrices(rows, columns);
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Array algorithms", argc, argv, kerjit::bench::measure);
}
