#include "jit/cpu/llvm/operations/packet_value.hpp"

#include <utility>

#include "jit/cpu/llvm/operations/vectors.hpp"

namespace kerjit::jit::cpu {
namespace {

term advance(term start, term distance, ir::type t) {
  return t == ir::type::pointer ? offset(start, distance) : start + distance;
}

}  // namespace

term to_lead(term scalar, ir::type t) {
  return t == ir::type::pointer ? scalar : scalar.resized(64, is_signed(t));
}

std::vector<LLVMTypeRef> packet_value::part_types(const code& c) const {
  if (is_uniform()) return {c.type_of(type)};
  if (pattern.is_varying()) return {LLVMVectorType(c.type_of(type), width)};
  return std::vector(width / pattern.run, type == ir::type::pointer ? c.pointer_type() : c.integer_type(64));
}

term packet_value::vector() const {
  if (!has_runs()) return splat(parts[0], width);
  const term steps = lane_numbers(*parts[0].owner, 8 * size_of(type), pattern.run);
  std::vector<term> runs;
  for (std::uint32_t lane = 0; lane < width; lane += pattern.run) {
    const term lead = scalar_at(lane);
    runs.push_back(pattern.stride == 0 ? splat(lead, pattern.run)
                                       : advance(lead, steps * steps.like(pattern.stride), type));
  }
  return concatenate(std::move(runs));
}

term packet_value::wide_at(std::uint32_t lane) const {
  if (is_uniform()) return to_lead(parts[0], type);
  const term lead = parts[lane / pattern.run];
  const std::int64_t distance = pattern.stride * (lane % pattern.run);
  return distance == 0 ? lead : advance(lead, lead.owner->integer(64, distance), type);
}

term packet_value::scalar_at(std::uint32_t lane) const {
  if (is_uniform()) return parts[0];
  return size_of(type) == 8 ? wide_at(lane) : wide_at(lane).resized(32, false);
}

std::vector<term> packet_value::parts_for(const cpu::lane_pattern& weaker) const {
  if (weaker.is_uniform(width)) return parts;
  if (weaker.is_varying()) return {vector()};
  std::vector<term> leads;
  for (std::uint32_t lane = 0; lane < width; lane += weaker.run) leads.push_back(wide_at(lane));
  return leads;
}

}  // namespace kerjit::jit::cpu
