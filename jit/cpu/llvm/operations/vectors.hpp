// Moving values between lanes, and masks. A mask is a vector of i1.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "jit/cpu/llvm/operations/code.hpp"

namespace kerjit::jit::cpu {

/// 0, 1, 2 and so on.
term lane_numbers(code& c, unsigned bits, unsigned lanes);
term element_at(term vector, term index);
term element_at(term vector, unsigned index);

/// Lane k of the result is lane `source(k)` of `a` followed by `b`.
term permute(term a, term b, unsigned lanes, const std::function<int(int)>& source);
term slice(term vector, unsigned first, unsigned lanes);
/// The parts have one type, and their number is a power of two.
term concatenate(std::vector<term> parts);
/// Lane k of the result is lane `sources[k]` of `vector`, modulo its length.
term shuffle(term vector, term sources);

/// The mask of the first `count` lanes, an i64 from 0 to `lanes`.
term first_lanes(term count, unsigned lanes);
/// An integer with a bit per lane.
term mask_bits(term mask);
term mask_from_bits(term bits, unsigned lanes);
term any_of(term mask);
term all_of(term mask);

using term_function = std::function<term(std::span<const term>)>;

/// Emits a loop that calls `body` on the elements of each active lane, lowest first; a scalar input is passed
/// as it is. Gives `others` with those lanes replaced by the results, or nothing if `others` is empty.
term for_each_lane(term mask, std::span<const term> inputs, term others, const term_function& body);

/// Applies `body` to pieces that fill one register each. The inputs have one type, which may be scalar.
term by_register(std::span<const term> inputs, const term_function& body);

}  // namespace kerjit::jit::cpu
