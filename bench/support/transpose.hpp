// The tiled transpose of an n x n matrix, where 32 divides n.
#pragma once

#include <kerjit/kerjit.hpp>

namespace kerjit::bench {

inline void launch_transpose(queue& q, const view<float>& to, const view<float>& from, int side) {
  static const kernel k{"transpose", properties{work_group_size<8, 32>},
                        [](nd_item<2> it, span<float> out, span<const float> in, var<int> n) {
                          work_group_static<float[32][33]> tile;
                          const auto y = it.get_local_id(0);
                          const auto x = it.get_local_id(1);
                          const auto row = it.get_group(0) * 32;
                          const auto column = it.get_group(1) * 32;
                          for (int d = 0; d < 32; d += 8) tile[y + d][x] = in[(row + y + d) * n + column + x];
                          group_barrier(it.get_group());
                          for (int d = 0; d < 32; d += 8)
                            out[(column + y + d) * n + row + x] = tile[x][y + d];
                        }};
  q.launch(k, nd_range{{side / 4, side}, {8, 32}}, to, from, side);
}

}  // namespace kerjit::bench
