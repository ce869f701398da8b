// What inline PTX is taken to touch.
#include <gtest/gtest.h>

#include "dsl/ir/parse.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/analysis/signals.hpp"
#include "support/words.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// The operands are: %0, an output that holds `a`; %1, the span `a`; %2, the const span `b`; %3, a pointer to
/// work-group memory; and %4, an integer.
ir::function kernel_with(const std::string& ptx, const std::string& statement = "") {
  ir::function f = ir::parse(R"(kernel "k"
    .parameters {kind=span offset=72 size_bytes=16 element_bytes=4 element_alignment=4}
    .parameters {kind=span offset=88 size_bytes=16 element_bytes=4 element_alignment=4 is_const}
    .argument_bytes 104
    %a = ptr argument #72
    %b = ptr argument #88
    %n = i64 constant 64
    %local = ptr local_memory %n align 4
    inline_ptx %a %a %b %local %n )" +
                             support::quote(ptx) + " outputs 1 " + statement);
  jit::describe_body(f);
  return f;
}

/// Such as "a:rw ?:r", where the last stands for memory that no parameter describes.
std::string touched_by(const std::string& ptx, const std::string& statement = "") {
  const ir::metadata kernel = kernel_with(ptx, statement).metadata;
  std::string text;
  const auto add = [&](const std::string& name, bool read, bool written) {
    if (read || written) text += name + (read ? "r" : "") + (written ? "w" : "");
  };
  add(" a:", kernel.parameters[0].read, kernel.parameters[0].written);
  add(" b:", kernel.parameters[1].read, kernel.parameters[1].written);
  add(" ?:", kernel.uses.reads_unknown, kernel.uses.writes_unknown);
  return std::string{support::trimmed(text)};
}

TEST(ptx_memory, is_none_for_other_state_spaces_and_for_hints) {
  for (const char* ptx :
       {"add.u64 %0, %0, 1;", "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {r0, r1, r2, r3}, [%4];",
        "stmatrix.sync.aligned.m8n8.x1.b16 [%4], {r0};", "ld.shared::cta.u64 %0, [%4+8];", "st.u32 [%3], 0;",
        "{ .reg .pred p; .shared .b8 room[16]; again: @!p atom.shared.add.u32 r, [room], 1; }",
        "mbarrier.arrive.b64 _, [%4];", "cp.async.mbarrier.arrive.shared.b64 [%4];",
        "prefetch.global.L2 [%4];", "cp.async.bulk.prefetch.L2.global [%4], 64;",
        "ld.const.u64 %0, [%4]; st.local.u32 [%4], 0;",
        "// st.global.u32 [%4], 0;\n/* [%1] */ mov.u64 %0, 0;"})
    EXPECT_EQ(touched_by(ptx), "") << ptx;
}

TEST(ptx_memory, follows_pointer_operands) {
  EXPECT_EQ(touched_by("ld.global.nc.L1::no_allocate.u64 %0, [%2];"), "b:r");
  EXPECT_EQ(touched_by("ld.u64 %0, [ %2 + -8 ];\n\tst.global.u64 [%1+16], %0;"), "a:w b:r");
  EXPECT_EQ(touched_by("red.global.add.u32 [%1], 1;"), "a:rw");
  EXPECT_EQ(touched_by("cp.async.cg.shared.global [%4], [%2], 16; cp.async.wait_all;"), "b:r");
  EXPECT_EQ(
      touched_by("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%4], [%2], 64, [%4];"),
      "b:r");
  EXPECT_EQ(touched_by("cp.async.bulk.global.shared::cta.bulk_group [%1], [%4], 64;"), "a:w");
  EXPECT_EQ(touched_by("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%1], [%4], 64;"), "a:rw");
  EXPECT_EQ(touched_by("wmma.store.d.sync.aligned.row.m16n16k16.f32 [%1], {r0, r1};"), "a:w");
}

TEST(ptx_memory, is_anything_where_the_text_leaves_a_doubt) {
  EXPECT_EQ(touched_by("ld.global.u64 %0, [%4];"), "?:r");
  EXPECT_EQ(touched_by("ld.u32 shared, [%4];"), "?:r");
  EXPECT_EQ(touched_by("ld.u32 r, [%9];"), "?:r");
  EXPECT_EQ(touched_by("mov.u64 %0, %2; st.u32 [%0], 0;"), "?:w");
  EXPECT_EQ(touched_by("ld.shared.u64 t, [%4]; st.global.u32 [t], 0;"), "?:w");
  EXPECT_EQ(touched_by("cp.async.bulk.tensor.1d.shared::cluster.global [%4], [%2, {0}], [%4];"), "?:r");
  for (const char* ptx : {"sust.b.1d.b32.trap [%1, {0}], 0;", "call.uni helper, ();", "[%1], 0;", "[",
                          "prefetch.L2 [%1]; discard.global.L2 [%1], 128;", ".loc 1 2 3\n st.u32 [%1], 0;",
                          ".pragma \"//\"; st.u32 [%1], 0;", "cp.async [%1], [%2];"})
    EXPECT_EQ(touched_by(ptx), "?:rw") << ptx;
}

TEST(ptx_memory, is_what_the_user_states) {
  const std::string computed = "add.u64 t, %1, %4; st.u32 [t], 0;";
  EXPECT_EQ(touched_by(computed, "touches operands"), "a:rw b:r");
  EXPECT_EQ(touched_by(computed, "touches none"), "");
  EXPECT_EQ(touched_by("st.u32 [%1], 0;", "touches anything"), "?:rw");
}

TEST(ptx_memory, signals_as_an_atomic_does) {
  const auto signals = [](const char* ptx) { return jit::find_signals(kernel_with(ptx)); };
  EXPECT_EQ(signals("st.u32 [%1], 1; ld.u64 %0, [%2];"), ir::signals{});
  EXPECT_EQ(signals("st.release.sys.u32 [%1], 1;"), ir::signals{.sent = 1});
  EXPECT_EQ(signals("again: ld.volatile.u32 r, [%2]; setp.eq.u32 p, r, 0; @p bra again;"),
            (ir::signals{.received = 2, .polled = 2}));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
