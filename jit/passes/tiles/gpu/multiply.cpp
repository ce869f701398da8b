// Products, by a warpgroup's instruction, by a warp's, or by multiply-adds. All keep the sums in one layout.
#include <algorithm>

#include "jit/passes/tiles/gpu/operations.hpp"
#include "jit/passes/tiles/gpu/runs.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::intrinsic_kind;
using enum ir::type;

/// Of each operand's depth, for one instruction.
constexpr int step_bytes = 32;

class product {
 public:
  product(thread_writer& out, const product_operands& operands)
      : out_{out},
        x_{operands},
        element_{x_.shared_a ? x_.shared_a->tile.element : x_.a.at(0, 0).type()},
        step_{step_bytes / static_cast<int>(ir::size_of(element_))},
        sums_{out.make(x_.result, [&](int i, int j) { return x_.sum.at(i, j); })} {}

  fragment run() && {
    if (!suits_instructions(out_, x_.shared_a && x_.shared_a->is_across, x_.b)) {
      by_multiply_adds();
    } else if (out_.hardware.group_products) {
      for (int i = 0; i < sums_.row_slots; i += 2) by_warpgroup(i);
    } else {
      for (int k = 0; k < x_.depth; k += step_) by_warp(k);
    }
    return std::move(sums_);
  }

 private:
  /// The sums of 16 rows and some columns, in the instructions' order.
  std::vector<val*> sums_at(int i, int first_column, int columns) {
    std::vector<val*> places;
    for (int j = first_column / 4; j < (first_column + columns) / 4; j += 2) {
      for (const int n : {0, 1, 2, 3})
        places.push_back(&sums_.elements[((i + (n / 2)) * sums_.column_slots) + j + (n % 2)]);
    }
    return places;
  }

  void accumulate(intrinsic_kind kind, int flags, const std::vector<val*>& places,
                  const std::vector<val>& inputs) {
    std::vector<val> sums;
    for (const val* each : places) sums.push_back(*each);
    sums = out_.intrinsic({kind, element_, x_.b.tile.element, 0, 0, static_cast<std::uint16_t>(flags)}, sums,
                          inputs);
    for (std::size_t n = 0; n < places.size(); ++n) *places[n] = sums[n];
  }

  std::vector<val> held_words(int i, int k) {
    std::vector<val> words;
    for (const int n : {0, 1, 2, 3})
      words.push_back(
          gpu::run{out_, element_, 2}.pack(elements_from(x_.a, i + (n % 2), (k / 4) + (n / 2 * 2), 2))[0]);
    return words;
  }

  /// For the rows of `a` or the columns of `b` from `first` on, at depth `k`.
  val descriptor(const placed_tile& tile, bool is_across_depth, val first, int k) {
    const int size = tile.element_bytes();
    const int width = tile.panel_bytes;
    const val start = is_across_depth ? first * size / width * tile.panel_stride() : first * width;
    const int step =
        is_across_depth ? k * width : (k * size / width * tile.panel_stride()) + (k * size % width);
    // In units of 16 bytes: the address, the distance between panels, and that between groups of eight rows.
    const std::int64_t panels = is_across_depth ? tile.panel_stride() / 16 : 1;
    const std::uint64_t swizzle = width == 128 ? 1 : width == 64 ? 2 : 3;
    const val low =
        ((out_.address_of({tile.offset + start}) & 0x3ffff) >> 4) + ((panels << 16) + (step / 16));
    return low.as(u64) |
           static_cast<std::int64_t>(swizzle << 62 | static_cast<std::uint64_t>(width / 2) << 32);
  }

  void by_warpgroup(int i) {
    // A warpgroup without rows of its own repeats the last.
    const coordinate own_rows{(out_.warp >> 2) * 64, out_.layout.rows.offset_of(i),
                              out_.layout.rows.period() - 64};
    const val first_row = own_rows.up_to((x_.result.rows - 1) / 64 * 64).whole();
    int flags = (x_.shared_a ? 0 : ir::a_in_registers) |
                (x_.shared_a && x_.shared_a->is_across ? ir::a_transposed : 0) |
                (x_.b.is_across ? 0 : ir::b_transposed);
    const auto is_zero = [&](val x) {
      return out_.result[x.id].op == ir::opcode::constant && out_.result[x.id].immediate == 0;
    };
    if (std::ranges::all_of(x_.sum.elements, is_zero)) flags |= ir::starts_at_zero;
    for (int first = 0, columns = 0; first < x_.result.columns; first += columns) {
      columns = std::min(x_.result.columns - first, 256);
      if (ir::is_integer(element_) && columns > 32) columns = columns / 16 * 16;
      std::vector<val> inputs;
      for (int k = 0; k < x_.depth; k += step_) {
        if (x_.shared_a) {
          inputs.push_back(descriptor(x_.shared_a->tile, x_.shared_a->is_across, first_row, k));
        } else {
          std::ranges::copy(held_words(i, k), std::back_inserter(inputs));
        }
        inputs.push_back(descriptor(x_.b.tile, !x_.b.is_across, out_.integer(first), k));
      }
      accumulate(intrinsic_kind::group_product, flags, sums_at(i, first, columns), inputs);
    }
  }

  std::vector<val> load_matrices(const placed_tile& tile, coordinate row, coordinate column, int count,
                                 bool transposes) {
    const std::vector<val> outputs(count, out_.zero(u32));
    return out_.intrinsic({.kind = intrinsic_kind::load_matrices, .detail = transposes}, outputs,
                          std::array{out_.address_of(out_.offset_in(tile, row, column))});
  }

  // For `load_matrices`, each lane names one row of 16 bytes, and eight lanes a matrix.
  std::vector<val> left_words(int i, int k) {
    if (!x_.shared_a) return held_words(i, k);
    const val lane = out_.lane;
    const auto rows_from = [&](val in_warp, int last) {
      return coordinate{(out_.warp * 16) + in_warp, out_.layout.rows.offset_of(i),
                        out_.layout.rows.period() - 16 + last}
          .up_to(x_.result.rows - 16 + last);
    };
    const placed_tile& a = x_.shared_a->tile;
    return x_.shared_a->is_across
               ? load_matrices(a, {(lane & 7) + ((lane >> 4) * 8), k, 15}, rows_from(lane & 8, 8), 4, true)
               : load_matrices(a, rows_from(lane & 15, 15), {(lane >> 4) * (step_ / 2), k, step_ / 2}, 4,
                               false);
  }

  /// Two for each 8 columns from `first` on, of which there are 8 or 16.
  std::vector<val> right_words(int first, int k) {
    const val lane = out_.lane;
    const int count = std::min(x_.result.columns - first, 16) / 4;
    const val further = count == 4 ? (lane >> 4) * 8 : out_.integer(0);
    return x_.b.is_across ? load_matrices(x_.b.tile, {(lane & 7) + further, first, 15},
                                          {((lane >> 3) & 1) * (step_ / 2), k, step_ / 2}, count, false)
                          : load_matrices(x_.b.tile, {lane & 15, k, 15}, {further, first, 8}, count, true);
  }

  /// One step of the depth. Work-group memory is the bottleneck, so all of a warp's rows share each load of
  /// `b`.
  void by_warp(int k) {
    std::vector<std::vector<val>> lefts;
    for (int i = 0; i < sums_.row_slots; i += 2) lefts.push_back(left_words(i, k));
    for (int first = 0; first < x_.result.columns; first += 16) {
      const std::vector<val> b = right_words(first, k);
      for (int i = 0; i < sums_.row_slots; i += 2) {
        const std::vector<val>& a = lefts[i / 2];
        for (std::size_t n = 0; n < b.size(); n += 2) {
          accumulate(intrinsic_kind::warp_product, 0, sums_at(i, first + (4 * static_cast<int>(n)), 8),
                     {a[0], a[1], a[2], a[3], b[n], b[n + 1]});
        }
      }
    }
  }

  /// `count` steps of the depth for one row of `a` or column of `b`, in the type of the sums.
  std::vector<val> read_depth(const placed_tile& tile, bool is_across_depth, coordinate line, val k,
                              int count) {
    std::vector<val> values;
    if (is_across_depth) {
      for (int n = 0; n < count; ++n)
        values.push_back(out_.load(tile.element, out_.pointer_to(out_.offset_in(tile, {k, n}, line))));
    } else {
      values = gpu::run{out_, tile.element, count}.load(out_.pointer_to(out_.offset_in(tile, line, {k})));
    }
    for (val& each : values) each = each.as(sums_.at(0, 0).type());
    return values;
  }

  void by_multiply_adds() {
    const int count = out_.kernel.allowed.wide_accesses ? std::min(step_ / 2, 4) : 1;
    const shared_value& shared_a =
        x_.shared_a.value();  // NOLINT(bugprone-unchecked-optional-access): by the plan.
    for (val& each : sums_.elements) each = out_.declare(each);
    out_.repeat(x_.depth, count, [&](val k) {
      std::vector<std::vector<val>> a(sums_.row_slots);
      for (int i = 0; i < sums_.row_slots; ++i)
        a[i] = read_depth(shared_a.tile, shared_a.is_across, out_.row(x_.result, i).up_to(x_.result.rows - 1),
                          k, count);
      for (int j = 0; j < sums_.column_slots; ++j) {
        const std::vector<val> b =
            read_depth(x_.b.tile, !x_.b.is_across, out_.column(x_.result, j), k, count);
        for (int i = 0; i < sums_.row_slots; ++i) {
          val sum = out_.get(sums_.at(i, j));
          for (int n = 0; n < count; ++n) sum = multiply_add(a[i][n], b[n], sum);
          out_.set(sums_.at(i, j), sum);
        }
      }
    });
    for (val& each : sums_.elements) each = out_.get(each);
  }

  thread_writer& out_;
  const product_operands& x_;
  ir::type element_;
  int step_;
  fragment sums_;
};

}  // namespace

bool suits_instructions(const thread_writer& out, bool is_a_across, const shared_value& b) {
  return out.hardware.multiplies(b.tile.element) &&
         (b.tile.element_bytes() == 2 || (!is_a_across && b.is_across));
}

fragment multiply(thread_writer& out, const product_operands& operands) {
  return product{out, operands}.run();
}

}  // namespace kerjit::jit::tiles::gpu
