// Reductions, in the order that `axis_layout` states.
#include <bit>

#include "jit/passes/tiles/gpu/operations.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

class reduction {
 public:
  reduction(thread_writer& out, ir::reduction how, bool of_rows, shape whole, ir::type t)
      : out_{out},
        op_{ir::opcode_of(how)},
        of_rows_{of_rows},
        whole_{whole},
        result_{of_rows ? shape{whole.rows, 1} : shape{1, whole.columns}},
        axis_{of_rows ? out.layout.columns : out.layout.rows},
        lane_step_{of_rows ? 1 : out.layout.columns.lanes},
        neutral_{out.query(ir::opcode::constant, t, neutral_bits(how, t))} {}

  fragment run(const fragment& x) {
    fragment sums = out_.make(result_, [&](int i, int j) { return within_warp(x, of_rows_ ? i : j); });
    return axis_.warps == 1 ? sums : across_warps(sums);
  }

 private:
  [[nodiscard]] val in_pairs(std::vector<val> values) const {
    for (std::size_t step = 1; step < values.size(); step *= 2) {
      for (std::size_t n = 0; n + step < values.size(); n += 2 * step)
        values[n] = values[n].apply(op_, values[n + step]);
    }
    return values.front();
  }

  val across_lanes(val x, int lanes) {
    for (int step = 1; step < lanes; step *= 2)
      x = x.apply(op_, out_.shuffle(x, out_.query(ir::opcode::lane, ir::type::i32) ^
                                           (std::int64_t{step} * lane_step_)));
    return x;
  }

  val within_warp(const fragment& x, int kept) {
    const int extent = of_rows_ ? whole_.columns : whole_.rows;
    const int count = axis_.run * axis_.turns;
    std::vector<val> partials;
    for (int slot = 0; slot < axis_.slots(extent); ++slot) {
      const coordinate at = of_rows_ ? out_.column(whole_, slot) : out_.row(whole_, slot);
      const val own = select(at.is_below(extent), of_rows_ ? x.at(kept, slot) : x.at(slot, kept), neutral_);
      slot < count ? partials.push_back(own)
                   : void(partials[slot % count] = partials[slot % count].apply(op_, own));
    }
    std::vector<val> turns;
    for (auto first = partials.begin(); first != partials.end(); first += axis_.run)
      turns.push_back(across_lanes(in_pairs({first, first + axis_.run}), axis_.lanes));
    return in_pairs(turns);
  }

  fragment across_warps(const fragment& sums) {
    const int columns_warps = out_.layout.columns.warps;
    const val own_warp = of_rows_ ? out_.warp & (columns_warps - 1) : out_.warp / columns_warps;
    const val own_lane = (out_.lane / lane_step_) & (axis_.lanes - 1);
    const ir::type t = neutral_.type();
    const auto results = static_cast<int>(result_.size());
    const auto place_of = [&](int i, int j, val warp) {
      const coordinate kept = (of_rows_ ? out_.row(result_, i) : out_.column(result_, j)).up_to(results - 1);
      return out_.memory.at((kept.whole() * axis_.warps) + warp, ir::size_of(t)).at(out_.chosen.exchange);
    };
    // Where the other extent is 1, the threads along that axis all have the same.
    const val is_first = results > 1 ? out_.truth(true)
                         : of_rows_  ? out_.row({8, 1}, 0).start == 0
                                     : out_.column({1, 8}, 0).start == 0;
    out_.before_sharing();
    out_.for_runs(result_, 1, [&](int i, int j) {
      out_.when(out_.holds(result_, i, j) & (own_lane == 0) & is_first,
                [&] { out_.store(place_of(i, j, own_warp), sums.at(i, j)); });
    });
    out_.before_reading_shared();
    return out_.make(result_, [&](int i, int j) {
      if (axis_.warps > 2 && axis_.warps <= axis_.lanes)
        return across_lanes(out_.load(t, place_of(i, j, own_lane & (axis_.warps - 1))), axis_.warps);
      std::vector<val> all(axis_.warps);
      for (int n = 0; n < axis_.warps; ++n) all[n] = out_.load(t, place_of(i, j, out_.integer(n)));
      return in_pairs(all);
    });
  }

  thread_writer& out_;
  ir::opcode op_;
  bool of_rows_;
  shape whole_;
  shape result_;
  const axis_layout& axis_;
  int lane_step_;
  val neutral_;
};

}  // namespace

fragment reduce(thread_writer& out, ir::reduction how, bool of_rows, shape whole, const fragment& x) {
  return reduction{out, how, of_rows, whole, x.at(0, 0).type()}.run(x);
}

}  // namespace kerjit::jit::tiles::gpu
