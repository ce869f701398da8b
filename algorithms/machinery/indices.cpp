#include "algorithms/machinery/indices.hpp"

#include <kerjit/dsl/math.hpp>

#include <fmt/core.h>

#include <array>

namespace kerjit::algorithms {

checked_index::checked_index(const value& given, const index& extent) : given_{given}, extent_{extent} {
  auto offset = given.last<std::uint64_t>();
  if (given.types().front() == ir::type::i64)
    offset += cast<std::uint64_t>(extent & (given.last<std::int64_t>() >> 63));
  offset_ = min(offset, cast<std::uint64_t>(extent));
}

void checked_index::require_inside(std::string_view algorithm) const {
  KJ_IF (offset_ == extent_) {
    if (given_.types().front() == ir::type::u64) {
      KJ_IF (given_.last<std::int64_t>() < 0)
        detail::emit_with_text(ir::opcode::fault, ir::type::none, {},
                               fmt::format("{} was given an index of 2^63 or more", algorithm));
    }
    const std::array numbers{given_.last<std::int64_t>().node, extent_.node};
    detail::emit_with_text(ir::opcode::fault, ir::type::none, {numbers.data(), numbers.size()},
                           fmt::format("{} was given the index \v for an axis of \v elements", algorithm));
  }
}

}  // namespace kerjit::algorithms
