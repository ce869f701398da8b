// Scans, in one pass: each warp scans a chunk in its registers, then adds what came before it.
#include <kerjit/algorithms/scan.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/error.hpp>

#include <algorithm>
#include <optional>

#include "algorithms/arrays/long_values.hpp"
#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/chunk.hpp"
#include "algorithms/machinery/elements.hpp"
#include "algorithms/machinery/look_back.hpp"

namespace kerjit::algorithms {
namespace {

class scan {
 public:
  scan(launcher& call, const iteration_space& arrays, const formula& from, const detail::combiner& op,
       const void* first)
      : sum_{op},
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
    const std::vector<value> results = finish(start_of(place, scan_chunk(items, sum_.identity())), items);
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
      write(next, finish(before, items));
    });
  }

  [[nodiscard]] std::vector<value> read(const chunk& own) const {
    std::vector<value> items;
    for (const value& x : own.read(all_)) items.push_back(sum_.from_element(x, 0));
    own.blank(items, sum_.identity());
    return items;
  }

  /// The sum of all that comes before this warp.
  [[nodiscard]] value start_of(const index& place, const value& warp_total) const {
    const value before = chain_.prefix(place, warp_total);
    return first_ ? sum_(sum_.from_element(**first_, 0), before) : before;
  }

  [[nodiscard]] std::vector<value> finish(const value& before, const std::vector<value>& items) const {
    std::vector<value> results;
    for (const value& each : items) results.push_back(sum_.result(sum_(before, each)));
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
};

}  // namespace
}  // namespace kerjit::algorithms

void kerjit::detail::scan_arrays(queue& q, const operand& to, const formula& from, const combiner& op,
                                 const void* first) {
  const algorithms::sizes shape = algorithms::shape_of(from);
  if (algorithms::product(shape) != to.size) {
    throw error{errc::invalid, "a scan of the shape " + algorithms::describe(shape) +
                                   " does not fit a destination of shape " +
                                   algorithms::describe(algorithms::shape_of(to))};
  }
  if (to.size == 0) return;
  if (op.type->is_long) return algorithms::scan_in_passes(q, to, from, op, first);
  algorithms::sizes strides;
  const operand shaped = algorithms::reshaped(to, shape, strides);
  algorithms::iteration_space arrays{shape, from, {&shaped, 1}};
  arrays.merge();
  protect_sources(q, arrays);
  algorithms::launcher call{q, first == nullptr ? "inclusive_scan" : "exclusive_scan", from, &op};
  algorithms::scan{call, arrays, from, op, first}.launch(call);
}
