// Array operations on matrices of odd shapes, called directly, in a batch and as a graph, beside PyTorch.
#include <fmt/core.h>
#include <kerjit/kerjit.hpp>

#include <array>
#include <optional>

#include "bench/support/process.hpp"
#include "bench/support/python_peers.hpp"

namespace kerjit::bench {
namespace {

/// As in shape_peers.py.
constexpr auto shapes = std::to_array<std::pair<int, int>>(
    {{37, 81}, {809, 863}, {12007, 11003}, {300'007, 301}, {3'000'017, 7}, {7, 3'000'017}});
constexpr int calls = 10;

struct operation {
  std::string_view name;
  double bytes_per_element;
  std::function<void()> run;
};

std::vector<operation> operations_on(queue& q, int rows, int columns) {
  const std::size_t count = std::size_t{1} * rows * columns;
  const buffer<float> x{q, count};
  const buffer<float> y{q, count};
  const buffer<half> halves{q, count};
  const buffer<half> half_out{q, count};
  const buffer<int> ints{q, count};
  const buffer<int> int_out{q, count};
  const buffer<double> doubles{q, count};
  q.assign(x, elementwise([](var<std::int64_t> i) { return random_stream{1, i}.uniform(); }, iota{count}));
  q.assign(std::tie(halves, ints), std::tuple{x, 100 * x});
  const strided_view m{x, {rows, columns}};
  const strided_view out{y, {rows, columns}};
  const int kept = (columns + 1) / 2;
  return {{"matrix + row", 8, [=, &q] { q.assign(out, m + x.subspan(0, columns)); }},
          {"matrix * column", 8, [=, &q] { q.assign(out, m * strided_view{x, {rows, 1}}); }},
          {"transpose", 8, [=, &q] { q.assign(strided_view{y, {columns, rows}}, transposed(m)); }},
          {"alternate columns", 6,
           [=, &q] { q.assign(strided_view{y, {rows, kept}}, strided_view{x, {rows, kept}, {columns, 2}}); }},
          {"float to half", 6, [=, &q] { q.assign(half_out, x); }},
          {"row sums", 4, [=, &q] { q.reduce_into(y.subspan(0, rows), m, plus{}, along{1}); }},
          {"column sums", 4, [=, &q] { q.reduce_into(y.subspan(0, columns), m, plus{}, along{0}); }},
          {"row maxima of halves", 2,
           [=, &q] {
             q.reduce_into(half_out.subspan(0, rows), strided_view{halves, {rows, columns}}, maximum{},
                           along{1});
           }},
          {"argmax of rows", 4, [=, &q] { std::ignore = q.argmax(m, along{1}); }},
          {"argmax of columns", 4, [=, &q] { std::ignore = q.argmax(m, along{0}); }},
          {"argmin", 4, [=, &q] { std::ignore = q.argmin(m); }},
          {"scan of ints", 8, [=, &q] { q.inclusive_scan(int_out, cast<unsigned>(ints), plus{}); }},
          {"histogram of floats", 4, [=, &q] { q.histogram(int_out.subspan(0, 100), x, 0, 1); }},
          {"copy", 8, [=, &q] { q.copy(x, y); }},
          {"fill with a float", 4, [=, &q] { q.fill(y, 0.1F); }},
          {"fill with a double", 8, [=, &q] { q.fill(doubles, 0.1); }}};
}

void compare(report& results, queue& q, const std::string& name, const operation& op, double count,
             const python_times& python) {
  const int repeats = count < 1 << 20 ? 20 : 1;
  const auto repeated = [&] {
    for (int n = 0; n < repeats; ++n) op.run();
  };
  const auto add = [&](std::string_view how, const std::pair<std::string, double>& peer, auto call) {
    const trial in_a_row = timed([&] {
      for (int n = 0; n < calls; ++n) call();
      q.wait();
    });
    results.add({fmt::format("{}: {}", name, how), peer.first,
                 median_seconds({in_a_row})[0] / calls / repeats, peer.second / repeats, 0,
                 op.bytes_per_element * count});
  };
  for (auto [next, end] = python.equal_range(name); next != end; ++next) {
    if (next->second.first == "PyTorch") {
      add("direct", next->second, repeated);
      if (repeats > 1) add("batch", next->second, [&] { q.batch(repeated); });
    } else {
      add("graph", next->second, [&, recorded = q.record(repeated)] { q.launch(recorded); });
    }
  }
}

void measure(report& results) {
  // Fusion would see that each call replaces the result of the one before, and do the work only once.
  set_variable("KERJIT_FUSION", "0");
  queue q{results.open("cuda")};
  std::optional<python_times> python;
  for (const auto& [rows, columns] : shapes) {
    const std::vector<operation> all = operations_on(q, rows, columns);
    for (const operation& op : all) {
      const std::string name = fmt::format("{}, {} x {}", op.name, rows, columns);
      if (!results.wants(name)) continue;
      if (!python) python = run_python_peers(results, "shape_peers.py", "torch");
      compare(results, q, name, op, 1.0 * rows * columns, *python);
    }
  }
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Array operations on odd shapes", argc, argv, kerjit::bench::measure);
}
