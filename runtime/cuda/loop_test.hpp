// The kernel that ends each pass of a loop in a graph.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace kerjit::backend::cuda {

/// The loop goes on unless `flag` points to false, or `has_failed` to anything but 0. Either may be null.
struct loop_test {
  CUgraphConditionalHandle condition;
  const bool* flag;
  const std::uint32_t* has_failed;
};

/// The driver supplies the function that it calls.
inline constexpr const char* loop_test_ptx = R"(
.version 7.0
.target sm_75
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 condition, .param .b32 value);
.visible .entry kerjit_test(.param .align 8 .b8 test[24]) {
  .reg .b32 goes_on, failure;
  .reg .b64 condition, flag, has_failed;
  .reg .pred p;
  .param .b64 first;
  .param .b32 second;
  ld.param.b64 condition, [test];
  ld.param.b64 flag, [test + 8];
  ld.param.b64 has_failed, [test + 16];
  mov.b32 goes_on, 1;
  mov.b32 failure, 0;
  setp.ne.u64 p, flag, 0;
  @p ld.global.u8 goes_on, [flag];
  setp.ne.u64 p, has_failed, 0;
  @p ld.volatile.global.u32 failure, [has_failed];
  setp.eq.u32 p, failure, 0;
  selp.b32 goes_on, goes_on, 0, p;
  st.param.b64 [first], condition;
  st.param.b32 [second], goes_on;
  call.uni cudaGraphSetConditional, (first, second);
  ret;
})";

}  // namespace kerjit::backend::cuda
