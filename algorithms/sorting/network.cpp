#include "algorithms/sorting/network.hpp"

#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/dsl/math.hpp>

#include <algorithm>
#include <bit>
#include <optional>

#include "algorithms/machinery/aliasing.hpp"

namespace kerjit::algorithms {
namespace {

/// The neighbouring entries that each item holds.
constexpr int slots = 8;

/// Whether a rank and a position take a word each.
bool has_wide_entries(const sort_job& job) { return job.order.bits > 32 || job.length() >= UINT32_MAX; }

var<bool> precedes(const value& a, const value& b) {
  const auto first = [](const value& x) { return x.slice(0, 1).last<std::uint64_t>(); };
  if (a.size() == 1) return first(a) < first(b);
  return cast<bool>((first(a) < first(b)) |
                    ((first(a) == first(b)) & (a.last<std::uint64_t>() < b.last<std::uint64_t>())));
}

class network {
 public:
  /// Each line has `items`, a power of two.
  network(launcher& call, const sort_job& job, const iteration_space& arrays, const chosen_blocks* among,
          int items, int warps)
      : is_wide_{has_wide_entries(job)},
        is_in_place_{std::ranges::any_of(arrays.arrays,
                                         [](const array& each) { return each.is_read && each.is_written; })},
        group_size_{warps * warp_size},
        items_{items},
        lines_{call, job, arrays},
        line_count_{call.pass_number(job.line_count())},
        kept_{call.pass_number(shape_of(*job.to.first)[job.axis])} {
    call.specialize(items);
    call.specialize(is_wide_);
    call.specialize(among != nullptr);
    if (among != nullptr)
      blocks_ = {call.pass_memory(among->numbers), call.pass_number(among->count),
                 call.pass_as<int>(among->size_bits)};
  }

  void trace() const {
    lines_.begin();
    std::vector<value> entries = read();
    const local_values exchange{entries.front().types(), group_size_ * (slots + 1)};
    for (int size = 2; size < slots; size *= 2)
      merge_own(entries, size, [&](int k) { return var<bool>{(k & size) == 0}; });
    unroll(1);
    KJ_FOR (var<int> size = 1, size <= items_, size *= 2) {
      const var<bool> ascends = (own_id() & size & (items_ - 1)) == 0;
      merge_across_items(entries, size, ascends, exchange);
      merge_own(entries, slots, [&](int /*k*/) { return ascends; });
    }
    write(entries, exchange);
  }

 private:
  struct passed_blocks {
    memory_argument numbers;
    number_argument count;
    typed_argument<int> size_bits;
  };

  [[nodiscard]] index line_of(const var<int>& item) const {
    return (nd_item<1>{}.get_group(0) * (group_size_ / items_)) + (item / items_);
  }

  /// The position of a line's nth candidate, which may lie past its end.
  [[nodiscard]] index candidate(const index& line, const var<int>& n) const {
    if (!blocks_) return n;
    const index count = *blocks_->count;
    const var<int> bits = *blocks_->size_bits;
    const index block = blocks_->numbers.as<const std::int64_t>()[(line * count) + min(n >> bits, count - 1)];
    return where((n >> bits) < count, (block << bits) + (n & ((1 << bits) - 1)), lines_.length());
  }

  [[nodiscard]] std::vector<value> read() const {
    const index line = min(line_of(own_id()), *line_count_ - 1);
    std::vector<value> entries;
    for (int k = 0; k < slots; ++k) {
      const index at = candidate(line, (k * items_) + (own_id() & (items_ - 1)));
      const word rank = lines_.rank_of(lines_.load(line, min(at, lines_.length() - 1)));
      const word place = at;
      const value entry = is_wide_ ? value{rank}.followed_by(value{place}) : value{(rank << 32) | place};
      const value ones{word{UINT64_MAX}};
      entries.push_back(select(at < lines_.length(), entry, is_wide_ ? ones.followed_by(ones) : ones));
    }
    return entries;
  }

  /// Sorts each bitonic run of `size` of the item's own entries.
  template <class Ascends>
  static void merge_own(std::vector<value>& entries, int size, const Ascends& ascends) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      for (int k = 0; k < slots; ++k) {
        if ((k & distance) != 0) continue;
        const value a = entries[k];
        const value b = entries[k + distance];
        const var<bool> swaps = precedes(b, a) == ascends(k);
        entries[k] = select(swaps, b, a);
        entries[k + distance] = select(swaps, a, b);
      }
    }
  }

  /// Leaves each item of a run of `size` with the entries that belong to it, in bitonic order.
  void merge_across_items(std::vector<value>& entries, const var<int>& size, const var<bool>& ascends,
                          const local_values& exchange) const {
    var<int> distance = size >> 1;
    const auto choose = [&](value& own, const value& other) {
      own = select(precedes(other, own) == (((own_id() & distance) == 0) == ascends), other, own);
    };
    if (items_ > warp_size) {
      unroll(1);
      KJ_WHILE (distance >= warp_size) {
        for (int k = 0; k < slots; ++k) exchange.store((k * group_size_) + own_id(), entries[k]);
        group_barrier(group<1>{});
        for (int k = 0; k < slots; ++k)
          choose(entries[k], exchange.load((k * group_size_) + (own_id() ^ distance)));
        group_barrier(group<1>{});
        distance >>= 1;
      }
    }
    unroll(1);
    KJ_WHILE (distance > 0) {
      for (value& each : entries) choose(each, shuffled(each, own_lane() ^ distance));
      distance >>= 1;
    }
  }

  /// Deals the entries out again, so that a warp's stores are side by side.
  void write(const std::vector<value>& entries, const local_values& exchange) const {
    for (int k = 0; k < slots; ++k) exchange.store((own_id() * (slots + 1)) + k, entries[k]);
    group_barrier(group<1>{});
    const auto for_each_kept = [&](const auto& visit) {
      for (int k = 0; k < slots; ++k) {
        const var<int> slot = (k * group_size_) + own_id();
        const index line = line_of(slot / slots);
        const index n = slot & ((items_ * slots) - 1);
        KJ_IF ((line < *line_count_) & (n < *kept_)) visit(k, line, n, exchange.load(slot + (slot / slots)));
      }
    };
    std::vector<value> records(slots, value::zeros(lines_.record_types()));
    for_each_kept([&](int k, const index& line, const index& /*n*/, const value& entry) {
      records[k] =
          lines_.load(line, is_wide_ ? entry.last<std::int64_t>() : index{entry.last<std::uint32_t>()});
    });
    if (is_in_place_) group_barrier(group<1>{});
    for_each_kept([&](int k, const index& line, const index& n, const value& /*entry*/) {
      lines_.store(line, n, records[k]);
    });
  }

  bool is_wide_;
  bool is_in_place_;
  int group_size_;
  int items_;
  sorted_lines lines_;
  number_argument line_count_;
  number_argument kept_;
  std::optional<passed_blocks> blocks_;
};

}  // namespace

std::int64_t network_capacity(const sort_job& job) { return has_wide_entries(job) ? 2048 : 4096; }

void sort_by_network(queue& q, const sort_job& job, const chosen_blocks* among) {
  iteration_space arrays = lines_along(job.axis, job.shape, job.records, job.to);
  for (const operand& to : job.to) protect_sources(q, arrays, to);
  launcher call{q, "sort_lines", job.records};
  const std::int64_t candidates = among != nullptr ? among->count << among->size_bits : job.length();
  const auto items = static_cast<int>(std::bit_ceil<std::uint64_t>(divide_up(candidates, slots)));
  const int warps = std::max(items / warp_size, call.lane_items() ? 1 : 4);
  const network kernel{call, job, arrays, among, items, warps};
  call.launch_groups(1, {divide_up(job.line_count(), warps * warp_size / items), 1, 1}, warps,
                     [&] { kernel.trace(); });
}

}  // namespace kerjit::algorithms
