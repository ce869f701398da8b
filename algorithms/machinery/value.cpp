#include "algorithms/machinery/value.hpp"

#include <kerjit/dsl/sub_group_algorithms.hpp>

#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {

using detail::handle;
using detail::snapshot;

var<int> own_lane() { return sub_group{}.get_local_linear_id(); }
var<int> own_warp() { return sub_group{}.get_group_linear_id(); }
var<int> own_id() { return cast<int>(nd_item<1>{}.get_local_id(0)); }

value::value(const snapshot& parts) {
  for (std::size_t n = 0; n < parts.types.size(); ++n) parts_.add(parts.handles[n], parts.types[n]);
}

value& value::operator=(value other) {
  for (std::size_t n = 0; n < size(); ++n) detail::assign(parts_.handles[n], other.parts_.handles.at(n));
  return *this;
}

value value::zeros(const std::vector<ir::type>& types) {
  value result;
  for (const ir::type type : types) result.parts_.add(detail::literal(type, 0), type);
  return result;
}

value value::slice(std::size_t first, std::size_t count) const {
  value result;
  for (std::size_t n = first; n < first + count; ++n) result.parts_.add(parts_.handles.at(n), types()[n]);
  return result;
}

void value::append(const value& more) {
  for (std::size_t n = 0; n < more.size(); ++n) parts_.add(more.parts_.handles[n], more.types()[n]);
}

value value::followed_by(const value& more) const {
  value longer = *this;
  longer.append(more);
  return longer;
}

value select(const var<bool>& test, const value& if_true, const value& if_false) {
  snapshot chosen = if_true.parts();
  for (std::size_t n = 0; n < if_true.size(); ++n) {
    chosen.handles[n] = detail::emit(ir::opcode::select, chosen.types[n],
                                     {test.node, chosen.handles[n], if_false.parts().handles.at(n)});
  }
  return value{chosen};
}

value shuffled(const value& x, const var<int>& lane) {
  snapshot moved = x.parts();
  for (handle& part : moved.handles) part = detail::shuffle(part, lane);
  return value{moved};
}

std::vector<ir::type> types_of(const element_type& type) {
  return type.load({.from = detail::initializer::kind::unset}).types;
}

typed_memory typed_memory::local(const element_type& type, int count) {
  const handle size = detail::literal(std::int64_t{count});
  return {type, detail::allocate(ir::opcode::local_memory, size, type.size_bytes, type.alignment), size};
}

detail::initializer typed_memory::place(const index& i, std::size_t alignment) const {
  handle address = detail::element_address(first_, i.node, type_->size_bytes, &size_);
  if (alignment > type_->alignment)
    address = detail::emit(ir::opcode::assume_aligned, ir::type::pointer, {address}, alignment);
  return detail::memory_initializer(address, alignment);
}

local_values::local_values(std::vector<ir::type> types, int count)
    : types_{std::move(types)}, count_{detail::literal(std::int64_t{count})} {
  for (const ir::type type : types_)
    arrays_.push_back(detail::allocate(ir::opcode::local_memory, count_, ir::size_of(type), 16));
}

handle local_values::place(std::size_t part, const var<int>& i) const {
  const std::uint32_t size_bytes = ir::size_of(types_[part]);
  const handle address = detail::element_address(arrays_[part], index{i}.node, size_bytes, &count_);
  return detail::bind(detail::memory_initializer(address, size_bytes), types_[part]);
}

value local_values::load(const var<int>& i) const {
  snapshot parts;
  for (std::size_t n = 0; n < types_.size(); ++n) parts.add(place(n, i), types_[n]);
  return value{parts};
}

value local_values::load_of_peer(const var<int>& i, const var<int>& peer) const {
  local_values theirs = *this;
  for (handle& each : theirs.arrays_)
    each = detail::emit(ir::opcode::peer_address, ir::type::pointer, {each, peer.node});
  return theirs.load(i);
}

void local_values::store(const var<int>& i, const value& x) const {
  for (std::size_t n = 0; n < types_.size(); ++n) {
    handle target = place(n, i);
    detail::assign(target, x.parts().handles.at(n));
  }
}

value pinned(const value& loaded) {
  value held = value::zeros(loaded.types());
  if (loaded.size() == 0) return held;
  KJ_IF (true) held = loaded;
  return held;
}

}  // namespace kerjit::algorithms
