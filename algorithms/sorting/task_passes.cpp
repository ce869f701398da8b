// The CPU's radix sort.
#include <kerjit/dsl/array.hpp>
#include <kerjit/dsl/math.hpp>

#include <algorithm>

#include "algorithms/sorting/digit_passes.hpp"

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t shortest_piece = 1 << 13;

/// Wide digits save a pass, but their counts cost more than a short line does.
int most_digit_bits(const sort_job& job) { return job.length() < 1 << 13 ? 8 : 11; }

std::int64_t pieces_for(const queue& q, const sort_job& job) {
  const auto cores = static_cast<std::int64_t>(q.get_device().compute_units());
  return std::clamp<std::int64_t>(job.length() / shortest_piece, 1, divide_up(cores, job.line_count()));
}

/// A task's piece of a line. The constructor passes it; everything else traces.
class piece {
 public:
  piece(launcher& call, const sort_job& job, const iteration_space& arrays, int bits, int pass,
        std::int64_t pieces, const operand& counts)
      : bits_{bits},
        counts_{call.pass_memory(counts)},
        lines_{call, job, arrays},
        shift_{call.pass_as<int>(pass * bits)},
        pieces_{call.pass_number(pieces)},
        size_{call.pass_number(divide_up(job.length(), pieces))} {
    call.specialize(bits);
  }

  /// For the other pieces of its line.
  void share_counts() const {
    const span<std::int64_t> own = count();
    for_each_digit([&](const var<int>& digit) { shared(task(), digit) = own[digit]; });
  }

  void move_records(bool is_whole_line) const {
    const span<std::int64_t> next = is_whole_line ? count() : new_table();
    index start = 0;
    for_each_digit([&](const var<int>& digit) {
      const auto take = [&](const index& count, const var<bool>& is_own) {
        KJ_IF (is_own) next[digit] = start;
        start += count;
      };
      if (is_whole_line) return take(index{next[digit]}, true);
      for (const index other : loop(line() * *pieces_, (line() + 1) * *pieces_))
        take(shared(other, digit), other == task());
    });
    const index own_line = line();
    for_each_record(
        [&](const value& record, const var<int>& digit) { lines_.store(own_line, next[digit]++, record); });
  }

 private:
  [[nodiscard]] static index task() { return nd_item<1>{}.get_group(0); }
  [[nodiscard]] index line() const { return task() / *pieces_; }
  [[nodiscard]] index& shared(const index& of_task, const var<int>& digit) const {
    return counts_.as<std::int64_t>()[(of_task << bits_) + digit];
  }

  [[nodiscard]] span<std::int64_t> new_table() const {
    lines_.begin();
    const index size = 1 << bits_;
    return {ptr<std::int64_t>{detail::allocate(ir::opcode::local_memory, size.node, 8, 8)}, size};
  }

  [[nodiscard]] span<std::int64_t> count() const {
    const span<std::int64_t> own = new_table();
    for_each_digit([&](const var<int>& digit) { own[digit] = 0; });
    for_each_record([&](const value& /*record*/, const var<int>& digit) { ++own[digit]; });
    return own;
  }

  template <class Visit>
  void for_each_digit(const Visit& visit) const {
    unroll(1);
    for (const var<int> digit : loop(0, 1 << bits_)) visit(digit);
  }

  template <class Visit>
  void for_each_record(const Visit& visit) const {
    const index own_line = line();
    const index begin = task() % *pieces_ * *size_;
    for (const index n : loop(begin, min(begin + *size_, lines_.length()))) {
      const value record = lines_.load(own_line, n);
      visit(record, cast<int>((lines_.rank_of(record) >> *shift_) & ((1U << bits_) - 1)));
    }
  }

  int bits_;
  memory_argument counts_;
  sorted_lines lines_;
  typed_argument<int> shift_;
  number_argument pieces_;
  number_argument size_;
};

}  // namespace

task_passes::task_passes(queue& q, const sort_job& whole)
    : q_{q},
      plan_{plan_digits(whole.order, most_digit_bits(whole))},
      pieces_{pieces_for(q, whole)},
      counts_{q,
              detail::element_type_of<std::int64_t>,
              {pieces_ > 1 ? (whole.line_count() * pieces_) << plan_.bits : 0}} {}

void task_passes::run(int pass, const sort_job& step) const {
  const std::int64_t tasks = step.line_count() * pieces_;
  if (pieces_ > 1) {
    const iteration_space arrays = lines_along(step.axis, step.shape, step.records);
    launcher call{q_, "count_digits", step.records};
    const piece each{call, step, arrays, plan_.bits, pass, pieces_, counts_.flat()};
    call.launch_tasks(tasks, [&] { each.share_counts(); });
  }
  const iteration_space arrays = lines_along(step.axis, step.shape, step.records, step.to);
  launcher call{q_, "sort_by_digit", step.records};
  call.specialize(pieces_ == 1);
  const piece each{call, step, arrays, plan_.bits, pass, pieces_, counts_.flat()};
  call.launch_tasks(tasks, [&] { each.move_records(pieces_ == 1); });
}

}  // namespace kerjit::algorithms
