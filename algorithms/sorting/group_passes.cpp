// A GPU's radix sort. Its words hold a ticket counter for each pass; then the count of each digit, for each
// line and pass; and then a status for each stretch and digit.
#include <kerjit/algorithms/assign.hpp>
#include <kerjit/dsl/atomic.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/dsl/math.hpp>

#include <algorithm>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/sorting/digit_passes.hpp"

namespace kerjit::algorithms {
namespace {

constexpr int digit_bits = 8;
/// Also the items of a work-group, each of which looks after one.
constexpr int digits = 1 << digit_bits;
constexpr int warps = digits / warp_size;
constexpr int tickets = 8;
/// A status is a count, above the number of its pass and whether it includes all that go before.
constexpr int status_bits = 8;

var<int> digit_of(const word& rank, const var<int>& pass, int bits) {
  return cast<int>((rank >> (pass * bits)) & ((1U << bits) - 1));
}

/// As many as fit beside the counts in 48 KiB, unless that leaves most of the GPU idle.
int rows_for(const sort_job& job) {
  const int bytes = std::max(static_cast<int>(job.order.type->size_bytes), 4) +
                    (job.payload != nullptr ? static_cast<int>(job.payload->size_bytes) : 0);
  return product(job.shape) <= 1 << 20 ? 4 : std::min(128 / bytes, 24);
}

void count_digits(queue& q, const sort_job& job, const digit_plan& plan, const operand& all_words) {
  constexpr int rows = 8;
  const iteration_space arrays = lines_along(job.axis, job.shape, job.records);
  launcher call{q, "count_digits", job.records};
  call.specialize(plan);
  const memory_argument words = call.pass_memory(all_words);
  const sorted_lines lines{call, job, arrays};
  // Enough that no group's count passes 32 bits.
  const std::int64_t groups = std::max(
      std::min<std::int64_t>(divide_up(job.length(), rows * digits), divide_up(1024, job.line_count())),
      divide_up(job.length(), 1 << 30));
  const number_argument groups_per_line = call.pass_number(groups);
  call.launch_groups(
      1, {groups * job.line_count(), 1, 1}, warps,
      [&] {
        lines.begin();
        const index place = nd_item<1>{}.get_group(0);
        const index line = place / *groups_per_line;
        work_group_static<std::uint32_t[tickets * digits]> counts;
        for (int pass = 0; pass < plan.passes; ++pass) counts[(pass * digits) + own_id()] = 0;
        group_barrier(group<1>{});
        unroll(1);
        for (const index first : loop((place % *groups_per_line * rows * digits) + own_id(), lines.length(),
                                      *groups_per_line * rows * digits)) {
          std::vector<word> ranks;
          for (int k = 0; k < rows; ++k)
            ranks.push_back(lines.rank_of(lines.load(line, min(first + (k * digits), lines.length() - 1))));
          for (int k = 0; k < rows; ++k) {
            KJ_IF (first + (k * digits) < lines.length()) {
              for (int pass = 0; pass < plan.passes; ++pass)
                atomic_ref{counts[(pass * digits) + digit_of(ranks[k], pass, plan.bits)]}.fetch_add(1);
            }
          }
        }
        group_barrier(group<1>{});
        for (int pass = 0; pass < plan.passes; ++pass) {
          const var<std::uint32_t> count = counts[(pass * digits) + own_id()];
          KJ_IF (count != 0)
            atomic_ref{
                words.as<std::uint64_t>()[tickets + (((line * plan.passes) + pass) * digits) + own_id()]}
                .fetch_add(count);
        }
      },
      {.any_group_order = true});
}

class digit_pass {
 public:
  digit_pass(launcher& call, const sort_job& job, const iteration_space& arrays, const operand& words,
             const digit_plan& plan, int pass, int rows, std::int64_t stretches)
      : plan_{plan},
        rows_{rows},
        words_{call.pass_memory(words)},
        lines_{call, job, arrays},
        pass_{call.pass_as<int>(pass)},
        stretches_{call.pass_number(stretches)},
        first_status_{call.pass_number(tickets + (job.line_count() * plan.passes * digits))} {
    call.specialize(plan);
    call.specialize(rows);
  }

  void trace() const {
    lines_.begin();
    work_group_static<int[warps * digits]> of_warps;
    work_group_static<std::int64_t[digits]> shifts;
    const span<int> counts{&of_warps[0], warps * digits};
    for (int warp = 0; warp < warps; ++warp) counts[(warp * digits) + own_id()] = 0;
    const index place = take_place();
    const index line = place / *stretches_;
    const index stretch = place - (line * *stretches_);
    const index begin = stretch * rows_ * digits;
    const auto size = cast<int>(min(lines_.length() - begin, rows_ * digits));

    const auto slot_of = [&](int k) { return (((own_warp() * rows_) + k) * warp_size) + own_lane(); };
    std::vector<value> records;
    for (int k = 0; k < rows_; ++k) records.push_back(lines_.load(line, begin + min(slot_of(k), size - 1)));
    // Slots past the end take the last digit, and so stay last.
    const auto own_digit = [&](int k) {
      return (own_warp() * digits) + where(slot_of(k) < size, digit(records[k]), (1 << plan_.bits) - 1);
    };
    std::vector<var<int>> ranks;
    for (int k = 0; k < rows_; ++k) ranks.push_back(rank_in_warp(own_digit(k), counts));
    group_barrier(group<1>{});

    var<int> total = 0;
    for (int warp = 0; warp < warps; ++warp) total += counts[(warp * digits) + own_id()];
    KJ_IF (stretch != 0) post(place, total, false);
    const var<int> start = exclusive_scan_over_group(group<1>{}, total, plus{});
    var<int> next = start;
    for (int warp = 0; warp < warps; ++warp) {
      const var<int> count = counts[(warp * digits) + own_id()];
      counts[(warp * digits) + own_id()] = next;
      next += count;
    }
    group_barrier(group<1>{});
    const local_values ordered{records.front().types(), rows_ * digits};
    for (int k = 0; k < rows_; ++k) ordered.store(counts[own_digit(k)] + ranks[k], records[k]);

    index before = 0;
    KJ_IF (stretch == 0)
      before = start_in_line(line);
    else
      before = look_back(place);
    post(place, before + total, true);
    shifts[own_id()] = before - start;
    group_barrier(group<1>{});
    for (int k = 0; k < rows_; ++k) {
      const var<int> slot = (k * digits) + own_id();
      const value record = ordered.load(slot);
      KJ_IF (slot < size) lines_.store(line, shifts[digit(record)] + slot, record);
    }
  }

 private:
  [[nodiscard]] span<std::uint64_t> words() const { return words_.as<std::uint64_t>(); }
  [[nodiscard]] var<int> digit(const value& record) const {
    return digit_of(lines_.rank_of(record), *pass_, plan_.bits);
  }

  /// Places are given out as groups start, so none waits for one that has yet to.
  [[nodiscard]] index take_place() const {
    work_group_static<std::int64_t> place;
    KJ_IF (own_id() == 0) place = atomic_ref{words()[*pass_]}.fetch_add(1);
    group_barrier(group<1>{});
    return place;
  }

  /// How many of the warp's earlier records have this counter, which it advances. Votes are faster than a
  /// match of many values.
  [[nodiscard]] var<int> rank_in_warp(const var<int>& counter, const span<int>& counts) const {
    var<std::uint32_t> alike = UINT32_MAX;
    for (int bit = 0; bit < plan_.bits; ++bit) {
      const var<bool> is_set = (counter & (1 << bit)) != 0;
      alike &= cast<std::uint32_t>(group_ballot(sub_group{}, is_set)) ^ (cast<std::uint32_t>(is_set) - 1);
    }
    const var<int> lower = popcount(alike & ((1U << own_lane()) - 1));
    const var<int> earlier = counts[counter];
    group_barrier(sub_group{});
    KJ_IF (lower == 0) counts[counter] = earlier + popcount(alike);
    group_barrier(sub_group{});
    return earlier + lower;
  }

  [[nodiscard]] atomic_ref<std::uint64_t> status(const index& place) const {
    return atomic_ref{words()[*first_status_ + (place * digits) + own_id()]};
  }
  [[nodiscard]] word tag() const { return 2 * (*pass_ + 1); }

  void post(const index& place, const index& count, bool is_inclusive) const {
    status(place).store((cast<std::uint64_t>(count) << status_bits) | tag() | (is_inclusive ? 1U : 0U));
  }

  /// Where the line's first record with this item's digit goes.
  [[nodiscard]] index start_in_line(const index& line) const {
    const word count =
        atomic_ref{words()[tickets + (((line * plan_.passes) + *pass_) * digits) + own_id()]}.load();
    return exclusive_scan_over_group(group<1>{}, count, plus{});
  }

  [[nodiscard]] index look_back(const index& place) const {
    word before = 0;
    index seen = place - 1;
    var<bool> is_whole = false;
    unroll(1);
    KJ_WHILE (!is_whole) {
      const word found = status(seen).load();
      KJ_IF ((found & ((1U << status_bits) - 2)) == tag()) {
        before += found >> status_bits;
        is_whole = (found & 1U) != 0;
        --seen;
      }
    }
    return before;
  }

  digit_plan plan_;
  int rows_;
  memory_argument words_;
  sorted_lines lines_;
  typed_argument<int> pass_;
  number_argument stretches_;
  number_argument first_status_;
};

}  // namespace

group_passes::group_passes(queue& q, const sort_job& whole)
    : q_{q},
      plan_{plan_digits(whole.order, digit_bits)},
      rows_{rows_for(whole)},
      stretches_{divide_up(whole.length(), rows_ * digits)},
      words_{q,
             detail::element_type_of<std::uint64_t>,
             {tickets + (whole.line_count() * (plan_.passes + stretches_) * digits)}} {
  q.assign(viewed_as<std::uint64_t>(words_.flat()), 0U);
  count_digits(q, whole, plan_, words_.flat());
}

void group_passes::run(int pass, const sort_job& step) const {
  const iteration_space arrays = lines_along(step.axis, step.shape, step.records, step.to);
  launcher call{q_, "sort_by_digit", step.records};
  const digit_pass kernel{call, step, arrays, words_.flat(), plan_, pass, rows_, stretches_};
  call.keep_resident(3);
  call.launch_groups(1, {stretches_ * step.line_count(), 1, 1}, warps, [&] { kernel.trace(); });
}

}  // namespace kerjit::algorithms
