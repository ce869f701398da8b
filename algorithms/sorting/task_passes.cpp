// The CPU's radix sort.
#include <kerjit/dsl/math.hpp>

#include <algorithm>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/sorting/digit_passes.hpp"

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t shortest_piece = 1 << 13;

/// Wide digits save a pass over memory. In the caches, their many places to write cost more than that.
int most_digit_bits(const sort_job& job) { return job.length() < 1 << 22 ? 8 : 11; }

std::int64_t pieces_for(const queue& q, const sort_job& job) {
  const auto cores = static_cast<std::int64_t>(q.get_device().compute_units());
  return std::clamp<std::int64_t>(job.length() / shortest_piece, 1, divide_up(cores, job.line_count()));
}

/// In vectors, which leaves the tasks little to do for each record.
void find_digits(queue& q, const sort_job& job, int bits, int pass, const operand& digits) {
  const iteration_space arrays = lines_along(job.axis, job.shape, job.records);
  launcher call{q, "find_digits", job.records};
  const memory_argument to = call.pass_memory(digits);
  const sorted_lines lines{call, job, arrays};
  const auto shift = call.pass_as<int>(pass * bits);
  const auto mask = call.pass_as<std::uint32_t>((1U << bits) - 1);
  call.specialize(job.order.bits > 32);
  launch_over_parts(call, {job.length(), 1, job.line_count()}, [&](const position& at) {
    const word rank = lines.rank_of(lines.load(at[outer], at[inner]));
    const var<std::uint32_t> rest = job.order.bits > 32 ? cast<std::uint32_t>(rank >> (*shift & 63))
                                                        : cast<std::uint32_t>(rank) >> (*shift & 31);
    to.as<std::uint16_t>()[(at[outer] * lines.length()) + at[inner]] = rest & *mask;
  });
}

/// A task's piece of a line. The constructor passes it; everything else traces.
class piece {
 public:
  piece(launcher& call, const sort_job& job, int bits, std::int64_t pieces, const operand& digits,
        const operand& counts)
      : bits_{bits},
        digits_{call.pass_memory(digits)},
        counts_{call.pass_memory(counts)},
        length_{call.pass_number(job.length())},
        pieces_{call.pass_number(pieces)},
        size_{call.pass_number(divide_up(job.length(), pieces))} {
    call.specialize(bits);
  }

  /// For the other pieces of its line.
  void share_counts() const {
    const span<std::int64_t> own = count();
    for_each_digit([&](const var<int>& digit) { shared(task(), digit) = own[digit]; });
  }

  void move_records(const sorted_lines& lines, bool is_whole_line) const {
    lines.begin();
    const span<std::int64_t> next = is_whole_line ? count() : new_table();
    const index own_line = line();
    index start = 0;
    for_each_digit([&](const var<int>& digit) {
      const auto take = [&](const index& count, const var<bool>& is_own) {
        KJ_IF (is_own) next[digit] = start;
        start += count;
      };
      if (is_whole_line) return take(index{next[digit]}, true);
      for (const index other : loop(own_line * *pieces_, (own_line + 1) * *pieces_))
        take(shared(other, digit), other == task());
    });
    for_each_run([&](const index& first, const std::vector<index>& digits) {
      std::vector<value> records;
      std::vector<index> places;
      for (int k = 0; k < std::ssize(digits); ++k) records.push_back(lines.load(own_line, first + k));
      for (const index& digit : digits) places.push_back(next[digit]++);
      for (std::size_t k = 0; k < digits.size(); ++k) lines.store(own_line, places[k], records[k]);
    });
  }

 private:
  [[nodiscard]] static index task() { return nd_item<1>{}.get_group(0); }
  [[nodiscard]] index line() const { return task() / *pieces_; }
  [[nodiscard]] index& shared(const index& of_task, const var<int>& digit) const {
    return counts_.as<std::int64_t>()[(of_task << bits_) + digit];
  }

  [[nodiscard]] span<std::int64_t> new_table() const {
    const index size = 1 << bits_;
    return {ptr<std::int64_t>{detail::allocate(ir::opcode::local_memory, size.node, 8, 8)}, size};
  }

  [[nodiscard]] span<std::int64_t> count() const {
    const span<std::int64_t> own = new_table();
    for_each_digit([&](const var<int>& digit) { own[digit] = 0; });
    for_each_run([&](const index& /*first*/, const std::vector<index>& digits) {
      for (const index& digit : digits) ++own[digit];
    });
    return own;
  }

  template <class Visit>
  void for_each_digit(const Visit& visit) const {
    unroll(4);
    for (const var<int> digit : loop(0, 1 << bits_)) visit(digit);
  }

  /// Gives it the digits of several records. A load may have to wait until the address of each earlier store
  /// is known, so a run makes its loads first.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const span<const std::uint16_t> digits =
        digits_.as<const std::uint16_t>().subspan(line() * *length_, *length_);
    const index begin = task() % *pieces_ * *size_;
    const index end = min(begin + *size_, *length_);
    index first = begin;
    for (const int count : {8, 1}) {
      unroll(1);
      KJ_WHILE (first + count <= end) {
        std::vector<index> run;
        for (int k = 0; k < count; ++k) run.emplace_back(digits[first + k]);
        visit(first, run);
        first += count;
      }
    }
  }

  int bits_;
  memory_argument digits_;
  memory_argument counts_;
  number_argument length_;
  number_argument pieces_;
  number_argument size_;
};

}  // namespace

task_passes::task_passes(queue& q, const sort_job& whole)
    : q_{q},
      plan_{plan_digits(whole.order, most_digit_bits(whole))},
      pieces_{pieces_for(q, whole)},
      digits_{q, detail::element_type_of<std::uint16_t>, whole.shape},
      counts_{q,
              detail::element_type_of<std::int64_t>,
              {pieces_ > 1 ? (whole.line_count() * pieces_) << plan_.bits : 0}} {}

void task_passes::run(int pass, const sort_job& step) const {
  find_digits(q_, step, plan_.bits, pass, digits_.flat());
  const std::int64_t tasks = step.line_count() * pieces_;
  if (pieces_ > 1) {
    launcher call{q_, "count_pieces", copy_of(digits_.flat())};
    const piece each{call, step, plan_.bits, pieces_, digits_.flat(), counts_.flat()};
    call.launch_tasks(tasks, [&] { each.share_counts(); });
  }
  const iteration_space arrays = lines_along(step.axis, step.shape, step.records, step.to);
  launcher call{q_, "sort_by_digit", step.records};
  call.specialize(pieces_ == 1);
  const piece each{call, step, plan_.bits, pieces_, digits_.flat(), counts_.flat()};
  const sorted_lines lines{call, step, arrays};
  call.launch_tasks(tasks, [&] { each.move_records(lines, pieces_ == 1); });
}

}  // namespace kerjit::algorithms
