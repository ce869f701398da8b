// Follows each pointer's place in the memory that it was derived from, in integers beside it. Converting the
// pointer itself would keep private arrays out of registers. What no check uses is dead code.
#pragma once

#include <cstdint>
#include <vector>

#include "jit/checks/instrumenter.hpp"

namespace kerjit::jit::checks {

/// Two i64 values, or for a pointer variable two variables.
struct extent {
  ir::value offset_bytes = ir::no_value;
  ir::value size_bytes = ir::no_value;  ///< Negative if it is not known.
};

class extents {
 public:
  explicit extents(instrumenter& out)
      : out_{out}, f_{*out.original}, of_(f_.size()), alignment_(f_.size(), 1) {}

  /// Call it after each source instruction has been copied.
  void follow(ir::value v);

  [[nodiscard]] const extent& of(ir::value pointer) const { return of_[pointer]; }
  /// What a source pointer is certain to be a multiple of.
  [[nodiscard]] std::uint64_t alignment_of(ir::value pointer) const { return alignment_[pointer]; }

  /// The span, ptr, mdspan or local_span parameter whose first element a source pointer is, or null.
  [[nodiscard]] const ir::parameter* parameter_of(ir::value v) const;
  /// Of the view that it was given; one element for a raw address, or for a ptr to part of an allocation.
  extent view_of(const ir::parameter& memory);

 private:
  ir::value stated_size(const ir::parameter& memory);
  extent reach_of(const ir::parameter& memory);
  extent derive(ir::value v);
  ir::value size_of_root(ir::value v);
  [[nodiscard]] std::uint64_t derive_alignment(ir::value v) const;

  instrumenter& out_;
  const ir::function& f_;
  std::vector<extent> of_;
  std::vector<std::uint64_t> alignment_;
};

}  // namespace kerjit::jit::checks
