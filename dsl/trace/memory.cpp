// Arguments, addresses and places in memory.
#include <kerjit/dsl/pointer.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "dsl/trace/tracer.hpp"

namespace kerjit::detail {
namespace {

using ir::opcode;
using trace::node_id;
using trace::role;
using trace::tracer;

handle offset_bytes(handle base, std::int64_t bytes) {
  return bytes == 0 ? base : element_address(base, literal(bytes), 1, nullptr);
}

std::uint32_t alignment_at(const initializer& from) {
  const auto bits = static_cast<std::uint32_t>(from.offset) | from.alignment;
  return bits & -bits;
}

handle argument(opcode op, ir::type type, std::uint64_t offset) {
  const std::uint32_t size = ir::size_of(type);
  if (offset % size != 0) {
    std::vector<handle> bytes;
    for (std::uint32_t n = 0; n < size; ++n) bytes.push_back(emit(op, ir::type::u8, {}, offset + n));
    handle packed_member;
    repack({bytes.data(), bytes.size()}, type, {&packed_member, 1});
    return packed_member;
  }
  const ir::parameter* whole = ir::parameter_at(*tracer::current().kernel, offset);
  if (whole != nullptr && whole->kind == ir::parameter_kind::local_span) {
    return element_address(emit(opcode::dynamic_memory, type), emit(op, ir::type::i64, {}, offset), 1,
                           nullptr);
  }
  return emit(op, type, {}, offset);
}

/// Storage that exists already, as plain memory with its own address and alignment.
initializer rebased(const initializer& from) {
  if (from.from == initializer::kind::formal)
    return memory_initializer(bind(from, ir::type::pointer), ir::max_alignment);
  const std::uint32_t alignment = alignment_at(from);
  const handle start = convert(ir::type::pointer, offset_bytes(from.address, from.offset));
  return memory_initializer(
      alignment < 8 ? start : emit(opcode::assume_aligned, ir::type::pointer, {start}, alignment), alignment);
}

}  // namespace

initializer parameter_initializer(std::size_t parameter) {
  const ir::parameter& described = tracer::current().kernel->parameters[parameter];
  const bool is_constant = described.kind == ir::parameter_kind::constant;
  return {.from = is_constant ? initializer::kind::specialization : initializer::kind::argument,
          .offset = described.offset};
}

initializer memory_initializer(handle address, std::size_t alignment, cache_hint hint) {
  return {.from = initializer::kind::memory,
          .hint = hint,
          .alignment = static_cast<std::uint32_t>(std::min(alignment, ir::max_alignment)),
          .address = address};
}

array_home home_of_array(const initializer& from, std::size_t size_bytes, std::size_t alignment) {
  if (from.from == initializer::kind::memory || from.from == initializer::kind::formal) {
    const initializer place = rebased(from);
    tracer::current()[place.address.node].is_packed = place.alignment < alignment;
    return {place, true};
  }
  const auto reserve = [&] { return allocate(opcode::private_memory, literal(1), size_bytes, alignment); };
  if (from.from == initializer::kind::unset) return {memory_initializer(reserve(), alignment), true};
  if (from.from == initializer::kind::zero || from.from == initializer::kind::host_bytes)
    return {memory_initializer(reserve(), alignment), false};
  const auto [home, is_new] = tracer::current().argument_arrays.try_emplace({from.offset, size_bytes});
  if (is_new) home->second = reserve();
  return {memory_initializer(convert(ir::type::pointer, home->second), alignment), !is_new};
}

handle bind(const initializer& from, ir::type type) {
  tracer& t = tracer::current();
  switch (from.from) {
    case initializer::kind::zero:
    case initializer::kind::unset: break;
    case initializer::kind::host_bytes: {
      std::uint64_t bits = 0;
      std::memcpy(&bits, static_cast<const char*>(from.bytes) + from.offset, ir::size_of(type));
      return literal(type, bits);
    }
    case initializer::kind::argument: return argument(opcode::argument, type, from.offset);
    case initializer::kind::specialization: return argument(opcode::specialization, type, from.offset);
    case initializer::kind::formal: return t.handle_for(t.add_formal(type, std::nullopt));
    case initializer::kind::memory: {
      const ir::access how{.alignment = static_cast<std::uint16_t>(alignment_at(from)), .hint = from.hint};
      const node_id address = t.value(offset_bytes(from.address, from.offset));
      t.note(opcode::load, type, ir::encode(how));
      return t.handle_for(t.add(role::place, opcode::load, type, {address}, ir::encode(how)));
    }
  }
  return literal(type, 0);
}

handle element_address(const handle& base, handle index, std::size_t stride_bytes, const handle* bound) {
  tracer::current().storage(base);  // Refuses a static array.
  return bound == nullptr ? emit(opcode::address, ir::type::pointer, {base, index}, stride_bytes)
                          : emit(opcode::address, ir::type::pointer, {base, index, *bound}, stride_bytes);
}

handle strided_address(handle base, handle index, handle stride, handle bound, std::size_t element_bytes) {
  // The first address moves nothing: it only carries the bound.
  const handle checked = element_address(base, index, 0, &bound);
  return element_address(checked, compute(opcode::multiply, ir::type::i64, {index, stride}), element_bytes,
                         nullptr);
}

handle part_address(handle base, handle offset, handle count, handle bound, std::size_t element_bytes) {
  // As above, the first two move nothing.
  const handle end = compute(opcode::add, ir::type::u64, {offset, count});
  const handle last = compute(opcode::subtract, ir::type::u64, {end, literal(1)});
  const handle checked = element_address(element_address(base, offset, 0, &bound), last, 0, &bound);
  return element_address(checked, offset, element_bytes, nullptr);
}

handle scratch_address() { return emit(opcode::dynamic_memory, ir::type::pointer, {}, ir::scratch_tag); }

handle allocate(opcode op, handle count, std::size_t element_bytes, std::size_t alignment) {
  static std::atomic<std::uint32_t> allocations{0};
  const handle bytes = compute(opcode::multiply, ir::type::i64, {count, literal(element_bytes)});
  const ir::allocation tag{static_cast<std::uint32_t>(alignment),
                           op == opcode::local_memory ? ++allocations : 0};
  return emit(op, ir::type::pointer, {bytes}, ir::encode(tag));
}

handle allocate_lasting(std::size_t size_bytes, std::size_t alignment) {
  tracer& t = tracer::current();
  const std::size_t first = t.graph.nodes.size();
  const handle memory = allocate(opcode::private_memory, literal(1), size_bytes, alignment);
  for (trace::node& made : std::span{t.graph.nodes}.subspan(first)) made.epoch = made.region = 0;
  return memory;
}

}  // namespace kerjit::detail

namespace kerjit {

void assume_no_alias(const ptr<const void>& p, detail::site where) {
  trace::tracer& t = trace::tracer::current();
  t.locate(where);
  trace::node_id n = t.storage(p.node);
  while (t[n].op == ir::opcode::read && !t[n].is_written) n = t.graph.operands(n)[0];
  const ir::parameter* whole = t.kernel && t[n].op == ir::opcode::argument && !t[n].is_written
                                   ? ir::parameter_at(*t.kernel, t[n].immediate)
                                   : nullptr;
  if (whole == nullptr || !whole->is_global_memory())
    t.refuse("assume_no_alias takes a ptr parameter, or a span parameter's data()");
  t.kernel->parameters[whole - t.kernel->parameters.data()].no_alias = true;
}

}  // namespace kerjit
