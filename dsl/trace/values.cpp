// Making, reading, converting and assigning values.
#include <kerjit/dsl/trace.hpp>

#include <boost/container/small_vector.hpp>

#include <algorithm>

#include "dsl/library/extensions.hpp"
#include "dsl/trace/tracer.hpp"

namespace kerjit::detail {

using ir::opcode;
using trace::node_id;
using trace::role;
using trace::tracer;
using operand_list = boost::container::small_vector<node_id, 4>;

void locate(site where) { tracer::current().locate(where); }
void refuse(std::string_view problem) { tracer::current().refuse(problem); }
bool has_fast_math() {
  const auto& kernel = tracer::current().kernel;
  return kernel && kernel->declared.fast_math;
}
void* trace_storage(std::size_t size_bytes, std::size_t alignment) {
  return tracer::current().allocate(size_bytes, alignment);
}

std::size_t kernel_rank() {
  const tracer& t = tracer::current();
  return t.kernel ? t.kernel->rank : 0;
}

bool may_repeat() {
  const tracer& t = tracer::current();
  return !t.kernel || !t.loops.empty();
}

ir::type type_held(const handle& object) {
  tracer& t = tracer::current();
  return t[t.storage(object)].type;
}

handle literal(ir::type type, std::uint64_t bits) { return emit(opcode::constant, type, {}, bits); }

handle copy(const handle& from, site where) {
  tracer& t = tracer::current();
  const bool is_users = t.locate(where);
  const node_id made = t.read(t.storage(from));
  t[made].is_copy = true;
  t[made].is_users = is_users;
  return t.handle_for(made);
}

handle convert(ir::type type, const handle& value) {
  tracer& t = tracer::current();
  const node_id from = t.storage(value);
  if (t[from].type == ir::type::pointer && type == ir::type::boolean)
    return convert(type, emit(opcode::bit_cast, ir::type::u64, {value}));
  t.note(opcode::cast, type);
  return t.handle_for(t[from].type == type ? t.read(from) : t.cast(type, t.value(value)));
}

void assign(handle& target, handle value) {
  tracer& t = tracer::current();
  const node_id to = t.storage(target);
  const node_id from = t.storage(convert(t[to].type, value));
  t.note(opcode::write, t[to].type);
  t.log.end_call();
  // In the block that declared it, an object simply takes the new value's node.
  if (t.is_fresh(to) && !t[to].is_shared) {
    target.node = from;
    return;
  }
  t[to].is_written = true;
  const bool is_element = t.is_recent_element(to);
  const node_id write = t.add(role::statement, opcode::write, ir::type::none, {to, from});
  if (is_element) t[write].location = t[to].location;
}

handle address_of(const handle& object, bool in_memory_only) {
  tracer& t = tracer::current();
  const node_id n = t.storage(object);
  if (t[n].role != role::place && t[n].role != role::formal && in_memory_only) {
    t.refuse("this needs an element of memory, such as a[i], not a local variable");
  }
  t[n].is_addressed = true;
  t.note(opcode::address, ir::type::pointer);
  return t.handle_for(
      t.add(role::address_of, opcode::address, ir::type::pointer, {n}, in_memory_only ? 1 : 0));
}

handle emit_with_text(opcode op, ir::type type, list<const handle> operands, std::string_view text,
                      std::uint64_t immediate) {
  tracer& t = tracer::current();
  t.log.note(std::hash<std::string_view>{}(text));
  const handle made = emit(op, type, operands, immediate);
  t[made.node].text = t.text_index(text);
  return made;
}

handle emit(opcode op, ir::type type, list<const handle> operands, std::uint64_t immediate) {
  tracer& t = tracer::current();
  operand_list values;
  for (const handle operand : operands) values.push_back(t.value(operand));
  // Work-group memory has a number that no other run will give it.
  t.note(op, type, op == opcode::local_memory ? 0 : immediate);
  const ir::effect effect = ir::describe(op).effect;
  const bool floats = effect == ir::effect::none || effect == ir::effect::allocate || op == opcode::tile_load;
  return t.handle_for(t.add(floats ? role::expression : role::statement, op, type,
                            std::span{values.data(), values.size()}, immediate));
}

handle emit(opcode op, ir::type type, std::initializer_list<handle> operands, std::uint64_t immediate) {
  return emit(op, type, list<const handle>{operands.begin(), operands.size()}, immediate);
}

handle compute(opcode op, ir::type type, std::initializer_list<handle> operands, std::uint64_t immediate) {
  tracer& t = tracer::current();
  const ir::scalar_operation& scalar = *ir::describe(op).scalar;
  const bool is_16_bit_float = ir::is_float(type) && ir::size_of(type) == 2;
  // A float holds enough digits that rounding its result again is harmless; a fused one needs a double.
  const ir::type wide = op == opcode::fma ? ir::type::f64 : ir::type::f32;
  if (type == ir::type::bf16 && op == opcode::fma) return fused_bfloat16(operands);
  const ir::type working = is_16_bit_float ? wide : type;
  if (!scalar.accepts(working))
    t.refuse(std::string{ir::describe(op).name} + " does not take " + std::string{ir::name_of(type)});

  operand_list values;
  for (handle operand : operands) {
    const bool is_count = (op == opcode::shift_left || op == opcode::shift_right) && !values.empty();
    if (is_count && ir::size_of(type_held(operand)) > ir::size_of(type)) {
      operand = compute(opcode::min, ir::type::u64, {operand, literal(ir::type::u64, 64)});
    }
    values.push_back(t.cast(working, t.cast(type, t.value(operand))));
  }
  t.note(op, type, immediate);
  const bool compares = scalar.rule == ir::scalar_rule::compare;
  const node_id result = t.add(role::expression, op, compares ? ir::type::boolean : working,
                               std::span{values.data(), values.size()}, immediate);
  return t.handle_for(compares ? result : t.cast(type, result));
}

void repack(list<const handle> from, ir::type to, list<handle> results) {
  const std::uint32_t from_bytes = ir::size_of(type_held(*from.first));
  const std::uint32_t to_bytes = ir::size_of(to);
  const ir::type word = ir::unsigned_of_size(std::max({from_bytes, to_bytes, 4U}));
  const auto shifted = [&](opcode direction, handle bits, std::size_t bytes) {
    return compute(direction, word, {bits, literal(word, 8 * bytes)});
  };
  for (std::size_t n = 0; n < results.size; ++n) {
    const std::size_t start = n * to_bytes;
    handle bits = literal(word, 0);
    for (std::size_t byte = start; byte < start + to_bytes; byte += from_bytes) {
      const handle piece =
          emit(opcode::bit_cast, ir::unsigned_of_size(from_bytes), {from.first[byte / from_bytes]});
      const handle moved =
          shifted(opcode::shift_left, shifted(opcode::shift_right, piece, byte % from_bytes), byte - start);
      bits = compute(opcode::bit_or, word, {bits, moved});
    }
    const handle exact = convert(ir::unsigned_of_size(to_bytes), bits);
    results.first[n] = to == ir::type::boolean ? convert(to, exact) : emit(opcode::bit_cast, to, {exact});
  }
}

}  // namespace kerjit::detail
