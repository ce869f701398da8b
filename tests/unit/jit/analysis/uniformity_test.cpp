// Between which items values and paths differ.
#include "jit/analysis/uniformity.hpp"

#include <gtest/gtest.h>

#include "dsl/ir/builder.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class uniformity : public testing::Test, protected ir::builder {
 protected:
  using enum ir::type;
  using opcode = ir::opcode;

  [[nodiscard]] jit::spread of(ir::value v) const { return jit::uniformity{result}.of_value(v); }
  ir::value is_small(ir::value x) { return apply_number(opcode::less, x, 3); }

  ir::value n = argument(i32, 0);
  ir::value group = cast(i32, emit(opcode::group_id, i64));
  ir::value sub_group = emit(opcode::sub_group_id, i32);
  ir::value lane = emit(opcode::lane, i32);
};

TEST_F(uniformity, follows_operands_and_exchanges) {
  EXPECT_EQ(of(apply(opcode::add, n, n)), jit::spread{});
  EXPECT_EQ(of(apply(opcode::add, group, lane)), (jit::spread{.group = true, .lane = true}));
  EXPECT_FALSE(of(emit(opcode::ballot, u64, {is_small(lane)})).lane);
  EXPECT_FALSE(of(emit(opcode::shuffle, i32, {lane, n})).lane);
  EXPECT_TRUE(of(emit(opcode::shuffle, i32, {n, lane})).lane);
  const auto loaded_at = [&](ir::value index) {
    return emit(opcode::load, i32, {emit(opcode::address, pointer, {argument(pointer, 8), index}, 4)});
  };
  EXPECT_EQ(of(loaded_at(n)), jit::spread{});
  EXPECT_EQ(of(loaded_at(group)), (jit::spread{.group = true, .data = true}));
}

TEST_F(uniformity, a_branch_tells_apart_only_the_variables_from_outside_it) {
  const ir::value outer = variable(n);
  open_if(is_small(sub_group));
  emit(opcode::else_);
  const ir::value inner = variable(n);
  write(outer, read(inner));
  const ir::value vote = emit(opcode::ballot, u64, {is_small(n)});
  const ir::value barrier =
      emit(opcode::barrier, none, {}, static_cast<std::uint64_t>(memory_scope::work_group));
  close();
  EXPECT_EQ(of(inner), jit::spread{});
  EXPECT_EQ(of(outer), jit::spread{.sub_group = true});
  EXPECT_FALSE(jit::uniformity{result}.may_be_missed(vote));
  EXPECT_TRUE(jit::uniformity{result}.may_be_missed(barrier));
}

TEST_F(uniformity, a_late_exit_tells_apart_what_came_earlier_in_its_loop_and_a_return_does_not) {
  for (const bool returns : {false, true}) {
    const ir::value counter = variable(n);
    const ir::value loop = emit(opcode::loop);
    write(counter, apply_number(opcode::add, read(counter), 1));
    open_if(is_small(lane));
    returns ? void(emit(opcode::return_)) : leave(loop);
    close();
    close();
    EXPECT_EQ(of(counter).lane, !returns);
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
