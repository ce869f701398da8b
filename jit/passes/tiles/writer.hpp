// Writes IR with C++'s operators, as lowering tiles takes much arithmetic on indices.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dsl/ir/builder.hpp"

namespace kerjit::jit::tiles {

/// A value in the function that is being written. A number beside it takes its type.
struct val {
  ir::builder* out = nullptr;
  ir::value id = ir::no_value;

  [[nodiscard]] ir::type type() const { return out->type_of(id); }
  [[nodiscard]] val like(std::int64_t n) const { return {out, out->number(type(), n)}; }
  [[nodiscard]] val as(ir::type t) const { return {out, out->cast(t, id)}; }
  [[nodiscard]] val bits_as(ir::type t) const { return {out, out->bit_cast(t, id)}; }
  [[nodiscard]] val apply(ir::opcode op, val other) const { return {out, out->apply(op, id, other.id)}; }
  /// Of a pointer.
  [[nodiscard]] val at(val index, std::uint64_t element_bytes) const {
    return {out, out->emit(ir::opcode::address, ir::type::pointer, {id, index.id}, element_bytes)};
  }
  [[nodiscard]] val at(std::int64_t bytes) const { return {out, out->offset_bytes(id, bytes)}; }
};

#define KJ_OPERATION(name, operation)                                         \
  inline val name(val a, val b) { return a.apply(ir::opcode::operation, b); } \
  inline val name(val a, std::int64_t b) { return name(a, a.like(b)); }       \
  inline val name(std::int64_t a, val b) { return name(b.like(a), b); }
// clang-format off
KJ_OPERATION(operator+, add)         KJ_OPERATION(operator-, subtract)     KJ_OPERATION(operator*, multiply)
KJ_OPERATION(operator/, divide)      KJ_OPERATION(operator%, modulo)
KJ_OPERATION(operator&, bit_and)     KJ_OPERATION(operator|, bit_or)       KJ_OPERATION(operator^, bit_xor)
KJ_OPERATION(operator<<, shift_left) KJ_OPERATION(operator>>, shift_right)
KJ_OPERATION(operator==, equal)      KJ_OPERATION(operator!=, not_equal)
KJ_OPERATION(operator<, less)        KJ_OPERATION(operator<=, less_equal)
KJ_OPERATION(min, min)               KJ_OPERATION(max, max)
#undef KJ_OPERATION

inline val operator!(val a) { return a ^ 1; }
// clang-format on

inline val select(val test, val yes, val no) {
  return {test.out, test.out->emit(ir::opcode::select, yes.type(), {test.id, yes.id, no.id})};
}

/// Fused, for floats.
inline val multiply_add(val a, val b, val sum) {
  return ir::is_float(sum.type()) ? val{a.out, a.out->emit(ir::opcode::fma, sum.type(), {a.id, b.id, sum.id})}
                                  : sum + (a * b);
}

class writer : public ir::rewriter {
 public:
  using rewriter::rewriter;

  val of(ir::value v) { return {this, v}; }
  /// What the original's `v` became.
  val mapped(ir::value v) { return of(became[v]); }
  val integer(std::int64_t n) { return of(number(ir::type::i32, n)); }
  val truth(bool holds) { return of(number(ir::type::boolean, holds ? 1 : 0)); }
  val zero(ir::type t) { return of(emit(ir::opcode::constant, t)); }
  /// An operation without operands.
  val query(ir::opcode op, ir::type t, std::uint64_t immediate = 0) { return of(emit(op, t, {}, immediate)); }

  val load(ir::type t, val address) { return of(emit(ir::opcode::load, t, {address.id}, aligned_for(t))); }
  void store(val address, val x) {
    emit(ir::opcode::store, ir::type::none, {address.id, x.id}, aligned_for(x.type()));
  }
  val shuffle(val x, val lane) { return of(emit(ir::opcode::shuffle, x.type(), {x.id, lane.id})); }
  void barrier(memory_scope scope) {
    emit(ir::opcode::barrier, ir::type::none, {}, static_cast<std::uint64_t>(scope));
  }

  /// Variables are `val`s too.
  val declare(val first) { return of(variable(first.id)); }
  val get(val variable) { return of(read(variable.id)); }
  void set(val variable, val x) { write(variable.id, x.id); }

  template <class Body>
  void when(val test, Body body) {
    open_if(test.id);
    body();
    close();
  }
  template <class Yes, class No>
  void when(val test, Yes yes, No no) {
    open_if(test.id);
    yes();
    emit(ir::opcode::else_);
    no();
    close();
  }

  /// `count` values from one of two functions, of which only the chosen one runs.
  template <class Yes, class No>
  std::vector<val> choose(val test, ir::type t, std::size_t count, Yes yes, No no) {
    std::vector<val> results(count);
    for (val& each : results) each = query(ir::opcode::variable, t);
    const auto take = [&](const std::vector<val>& values) {
      for (std::size_t n = 0; n < count; ++n) set(results[n], values[n]);
    };
    when(test, [&] { take(yes()); }, [&] { take(no()); });
    for (val& each : results) each = get(each);
    return results;
  }

  /// Zero unless `test` holds.
  val load_if(val test, ir::type t, val address) {
    const val loaded = declare(zero(t));
    when(test, [&] { set(loaded, load(t, address)); });
    return get(loaded);
  }

  /// A loop that stays a loop.
  template <class Body>
  void repeat(val first, val end, std::int64_t step, Body body) {
    const val counter = declare(first);
    const ir::value loop = open_rolled_loop();
    const val n = get(counter);
    when(end <= n, [&] { leave(loop); });
    body(n);
    set(counter, n + step);
    close();
  }
  template <class Body>
  void repeat(std::int64_t count, std::int64_t step, Body body) {
    if (count <= step) return body(integer(0));
    repeat(integer(0), integer(count), step, body);
  }
  ir::value open_rolled_loop() { return emit(ir::opcode::loop, ir::type::none, {integer(1).id}); }

 private:
  static std::uint64_t aligned_for(ir::type t) {
    return ir::encode(ir::access{.alignment = static_cast<std::uint16_t>(ir::size_of(t))});
  }
};

}  // namespace kerjit::jit::tiles
