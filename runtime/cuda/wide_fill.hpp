// The kernel that fills memory with a pattern of 8 or 16 bytes.
#pragma once

#include <cstdint>

namespace kerjit::backend::cuda {

/// The driver's own fills stop at patterns of four bytes. This one writes `even` and `odd` words in turn.
struct wide_fill {
  void* to;
  std::uint64_t words;
  std::uint64_t even;
  std::uint64_t odd;
};

/// PTX, so that filling a buffer needs no NVRTC.
inline constexpr const char* wide_fill_ptx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry kerjit_fill(.param .align 8 .b8 fill[32]) {
  .reg .b32 group, groups, size, item;
  .reg .b64 to, words, even, odd, word, i, step, t;
  .reg .pred p;
  mov.u32 group, %ctaid.x;
  mov.u32 groups, %nctaid.x;
  mov.u32 size, %ntid.x;
  mov.u32 item, %tid.x;
  cvt.u64.u32 t, item;
  mad.wide.u32 i, group, size, t;
  mul.wide.u32 step, groups, size;
  ld.param.b64 to, [fill];
  ld.param.b64 words, [fill + 8];
  ld.param.b64 even, [fill + 16];
  ld.param.b64 odd, [fill + 24];
  and.b64 t, i, 1;
  setp.eq.u64 p, t, 0;
  selp.b64 word, even, odd, p;
next:
  setp.ge.u64 p, i, words;
  @p ret;
  mad.lo.u64 t, i, 8, to;
  st.global.b64 [t], word;
  add.u64 i, i, step;
  bra next;
})";

}  // namespace kerjit::backend::cuda
