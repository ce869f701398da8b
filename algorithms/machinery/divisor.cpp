#include "algorithms/machinery/divisor.hpp"

#include <kerjit/dsl/bits.hpp>

#include <algorithm>
#include <bit>

namespace kerjit::algorithms {

bool has_few_elements(const sizes& shape) { return product(shape) <= std::int64_t{1} << 30; }

divisor divisor::passed(launcher& call, std::int64_t by, bool narrow) {
  const auto extent = static_cast<std::uint64_t>(std::max<std::int64_t>(by, 2));
  const auto bits = static_cast<int>(std::bit_width(extent - 1));
  __extension__ const auto multiplier =
      (static_cast<unsigned __int128>(1) << ((narrow ? 31 : 63) + bits)) / extent + 1;
  return {call.pass_number(by), call.pass_number(static_cast<std::int64_t>(multiplier)),
          call.pass_number(bits - 1), narrow};
}

index divisor::take_remainder(index& dividend) const {
  const index whole = dividend;
  if (is_narrow) {
    using word = std::uint32_t;
    const var<word> quotient =
        mul_hi(cast<word>(whole), cast<word>(*multiplier)) >> (cast<word>(*shift) & 31U);
    dividend = quotient;
    return index{cast<word>(whole) - (quotient * cast<word>(*extent))};
  }
  dividend = mul_hi(cast<std::uint64_t>(whole), cast<std::uint64_t>(*multiplier)) >> (*shift & 63);
  return whole - (dividend * *extent);
}

}  // namespace kerjit::algorithms
