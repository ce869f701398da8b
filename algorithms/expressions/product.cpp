#include "algorithms/expressions/product.hpp"

#include <kerjit/algorithms/combiner.hpp>
#include <kerjit/dsl/tile_algorithms.hpp>

#include <algorithm>
#include <optional>

#include "algorithms/expressions/product_plan.hpp"
#include "algorithms/expressions/tiled_operand.hpp"
#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/temporary.hpp"
#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {
namespace {

/// An operand that fewer rows or columns multiply is not worth a copy.
constexpr std::int64_t fewest_reads_to_repack = 256;

bool loads_fast(const queue& q, const operand& factor, std::size_t depth_axis) {
  if (has_lane_items(q)) return true;
  const array one{factor, factor.rank};
  // Only the instructions for 16 bits take either layout.
  const bool may_cross =
      factor.rank > 1 && (factor.type->size_bytes == 2 || !has_tensor_cores(q, factor.type->number));
  const std::size_t contiguous =
      may_cross && one.strides[depth_axis] != 1 ? (2 * factor.rank) - 3 - depth_axis : depth_axis;
  std::uint64_t bits = one.address();
  for (std::size_t d = 0; d < factor.rank; ++d)
    bits |= d == contiguous ? 0 : one.strides[d] * one.element_bytes();
  return one.strides[contiguous] == 1 && bits % 16 == 0 && std::ranges::min(one.strides) >= 0;
}

/// Gives the epilogue's space at least two leading dimensions, then rows, columns and a depth; and each left
/// and right factor as a further array. Leading dimensions become rows where they can.
void add_factors(iteration_space& arrays, std::span<const factors> products) {
  const operand& first = products.front().left;
  if (products.front().right.rank == 1) arrays.insert(arrays.rank(), 1, inner);
  if (first.rank == 1) arrays.insert(arrays.rank() - 1, 1, inner);
  const std::size_t rank = arrays.rank();
  arrays.divide(rank - 1, rank - 1);
  arrays.insert(rank, shape_of(first).back(), middle);
  for (const factors& each : products) {
    sizes& left = arrays.arrays.emplace_back(each.left, rank).strides;
    left.insert(left.end() - 1, 0);
    sizes& right = arrays.arrays.emplace_back(each.right, rank).strides;
    if (each.right.rank > 1) std::swap(right.end()[-2], right.back());
    right.insert(right.end() - 2, 0);
  }
  arrays.merge();

  if (arrays.fastest(middle) == arrays.rank()) arrays.insert(arrays.rank(), 1, middle);
  if (arrays.fastest(inner) == arrays.rank()) arrays.insert(arrays.rank() - 1, 1, inner);
  const auto varies = [&](std::size_t back) {
    return arrays.arrays.end()[-static_cast<int>(back)].strides.end()[-3] != 0;
  };
  if (arrays.rank() == 2 || varies(1) || (products.size() > 1 && varies(3)))
    arrays.insert(arrays.rank() - 2, 1, outer);
  while (arrays.rank() < 5) arrays.insert(0, 1, outer);
}

/// Zeros, as a tile.
value zero_tile(ir::type type, int rows, int columns) {
  return value(detail::tile_of(detail::literal(type, 0), {rows, columns}), type);
}

/// One side of a product. It is loaded along whichever of its two dimensions is contiguous.
class factor {
 public:
  /// `axes` ends with the tile's rows and columns.
  factor(launcher& call, const iteration_space& arrays, const array& one, tile_axes axes)
      : is_transposed_{one.strides[axes[2]] == 1 && one.strides[axes[3]] != 1},
        memory_{call, arrays, one, is_transposed_ ? tile_axes{axes[0], axes[1], axes[3], axes[2]} : axes} {
    call.specialize(is_transposed_);
  }

  [[nodiscard]] value load(const tile_corner& at, int rows, int columns) const {
    if (!is_transposed_) return memory_.load(at, rows, columns);
    const value across = memory_.load({at[0], at[1], at[3], at[2]}, columns, rows);
    return value(detail::emit(ir::opcode::tile_transpose, across.types()[0], {across.parts().handles[0]}),
                 across.types()[0]);
  }

 private:
  bool is_transposed_;
  tiled_operand memory_;
};

class product_kernel {
 public:
  product_kernel(launcher& call, const iteration_space& arrays, const formula& from,
                 std::span<const factors> products, const product_plan& plan)
      : space_{arrays},
        formula_{from},
        plan_{plan},
        batch_{call.pass_number(arrays.extents.end()[-4])},
        depth_{call.pass_number(arrays.extents.back())} {
    call.specialize(plan.tile);
    call.specialize(std::array{plan.splits > 1, arrays.extents.end()[-5] > 1});
    for (const std::uint8_t n : arrays.inputs) call.specialize(n);
    const std::size_t depth = arrays.rank() - 1;
    const std::size_t count = arrays.arrays.size() - (2 * products.size());
    for (std::size_t n = 0; n < count; ++n) {
      const array& each = arrays.arrays[n];
      call.specialize(each.given.kind);
      passed_array& passed = arrays_.emplace_back();
      if (each.is_derived()) {
        passed.sum = std::ranges::find(products, each.given.data, &factors::made) - products.begin();
        call.specialize(passed.sum);
      } else if (each.given.kind == operand_kind::number) {
        passed.number = call.pass_value(*each.given.type, each.given.data);
      } else {
        passed.tiles.emplace(call, arrays, each, tile_axes{depth - 4, depth - 3, depth - 2, depth - 1});
      }
    }
    for (std::size_t n = count; n < arrays.arrays.size(); n += 2) {
      const bool is_new = n == count || !are_same(arrays.arrays[n], arrays.arrays[count]);
      call.specialize(is_new);
      if (is_new)
        lefts_.emplace_back(call, arrays, arrays.arrays[n],
                            tile_axes{depth - 4, depth - 3, depth - 2, depth});
      rights_.emplace_back(call, arrays, arrays.arrays[n + 1],
                           tile_axes{depth - 4, depth - 3, depth, depth - 1});
    }
  }

  /// The programs are batches, rows and columns. Splits count as batches.
  void trace() const {
    const tile_item<3> it;
    const auto [rows, columns, depth] = plan_.tile;
    const index batch = it.get_id(0);
    const bool has_two = space_.extents.end()[-5] > 1;
    const tile_corner at{has_two ? batch / *batch_ : index{0}, has_two ? batch % *batch_ : batch,
                         it.get_id(1) * rows, it.get_id(2) * columns};
    std::vector<value> sums(rights_.size(), zero_tile(sum_type(), rows, columns));
    for (const index k : loop(plan_.splits > 1 ? batch * depth : index{0}, *depth_,
                              plan_.splits > 1 ? it.get_range(0) * depth : index{depth})) {
      std::vector<value> lefts;
      for (const factor& each : lefts_) lefts.push_back(each.load({at[0], at[1], at[2], k}, rows, depth));
      for (std::size_t n = 0; n < sums.size(); ++n)
        sums[n] = add_product(sums[n], lefts[n % lefts.size()],
                              rights_[n].load({at[0], at[1], k, at[3]}, depth, columns));
    }
    finish(at, sums);
  }

 private:
  struct passed_array {
    std::size_t sum = 0;
    value_argument number{};
    std::optional<tiled_operand> tiles;
  };

  [[nodiscard]] ir::type sum_type() const {
    return ir::product_type(space_.arrays.end()[-2].given.type->number,
                            space_.arrays.back().given.type->number);
  }

  [[nodiscard]] value add_product(const value& sum, const value& a, const value& b) const {
    const auto product_onto = [&](const detail::handle& start) {
      const product_tile& size = plan_.tile;
      return detail::emit(
          ir::opcode::tile_product, sum_type(),
          {a.parts().handles[0], b.parts().handles[0], start, detail::literal(size.rows),
           detail::literal(size.depth), detail::literal(size.depth), detail::literal(size.columns)});
    };
    const detail::handle so_far = sum.parts().handles[0];
    // Hopper keeps few bits while it adds products of 8-bit floats.
    const bool adds_apart = a.types()[0] == ir::type::e4m3 || a.types()[0] == ir::type::e5m2;
    return value(adds_apart ? detail::compute(ir::opcode::add, sum_type(),
                                              {so_far, product_onto(detail::literal(0.0F))})
                            : product_onto(so_far),
                 sum_type());
  }

  void finish(const tile_corner& at, const std::vector<value>& sums) const {
    const int rows = plan_.tile.rows;
    const int columns = plan_.tile.columns;
    std::vector<value> of_array;
    value results;
    for (std::size_t n = 0; n < arrays_.size(); ++n) {
      const array& each = space_.arrays[n];
      const passed_array& passed = arrays_[n];
      if (each.is_written) results.append(zero_tile(each.given.type->number, rows, columns));
      of_array.push_back(!each.is_read       ? value{}
                         : each.is_derived() ? sums[passed.sum]
                         : passed.tiles      ? passed.tiles->load(at, rows, columns)
                                             : *passed.number);
    }
    // As `elementwise` does. The user's function sees no element that lies outside.
    const tile<bool> wanted = formula_.has_user_code ? arrays_.front().tiles->inside(at, rows, columns)
                                                     : tile<bool>{{rows, columns}, true};
    KJ_IF (detail::tiles::element(wanted)) results = evaluated(formula_, space_.inputs.data(), of_array);
    for (std::size_t n = 0; n < results.size(); ++n)
      arrays_[n].tiles->store(at, rows, columns, results.slice(n, 1));
  }

  const iteration_space& space_;
  const formula& formula_;
  product_plan plan_;
  number_argument batch_;
  number_argument depth_;
  per_operand<passed_array> arrays_;
  boost::container::static_vector<factor, 2> lefts_;
  boost::container::static_vector<factor, 2> rights_;
};

void launch_product(queue& q, const iteration_space& arrays, const formula& from,
                    std::span<const factors> products, const product_plan& plan) {
  launcher call{q, "matmul", from};
  call.allow_assertions();
  const product_kernel kernel{call, arrays, from, products, plan};
  const auto extents = arrays.extents.end();
  const std::int64_t rows = divide_up(extents[-3], plan.tile.rows);
  const std::int64_t columns = divide_up(extents[-2], plan.tile.columns);
  call.count_elements(product(arrays.extents) / 32);
  call.launch_programs({columns, rows, extents[-5] * extents[-4]}, [&] { kernel.trace(); });
}

/// Each split writes its own sums, and a reduction adds them up.
void multiply_in_parts(queue& q, const assignment& epilogue, const factors& product,
                       const product_plan& plan) {
  const detail::derivation& made = *product.made;
  const sizes shape{plan.splits, algorithms::product(epilogue.shape)};
  const temporary parts{q, *made.type, shape};
  sizes strides;
  const operand first_part = reshaped(parts.flat(), epilogue.shape, strides);
  const operand sum = made.whole();
  const formula plain = copy_of(sum);
  iteration_space arrays{epilogue.shape, plain, {&first_part, 1}};
  add_factors(arrays, {&product, 1});
  arrays.extents.end()[-4] = plan.splits;
  arrays.arrays.front().strides.end()[-4] = shape.back();
  launch_product(q, arrays, plain, {&product, 1}, plan);
  const operand all = parts.shaped();
  const along down{0};
  reduce(q, epilogue, copy_of(all), made.op, &down);
}

}  // namespace

bool suits_tiles(const assignment& epilogue) {
  const auto suits = [](const operand& one) {
    return one.kind == operand_kind::number || (one.type->number != ir::type::none && one.beneath == nullptr);
  };
  return std::ranges::all_of(epilogue.to, suits) && std::ranges::all_of(epilogue.from.operands, suits);
}

void multiply(queue& q, const assignment& epilogue, std::span<const factors> products) {
  iteration_space arrays{epilogue.shape, epilogue.from, epilogue.to};
  check_destinations(arrays);
  protect_sources(q, arrays);
  const std::int64_t reads_of_right = product(shape_of(products.front().left)) /
                                      std::max<std::int64_t>(shape_of(products.front().left).back(), 1);
  const std::int64_t reads_of_left =
      products.front().right.rank > 1 ? shape_of(products.front().right).back() : 1;
  boost::container::static_vector<temporary, 4> copies;
  const auto readable = [&](const operand& factor, std::size_t depth_axis, std::int64_t reads) {
    if (!meets_any(factor, epilogue.to) &&
        (reads < fewest_reads_to_repack || loads_fast(q, factor, depth_axis)))
      return factor;
    const operand copy = copies.emplace_back(packed(q, *factor.type, shape_of(factor), depth_axis)).shaped();
    copy_array(q, copy, factor);
    return copy;
  };
  boost::container::static_vector<factors, 2> ready;
  for (const factors& each : products) {
    const bool shares_left = !ready.empty() && are_same(array{each.left, each.left.rank},
                                                        array{products.front().left, each.left.rank});
    ready.push_back(
        {each.made, shares_left ? ready.front().left : readable(each.left, each.left.rank - 1, reads_of_left),
         readable(each.right, depth_axis_of_right(each.right.rank), reads_of_right)});
  }
  const std::span<const factors> all{ready.data(), ready.size()};
  add_factors(arrays, all);

  const sizes& extents = arrays.extents;
  const product_size size{product({extents.begin(), extents.end() - 3}), extents.end()[-3], extents.end()[-2],
                          extents.back(), all.front().left.type->number};
  const product_plan plan = plan_product(q, size, static_cast<int>(all.size()));
  if (plan.splits > 1) return multiply_in_parts(q, epilogue, all.front(), plan);
  // A kernel has two leading dimensions.
  arrays.for_each_slice(arrays.rank() - 5, [&](const iteration_space& slice) {
    launch_product(q, slice, epilogue.from, all, plan);
  });
}

temporary packed(queue& q, const element_type& type, const sizes& shape, std::size_t depth_axis) {
  return {q, type, shape, depth_axis, 32 / type.size_bytes};
}

}  // namespace kerjit::algorithms
