// The planner's steps as passes: seen by an observer, verified, and switched off by name.
#include "jit/cpu/plan.hpp"

#include <gtest/gtest.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <string>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/passes/pipeline.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class cpu_plan : public testing::Test, protected ir::builder {
 protected:
  using enum ir::type;
  using opcode = ir::opcode;

  /// Each item chases pointers, after a barrier and a return.
  cpu_plan() {
    const ir::value position = variable(emit(opcode::local_id, i32));
    open_if(apply_number(opcode::equal, read(position), 5));
    emit(opcode::return_);
    close();
    emit(opcode::barrier, none, {}, static_cast<std::uint64_t>(memory_scope::work_group));
    const ir::value loop = emit(opcode::loop);
    for (int hop = 0; hop < 3; ++hop)
      write(position, emit(opcode::load, i32,
                           {emit(opcode::address, pointer, {argument(pointer, 0), read(position)}, 4)},
                           ir::encode(ir::access{.alignment = 4})));
    open_if(apply_number(opcode::equal, read(position), 0));
    leave(loop);
    close();
    close();
  }

  jit::cpu::kernel_plan plan(const std::vector<std::string>& disabled = {}) {
    seen.clear();
    const jit::pass_observer observe = [this](std::string_view pass, const ir::function& /*f*/) {
      seen.emplace_back(pass);
    };
    return jit::cpu::plan_kernel({.lowered = &result,
                                  .facts{.small = true, .local_size{64, 1, 1}},
                                  .symbol = "k",
                                  .passes{disabled, observe}},
                                 jit::cpu::isa_named("avx2"));
  }

  std::vector<std::string> seen;
};

TEST_F(cpu_plan, optional_passes_are_listed_and_can_be_switched_off) {
  EXPECT_EQ(plan().packets.items, 1);
  for (const std::string name : {"twin_counters", "take_items_singly"}) {
    plan();
    EXPECT_NE(std::ranges::count(seen, name), 0);
    EXPECT_EQ(std::ranges::count(jit::optional_passes(), name), 1);
    plan({name});
    EXPECT_EQ(std::ranges::count(seen, name), 0);
  }
  EXPECT_EQ(plan({"take_items_singly", "place_memory"}).packets.items, 16);
  EXPECT_EQ(std::ranges::count(seen, "place_memory"), 1);
}

TEST_F(cpu_plan, has_operations_of_its_own_that_no_stored_kernel_may_hold) {
  const ir::function planned = plan().function;
  for (const opcode op : {opcode::phase, opcode::drop_out, opcode::item_status, opcode::group_variable})
    EXPECT_TRUE(ir::contains(planned, op)) << ir::describe(op).name;
  EXPECT_TRUE(ir::find_defect(planned).value_or("").ends_with("belongs in a planned function"));
}

TEST_F(cpu_plan, a_clamped_index_steps_evenly_within_a_swept_row) {
  result = {};
  result.metadata.rank = 2;
  const ir::value x =
      apply(opcode::add, apply_number(opcode::multiply, cast(i32, emit(opcode::group_id, i64)), 64),
            emit(opcode::local_id, i32));
  emit(opcode::store, none,
       {emit(opcode::address, pointer, {argument(pointer, 8), apply(opcode::min, x, argument(i32, 16))}, 4),
        x},
       ir::encode(ir::access{.alignment = 4}));
  const auto has_even_store = [](const jit::cpu::kernel_plan& made) {
    return std::ranges::any_of(made.function.values(), [&](ir::value v) {
      return made.function[v].op == opcode::store &&
             !made.patterns.of[made.function.operand(v, 0)].is_varying();
    });
  };
  EXPECT_TRUE(has_even_store(plan()));
  EXPECT_FALSE(has_even_store(plan({"sweep_rows"})));
}

TEST_F(cpu_plan, a_line_is_swept_only_if_its_subscripts_move_evenly) {
  for (const opcode op : {opcode::add, opcode::bit_xor, opcode::divide}) {
    result = {};
    const ir::value x = emit(opcode::local_id, i32);
    emit(opcode::store, none,
         {emit(opcode::address, pointer, {argument(pointer, 8), apply(op, x, argument(i32, 16))}, 4), x},
         ir::encode(ir::access{.alignment = 4}));
    plan();
    EXPECT_EQ(std::ranges::count(seen, "sweep_rows"), op == opcode::add ? 1 : 0) << ir::describe(op).name;
  }
}

TEST_F(cpu_plan, a_defect_names_the_pass_after_which_it_is_found) {
  emit(opcode::add, f32, {number(i32, 1), number(i32, 2)});
  try {
    plan();
    FAIL();
  } catch (const error& e) {
    EXPECT_EQ(e.code(), errc::internal);
    EXPECT_NE(std::string{e.what()}.find("after twin_counters, instruction"), std::string::npos) << e.what();
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
