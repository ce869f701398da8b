#include "algorithms/sorting/sort.hpp"

#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/dsl/math.hpp>
#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "algorithms/arrays/algorithms.hpp"
#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/joint_formula.hpp"
#include "algorithms/sorting/digit_passes.hpp"
#include "algorithms/sorting/merge_sort.hpp"
#include "algorithms/sorting/network.hpp"

namespace kerjit::algorithms {
namespace {

/// Larger values stay where they are until their places are known.
constexpr std::uint32_t largest_payload_bytes = 16;
constexpr std::int64_t longest_for_cpu_network = 64;
/// The elements that an item takes of a block.
constexpr int fewest_in_block = 4;

using destinations = boost::container::static_vector<operand, 2>;

destinations destinations_of(const detail::sort_request& request) {
  destinations to;
  for (const operand* each : {request.keys_to, request.values_to}) {
    if (each != nullptr) to.push_back(*each);
  }
  return to;
}

/// So that a plain array shares its kernels with the temporaries.
formula plain(const formula& from) { return from.is_copy ? copy_of(*from.operands.first) : from; }

/// The records between two passes.
class stage {
 public:
  stage(queue& q, const sort_job& job, const element_type* payload) {
    for (const element_type* type : {job.order.type, payload}) {
      if (type != nullptr) arrays_.push_back(memory_.emplace_back(q, *type, job.shape, job.axis).shaped());
    }
  }
  stage(const stage&) = delete;
  stage& operator=(const stage&) = delete;
  ~stage() = default;

  [[nodiscard]] detail::list<const operand> arrays() const { return {arrays_.data(), arrays_.size()}; }

 private:
  boost::container::static_vector<temporary, 2> memory_;
  destinations arrays_;
};

/// Copies the start of each sorted line to the job's shorter destinations.
void keep_first(queue& q, const sort_job& job, detail::list<const operand> sorted) {
  const sizes kept = shape_of(*job.to.first);
  for (std::size_t n = 0; n < job.to.size; ++n) {
    operand first = sorted.first[n + (job.stores_keys ? 0 : 1)];
    first.extents = kept.data();
    copy_array(q, job.to.first[n], first);
  }
}

template <class Passes>
void sort_by_digits(queue& q, const sort_job& job, const element_type* payload) {
  sort_job step = job;
  step.payload = payload;
  const Passes passes{q, step};
  const bool keeps_all = shape_of(*job.to.first) == job.shape;
  // The destinations can serve as every other stage, counted from the end.
  const bool needs_second =
      !keeps_all || !job.stores_keys || payload != job.payload || passes.count() % 2 != 0;
  const stage first{q, job, payload};
  std::optional<stage> second;
  if (needs_second && (passes.count() > 2 || !keeps_all)) second.emplace(q, job, payload);
  std::optional<joint_formula> records;
  for (int pass = 0; pass < passes.count(); ++pass) {
    const bool ends = keeps_all && pass + 1 == passes.count();
    step.to = ends || (pass % 2 != 0 && !second) ? job.to : pass % 2 == 0 ? first.arrays() : second->arrays();
    step.stores_keys = !ends || job.stores_keys;
    passes.run(pass, step);
    const std::array parts{copy_of(*step.to.first), copy_of(step.to.end()[-1])};
    step.records = records.emplace(std::span{parts}.first(step.to.size)).whole();
  }
  if (!keeps_all) keep_first(q, job, step.to);
}

void sort_by_positions(queue& q, const detail::sort_request& request, const sizes& shape, std::size_t axis) {
  const temporary values{q, *request.values_to->type, shape, axis};
  const temporary positions{q, detail::element_type_of<std::int64_t>, shape, axis};
  const operand unsorted = values.shaped();
  const operand order = positions.shaped();
  assign(q, {{&unsorted, 1}, *request.values});
  detail::sort_request by_key = request;
  by_key.values = nullptr;
  by_key.values_to = &order;
  sort(q, by_key, shape, {request.key_type, request.is_descending});

  const formula from = copy_of(unsorted);
  const iteration_space arrays = lines_along(axis, shape, from, {request.values_to, 1});
  launcher call{q, "sort_values", from};
  const memory_argument sources = call.pass_memory(positions.flat());
  const elements all{call, arrays, from};
  const number_argument length = call.pass_number(shape[axis]);
  launch_over_parts(call, {shape[axis], 1, arrays.count(outer)}, [&](const position& at) {
    all.store(at,
              {all.at({sources.as<const std::int64_t>()[(at[outer] * *length) + at[inner]], 0, at[outer]})});
  });
}

/// Writes the least rank in each block of a line, whose size is a power of two.
void rank_blocks(queue& q, const sort_job& job, int size, const operand& ranks) {
  const iteration_space arrays = lines_along(job.axis, job.shape, job.records);
  launcher call{q, "rank_blocks", job.records};
  const memory_argument to = call.pass_memory(ranks);
  const sorted_lines lines{call, job, arrays};
  const divisor blocks = divisor::passed(call, ranks.size / job.line_count(), false);
  const number_argument count = call.pass_number(ranks.size);
  const int lanes = std::min(call.lane_items() ? size : size / fewest_in_block, warp_size);
  const int warps = call.lane_items() ? 1 : 8;
  call.specialize(size);
  call.launch_groups(1, {divide_up(ranks.size * lanes, warps * warp_size), 1, 1}, warps, [&] {
    const index id = nd_item<1>{}.get_global_id(0);
    index line = min(id / lanes, *count - 1);
    const index first = (blocks.take_remainder(line) * size) + (own_lane() & (lanes - 1));
    const auto find_least = [&]<class Bits>(Bits /*type*/) {
      var<Bits> least = ~Bits{0};
      for (int k = 0; k < size; k += lanes)
        least = min(least, cast<Bits>(lines.rank_of(lines.load(line, min(first + k, lines.length() - 1)))));
      return value{reduce_over_group(sub_group{}, least, minimum{}, segment_width{lanes})};
    };
    const value least = job.order.bits > 32 ? find_least(std::uint64_t{}) : find_least(std::uint32_t{});
    KJ_IF ((id % lanes == 0) & (id / lanes < *count)) (*to).store(id / lanes, least);
  });
}

/// The first k elements of a sorted line lie in the k blocks whose own first elements come first.
void sort_best_blocks(queue& q, const sort_job& job, std::int64_t kept) {
  // This size leaves about as many blocks as there are elements in the chosen ones.
  const int balanced = static_cast<int>(std::bit_width<std::uint64_t>(job.length() / kept)) / 2;
  const int size_bits = std::clamp(
      balanced, 2,
      std::min(static_cast<int>(std::bit_width<std::uint64_t>(network_capacity(job) / kept)) - 1, 7));
  const sizes all_blocks{job.line_count(), divide_up(job.length(), 1 << size_bits)};
  const element_type& rank =
      job.order.bits > 32 ? detail::element_type_of<std::uint64_t> : detail::element_type_of<std::uint32_t>;
  const temporary ranks{q, rank, all_blocks};
  const temporary best{q, detail::element_type_of<std::int64_t>, {job.line_count(), kept}};
  rank_blocks(q, job, 1 << size_bits, ranks.flat());
  const operand keys = ranks.shaped();
  const operand numbers = best.shaped();
  sort(q, {nullptr, &numbers, copy_of(keys), &rank, nullptr, {1}, false, false}, all_blocks, {&rank});
  const chosen_blocks among{best.flat(), kept, size_bits};
  sort_by_network(q, job, &among);
}

}  // namespace

void sort(queue& q, const detail::sort_request& request) {
  sizes shape = shape_of(request.keys);
  const std::size_t axis = detail::axis_index(request.axis.axis, shape.size());
  if (request.values != nullptr && !broadcasts(shape_of(*request.values), shape)) {
    throw error{errc::invalid, fmt::format("a sort has keys of shape {} and values of shape {}",
                                           describe(shape), describe(shape_of(*request.values)))};
  }
  const destinations to = destinations_of(request);
  sizes kept = shape;
  if (const sizes first = shape_of(to.front()); !request.keeps_all && first.size() == shape.size())
    kept[axis] = std::min(first[axis], shape[axis]);
  for (const operand& each : to) {
    if (shape_of(each) == kept) continue;
    throw error{errc::invalid, fmt::format("{} of the shape {} does not fit a destination of shape {}",
                                           request.keeps_all ? "a sort" : "top_k", describe(shape),
                                           describe(shape_of(each)))};
  }
  if (product(kept) == 0) return;
  check_destinations(iteration_space{kept, {}, {to.data(), to.size()}});
  const key_order order{request.key_type, request.is_descending};
  const auto is_written = [&](const operand& read) { return meets_any(read, {to.data(), to.size()}); };
  if (kept == shape || std::ranges::none_of(request.keys.operands, is_written))
    return sort(q, request, shape, order);
  // The kernels take a source that starts where a destination does for that destination.
  const temporary copy{q, *request.key_type, shape};
  const operand keys = copy.shaped();
  assign(q, {{&keys, 1}, request.keys});
  detail::sort_request apart = request;
  apart.keys = copy_of(keys);
  sort(q, apart, shape, order);
}

void sort(queue& q, const detail::sort_request& request, const sizes& shape, const key_order& order) {
  const std::size_t axis = detail::axis_index(request.axis.axis, shape.size());
  if (request.values != nullptr && request.values_to->type->size_bytes > largest_payload_bytes)
    return sort_by_positions(q, request, shape, axis);
  sizes along_axis(shape.size(), 0);
  along_axis[axis] = 1;
  const operand positions{operand_kind::position,
                          &detail::element_type_of<std::int64_t>,
                          nullptr,
                          nullptr,
                          shape[axis],
                          shape.size(),
                          shape.data(),
                          along_axis.data()};
  const std::array parts{plain(request.keys),
                         request.values != nullptr ? plain(*request.values) : copy_of(positions)};
  const destinations to = destinations_of(request);
  const joint_formula records{std::span{parts}.first(request.values_to != nullptr ? 2 : 1), to.size()};
  const element_type* payload = request.values_to != nullptr ? request.values_to->type : nullptr;
  const sort_job job{
      shape, axis, order, records.whole(), payload, {to.data(), to.size()}, request.keys_to != nullptr};

  const std::int64_t kept = shape_of(to.front())[axis];
  const std::int64_t capacity = network_capacity(job);
  if (kept * 2 * fewest_in_block <= std::min(job.length(), capacity) && job.length() > capacity / 4)
    return sort_best_blocks(q, job, kept);
  if (suits_merging(q, job)) return sort_by_merging(q, job);
  if (job.length() <= (has_lane_items(q) ? longest_for_cpu_network : capacity))
    return sort_by_network(q, job);
  // Positions travel in 32 bits.
  if (payload != nullptr && request.values == nullptr && job.length() <= UINT32_MAX)
    payload = &detail::element_type_of<std::uint32_t>;
  has_lane_items(q) ? sort_by_digits<task_passes>(q, job, payload)
                    : sort_by_digits<group_passes>(q, job, payload);
}

}  // namespace kerjit::algorithms
