#include "algorithms/sorting/scatter.hpp"

#include <kerjit/dsl/math.hpp>
#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/indices.hpp"
#include "algorithms/machinery/temporary.hpp"
#include "algorithms/sorting/sort.hpp"

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t fewest_columns_for_lanes = 16;
/// The most elements of one run of equal indices that an item combines.
constexpr int block_size = 64;

struct scatter_job {
  queue& q;
  const formula& old;  ///< The destination, as a source.
  const detail::combiner* op;
  iteration_space places;  ///< The destination, with the axis as its middle part.
  std::int64_t extent;
};

value combined(const scatter_job& job, const value& earlier, const value& later) {
  return value{job.op->apply(job.op->op, earlier.parts(), later.parts())};
}

void put(const scatter_job& job, const elements& places, const position& at, const value& x) {
  places.store(at, {job.op != nullptr ? combined(job, places.at(at), x) : x});
}

void scatter_in_order(const scatter_job& job, const iteration_space& numbers, const formula& indices,
                      const iteration_space& sources, const formula& from, bool has_tasks) {
  launcher call{job.q, "scatter", from, job.op};
  call.include(indices);
  const elements places{call, job.places, job.old};
  const elements chosen{call, numbers, indices};
  const elements given{call, sources, from};
  const number_argument count = call.pass_number(numbers.count(inner));
  const number_argument extent = call.pass_number(job.extent);
  const number_argument columns = call.pass_number(sources.count(inner));
  const bool has_columns = has_tasks && sources.count(inner) > 1;
  call.specialize(has_columns);
  call.specialize(has_tasks);
  const auto trace = [&](const position& own) {
    chosen.read_numbers();
    given.read_numbers();
    for (const index n : loop(0, *count)) {
      const checked_index next{chosen.at({n}), *extent};
      next.require_inside("scatter");
      const auto move = [&](const index& column) {
        put(job, places, {column, next.offset(), own[outer]}, given.at({column, n, own[outer]}));
      };
      if (has_columns) {
        for (const index column : loop(0, *columns)) move(column);
      } else {
        move(own[inner]);
      }
    }
  };
  if (!has_tasks) return launch_over_parts(call, {sources.count(inner), 1, sources.count(outer)}, trace);
  call.launch_tasks(sources.count(outer), [&] { trace({0, 0, nd_item<1>{}.get_group(0)}); });
}

/// An index that lies outside faults, and becomes the extent.
struct sorted_indices {
  sorted_indices(queue& q, const iteration_space& numbers, const formula& indices, std::int64_t extent)
      : offsets{q,
                extent <= UINT32_MAX ? detail::element_type_of<std::uint32_t>
                                     : detail::element_type_of<std::uint64_t>,
                {numbers.count(inner)}},
        order{q, detail::element_type_of<std::int64_t>, {numbers.count(inner)}} {
    const operand keys = offsets.shaped();
    const operand positions = order.shaped();
    launcher call{q, "check_indices", indices};
    call.specialize_on(*keys.type);
    const memory_argument to = call.pass_memory(offsets.flat());
    const elements chosen{call, numbers, indices};
    const number_argument passed_extent = call.pass_number(extent);
    launch_over_parts(call, {keys.size, 1, 1}, [&](const position& at) {
      const checked_index each{chosen.at(at), *passed_extent};
      (*to).store(at[inner], value{each.offset()});
      each.require_inside("scatter");
    });
    const auto bits = static_cast<int>(round_up(std::bit_width<std::uint64_t>(extent | 1), 8));
    sort(q, {&keys, &positions, copy_of(keys), keys.type, nullptr, {0}, false}, {keys.size},
         {keys.type, false, bits});
  }

  temporary offsets;
  temporary order;
};

/// Equal offsets are neighbours. `order` names the source of each, unless that has the same position.
///
/// Without an operator, the last of a run is stored. With one, a run's part in its first block is combined
/// into the destination. Its part in each later block leaves a sum, and those sums are then scattered in the
/// same way.
void scatter_runs(const scatter_job& job, const operand& offsets, const operand* order,
                  const iteration_space& sources, const formula& from) {
  const std::int64_t blocks =
      job.op != nullptr && offsets.size > block_size ? divide_up(offsets.size, block_size) : 0;
  const sizes left_over{sources.count(outer), blocks, sources.count(inner)};
  const temporary sums{job.q, job.op != nullptr ? *job.op->type : *job.old.operands.first->type, left_over};
  const temporary their_offsets{job.q, *offsets.type, {blocks}};
  launcher call{job.q, "scatter_runs", from, job.op};

  call.specialize_on(*offsets.type);
  call.specialize(std::array{order != nullptr, blocks != 0});
  const elements places{call, job.places, job.old};
  const elements given{call, sources, from};
  const memory_argument passed_offsets = call.pass_memory(offsets);
  const memory_argument passed_order = order != nullptr ? call.pass_memory(*order) : memory_argument{};
  const memory_argument next_sums = call.pass_memory(sums.flat());
  const memory_argument next_offsets = call.pass_memory(their_offsets.flat());
  const number_argument count = call.pass_number(offsets.size);
  const number_argument extent = call.pass_number(job.extent);
  const number_argument columns = call.pass_number(sources.count(inner));
  launch_over_parts(
      call, {sources.count(inner), offsets.size, sources.count(outer)}, [&](const position& at) {
        given.read_numbers();
        const index& n = at[middle];
        const auto offset_at = [&](const index& k) {
          return (*passed_offsets).load(clamp(k, 0, *count - 1)).last<std::int64_t>();
        };
        const auto source = [&](const index& k) {
          return given.at(
              {at[inner], order != nullptr ? index{passed_order.as<const std::int64_t>()[k]} : k, at[outer]});
        };
        const index offset = offset_at(n);
        const position place{at[inner], offset, at[outer]};
        if (job.op == nullptr) {
          KJ_IF ((offset != *extent) & ((n == *count - 1) | (offset_at(n + 1) != offset)))
            put(job, places, place, source(n));
          return;
        }
        const var<bool> continues = (n != 0) & (offset_at(n - 1) == offset);
        const var<bool> starts_block = (n & (block_size - 1)) == 0;
        if (blocks != 0) {
          KJ_IF (starts_block & (at[inner] == 0) & (at[outer] == 0))
            (*next_offsets).store(n / block_size, value{where(continues, offset, *extent)});
        }
        KJ_IF ((offset != *extent) & (starts_block | !continues)) {
          value sum = source(n);
          const index end = min((n | (block_size - 1)) + 1, *count);
          KJ_FOR (index k = n + 1, k < end && offset_at(k) == offset, ++k)
            sum = combined(job, sum, source(k));
          KJ_IF (!continues) put(job, places, place, sum);
          const index block = (at[outer] * ((*count + block_size - 1) / block_size)) + (n / block_size);
          if (blocks != 0) {
            KJ_IF (continues) (*next_sums).store((block * *columns) + at[inner], sum);
          }
        }
      });
  if (blocks == 0) return;
  const operand rest = sums.shaped();
  iteration_space next{left_over, copy_of(rest)};
  next.divide(1, 2);
  next.merge();
  scatter_runs(job, their_offsets.flat(), nullptr, next, copy_of(rest));
}

}  // namespace

void scatter(queue& q, const operand& to, const formula& indices, const formula& from,
             const detail::combiner* op, along axis) {
  const sizes target = shape_of(to);
  const sizes chosen = shape_of(indices);
  const std::size_t d = detail::axis_index(axis.axis, target.size());
  const sizes shape = with_indices(target, d, chosen);
  if (const sizes given = shape_of(from); !broadcasts(given, shape)) {
    throw error{errc::invalid,
                fmt::format("a scatter to the shape {} with indices of shape {} takes the shape {}, to which "
                            "{} does not broadcast",
                            describe(target), describe(chosen), describe(shape), describe(given))};
  }
  if (product(shape) == 0) return;
  const formula old = copy_of(to);
  scatter_job job{q, old, op, {target, old, {&to, 1}}, target[d]};
  job.places.divide(d, d + 1);
  job.places.merge();
  if (job.extent != 0) check_destinations(job.places);
  iteration_space sources{shape, from};
  sources.divide(d, d + chosen.size());
  sources.merge();
  protect_sources(q, sources, to);
  iteration_space numbers{chosen, indices};
  numbers.merge();
  protect_sources(q, numbers, to);

  const bool has_tasks = has_lane_items(q) && sources.count(inner) < fewest_columns_for_lanes;
  // Narrow floats are added up as floats, which the destination cannot hold from one index to the next.
  const bool widens = op != nullptr && op->type->serial != to.type->serial;
  if (to.type->is_long || (!widens && (has_tasks || product(chosen) <= (has_lane_items(q) ? 64 : 4))))
    return scatter_in_order(job, numbers, indices, sources, from, has_tasks);
  const sorted_indices sorted{q, numbers, indices, job.extent};
  scatter_runs(job, sorted.offsets.flat(), &sorted.order.flat(), sources, from);
}

}  // namespace kerjit::algorithms
