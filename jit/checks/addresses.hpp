// The checks of one address: its bounds, its alignment, and the promises made about it.
#pragma once

#include <cstdint>

#include "jit/checks/extents.hpp"

namespace kerjit::jit::checks {

class address_checks {
 public:
  explicit address_checks(instrumenter& out) : out_{out}, f_{*out.original}, extents_{out} {}

  void before(ir::value v);
  void after(ir::value v) { extents_.follow(v); }

 private:
  /// `size_bytes` from `start` on.
  struct piece {
    ir::value start;
    std::uint64_t size_bytes;
  };

  [[nodiscard]] piece without_constant_offsets(piece accessed) const;
  [[nodiscard]] bool carries_bound(ir::value v) const;
  [[nodiscard]] bool spans_its_memory(ir::value address) const;

  bool check_indices(ir::value access, piece accessed);
  void check_index(ir::value access, ir::value address);
  void check_memory(ir::value access, piece accessed);
  void check_alignment(ir::value v, std::uint64_t wanted, const std::string& subject);
  void check_no_alias(ir::value access);
  void check_peer(ir::value v);

  instrumenter& out_;
  const ir::function& f_;
  extents extents_;
};

}  // namespace kerjit::jit::checks
