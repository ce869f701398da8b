#include "jit/passes/simplify/expression_table.hpp"

#include <algorithm>
#include <utility>

namespace kerjit::jit::passes {
namespace {

std::uint32_t hash_of(const expression& e) {
  constexpr std::uint64_t mixer = 0x9E3779B97F4A7C15;
  std::uint64_t h = e.immediate * mixer;
  h = (h ^ (h >> 32)) + (static_cast<std::uint64_t>(e.op) << 8) + static_cast<std::uint64_t>(e.type);
  for (const ir::value operand : e.operands) h = (h * mixer) + operand;
  return static_cast<std::uint32_t>((h * mixer) >> 32);
}

}  // namespace

std::uint32_t expression_table::number_of(const expression& e) {
  std::uint32_t* number = nullptr;
  if (e.operands[0] != ir::no_value) {
    // An absent operand wraps to 0.
    const ir::value end = std::max({e.operands[0] + 1, e.operands[1] + 1, e.operands[2] + 1});
    if (end > first_user_.size()) first_user_.resize(2UL * end, nothing);
    number = &first_user_[end - 1];
  }
  if (number == nullptr || (*number != nothing && known_[*number] != e)) number = &hashed_number_of(e);
  if (*number == nothing) {
    *number = static_cast<std::uint32_t>(known_.size());
    known_.push_back(e);
  }
  return *number;
}

template <class Matches>
expression_table::hashed& expression_table::probe(std::uint32_t hash, Matches matches) {
  for (std::size_t n = hash;; ++n) {
    hashed& place = others_[n & (others_.size() - 1)];
    if (place.number == nothing || (place.hash == hash && matches(place.number))) return place;
  }
}

std::uint32_t& expression_table::hashed_number_of(const expression& e) {
  if (2 * other_count_ == others_.size()) {
    for (const hashed& each : std::exchange(others_, std::vector<hashed>(2 * others_.size()))) {
      if (each.number != nothing) probe(each.hash, [](std::uint32_t /*other*/) { return false; }) = each;
    }
  }
  const std::uint32_t hash = hash_of(e);
  hashed& place = probe(hash, [&](std::uint32_t number) { return known_[number] == e; });
  if (place.number == nothing) ++other_count_;
  place.hash = hash;
  return place.number;
}

}  // namespace kerjit::jit::passes
