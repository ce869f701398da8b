// Tile kernels on the GPU. With KERJIT_DISABLE_PASSES=use_warpgroups,use_tensor_copies, Hopper takes the
// other GPUs' path.
#include "bench/tiles/contest.hpp"

int main(int argc, char** argv) {
  namespace tiled = kerjit::bench::tiled;
  return kerjit::bench::run("Tile kernels", argc, argv, [](kerjit::bench::report& results) {
    tiled::contest run{results, "tile_peers.py"};
    for (const auto& part : {tiled::products, tiled::epilogues, tiled::attention, tiled::paged_decode,
                             tiled::rows, tiled::four_bits, tiled::cold_compiles})
      part(run);
  });
}
