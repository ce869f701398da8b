#include "algorithms/sorting/merge_sort.hpp"

#include <algorithm>
#include <bit>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/temporary.hpp"
#include "algorithms/sorting/coded_keys.hpp"
#include "algorithms/sorting/coded_records.hpp"
#include "algorithms/sorting/runs.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit::algorithms {
namespace {

/// So few keys would leave most of a window empty.
constexpr std::int64_t most_unmerged_bytes = 64;
/// Up to here, a line is sorted in work-group memory, by one launch.
constexpr std::int64_t longest_whole_line = 1 << 14;
/// Past these, a radix sort of records is faster. Values must be gathered after a merge, and positions need
/// not.
constexpr std::int64_t longest_with_values = 1 << 14;
constexpr std::int64_t longest_with_positions = 1 << 21;
/// Sharing a shorter line among cores saves less than the further launches cost.
constexpr std::int64_t most_unshared_bytes = 1 << 15;
constexpr std::int64_t smallest_piece_bytes = 1 << 14;
/// A launcher judges a kernel's time by its elements, and a key takes as long as at least so many.
constexpr std::int64_t elements_for_each_key = 4;
/// With fewer, a short last piece would leave a core idle.
constexpr std::int64_t pieces_for_each_core = 4;

std::int64_t cores_of(const queue& q) { return static_cast<std::int64_t>(q.get_device().compute_units()); }
/// Of each line's destination.
std::int64_t kept_length(const sort_job& job) { return shape_of(*job.to.first)[job.axis]; }
bool has_narrow_codes(const sort_job& job) {
  return job.payload == nullptr && job.order.type->size_bytes == 4;
}
std::int64_t padded_length(const sort_job& job) {
  return round_up(job.length(),
                  has_narrow_codes(job) ? window<std::int32_t>::size : window<std::int64_t>::size);
}
/// Of the run that is the whole line.
std::int64_t last_size(const sort_job& job) {
  return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(padded_length(job)));
}

template <class Lines, class Code = typename Lines::code>
void sort_whole_lines(queue& q, const sort_job& job) {
  iteration_space arrays = lines_along(job.axis, job.shape, job.records, job.to);
  protect_sources(q, arrays, *job.to.first);
  launcher call{q, "merge_lines", job.records};
  const Lines lines{call, job, arrays};
  call.count_elements(elements_for_each_key * product(job.shape));
  const number_argument padded = call.pass_number(padded_length(job));
  const number_argument size = call.pass_number(last_size(job));
  const number_argument kept = call.pass_number(kept_length(job));
  call.launch_groups(1, {job.line_count(), 1, 1}, 1, [&] {
    lines.begin();
    const index line = nd_item<1>{}.get_group(0);
    const index room = runs<Code>::memory_for(longest_whole_line);
    const runs<Code> all{
        {ptr<Code>{detail::allocate(ir::opcode::local_memory, room.node, sizeof(Code), 64)}, room}, *padded};
    const span<Code> sorted = all.of_size(*size);
    if constexpr (Lines::has_ties) {
      var<Code> oddities = 0;
      all.sort(0, *size, lines.length(), [&](const index& n) { return lines.load(line, n, oddities); });
      KJ_IF (any_of_group(sub_group{}, oddities < 0)) lines.restore_ties(line, sorted);
    } else {
      all.sort(0, *size, lines.length(), [&](const index& n) { return lines.load(line, n); });
    }
    unroll(1);
    for (const index first : loop(0, *kept, warp_size)) {
      const index n = first + own_lane();
      const var<Code> code = sorted[n];
      KJ_IF (n < *kept) lines.store(line, n, code);
    }
  });
}

/// The cores sort a piece of a line each, and then share each further merge in stretches of that size.
template <class Lines, class Code = typename Lines::code>
class long_lines {
 public:
  long_lines(queue& q, const sort_job& job)
      : q_{q},
        job_{job},
        piece_{piece_size(q, job)},
        codes_{q,
               detail::element_type_of<Code>,
               {job.line_count(), runs<Code>::memory_for(padded_length(job))}} {}

  void sort() const {
    sort_pieces();
    for (std::int64_t size = 2 * piece_; size <= last_size(job_); size *= 2) merge_pieces(size);
    if constexpr (Lines::has_ties) restore_ties();
    write();
  }

 private:
  /// The runs of all lines, and the size that a launch makes or finds.
  struct passed_runs {
    [[nodiscard]] runs<Code> of(const index& line) const {
      return {codes.as<Code>().subspan(line * *pitch, *pitch), *padded};
    }
    [[nodiscard]] span<Code> sorted(const index& line) const { return of(line).of_size(*size); }

    memory_argument codes;
    number_argument padded;
    number_argument pitch;
    number_argument size;
  };

  static std::int64_t piece_size(const queue& q, const sort_job& job) {
    const std::int64_t wanted = pieces_for_each_core * cores_of(q);
    const auto share = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(product(job.shape) / wanted));
    return std::min(std::max<std::int64_t>(share, smallest_piece_bytes / sizeof(Code)), last_size(job));
  }

  passed_runs pass_runs(launcher& call, std::int64_t size) const {
    return {call.pass_memory(codes_.flat()), call.pass_number(padded_length(job_)),
            call.pass_number(runs<Code>::memory_for(padded_length(job_))), call.pass_number(size)};
  }

  /// `trace` takes a line and the start of a piece.
  template <class Trace>
  void launch_over_pieces(launcher& call, const Trace& trace) const {
    call.count_elements(elements_for_each_key * product(job_.shape));
    const number_argument piece = call.pass_number(piece_);
    call.launch_groups(2, {divide_up(job_.length(), piece_), job_.line_count(), 1}, 1, [&] {
      const nd_item<2> it;
      trace(it.get_group(0), it.get_group(1) * *piece, *piece);
    });
  }

  void sort_pieces() const {
    const iteration_space arrays = lines_along(job_.axis, job_.shape, job_.records);
    launcher call{q_, "sort_pieces", job_.records};
    const passed_runs all = pass_runs(call, piece_);
    const Lines lines{call, job_, arrays};
    launch_over_pieces(call, [&](const index& line, const index& begin, const index& count) {
      lines.begin();
      all.of(line).sort(begin, count, lines.length(), [&](const index& n) { return lines.load(line, n); });
    });
  }

  void merge_pieces(std::int64_t size) const {
    launcher call{q_, "merge_pieces", copy_of(codes_.flat())};
    const passed_runs all = pass_runs(call, size);
    launch_over_pieces(call, [&](const index& line, const index& begin, const index& count) {
      all.of(line).merge_part(begin, count, *all.size);
    });
  }

  void restore_ties() const {
    if (!ir::is_float(job_.order.type->number)) return;
    const iteration_space arrays = lines_along(job_.axis, job_.shape, job_.records);
    launcher call{q_, "restore_ties", job_.records};
    const passed_runs all = pass_runs(call, last_size(job_));
    const Lines lines{call, job_, arrays};
    call.launch_groups(1, {job_.line_count(), 1, 1}, 1, [&] {
      lines.begin();
      const index line = nd_item<1>{}.get_group(0);
      lines.restore_ties(line, all.sorted(line));
    });
  }

  void write() const {
    const iteration_space arrays = lines_along(job_.axis, job_.shape, job_.records, job_.to);
    launcher call{q_, "write_merged", job_.records};
    const passed_runs all = pass_runs(call, last_size(job_));
    const Lines lines{call, job_, arrays};
    launch_over_parts(call, {kept_length(job_), 1, job_.line_count()}, [&](const position& at) {
      lines.store(at[outer], at[inner], all.sorted(at[outer])[at[inner]]);
    });
  }

  queue& q_;
  const sort_job& job_;
  std::int64_t piece_;
  temporary codes_;
};

template <class Lines>
void sort_codes(queue& q, const sort_job& job) {
  const bool is_worth_sharing =
      job.line_count() < cores_of(q) &&
      job.length() * std::int64_t{sizeof(typename Lines::code)} > most_unshared_bytes;
  job.length() <= longest_whole_line && !is_worth_sharing ? sort_whole_lines<Lines>(q, job)
                                                          : long_lines<Lines>{q, job}.sort();
}

}  // namespace

bool suits_merging(const queue& q, const sort_job& job) {
  if (!has_lane_items(q) || !detail::access::state(q)->device().has().vector_comparisons) return false;
  const std::int64_t key_bytes = job.order.type->size_bytes;
  if (job.order.bits < 32 || job.length() * key_bytes <= most_unmerged_bytes) return false;
  if (job.payload == nullptr) return true;
  return key_bytes == 4 && job.length() <= (job.stores_keys ? longest_with_values : longest_with_positions) &&
         std::ranges::none_of(job.records.operands,
                              [&](const operand& read) { return meets_any(read, job.to); });
}

void sort_by_merging(queue& q, const sort_job& job) {
  if (job.payload != nullptr) return sort_codes<coded_records>(q, job);
  has_narrow_codes(job) ? sort_codes<coded_keys<std::int32_t>>(q, job)
                        : sort_codes<coded_keys<std::int64_t>>(q, job);
}

}  // namespace kerjit::algorithms
