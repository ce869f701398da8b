// Scans, in one pass: each warp scans a chunk in its registers, then adds what came before it.
//
// Many lines are scanned as one, by an operator that starts anew with each. Lines that lie side by side in
// memory get an item each instead.

#include <kerjit/algorithms/into_strided.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/error.hpp>

#include <algorithm>
#include <optional>

#include "algorithms/arrays/algorithms.hpp"
#include "algorithms/arrays/long_values.hpp"
#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/chunk.hpp"
#include "algorithms/machinery/elements.hpp"
#include "algorithms/machinery/look_back.hpp"

namespace kerjit::algorithms {
namespace {

class chained_scan {
 public:
  chained_scan(launcher& call, const iteration_space& arrays, const formula& from, const detail::combiner& op,
               const void* first, std::int64_t line_length)
      : sum_{op, line_length != arrays.count(inner)},
        layout_{chunk_for(arrays, call.lane_items())},
        warps_{call.lane_items() ? 1 : 8},
        stretch_{call.lane_items() ? stretch_for_lanes(layout_, sum_.size_bytes()) : warps_ * layout_.size()},
        groups_{divide_up(arrays.count(inner), stretch_)},
        stores_runs_{has_aligned_runs(arrays, arrays.arrays.front(), layout_.run)},
        chain_{call, sum_, groups_, warps_},
        all_{call, arrays, from, layout_.run},
        length_{call.pass_number(arrays.count(inner))} {
    if (first != nullptr) first_ = call.pass_value(*op.type, first);
    call.specialize(layout_);
    call.specialize(line_length != arrays.count(inner));
    if (line_length == arrays.count(inner)) return;
    lines_ = divisor::passed(call, line_length, has_few_elements(arrays.extents));
    call.specialize(lines_->is_narrow);
  }

  void launch(launcher& call) const {
    call.launch_groups(1, {groups_, 1, 1}, warps_, [&] { call.lane_items() ? trace_loops() : trace(); });
  }

 private:
  [[nodiscard]] chunk_layout chunk_for(const iteration_space& arrays, bool lane_items) const {
    const std::int64_t bytes = std::max(arrays.read_bytes(), sum_.size_bytes());
    // Large chunks spare look-backs, but leave most of a GPU idle on a short array.
    const bool is_short = arrays.count(inner) * bytes < 8 << 20;
    return lane_items ? chunk_layout::fitting(1, bytes, 16)
                      : chunk_layout::fitting(longest_run(arrays), bytes, is_short ? 64 : 192);
  }

  void trace() const {
    const index place = chain_.take_place();
    const index first = ((place * warps_) + own_warp()) * layout_.size();
    const chunk own{layout_, first, *length_};
    std::vector<value> items = read(own);
    const std::vector<value> results =
        finish(own, start_of(place, scan_chunk(items, sum_.identity())), items);
    if (stores_runs_) return write(own, results);
    write(chunk{{1, layout_.items()}, first, *length_}, striped(results));
  }

  void trace_loops() const {
    const index place = chain_.take_place();
    const index begin = place * stretch_;
    const auto for_each_chunk = [&](const auto& visit) {
      unroll(1);
      for (const auto offset : loop(0, cast<int>(min(*length_ - begin, stretch_)), layout_.size()))
        visit(chunk{layout_, begin + offset, *length_}, offset + own_lane());
    };
    value total = sum_.identity();
    const local_values scanned{total.types(), static_cast<int>(stretch_)};
    for_each_chunk([&](const chunk& next, const var<int>& slot) {
      std::vector<value> items = read(next);
      total = scan_chunk(items, total);
      for (int k = 0; k < layout_.items(); ++k) scanned.store(slot + (k * warp_size), items[k]);
    });
    const value before = start_of(place, total);
    for_each_chunk([&](const chunk& next, const var<int>& slot) {
      std::vector<value> items;
      for (int k = 0; k < layout_.items(); ++k) items.push_back(scanned.load(slot + (k * warp_size)));
      write(next, finish(next, before, items));
    });
  }

  [[nodiscard]] index place_in_line(const chunk& own, std::size_t k) const {
    index line = own.index_of(static_cast<int>(k));
    return lines_ ? lines_->take_remainder(line) : line;
  }

  [[nodiscard]] std::vector<value> read(const chunk& own) const {
    std::vector<value> items;
    for (const value& x : own.read(all_)) {
      const index place = place_in_line(own, items.size());
      value item = sum_.from_element(x, place);
      if (first_ && lines_) {
        KJ_IF (place == 0) item = sum_(sum_.from_element(**first_, 0), sum_.from_element(x, 1));
      }
      items.push_back(item);
    }
    own.blank(items, sum_.identity());
    return items;
  }

  /// The sum of all that comes before this warp.
  [[nodiscard]] value start_of(const index& place, const value& warp_total) const {
    const value before = chain_.prefix(place, warp_total);
    return first_ && !lines_ ? sum_(sum_.from_element(**first_, 0), before) : before;
  }

  [[nodiscard]] std::vector<value> finish(const chunk& own, const value& before,
                                          const std::vector<value>& items) const {
    std::vector<value> results;
    for (const value& each : items) {
      const value result = sum_.result(sum_(before, each));
      results.push_back(first_ && lines_ ? select(place_in_line(own, results.size()) == 0, **first_, result)
                                         : result);
    }
    return results;
  }

  /// Scans the items in place, going on from `total`, and returns the new total.
  value scan_chunk(std::vector<value>& items, value total) const {
    for (int row = 0; row < layout_.items(); row += layout_.run) {
      const int last = row + layout_.run - 1;
      for (int k = row + 1; k <= last; ++k) items[k] = sum_(items[k - 1], items[k]);
      const monoid::scanned lanes = sum_.scan_lanes(items[last]);
      const value before = sum_(total, lanes.before);
      for (int k = last; k >= row; --k) {
        const int through = first_ ? k - 1 : k;
        items[k] = through < row ? before : sum_(before, items[through]);
      }
      total = sum_(total, lanes.total);
    }
    return total;
  }

  /// Deals the results out again in runs of one, so that a warp's narrow stores are side by side.
  [[nodiscard]] std::vector<value> striped(const std::vector<value>& results) const {
    const int row_size = layout_.run * warp_size;
    const local_values exchange{results.front().types(), warps_ * row_size};
    const var<int> own_row = own_warp() * row_size;
    std::vector<value> dealt;
    for (int row = 0; row < layout_.items(); row += layout_.run) {
      for (int k = 0; k < layout_.run; ++k)
        exchange.store(own_row + (own_lane() * layout_.run) + k, results[row + k]);
      group_barrier(sub_group{});
      for (int k = 0; k < layout_.run; ++k)
        dealt.push_back(exchange.load(own_row + (k * warp_size) + own_lane()));
      group_barrier(sub_group{});
    }
    return dealt;
  }

  void write(const chunk& own, const std::vector<value>& results) const {
    const int run = own.layout().run;
    KJ_IF (own.is_full()) {
      for (int k = 0; k < layout_.items(); k += run)
        all_.store({own.index_of(k)}, {results.begin() + k, results.begin() + k + run});
    } else {
      for (int k = 0; k < layout_.items(); ++k) {
        KJ_IF (own.has(k)) all_.store({own.index_of(k)}, {results[k]});
      }
    }
  }

  monoid sum_;
  chunk_layout layout_;
  int warps_;
  std::int64_t stretch_;  ///< A work-group's elements.
  std::int64_t groups_;
  bool stores_runs_;
  look_back chain_;
  elements all_;
  number_argument length_;
  std::optional<value_argument> first_;  ///< Makes it exclusive.
  std::optional<divisor> lines_;         ///< Their length, if there are several.
};

[[noreturn]] void refuse_destination(const sizes& shape, const operand& to) {
  throw error{errc::invalid, "a scan of the shape " + describe(shape) +
                                 " does not fit a destination of shape " + describe(shape_of(to))};
}

/// Whether there are enough lines to keep the device busy with an item for each, and they are neighbours or
/// short.
bool prefers_items(const iteration_space& lines, bool lane_items) {
  if (lines.count(inner) == 1) return true;
  if (lines.count(outer) < (lane_items ? 16 : 1024)) return false;
  return lines.arrays.front().strides.back() != 1 || lines.count(inner) <= 4;
}

void scan_with_items(launcher& call, const iteration_space& lines, const formula& from,
                     const detail::combiner& op, const void* first) {
  const elements all{call, lines, from};
  const number_argument length = call.pass_number(lines.count(inner));
  const value_argument start = first != nullptr ? call.pass_value(*op.type, first) : value_argument{};
  call.launch_range(1, {lines.count(outer), 1, 1}, [&] {
    all.read_numbers();
    const index line = item<1>{}[0];
    const monoid sum{op};
    value total = first != nullptr ? sum.from_element(*start, 0) : sum.identity();
    for (const index n : loop(0, *length)) {
      const value next = sum(total, sum.from_element(all.at({n, 0, line}), 0));
      all.store({n, 0, line}, {sum.result(first != nullptr ? total : next)});
      total = next;
    }
  });
}

}  // namespace

void scan(queue& q, const operand& to, const formula& from, const detail::combiner& op, const void* first,
          const along* axis) {
  const sizes shape = shape_of(from);
  if (product(shape) != to.size) refuse_destination(shape, to);
  const std::size_t d = axis != nullptr ? detail::axis_index(axis->axis, shape.size()) : 0;
  if (to.size == 0) return;
  if (op.type->is_long) return scan_in_passes(q, to, from, op, first, axis);
  sizes strides;
  const operand shaped = reshaped(to, shape, strides);
  iteration_space arrays = axis != nullptr ? lines_along(d, shape, from, {&shaped, 1})
                                           : iteration_space{shape, from, {&shaped, 1}};
  arrays.merge();
  protect_sources(q, arrays);
  launcher call{q, first == nullptr ? "inclusive_scan" : "exclusive_scan", from, &op};
  const std::int64_t length = arrays.count(inner);
  const bool has_items = axis != nullptr && prefers_items(arrays, call.lane_items());
  call.specialize(has_items);
  if (has_items) return scan_with_items(call, arrays, from, op, first);
  if (axis != nullptr) {
    arrays.divide(0, 0);
    arrays.merge();
  }
  chained_scan{call, arrays, from, op, first, length}.launch(call);
}

}  // namespace kerjit::algorithms

void kerjit::detail::check_scanned_shape(const operand& to, list<const operand> from) {
  const algorithms::sizes shape = algorithms::shape_of(from);
  if (to.rank != 1 && algorithms::shape_of(to) != shape) algorithms::refuse_destination(shape, to);
}
