// The accesses that the vectoriser picks.
#include <string>
#include <string_view>

#include "dsl/ir/builder.hpp"
#include "jit/cpu/compiler.hpp"
#include "tests/unit/jit/cpu/on_each_isa.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ir::opcode;
using ir::type;
using ir::value;

/// Writes a kernel around one load, and gives the code for it.
class cpu_access : public testing::Test, protected ir::builder {
 protected:
  std::string code_for_load_at(value index, group_shape shape = {64, 1, 1}) {
    const value loaded = emit(opcode::load, type::i32, {element(index)}, word);
    emit(opcode::store, type::none, {element(x), loaded}, word);
    return code(shape);
  }

  std::string code(group_shape shape) {
    const jit::compile_input input{&result, {.small = true, .local_size = shape}, "kernel"};
    const jit::target target{jit::backend::cpu, "avx512", 0};
    return jit::cpu::make_compiler()->compile({&input, 1}, target).kernels[0].generated_source;
  }

  value element(value index) { return emit(opcode::address, type::pointer, {array, index}, 4); }

  static constexpr std::uint64_t word = ir::encode(ir::access{.alignment = 4});
  value array = argument(type::pointer, 0);
  value n = argument(type::i32, 8);
  value x = emit(opcode::local_id, type::i32);
};

bool mentions(const std::string& code, std::string_view word) { return code.find(word) != std::string::npos; }

TEST_F(cpu_access, rows_narrower_than_a_vector_need_no_gather) {
  const value row = apply(opcode::multiply, emit(opcode::local_id, type::i32, {}, 1), n);
  const std::string text = code_for_load_at(apply(opcode::add, row, x), {8, 8, 1});
  EXPECT_TRUE(mentions(text, "load <8 x i32>") && !mentions(text, "gather")) << text;
}

TEST_F(cpu_access, a_butterfly_needs_no_gather) {
  const std::string text = code_for_load_at(apply(opcode::bit_xor, x, n));
  EXPECT_TRUE(mentions(text, "load <32 x i32>") && !mentions(text, "gather")) << text;
}

TEST_F(cpu_access, a_clamped_index_tries_a_plain_load_before_a_gather) {
  result.metadata.index = ir::index_kind::nd_range;  // A range would be swept.
  const std::string text = code_for_load_at(apply(opcode::min, x, n));
  EXPECT_TRUE(mentions(text, "load <32 x i32>") && mentions(text, "gather")) << text;
}

TEST_F(cpu_access, logic_on_two_guards_compiles) {
  const value first = apply(opcode::less, x, n);
  const value second = apply(opcode::less, x, argument(type::i32, 12));
  const value loaded = emit(opcode::load, type::i32, {element(x)}, word);
  const value only_second = apply(opcode::bit_and, logical_not(first), second);
  const value scaled =
      apply_number(opcode::multiply, emit(opcode::select, type::i32, {only_second, x, loaded}), 5);
  const value either = apply(opcode::bit_or, first, second);
  emit(opcode::store, type::none,
       {element(x), emit(opcode::select, type::i32, {either, scaled, number(type::i32, 5)})}, word);
  EXPECT_TRUE(mentions(code({64, 1, 1}), "store <32 x i32>"));
}

TEST_F(cpu_access, chasing_pointers_is_scalar_code) {
  const value position = variable(x);
  const value loop = emit(opcode::loop);
  const value next = emit(opcode::load, type::i32, {element(read(position))}, word);
  open_if(apply(opcode::equal, next, n));
  leave(loop);
  close();
  const value far = emit(opcode::load, type::i32, {element(next)}, word);
  emit(opcode::store, type::none, {element(far), n}, word);
  write(position, far);
  close();
  const std::string text = code({64, 1, 1});
  EXPECT_TRUE(mentions(text, "load i32") && !mentions(text, " x i32>")) << text;
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
