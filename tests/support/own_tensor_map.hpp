// A kernel that uses Hopper's copy engine and matrix instruction through its own PTX.
#pragma once

#include <kerjit/dsl.hpp>

#include <cstdint>

namespace kerjit::test {

/// As CUtensorMap.
struct alignas(64) own_tensor_map {
  std::uint64_t opaque[16];
};
KJ_STRUCT(own_tensor_map, opaque)

struct alignas(1024) swizzled_rows {
  std::uint32_t words[256];
};
KJ_STRUCT(swizzled_rows, words)

/// The map describes 64 x 64 halves, swizzled by 128 bytes. Of 128 items, each gives its first sum of the
/// first 16 columns times the transposition of their first 8 rows.
inline void multiply_by_own_ptx(nd_item<1> it, span<float> out, const var<own_tensor_map>& map) {
  work_group_static<swizzled_rows[8]> matrix;
  work_group_static<std::uint64_t> arrived;
  const auto rows = shared_address(&matrix[0].words[0]);
  const auto gate = shared_address(&arrived);
  $if (it.get_local_id(0) == 0) {
    ptx("mbarrier.init.shared.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 8192;"
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2, {%3, %3}], "
        "[%0];",
        outputs{}, inputs{gate, rows, &map.opaque[0], 0});
  }
  group_barrier(it.get_group());
  ptx("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }", outputs{},
      inputs{gate});
  const auto descriptor = cast<std::uint64_t>((rows & 0x3ffff) >> 4) | 0x4000'0040'0001'0000UL;
  var<vec<float, 4>> sums;
  ptx("wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 0, 1, 1, 0, 0;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
      outputs{sums}, inputs{descriptor});
  out[it.get_local_id(0)] = sums[0];
}

}  // namespace kerjit::test
