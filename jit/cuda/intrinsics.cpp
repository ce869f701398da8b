#include "jit/cuda/intrinsics.hpp"

#include <fmt/format.h>

#include <vector>

#include "jit/cuda/memory.hpp"

namespace kerjit::jit::cuda {
namespace {

using ir::intrinsic_kind;
using ir::type;

/// "{%2, %3, %4}".
std::string register_list(std::size_t first, std::size_t count) {
  std::vector<std::string> names;
  for (std::size_t n = first; n < first + count; ++n) names.push_back(fmt::format("%{}", n));
  return fmt::format("{{{}}}", fmt::join(names, ", "));
}

std::string_view ptx_name(type t) { return t == type::i8 ? "s8" : t == type::i32 ? "s32" : ir::name_of(t); }

/// "k16.f32.bf16.bf16", with `layout` after the depth.
std::string depth_and_types(const ir::intrinsic& what, std::string_view layout) {
  return fmt::format("k{}{}.{}.{}.{}", 32 / ir::size_of(what.a), layout,
                     ptx_name(ir::product_type(what.a, what.b)), ptx_name(what.a), ptx_name(what.b));
}

std::string warp_product(const ir::intrinsic& what, int arch) {
  constexpr std::string_view sums = "{%0, %1, %2, %3}";
  if (arch < 80) {
    return fmt::format(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {0}, {{%4, %5}}, {{%8}}, {0}; "
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {0}, {{%6, %7}}, {{%9}}, {0};",
        sums);
  }
  return fmt::format("mma.sync.aligned.m16n8{1}.{2} {0}, {{%4, %5, %6, %7}}, {{%8, %9}}, {0};", sums,
                     depth_and_types(what, ".row.col"), ptx_name(ir::product_type(what.a, what.b)));
}

/// The wait is part of the statement, as the compiler takes its results to be ready when it ends.
std::string group_product(const ir::intrinsic& what, std::size_t operand_count) {
  const bool has_words = (what.detail & ir::a_in_registers) != 0;
  std::string tail = ir::is_integer(what.a) ? "" : ", 1, 1";
  if (ir::size_of(what.a) == 2) {
    if (!has_words) tail += (what.detail & ir::a_transposed) != 0 ? ", 1" : ", 0";
    tail += (what.detail & ir::b_transposed) != 0 ? ", 1" : ", 0";
  }
  std::string text = "wgmma.fence.sync.aligned;";
  for (std::size_t n = what.outputs; n < operand_count; n += has_words ? 5 : 2) {
    text += fmt::format("\\n\\twgmma.mma_async.sync.aligned.m64n{}{} {}, {}, %{}, {}{};", 2 * what.outputs,
                        depth_and_types(what, ""), register_list(0, what.outputs),
                        has_words ? register_list(n, 4) : fmt::format("%{}", n), n + (has_words ? 4 : 1),
                        n > what.outputs || what.accumulates() ? 1 : 0, tail);
  }
  return text + "\\n\\twgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
}

/// An access by tensor map has the map's address in place of its pointer.
std::string ptx_of(const ir::intrinsic& what, std::size_t operand_count, int arch) {
  switch (what.kind) {
    using enum intrinsic_kind;
    case make_gate: return "mbarrier.init.shared.b64 [%0], %1;";
    case publish_gates: return "fence.mbarrier_init.release.cluster;";
    case arrive: return "{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }";
    case arrive_in_group:
      return "{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1; mbarrier.arrive.shared::cluster.b64 "
             "_, [there]; }";
    case arrive_expecting: return "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;";
    case arrive_after_copies: return "cp.async.mbarrier.arrive.noinc.shared.b64 [%0];";
    case await_gate:
      return fmt::format(
          "{{ .reg .pred is_open; again: mbarrier.{}_wait.parity.shared.b64 is_open, [%0], %1; "
          "@!is_open bra again; }}",
          arch >= 90 ? "try" : "test");
    case team_barrier: return fmt::format("bar.sync 1, {};", what.detail);
    case elect:
      return "{ .reg .pred is_chosen; elect.sync _|is_chosen, 0xffffffff; selp.u32 %0, 1, 0, is_chosen; }";
    case copy:
      return fmt::format("cp.async.{}.shared.global [%1], [%0], {}, %2;", what.detail == 16 ? "cg" : "ca",
                         what.detail);
    case await_copies: return "cp.async.wait_all;";
    case tensor_load:
    case paired_load:
      return fmt::format(
          "cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes{} [%1], [%0, {}], "
          "[%2]{};",
          operand_count - 3, what.kind == paired_load ? ".multicast::cluster" : "",
          register_list(3, operand_count - 3), what.kind == paired_load ? ", 3" : "");
    case tensor_store:
      return fmt::format(
          "cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group [%0, {}], [%1]; "
          "cp.async.bulk.commit_group;",
          operand_count - 2, register_list(2, operand_count - 2));
    case await_stores: return fmt::format("cp.async.bulk.wait_group.read {};", what.detail);
    case prefetch_map: return "prefetch.tensormap [%0];";
    case fence_engines: return "fence.proxy.async.shared::cta;";
    case grow_registers: return fmt::format("setmaxnreg.inc.sync.aligned.u32 {};", what.detail);
    case shrink_registers: return fmt::format("setmaxnreg.dec.sync.aligned.u32 {};", what.detail);
    case load_matrices:
      return fmt::format("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {}, [%{}];", what.outputs,
                         what.detail != 0 ? ".trans" : "", register_list(0, what.outputs), what.outputs);
    case store_matrices: return "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};";
    case intrinsic_kind::warp_product: return cuda::warp_product(what, arch);
    case intrinsic_kind::group_product: return cuda::group_product(what, operand_count);
    case take_ticket: break;
  }
  return "";
}

}  // namespace

std::string tensor_map_name(std::size_t index) { return fmt::format("map{}", index); }
std::string counters_name(std::string_view symbol) { return fmt::format("{}_counters", symbol); }

std::string intrinsic_statement(const ir::function& f, ir::value v, std::span<const std::string> operands,
                                std::string_view symbol, int arch) {
  const auto what = f[v].as<ir::intrinsic>();
  if (what.kind == intrinsic_kind::take_ticket) {
    return fmt::format("{0} = {3} != 0 ? atomicInc(&{4}[{3}], {1}) : {2};", operands[0], operands[1],
                       operands[2], counter_name, counters_name(symbol));
  }
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
  const bool has_map = what.kind == intrinsic_kind::tensor_load || what.kind == intrinsic_kind::paired_load ||
                       what.kind == intrinsic_kind::tensor_store || what.kind == intrinsic_kind::prefetch_map;
  if (has_map) inputs.push_back(fmt::format(R"("l"(&{}))", tensor_map_name(what.detail)));
  for (std::size_t n = has_map ? 1 : 0; n < operands.size(); ++n) {
    const std::string_view use = n >= what.outputs ? "" : what.accumulates() ? "+" : "=";
    (use.empty() ? inputs : outputs)
        .push_back(fmt::format(R"("{}{}"({}))", use, register_class(f[f.operand(v, n)].type), operands[n]));
  }
  return fmt::format(R"(asm volatile("{}" : {} : {}{});)", ptx_of(what, operands.size(), arch),
                     fmt::join(outputs, ", "), fmt::join(inputs, ", "),
                     what.kind == intrinsic_kind::warp_product ? "" : R"( : "memory")");
}

}  // namespace kerjit::jit::cuda
