// Every operation and every helper of the prelude assembles for each GPU that the installed NVRTC knows.
#include <kerjit/dsl.hpp>

#include <algorithm>
#include <string>

#include "jit/cuda/emit.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "jit/cuda/prelude.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/pipeline.hpp"
#include "jit/passes/portable/passes.hpp"
#include "tests/cache/fuzz/exercise_text.hpp"
#include "tests/support/own_tensor_map.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"

namespace {

struct [[gnu::packed]] record {
  int counts[3];
  char tag;
  float weight;
};
KJ_STRUCT(record, counts, tag, weight)

}  // namespace

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ir::opcode;
using jit::cuda::nvrtc;

void use_numbers(span<std::uint64_t> memory) {
  int next = 0;
  const auto keep = [&](detail::handle result) {
    memory[next++] = var<std::uint64_t>{detail::convert(ir::type::u64, result)};
  };
  for (const ir::operation& row : ir::operations()) {
    if (!row.scalar) continue;
    for (const ir::type t : {ir::type::i64, ir::type::f32}) {
      if (!row.scalar->accepts(t)) continue;
      std::vector<detail::handle> x;
      while (x.size() < row.scalar->arity()) x.push_back(detail::convert(t, memory[100 + x.size()].node));
      const ir::type result = row.scalar->rule == ir::scalar_rule::compare ? ir::type::boolean : t;
      keep(detail::emit(row.op, result, {x.data(), x.size()}, 0));
      if (t == ir::type::f32 && !row.scalar->cuda_fast.empty())
        keep(detail::emit(row.op, result, {x.data(), x.size()}, ir::fast_math_allowed));
    }
  }
  const var<unsigned> word = memory[0];
  memory[1] = cast<half>(memory[1]) + cast<bfloat16>(bit_cast<double>(memory[2])) +
              dp4a(word, word, byte_permute(word, 1, word));
  memory[9] = cast<float8_e4m3>(bit_cast<float>(word)) + cast<float8_e5m2>(word) + cast<tfloat32>(memory[9]);
  auto& halves = reinterpret<half2>(memory)[0];
  auto& brains = reinterpret<bfloat162>(memory)[1];
  halves = fma(halves * halves, halves + halves, halves - halves);
  brains = fma(brains * brains, brains + brains, brains - brains);
}

void use_memory(span<std::uint64_t> memory, span<record> records, const var<record>& given) {
  const var<int> at = memory[0];
  private_array<int, 4> own;
  own[at] = given.counts[at] + constant_table(std::array{1, 2})[at];
  records[at].weight += own[at / 2] + get_work_group_scratch_memory<int>()[at];
  for (const cache_hint hint : {cache_hint::streaming, cache_hint::global})
    store(memory[at], load(assume_aligned<16>(memory.data())[1], hint), hint);
  const atomic_ref count{memory[2]};
  var<std::uint64_t> expected = count.exchange(1) + count.fetch_min(2) + count.fetch_max(3);
  count.compare_exchange_strong(expected, count.fetch_and(4));
  count.store(count.fetch_or(5) + count.fetch_xor(expected));
  for (const memory_scope scope :
       {memory_scope::work_group, memory_scope::cluster, memory_scope::device, memory_scope::system}) {
    count.store(count.load(memory_order::acquire, scope) + 1, memory_order::seq_cst, scope);
    atomic_ref{reinterpret<float>(memory)[0]}.fetch_add(1, memory_order::acq_rel, scope);
    atomic_ref{reinterpret<double>(memory)[1]}.fetch_add(1, memory_order::relaxed, scope);
    atomic_fence(memory_order::acq_rel, scope);
  }
}

void use_groups(nd_item<2> it, span<std::uint64_t> memory) {
  work_group_static<std::uint64_t> shared;
  shared = group_match(it.get_sub_group(), memory[0]) + it.get_sub_group().get_group_linear_id();
  group_barrier(it.get_sub_group());
  for (const auto round : loop(0, memory[3])) {
    $if (round == 2) $continue;
    group_barrier(it.get_cluster_group());
    memory[it.get_global_linear_id()] =
        *it.get_cluster_group().map_to_peer(&shared, it.get_cluster_group().get_group_range(0) - 1);
  }
  group_barrier(it.get_root_group());
  $if (any_of_group(it.get_sub_group(), memory[4] > 0))
    memory[5] = 1;
  else
    memory[6] = 2;
  prefetch(&memory[shared_address(&shared)]);
  ptx("mov.u64 %0, %%clock64;", outputs{memory[7]}, inputs{});
  ptx("not.b64 %0, %0;", outputs{memory[8]}, inputs{}, {.pure = true});
  wait_for_predecessor();
  release_dependents();
  $if (memory[it.get_group_linear_id()] == 0) $return;
  print("{}\n", permute_group_by_xor(it.get_sub_group(), memory[1], 1));
}

class architectures : public testing::Test {
 protected:
  nvrtc compiler{jit::cuda::find_nvrtc("")};
  jit::canonical_kernel everything =
      canonical_of([](nd_item<2> it, span<std::uint64_t> memory, span<record> records, var<record> given) {
        use_numbers(memory);
        use_memory(memory, records, given);
        use_groups(it, memory);
      });
};

TEST_F(architectures, are_tried_with_every_operation_and_helper) {
  const ir::function lowered = jit::lower(everything, {}, jit::target::cuda(90));
  for (const ir::operation& row : ir::operations()) {
    const bool is_for_the_cpu = row.op == opcode::notify || row.op == opcode::print;
    const bool is_for_tiles = row.op == opcode::intrinsic;  // Their own tests assemble them.
    EXPECT_TRUE(row.is_abstract || row.is_planned || is_for_the_cpu || is_for_tiles ||
                ir::contains(lowered, row.op))
        << row.name;
  }
  const jit::canonical_kernel with_a_map =
      canonical_of([](nd_item<1> it, span<float> out, var<own_tensor_map> map) {
        multiply_by_own_ptx(it, out, map);
        out[0] = get_work_group_scratch_memory<float>()[0];
      });
  const std::string source =
      emitted(lowered, jit::target::cuda(90)) +
      emitted(jit::lower(with_a_map, {}, jit::target::cuda(90)), jit::target::cuda(90));
  for (const std::string& helper : jit::cuda::helper_names())
    EXPECT_NE(source.find(helper), std::string::npos) << helper;
}

TEST_F(architectures, every_operation_survives_as_text) {
  cache_test::exercise_text(everything.function);
  cache_test::exercise_text(jit::lower(everything, {}, jit::target::cuda(90)));
}

TEST_F(architectures, from_sm_75_up_assemble_them) {
  int tried = 0;
  for (int arch = 75; arch < 200; ++arch) {
    const jit::target target = jit::target::cuda(arch);
    if (!compiler.knows(target)) continue;
    const std::string source = emitted(jit::lower(everything, {}, target), target);
    EXPECT_TRUE(compiler.compile(source, target, nvrtc::product::cubin).code.starts_with("\177ELF"))
        << target.name;
    ++tried;
  }
  EXPECT_GE(tried, 5);
}

TEST_F(architectures, assemble_them_in_the_smallest_pieces) {
  const jit::target target = jit::target::cuda(90);
  const ir::function cut = jit::passes::cut_into_pieces(jit::lower(everything, {}, target), {0, 60});
  ASSERT_TRUE(jit::has_pieces(cut));
  EXPECT_TRUE(compiler.compile(emitted(cut, target), target, nvrtc::product::cubin, options_of(cut))
                  .code.starts_with("\177ELF"));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
