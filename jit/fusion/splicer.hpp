// Copies one kernel's instructions into another, which has its parameters elsewhere.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/ir/builder.hpp"

namespace kerjit::jit::fusion {

class splicer {
 public:
  /// `slots` has the number of each of `from`'s parameters in `out`'s metadata. All three outlive it.
  splicer(ir::builder& out, const ir::function& from, std::span<const std::uint16_t> slots);

  /// Emits `v` over what its operands became.
  ir::value copy(ir::value v) { return became[v] = emit(v, from_.operands(v), became); }
  /// Emits an affine address anew, with all that leads to it, so it may be used outside its region.
  ir::value copy_address(ir::value v);
  /// What `v` became, for a later kernel's code to use. A compiler would evaluate that kernel's functions of
  /// a constant itself, and not always to the device's bits, so a constant float is hidden from it.
  ir::value handed_over(ir::value v);

  std::vector<ir::value> became;

 private:
  ir::value emit(ir::value v, std::span<const ir::value> inputs, const std::vector<ir::value>& names);

  ir::builder& out_;
  const ir::function& from_;
  std::span<const std::uint16_t> slots_;
  std::vector<bool> is_affine_;
  std::vector<bool> is_constant_;
  std::uint32_t first_string_;
  std::uint32_t first_location_;
};

/// Adds it at the end of the argument block.
void append_parameter(ir::metadata& kernel, ir::parameter added);

/// Makes `kernel` describe itself joined with `guest`, and returns the slots of the guest's parameters.
std::vector<std::uint16_t> take_in(ir::metadata& kernel, const ir::metadata& guest, bool guest_runs_first);

/// Such as "scale + relu x3", shortened if it is long.
std::string joined_name(std::span<const std::string_view> names);

}  // namespace kerjit::jit::fusion
