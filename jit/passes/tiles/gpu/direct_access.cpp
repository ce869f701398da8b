// Loads and stores between memory and the registers that hold a tile.
#include "jit/passes/tiles/gpu/operations.hpp"
#include "jit/passes/tiles/gpu/runs.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

class direct_access {
 public:
  direct_access(thread_writer& out, const tile_access& access, const fragment& rows)
      : out_{out}, access_{access}, rows_{rows}, window_{out, access} {}

  /// The longest that the strides may allow.
  [[nodiscard]] int widest_run() const {
    return out_.original->integer(access_.columns().stride) == 1 ? out_.run_of(access_.shape, access_.element)
                                                                 : 1;
  }

  /// Whether each run is aligned, and lies wholly inside the array or outside it.
  [[nodiscard]] val allows_runs(int count) const {
    if (count == 1) return out_.truth(false);
    const std::optional<aligned_source> source = out_.kernel.arrays.of(access_);
    const bool starts_well = source && out_.kernel.arrays.starts_at_multiple(access_, count);
    if (starts_well && source->has_aligned_ends) return out_.truth(true);
    const val ends_well = (window_.end_column & (count - 1)) == 0;
    return starts_well ? ends_well : ends_well & window_.starts_are_aligned(count);
  }

  /// `visit(i, j, whether it is in the array, its address)` for each run.
  template <class Visit>
  void for_runs(int count, Visit visit) const {
    const shape own = access_.shape;
    out_.for_runs(own, count, [&](int i, int j) {
      const coordinate column = out_.column(own, j);
      const val row = access_.gathers ? rows_.at(i, 0) : out_.row(own, i).whole();
      const val has_row =
          access_.gathers ? window_.has_row(row) & out_.row(own, i).is_below(own.rows) : window_.has_row(row);
      // One comparison of a constant with what the thread has worked out once.
      const val in_window =
          (column.start.like(column.offset) + (column.start - window_.first_column)).as(ir::type::u32) <
          max(window_.end_column - window_.first_column, 0).as(ir::type::u32);
      const val first = window_.address(window_.row_address(row), column.start);
      visit(i, j, has_row & in_window, window_.address(first, out_.integer(column.offset)));
    });
  }

 private:
  thread_writer& out_;
  const tile_access& access_;
  const fragment& rows_;
  window window_;
};

}  // namespace

fragment load_directly(thread_writer& out, const tile_access& access, const fragment& rows) {
  const direct_access from{out, access, rows};
  const auto in_runs_of = [&](int count) {
    const run each{out, access.element, count};
    // All loads start before any is awaited.
    std::vector<std::vector<val>> words;
    from.for_runs(count, [&](int, int, val is_inside, val address) {
      words.push_back(each.load_words(is_inside, address));
    });
    std::vector<val> elements;
    for (const std::vector<val>& some : words)
      std::ranges::copy(each.unpack(some), std::back_inserter(elements));
    return elements;
  };
  const int count = from.widest_run();
  return {out.layout.rows.slots(access.shape.rows), out.layout.columns.slots(access.shape.columns),
          out.choose(
              from.allows_runs(count), access.element, out.layout.slots(access.shape),
              [&] { return in_runs_of(count); }, [&] { return in_runs_of(1); })};
}

void store_directly(thread_writer& out, const tile_access& access, const fragment& rows, const fragment& x) {
  const direct_access to{out, access, rows};
  const auto in_runs_of = [&](int count) {
    to.for_runs(count, [&](int i, int j, val is_inside, val address) {
      run{out, access.element, count}.store(is_inside & out.owns(access.shape, i, j), address,
                                            elements_from(x, i, j, count));
    });
  };
  const int count = to.widest_run();
  out.when(to.allows_runs(count), [&] { in_runs_of(count); }, [&] { in_runs_of(1); });
}

}  // namespace kerjit::jit::tiles::gpu
