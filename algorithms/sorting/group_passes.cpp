// A GPU's radix sort. Its words hold a ticket counter for each pass; then the count of each digit, for each
// line and pass; and then a status for each stretch and digit. They have 32 bits if the lines allow, since
// the statuses take much of the cache's bandwidth.
#include <kerjit/algorithms/assign.hpp>
#include <kerjit/dsl/atomic.hpp>
#include <kerjit/dsl/group_algorithms.hpp>
#include <kerjit/dsl/math.hpp>
#include <kerjit/dsl/ptx.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/sorting/digit_passes.hpp"

namespace kerjit::algorithms {
namespace {

constexpr int digit_bits = 8;
/// Also the items of a work-group, each of which looks after one.
constexpr int digits = 1 << digit_bits;
constexpr int warps = digits / warp_size;
/// In a look back. Each round trip to the cache lets more stretches start, and so lengthens the way.
constexpr int statuses_at_once = 4;
constexpr int tickets = 8;
/// A status is a count above a tag, which advances by one when a stretch has its own count, and by another
/// when that includes all that go before. So a pass can tell both from what the last pass left.
constexpr int tag_bits = 2;

bool has_short_words(const sort_job& job) { return product(job.shape) < 1 << (32 - tag_bits); }

template <class Use>
void with_word(const sort_job& job, const Use& use) {
  has_short_words(job) ? use(std::uint32_t{}) : use(std::uint64_t{});
}

var<int> digit_of(const word& rank, const var<int>& pass, int bits, const key_order& order) {
  const auto mask = (1U << bits) - 1;
  if (order.bits > 32) return cast<int>((rank >> ((pass * bits) & 63)) & mask);
  return cast<int>((cast<std::uint32_t>(rank) >> ((pass * bits) & 31)) & mask);
}

/// On the low bits of `x`. Votes are faster than a match of many values. From their portable spelling, NVVM
/// makes seven instructions a bit, and this takes under three.
var<std::uint32_t> lanes_that_agree(const var<int>& x, int bits) {
  std::string text = "{ .reg .pred p; .reg .b32 v<2>; mov.b32 %0, -1; ";
  for (int bit = 0; bit < bits; ++bit) {
    text += fmt::format(
        "and.b32 v{0}, %1, {1}; setp.ne.u32 p, v{0}, 0; vote.sync.ballot.b32 v{0}, p, -1; "
        "@!p not.b32 v{0}, v{0}; ",
        bit % 2, 1 << bit);
    if (bit % 2 != 0 || bit + 1 == bits) text += fmt::format("lop3.b32 %0, %0, v0, v{}, 0x80; ", bit % 2);
  }
  var<std::uint32_t> lanes;
  ptx(text + "}", outputs{lanes}, inputs{x},
      [&] { lanes = cast<std::uint32_t>(group_match(sub_group{}, x & ((1 << bits) - 1))); });
  return lanes;
}

/// Long stretches make long runs of stores and short looks back, so an item takes what its registers and the
/// group's memory hold, unless that leaves most of the GPU idle.
int rows_for(const queue& q, const sort_job& job) {
  const auto key_bytes = std::max<std::int64_t>(job.order.type->size_bytes, 4);
  const std::int64_t payload_bytes = job.payload != nullptr ? job.payload->size_bytes : 0;
  const auto memory_bytes = static_cast<std::int64_t>(q.get_device().local_memory_bytes()) - (12 << 10);
  const std::int64_t count = product(job.shape);
  return static_cast<int>(
      std::min({std::int64_t{count <= 1 << 18   ? 8
                             : count <= 1 << 20 ? 16
                                                : 40},
                320 / (4 + std::max(key_bytes, payload_bytes)),
                std::min<std::int64_t>(memory_bytes, 88 << 10) / digits / (key_bytes + payload_bytes)}));
}

template <class Word>
void count_digits(queue& q, const sort_job& job, const digit_plan& plan, const operand& all_words) {
  constexpr int rows = 16;
  const iteration_space arrays = lines_along(job.axis, job.shape, job.records);
  launcher call{q, "count_digits", job.records};
  call.specialize(plan);
  call.specialize(std::array{job.order.bits > 32, sizeof(Word) == 4});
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
          const auto count = [&](const value& record) {
            const word rank = lines.rank_of(record);
            for (int pass = 0; pass < plan.passes; ++pass)
              atomic_ref{counts[(pass * digits) + digit_of(rank, pass, plan.bits, job.order)]}.fetch_add(1);
          };
          KJ_IF (first + ((rows - 1) * digits) < lines.length()) {
            std::vector<value> records;
            for (int k = 0; k < rows; ++k) records.push_back(lines.load(line, first + (k * digits)));
            std::ranges::for_each(records, count);
          } else {
            unroll(1);
            for (const index n : loop(first, lines.length(), digits)) count(lines.load(line, n));
          }
        }
        group_barrier(group<1>{});
        for (int pass = 0; pass < plan.passes; ++pass) {
          const var<std::uint32_t> count = counts[(pass * digits) + own_id()];
          KJ_IF (count != 0)
            atomic_ref{words.as<Word>()[tickets + (((line * plan.passes) + pass) * digits) + own_id()]}
                .fetch_add(count);
        }
      },
      {.any_group_order = true});
}

template <class Word>
class digit_pass {
 public:
  digit_pass(launcher& call, const sort_job& job, const iteration_space& arrays, const operand& words,
             const digit_plan& plan, int pass, int rows, std::int64_t stretches)
      : order_{job.order},
        plan_{plan},
        rows_{rows},

        words_{call.pass_memory(words)},
        lines_{call, job, arrays},
        pass_{call.pass_as<int>(pass)},
        stretches_{call.pass_number(stretches)},
        first_status_{call.pass_number(tickets + (job.line_count() * plan.passes * digits))} {
    call.specialize(plan);
    call.specialize(rows);
    call.specialize(std::array{job.order.bits > 32, sizeof(Word) == 4});
  }

  void trace() const {
    lines_.begin();
    work_group_static<int[warps * digits]> of_warps;
    const span<int> counts{&of_warps[0], warps * digits};
    for (int warp = 0; warp < warps; ++warp) counts[(warp * digits) + own_id()] = 0;
    const stretch own = take_stretch();
    const std::vector<value> keys = load(own, 0, 1);
    // Each warp has a counter for each digit. Slots past the end take the last digit, and so stay last.
    std::vector<var<int>> counters(rows_, (own_warp() * digits) + (1 << plan_.bits) - 1);
    for_each_row(own, [&](int k) { counters[k] = (own_warp() * digits) + digit(keys[k]); });

    // Counting comes before ranking, so that later stretches find this one's counts without a wait.
    for (const var<int>& counter : counters) atomic_ref{counts[counter]}.fetch_add(1);
    group_barrier(group<1>{});
    var<int> total = 0;
    for (int warp = 0; warp < warps; ++warp) total += counts[(warp * digits) + own_id()];
    var<Word> before = 0;
    KJ_IF (own.number == 0) before = start_in_line(own.line);
    post(own.place, before + total, own.number == 0);
    const var<int> start = exclusive_scan_over_group(group<1>{}, total, plus{});
    var<int> next = start;
    for (int warp = 0; warp < warps; ++warp) {
      const var<int> count = counts[(warp * digits) + own_id()];
      counts[(warp * digits) + own_id()] = next;
      next += count;
    }
    group_barrier(group<1>{});
    const local_values ordered{keys.front().types(), rows_ * digits};
    std::vector<var<int>> slots;
    for (int k = 0; k < rows_; ++k)
      ordered.store(slots.emplace_back(take_slot(counters[k], counts)), keys[k]);

    // The payload takes the keys' registers, and arrives during the look back.
    const std::vector<value> payloads = load(own, 1, lines_.record_types().size() - 1);
    KJ_IF (own.number != 0) {
      before = look_back(own.place, own.place - own.number);
      post(own.place, before + total, true);
    }
    work_group_static<Word[digits]> shifts;
    shifts[own_id()] = before - start;
    const local_values beside{payloads.front().types(), rows_ * digits};
    for (int k = 0; k < rows_; ++k) beside.store(slots[k], payloads[k]);
    group_barrier(group<1>{});
    for_each_slot(own, [&](const var<int>& slot) {
      const value record = ordered.load(slot).followed_by(beside.load(slot));
      lines_.store(own.line, cast<std::make_signed_t<Word>>(shifts[digit(record)]) + slot, record);
    });
  }

 private:
  struct stretch {
    index place;  ///< Among those of all lines.
    index line;
    index number;  ///< In its line.
    var<int> size;
  };

  [[nodiscard]] span<Word> words() const { return words_.as<Word>(); }
  [[nodiscard]] var<int> digit(const value& record) const {
    return digit_of(lines_.rank_of(record), *pass_, plan_.bits, order_);
  }

  /// Places are given out as groups start, so none waits for one that has yet to.
  [[nodiscard]] stretch take_stretch() const {
    work_group_static<std::int64_t> taken;
    KJ_IF (own_id() == 0) taken = atomic_ref{words()[*pass_]}.fetch_add(1);
    group_barrier(group<1>{});
    const index place = taken;
    const index line = place / *stretches_;
    const index number = place - (line * *stretches_);
    return {place, line, number, cast<int>(min(lines_.length() - (number * rows_ * digits), rows_ * digits))};
  }

  [[nodiscard]] var<int> first_slot() const { return (own_warp() * rows_ * warp_size) + own_lane(); }

  /// Each of the item's records, as they lie in the source.
  template <class Visit>
  void for_each_row(const stretch& own, const Visit& visit) const {
    KJ_IF (own.size == rows_ * digits) {
      for (int k = 0; k < rows_; ++k) visit(k);
    } else {
      for (int k = 0; k < rows_; ++k) {
        KJ_IF (first_slot() + (k * warp_size) < own.size) visit(k);
      }
    }
  }

  /// Each of the ordered records that the item stores.
  template <class Visit>
  void for_each_slot(const stretch& own, const Visit& visit) const {
    KJ_IF (own.size == rows_ * digits) {
      for (int k = 0; k < rows_; ++k) visit((k * digits) + own_id());
    } else {
      unroll(1);
      for (const var<int> slot : loop(own_id(), own.size, digits)) visit(slot);
    }
  }

  /// So many scalars of each of the item's records.
  [[nodiscard]] std::vector<value> load(const stretch& own, std::size_t first, std::size_t count) const {
    std::vector<value> parts(rows_, value::zeros(lines_.record_types()).slice(first, count));
    if (count == 0) return parts;
    const index begin = (own.number * rows_ * digits) + first_slot();
    for_each_row(
        own, [&](int k) { parts[k] = lines_.load(own.line, begin + (k * warp_size)).slice(first, count); });
    return parts;
  }

  /// The lanes that share a counter take its next values in their order.
  [[nodiscard]] var<int> take_slot(const var<int>& counter, const span<int>& counts) const {
    const var<std::uint32_t> alike = lanes_that_agree(counter, plan_.bits);
    const var<std::uint32_t> up_to_own = (2U << own_lane()) - 1;
    const var<int> end = counts[counter] + popcount(alike & up_to_own);
    group_barrier(sub_group{});
    KJ_IF (alike <= up_to_own) counts[counter] = end;
    group_barrier(sub_group{});
    return end - 1;
  }

  [[nodiscard]] atomic_ref<Word> status(const index& place) const {
    return atomic_ref{words()[*first_status_ + (place * digits) + own_id()]};
  }
  [[nodiscard]] var<Word> tag(const var<bool>& is_inclusive) const {
    return ((2 * *pass_) + cast<int>(is_inclusive) + 1) & ((1 << tag_bits) - 1);
  }

  void post(const index& place, const var<Word>& count, const var<bool>& is_inclusive) const {
    status(place).store((count << tag_bits) | tag(is_inclusive));
  }

  /// Where the line's first record with this item's digit goes. The whole group takes part.
  [[nodiscard]] var<Word> start_in_line(const index& line) const {
    const index counts = tickets + (((line * plan_.passes) + *pass_) * digits);
    const var<Word> count = atomic_ref{words()[counts + own_id()]}.load();
    return exclusive_scan_over_group(group<1>{}, count, plus{});
  }

  [[nodiscard]] var<Word> look_back(const index& place, const index& first_place) const {
    var<Word> before = 0;
    index seen = place - 1;
    var<bool> is_whole = false;
    unroll(1);
    KJ_WHILE (!is_whole) {
      std::vector<var<Word>> window;
      for (int k = 0; k < statuses_at_once; ++k)
        window.emplace_back(status(max(seen - k, first_place)).load());
      var<bool> goes_on = true;
      for (const var<Word>& found : window) {
        const var<Word> its_tag = found & ((1U << tag_bits) - 1);
        goes_on = goes_on & ((its_tag == tag(false)) | (its_tag == tag(true)));
        KJ_IF (goes_on) {
          before += found >> tag_bits;
          is_whole = its_tag == tag(true);
          --seen;
        }
        goes_on = goes_on & !is_whole;
      }
    }
    return before;
  }

  key_order order_;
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
      rows_{rows_for(q, whole)},
      stretches_{divide_up(whole.length(), rows_ * digits)},
      words_{q,
             has_short_words(whole) ? detail::element_type_of<std::uint32_t>
                                    : detail::element_type_of<std::uint64_t>,
             {tickets + (whole.line_count() * (plan_.passes + stretches_) * digits)}} {
  with_word(whole, [&]<class Word>(Word zero) {
    q.assign(viewed_as<Word>(words_.flat()), zero);
    count_digits<Word>(q, whole, plan_, words_.flat());
  });
}

void group_passes::run(int pass, const sort_job& step) const {
  const iteration_space arrays = lines_along(step.axis, step.shape, step.records, step.to);
  launcher call{q_, "sort_by_digit", step.records};
  call.keep_resident(2);
  with_word(step, [&]<class Word>(Word /*zero*/) {
    const digit_pass<Word> kernel{call, step, arrays, words_.flat(), plan_, pass, rows_, stretches_};
    call.launch_groups(1, {stretches_ * step.line_count(), 1, 1}, warps, [&] { kernel.trace(); });
  });
}

}  // namespace kerjit::algorithms
