// The global memory that the text of inline PTX may touch.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace kerjit::jit {

/// An address in brackets that may lie in global memory.
struct ptx_access {
  /// N, if the address is %N with at most a constant offset, and only memory near it is touched.
  std::optional<std::uint32_t> operand;
  bool reads = true;
  bool writes = true;
  /// It is atomic, volatile or ordered, so it may be how the kernel talks to something that runs beside it.
  bool synchronises = false;

  friend bool operator==(const ptx_access&, const ptx_access&) = default;
};

/// In the text's order. Whatever it does not know for certain may read and write anything.
std::vector<ptx_access> find_ptx_accesses(std::string_view ptx);

}  // namespace kerjit::jit
