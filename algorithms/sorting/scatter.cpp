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
/// More take a GPU longer than the two launches that sort the indices.
constexpr std::int64_t most_comparisons = 1 << 23;
constexpr std::int64_t fewest_to_sort_sources = 1 << 14;

struct scatter_job {
  queue& q;
  const formula& old;  ///< The destination, as a source.
  const detail::combiner* op;
  iteration_space places;  ///< The destination, with the axis as its middle part.
  std::int64_t extent;

  /// Of what the sources give.
  [[nodiscard]] const element_type& type() const {
    return op != nullptr ? *op->type : *old.operands.first->type;
  }
};

value combined(const scatter_job& job, const value& earlier, const value& later) {
  return value{job.op->apply(job.op->op, earlier.parts(), later.parts())};
}

void add_to(const scatter_job& job, std::vector<value>& sums, const std::vector<value>& later) {
  for (std::size_t n = 0; n < sums.size(); ++n) sums[n] = combined(job, sums[n], later[n]);
}

/// The neighbouring columns that an item takes.
int run_for(const launcher& call, const scatter_job& job, const iteration_space& sources) {
  int run = call.lane_items() ? 1 : std::min(longest_run(sources), longest_run(job.places));
  while (sources.count(inner) % run != 0) run /= 2;
  return run;
}

/// `run` holds the sources for neighbouring columns.
void put(const scatter_job& job, const elements& places, const position& at, std::vector<value> run) {
  if (job.op != nullptr) {
    auto next = run.begin();
    for (const value& old : places.at(at, static_cast<int>(run.size()))) {
      *next = combined(job, old, *next);
      ++next;
    }
  }
  places.store(at, run);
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
        put(job, places, {column, next.offset(), own[outer]}, {given.at({column, n, own[outer]})});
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

/// In one launch, as each item compares its index with all the others. The last of equal ones stores its
/// source, or the first combines them all.
void scatter_by_search(const scatter_job& job, const iteration_space& numbers, const formula& indices,
                       const iteration_space& sources, const formula& from) {
  launcher call{job.q, "scatter_few", from, job.op};
  call.include(indices);
  const int run = run_for(call, job, sources);
  const elements places{call, job.places, job.old, run};
  const elements chosen{call, numbers, indices};
  const elements given{call, sources, from, run};
  const number_argument count = call.pass_number(numbers.count(inner));
  const number_argument extent = call.pass_number(job.extent);
  launch_over_parts(
      call, {sources.count(inner) / run, numbers.count(inner), sources.count(outer)}, [&](position at) {
        chosen.read_numbers();
        given.read_numbers();
        at[inner] *= run;
        const checked_index own{chosen.at({at[middle]}), *extent};
        own.require_inside("scatter");
        var<std::uint64_t> equals = 0;
        for (const index k : loop(0, *count))
          equals |= cast<std::uint64_t>(checked_index{chosen.at({k}), *extent}.offset() == own.offset()) << k;
        KJ_IF (at[middle] == (job.op != nullptr ? countr_zero(equals) : 63 - countl_zero(equals))) {
          std::vector<value> sum = given.at(at, run);
          if (job.op != nullptr) {
            KJ_FOR (var<std::uint64_t> rest = equals & (equals - 1), rest != 0, rest &= rest - 1)
              add_to(job, sum, given.at({at[inner], countr_zero(rest), at[outer]}, run));
          }
          put(job, places, {at[inner], own.offset(), at[outer]}, sum);
        }
      });
}

/// The sources as an array of their own, in which the indices' dimensions are the middle part.
iteration_space space_of(const operand& sources) {
  iteration_space space{shape_of(sources), copy_of(sources)};
  space.divide(1, 2);
  space.merge();
  return space;
}

/// An index that lies outside faults, and becomes the extent.
struct sorted_indices {
  /// With `sources`, of which there is one for each index, those are sorted in place of their positions.
  sorted_indices(const scatter_job& job, const iteration_space& numbers, const formula& indices,
                 const iteration_space* sources, const formula& from)
      : offsets{job.q,
                job.extent <= UINT32_MAX ? detail::element_type_of<std::uint32_t>
                                         : detail::element_type_of<std::uint64_t>,
                {1, numbers.count(inner), 1}},
        payload{job.q,
                sources != nullptr ? job.type() : detail::element_type_of<std::int64_t>,
                {1, numbers.count(inner), 1}} {
    const operand keys = offsets.shaped();
    const operand values = payload.shaped();
    launcher call{job.q, "check_indices", indices};
    call.specialize_on(*keys.type);
    call.specialize_on(*values.type);
    const memory_argument to = call.pass_memory(offsets.flat());
    const elements chosen{call, numbers, indices};
    const number_argument passed_extent = call.pass_number(job.extent);
    std::optional<elements> given;
    memory_argument beside{};
    if (sources != nullptr) {
      call.include(from);
      beside = call.pass_memory(payload.flat());
      given.emplace(call, *sources, from);
    }
    launch_over_parts(call, {keys.size, 1, 1}, [&](const position& at) {
      const checked_index each{chosen.at(at), *passed_extent};
      if (given) (*beside).store(at[inner], given->at({0, at[inner]}));
      (*to).store(at[inner], value{each.offset()});
      each.require_inside("scatter");
    });

    // An index outside may then split a run, but its call may lose results anyway.
    const auto bits = std::bit_width<std::uint64_t>(std::max<std::int64_t>(job.extent - 1, 1));
    const formula unsorted = copy_of(values);
    sort(job.q, {&keys, &values, copy_of(keys), keys.type, given ? &unsorted : nullptr, {1}, false},
         shape_of(keys), {keys.type, false, static_cast<int>(round_up(bits, 8))});
  }

  temporary offsets;
  temporary payload;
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
  const temporary sums{job.q, job.type(), left_over};
  const temporary their_offsets{job.q, *offsets.type, {blocks}};
  launcher call{job.q, "scatter_runs", from, job.op};

  call.specialize_on(*offsets.type);
  call.specialize(std::array{order != nullptr, blocks != 0});
  const int run = run_for(call, job, sources);
  const elements places{call, job.places, job.old, run};
  const elements given{call, sources, from, run};
  const memory_argument passed_offsets = call.pass_memory(offsets);
  const memory_argument passed_order = order != nullptr ? call.pass_memory(*order) : memory_argument{};
  const memory_argument next_sums = call.pass_memory(sums.flat());
  const memory_argument next_offsets = call.pass_memory(their_offsets.flat());
  const number_argument count = call.pass_number(offsets.size);
  const number_argument extent = call.pass_number(job.extent);
  const number_argument columns = call.pass_number(sources.count(inner));
  launch_over_parts(call, {sources.count(inner) / run, offsets.size, sources.count(outer)}, [&](position at) {
    given.read_numbers();
    at[inner] *= run;
    const index& n = at[middle];
    const auto offset_at = [&](const index& k) {
      return (*passed_offsets).load(clamp(k, 0, *count - 1)).last<std::int64_t>();
    };
    const auto source = [&](const index& k) {
      return given.at(
          {at[inner], order != nullptr ? index{passed_order.as<const std::int64_t>()[k]} : k, at[outer]},
          run);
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
      std::vector<value> sum = source(n);
      const index end = min((n | (block_size - 1)) + 1, *count);
      KJ_FOR (index k = n + 1, k < end && offset_at(k) == offset, ++k) add_to(job, sum, source(k));
      KJ_IF (!continues) put(job, places, place, sum);
      const index block = (at[outer] * ((*count + block_size - 1) / block_size)) + (n / block_size);
      if (blocks != 0) {
        KJ_IF (continues) {
          for (int j = 0; j < run; ++j) (*next_sums).store((block * *columns) + at[inner] + j, sum[j]);
        }
      }
    }
  });
  if (blocks == 0) return;
  const operand rest = sums.shaped();
  scatter_runs(job, their_offsets.flat(), nullptr, space_of(rest), copy_of(rest));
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
  if (product(chosen) <= block_size && product(shape) <= most_comparisons / product(chosen))
    return scatter_by_search(job, numbers, indices, sources, from);
  // Fetching single elements in the sorted order would cost more than the sort.
  const bool sorts_sources = sources.count(inner) * sources.count(outer) == 1 && job.type().size_bytes <= 8 &&
                             job.type().number != ir::type::none && product(chosen) >= fewest_to_sort_sources;
  const sorted_indices sorted{job, numbers, indices, sorts_sources ? &sources : nullptr, from};
  if (!sorts_sources) return scatter_runs(job, sorted.offsets.flat(), &sorted.payload.flat(), sources, from);
  const operand values = sorted.payload.shaped();
  scatter_runs(job, sorted.offsets.flat(), nullptr, space_of(values), copy_of(values));
}

}  // namespace kerjit::algorithms
