// On a GPU the kernel has no loop: a team of warps holds a whole row in registers. So all of a thread's loads
// are in flight together, and those of the matrix start while the kernel that makes the vector still runs.
// On the CPU a group walks along a few rows in step. They lie far apart, so that the next group continues
// each of them, and the processor sees a few long streams.
#include "algorithms/expressions/row_products.hpp"

#include <kerjit/dsl/group_algorithms.hpp>

#include <algorithm>
#include <bit>
#include <optional>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/elements.hpp"
#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t fewest_sums = 128;
constexpr int cpu_rows = 4;  ///< Of all the matrices together.
constexpr int largest_team = 16;
constexpr int most_loads = 8;  ///< From the matrices, for each thread.

/// What is compiled in.
struct team_layout {
  int products;
  int run;    ///< The neighbours that a lane takes in a step.
  int steps;  ///< 0 for a loop.
  int team;   ///< The warps that share a row.
  int warps;
  int rows;       ///< That a team takes in step.
  int is_ragged;  ///< As a truth value: the last step passes the end of the rows.

  [[nodiscard]] int stride() const { return team * warp_size * run; }
};

std::optional<team_layout> plan_teams(const iteration_space& arrays, int products, bool lane_items) {
  const std::int64_t depth = arrays.count(inner);
  if (arrays.count(outer) < fewest_sums || depth < warp_size) return std::nullopt;
  const int run = longest_run(arrays);
  if (run == 1 || depth % run != 0) return std::nullopt;
  team_layout layout{.products = products,
                     .run = 1,
                     .steps = 0,
                     .team = 1,
                     .warps = 1,
                     .rows = cpu_rows / products,
                     .is_ragged = 0};
  if (!lane_items) {
    const int most_steps = most_loads / products;
    const std::int64_t steps = divide_up(depth, warp_size * run);
    const auto team = static_cast<int>(
        std::min<std::uint64_t>(std::bit_ceil<std::uint64_t>(divide_up(steps, most_steps)), largest_team));
    if (steps > std::int64_t{most_steps} * team) return std::nullopt;
    layout = {products, run, static_cast<int>(divide_up(steps, team)), team, std::max(team, 8), 1, 0};
  }
  layout.is_ragged = depth % layout.stride() != 0 ? 1 : 0;
  return layout;
}

class row_product {
 public:
  row_product(launcher& call, const iteration_space& arrays, const formula& pairs, ir::type sum_type,
              const team_layout& layout)
      : layout_{layout},
        sum_type_{sum_type},
        factors_{call, arrays, pairs, layout.run},
        depth_{call.pass_number(arrays.count(inner))},
        rows_{call.pass_number(arrays.count(outer))} {
    call.specialize(layout);
  }

  void trace(const elements& results) const {
    const var<int> member = own_warp() % layout_.team;
    const index first =
        (nd_item<1>{}.get_group(0) * (layout_.warps / layout_.team)) + (own_warp() / layout_.team);
    const index apart = (*rows_ + (layout_.rows - 1)) / layout_.rows;
    std::vector<index> inside;
    for (int n = 0; n < layout_.rows; ++n) inside.push_back(min(first + (n * apart), *rows_ - 1));
    const value sums = of_team(of_lane(inside, ((member * warp_size) + own_lane()) * layout_.run));
    for (int n = 0; n < layout_.rows; ++n) {
      const index row = first + (n * apart);
      KJ_IF ((member == 0) & (own_lane() == 0) & (row < *rows_))
        results.store({row}, {results.at({row}, sums.slice(n * layout_.products, layout_.products))});
    }
  }

 private:
  [[nodiscard]] value added(const value& a, const value& b) const {
    value sums;
    for (std::size_t n = 0; n < a.size(); ++n) {
      sums.append({detail::compute(ir::opcode::add, sum_type_, {a.parts().handles[n], b.parts().handles[n]}),
                   sum_type_});
    }
    return sums;
  }

  [[nodiscard]] value with_products(const value& sums, const value& pairs) const {
    value more;
    for (std::size_t n = 0; n < sums.size(); ++n) {
      const detail::handle a = pairs.parts().handles[2 * n];
      const detail::handle b = pairs.parts().handles[(2 * n) + 1];
      const detail::handle sum = sums.parts().handles[n];
      more.append({ir::is_float(sum_type_)
                       ? detail::compute(ir::opcode::fma, sum_type_, {a, b, sum})
                       : detail::compute(ir::opcode::add, sum_type_,
                                         {sum, detail::compute(ir::opcode::multiply, sum_type_, {a, b})}),
                   sum_type_});
    }
    return more;
  }

  /// What lies outside is loaded from the nearest place inside, so that no load is under a test.
  [[nodiscard]] value after_step(const value& sums, std::span<const index> rows, const index& column,
                                 bool may_be_outside) const {
    const index inside = may_be_outside ? min(column, *depth_ - layout_.run) : column;
    value more;
    for (const index& row : rows) {
      value of_row = sums.slice(more.size(), layout_.products);
      for (const value& pairs : factors_.at({inside, 0, row}, layout_.run))
        of_row = with_products(of_row, pairs);
      more.append(of_row);
    }
    return may_be_outside ? select(column < *depth_, more, sums) : more;
  }

  /// A sum for each product of each row.
  [[nodiscard]] value of_lane(std::span<const index> rows, const var<int>& column) const {
    const int stride = layout_.stride();
    value sums = value::zeros(std::vector<ir::type>(layout_.products * rows.size(), sum_type_));
    const bool is_ragged = layout_.is_ragged != 0;
    for (int n = 0; n < layout_.steps; ++n)
      sums = after_step(sums, rows, column + (n * stride), is_ragged && n + 1 == layout_.steps);
    if (layout_.steps != 0) return sums;
    const index whole = *depth_ / stride * stride;
    unroll(1);
    for (const index first : loop(0, whole, stride)) sums = after_step(sums, rows, first + column, false);
    return is_ragged ? after_step(sums, rows, whole + column, true) : sums;
  }

  /// The team's first warp gets the sums.
  [[nodiscard]] value of_team(value sums) const {
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
      sums = added(sums, shuffled(sums, own_lane() ^ distance));
    if (layout_.team == 1) return sums;
    const local_values offers{sums.types(), layout_.warps};
    KJ_IF (own_lane() == 0) offers.store(own_warp(), sums);
    group_barrier(group<1>{});
    for (int n = 1; n < layout_.team; ++n) sums = added(sums, offers.load(own_warp() ^ n));
    return sums;
  }

  team_layout layout_;
  ir::type sum_type_;
  elements factors_;
  number_argument depth_;
  number_argument rows_;
};

}  // namespace

bool multiply_rows(queue& q, const assignment& epilogue, const formula& pairs,
                   const detail::derivation& made) {
  const sizes shape = shape_of(pairs);
  iteration_space arrays = lines_along(shape.size() - 1, shape, pairs);
  iteration_space results{epilogue.shape, epilogue.from, epilogue.to};
  results.merge();
  const auto products = static_cast<int>(std::ranges::count_if(results.arrays, &array::is_derived));
  const std::optional<team_layout> layout = plan_teams(arrays, products, has_lane_items(q));
  if (!layout) return false;
  check_destinations(results);
  protect_sources(q, results);
  for (const operand& to : epilogue.to) protect_sources(q, arrays, to);
  launcher call{q, "matmul by a vector", pairs};
  call.include(epilogue.from);
  call.allow_assertions();
  const elements finished{call, results, epilogue.from};
  const row_product kernel{call, arrays, pairs, made.type->number, *layout};
  call.launch_groups(1, {divide_up(arrays.count(outer), layout->warps / layout->team * layout->rows), 1, 1},
                     layout->warps, [&] { kernel.trace(finished); }, {.any_group_order = true});
  return true;
}

}  // namespace kerjit::algorithms
