// Which of a stencil's accesses get a prefetch.
#include "jit/cpu/leading_accesses.hpp"

#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "dsl/ir/builder.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class leading_accesses : public testing::Test, protected ir::builder {
 protected:
  using enum ir::type;
  using opcode = ir::opcode;

  leading_accesses() { result.metadata.rank = 3; }

  /// So far from the item along each axis, but not past an edge.
  ir::value load(ir::value array, std::array<int, 3> distance) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      ir::value index = apply_number(opcode::add, ids.at(axis), distance.at(axis));
      if (axis > 0) index = apply(opcode::multiply, apply(opcode::min, last, index), strides.at(axis - 1));
      array = emit(opcode::address, pointer, {array, index}, 4);
    }
    return emit(opcode::load, f32, {array}, ir::encode(ir::access{.alignment = 4}));
  }

  std::vector<ir::value> found() {
    return jit::cpu::find_leading_accesses(result, jit::cpu::find_row_steps(result, 64));
  }

  std::array<ir::value, 3> ids{cast(i64, emit(opcode::local_id, i32)), emit(opcode::group_id, i64, {}, 1),
                               emit(opcode::group_id, i64, {}, 2)};
  std::array<ir::value, 2> strides{argument(i64, 0), argument(i64, 8)};
  ir::value last = argument(i64, 16);
  ir::value u = argument(pointer, 24);
  ir::value v = argument(pointer, 32);
};

TEST_F(leading_accesses, are_the_foremost_of_each_array) {
  for (const auto& each : {std::array{0, 0, 0}, {1, 0, 0}, {0, -2, 0}, {0, 2, 0}, {0, 0, -2}}) load(u, each);
  const ir::value next_plane = load(u, {0, 0, 2});
  load(u, {-1, 0, 2});
  load(v, {0, 0, 0});
  const ir::value next_row = load(v, {0, 1, 0});
  EXPECT_EQ(found(), (std::vector{next_plane, next_row}));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
