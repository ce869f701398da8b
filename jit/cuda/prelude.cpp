#include "jit/cuda/prelude.hpp"

#include <fmt/core.h>

#include <ranges>
#include <vector>

namespace kerjit::jit::cuda {
namespace {

struct helper {
  std::string name;
  std::string definition;
};

constexpr std::string_view type_names = R"(using i8 = signed char;  using u8 = unsigned char;
using i16 = short;       using u16 = unsigned short;
using i32 = int;         using u32 = unsigned;
using i64 = long long;   using u64 = unsigned long long;
using f16 = u16;         using bf16 = u16;
using f32 = float;       using f64 = double;
using ptr = char*;
)";

helper approximation(std::string_view name, std::string_view instruction) {
  return {fmt::format("kj_fast_{}", name), fmt::format(R"(__device__ inline f32 kj_fast_{}(f32 x) {{
  asm("{}.f32 %0, %0;" : "+f"(x));
  return x;
}})",
                                                       name, instruction)};
}

/// CUDA's own __ldcs and kin do not tell the compiler that they touch memory.
helper hinted_load(std::string_view hint) {
  return {fmt::format("kj_load_{}", hint),
          fmt::format(R"(template <class T> __device__ inline T kj_load_{0}(ptr p) {{
  uint4 r;
  if (sizeof(T) == 16) asm volatile("ld.global.{0}.v4.b32 {{%0, %1, %2, %3}}, [%4];" : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "l"(p) : "memory");
  if (sizeof(T) == 8) asm volatile("ld.global.{0}.v2.b32 {{%0, %1}}, [%2];" : "=r"(r.x), "=r"(r.y) : "l"(p) : "memory");
  if (sizeof(T) <= 4) asm volatile("ld.global.{0}.u%2 %0, [%1];" : "=r"(r.x) : "l"(p), "n"(8 * sizeof(T)) : "memory");
  return kj_load_bytes<T>((ptr)&r);
}})",
                      hint)};
}

helper hinted_store(std::string_view hint) {
  return {fmt::format("kj_store_{}", hint),
          fmt::format(R"(template <class T> __device__ inline void kj_store_{0}(ptr p, T x) {{
  uint4 r = {{}};
  memcpy(&r, &x, sizeof x);
  if (sizeof(T) == 16) asm volatile("st.global.{0}.v4.b32 [%0], {{%1, %2, %3, %4}};" :: "l"(p), "r"(r.x), "r"(r.y), "r"(r.z), "r"(r.w) : "memory");
  if (sizeof(T) == 8) asm volatile("st.global.{0}.v2.b32 [%0], {{%1, %2}};" :: "l"(p), "r"(r.x), "r"(r.y) : "memory");
  if (sizeof(T) <= 4) asm volatile("st.global.{0}.u%2 [%0], %1;" :: "l"(p), "r"(r.x), "n"(8 * sizeof(T)) : "memory");
}})",
                      hint)};
}

/// `reach` is the suffix of CUDA's functions for a scope.
helper exact_atomic_add(std::string_view reach) {
  return {
      fmt::format("kj_atomic{}_add", reach),
      fmt::format(
          R"(// On global memory the hardware's sum flushes subnormal numbers, which can show only if x is tiny.
__device__ inline f32 kj_atomic{0}_add(ptr p, f32 x) {{
  if (!(fabsf(x) < 0x1p-100f)) return atomicAdd{0}((f32*)p, x);
  for (u32 seen = *(volatile u32*)p;;) {{
    const u32 sum = __float_as_uint(__uint_as_float(seen) + x);
    const u32 found = sum == seen ? seen : atomicCAS{0}((u32*)p, seen, sum);
    if (found == seen) return __uint_as_float(seen);
    seen = found;
  }}
}})",
          reach)};
}

helper to_bfloat16(int arch) {
  return {"kj_to_bf16", arch >= 80 ? R"(__device__ inline bf16 kj_to_bf16(f32 x) {
  bf16 r;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(r) : "f"(x));
  return r;
})"
                                   : R"(__device__ inline bf16 kj_to_bf16(f32 x) {
  const u32 bits = __float_as_uint(x);
  return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
})"};
}

/// `stem` is "min" or "max". Only floats, from sm_80 on, have an instruction that keeps a NaN.
helper propagating_extremum(std::string_view stem, int arch) {
  std::string definition = fmt::format(R"(template <class T> __device__ inline T kj_{0}imum(T a, T b) {{
  return a != a || b != b ? a + b : f{0}(a, b);
}})",
                                       stem);
  if (arch >= 80) {
    definition += fmt::format(R"(
__device__ inline f32 kj_{0}imum(f32 a, f32 b) {{
  asm("{0}.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}})",
                              stem);
  }
  return {fmt::format("kj_{}imum", stem), definition};
}

/// A helper may use those before it.
std::vector<helper> helpers(int arch) {
  return {
      {"kj_dynamic", "extern __shared__ __align__(128) char kj_dynamic[];"},
      {"kj_panels", "extern __shared__ __align__(1024) char kj_panels[];"},
      {"kj_tensor_map", "struct __align__(64) kj_tensor_map { u64 opaque[16]; };"},
      {"kj_shift_left", R"(template <class T> __device__ inline T kj_shift_left(T x, T n) {
  return (u64)n < 8 * sizeof(T) ? (T)((u64)x << n) : 0;
})"},
      {"kj_shift_right", R"(template <class T> __device__ inline T kj_shift_right(T x, T n) {
  return (u64)n < 8 * sizeof(T) ? x >> n : x >> (8 * sizeof(T) - 1) >> 1;
})"},
      {"kj_negate",
       R"(// ptxas may turn c + (-x >> n) into one instruction that gives another value, so it sees no negation.
template <class T> __device__ inline T kj_negate(T x) {
  if constexpr (sizeof(T) == 4) asm("not.b32 %0, %0; add.u32 %0, %0, 1;" : "+r"(x));
  else asm("not.b64 %0, %0; add.u64 %0, %0, 1;" : "+l"(x));
  return x;
})"},
      {"kj_mul_hi", R"(__device__ inline i32 kj_mul_hi(i32 a, i32 b) { return __mulhi(a, b); }
__device__ inline u32 kj_mul_hi(u32 a, u32 b) { return __umulhi(a, b); }
__device__ inline i64 kj_mul_hi(i64 a, i64 b) { return __mul64hi(a, b); }
__device__ inline u64 kj_mul_hi(u64 a, u64 b) { return __umul64hi(a, b); })"},
      propagating_extremum("min", arch),
      propagating_extremum("max", arch),
      approximation("sqrt", "sqrt.approx.ftz"),
      approximation("rsqrt", "rsqrt.approx.ftz"),
      approximation("exp2", "ex2.approx.ftz"),
      approximation("tanh", "tanh.approx"),
      {"kj_from_f16", R"(__device__ inline f32 kj_from_f16(f16 x) {
  f32 r;
  asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(x));
  return r;
})"},
      {"kj_to_f16", R"(__device__ inline f16 kj_to_f16(f32 x) {
  f16 r;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(r) : "f"(x));
  return r;
})"},
      to_bfloat16(arch),
      {"kj_round_to_odd",
       R"(// Keeps a trace of what it drops, so that rounding the result again is rounding once.
__device__ inline f32 kj_mark_inexact(f32 x, bool inexact) { return __uint_as_float(__float_as_uint(x) | inexact); }
__device__ inline f32 kj_round_to_odd(f64 x) { f32 r = __double2float_rz(x); return kj_mark_inexact(r, r != x); }
__device__ inline f32 kj_round_to_odd(i64 x) { f32 r = __ll2float_rz(x); return kj_mark_inexact(r, (i64)r != x); }
__device__ inline f32 kj_round_to_odd(u64 x) { f32 r = __ull2float_rz(x); return kj_mark_inexact(r, (u64)r != x); })"},
      exact_atomic_add("_block"),
      exact_atomic_add(""),
      exact_atomic_add("_system"),
      {"kj_load_bytes", R"(template <class T> __device__ inline T kj_load_bytes(ptr p) {
  T x;
  memcpy(&x, p, sizeof x);
  return x;
})"},
      {"kj_store_bytes",
       "template <class T> __device__ inline void kj_store_bytes(ptr p, T x) { memcpy(p, &x, sizeof x); }"},
      hinted_load("cs"),
      hinted_load("cg"),
      hinted_store("cs"),
      hinted_store("cg"),
      {"kj_root_barrier",
       R"(// A cooperative launch's driver puts a counter four bytes past the address in %envreg1 and %envreg2.
// Each round, the groups' additions sum to 2^31 and so flip its top bit.
__device__ inline void kj_root_barrier() {
  __syncthreads();
  if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
    u32 high, low, before, now;
    asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
    const u64 counter = ((u64)high << 32 | low) + 4;
    const u32 share = (blockIdx.x | blockIdx.y | blockIdx.z) == 0 ? 0x80000001u - gridDim.x * gridDim.y * gridDim.z : 1;
    asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;" : "=r"(before) : "l"(counter), "r"(share) : "memory");
    do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(counter) : "memory");
    while ((before ^ now) >> 31 == 0);
  }
  __syncthreads();
})"},
  };
}

}  // namespace

std::vector<std::string> helper_names() {
  std::vector<std::string> names;
  for (const helper& each : helpers(0)) names.push_back(each.name);
  return names;
}

std::string prelude_for(std::string_view kernels, int arch) {
  std::string needed;
  const std::vector<helper> all = helpers(arch);
  for (const helper& each : std::views::reverse(all)) {
    if (kernels.find(each.name) != std::string_view::npos || needed.find(each.name) != std::string::npos) {
      needed.insert(0, '\n' + each.definition + '\n');
    }
  }
  return std::string{type_names} + needed;
}

}  // namespace kerjit::jit::cuda
