#include "tests/unit/jit/cpu/random_kernel.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <map>
#include <random>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/evaluate.hpp"

namespace kerjit::test {
namespace {

using ir::opcode;
using ir::type;
using ir::value;

constexpr std::int64_t variable_bound = 1 << 13;
constexpr std::uint64_t word_access = ir::encode(ir::access{.alignment = 4});

/// An i32 whose magnitude is at most `bound`.
struct quantity {
  value v;
  std::int64_t bound;
};

class generator : ir::builder {
 public:
  generator(std::uint64_t seed, std::array<std::uint16_t, 3> size)
      : random_{seed}, items_{size[0] * size[1] * size[2]}, uses_barriers_{chance(60)} {
    result.metadata.argument_bytes = sizeof(random_arguments);
    uniforms_ = {{argument(type::i32, offsetof(random_arguments, small_number)), 7}, {group_, 7}};
    swap_ = chance(50) ? apply_number(opcode::multiply, uniforms_[0].v, 3) : constant(below(32));
    for (const unsigned axis : {2U, 1U, 0U}) {
      if (size.at(axis) == 1) continue;
      numbers_.push_back({emit(opcode::local_id, type::i32, {}, axis), size.at(axis)});
      item_ = apply(opcode::add, apply_number(opcode::multiply, item_, size.at(axis)), numbers_.back().v);
    }
    numbers_.insert(numbers_.end(), {{item_, items_}, {item_, items_}, uniforms_[0], uniforms_[1]});
    shared_ = emit(opcode::local_memory, type::pointer, {number(type::i64, 4 * items_)}, 4);
    own_ = emit(opcode::private_memory, type::pointer, {number(type::i64, 16)}, 4);
    for (int n = 0; n < 4; ++n) store(element(own_, constant(n)), item_);
    if (uses_barriers_) exchange(item_);
  }

  ir::function run() {
    open_.push_back({ir::no_value, uses_barriers_});
    statements(12);
    for (const value each : variables_) observe(read(each));
    return std::move(result);
  }

 private:
  struct region {
    value opener;
    bool is_convergent;  ///< All items that have not returned are here together.
  };

  int below(std::size_t n) { return static_cast<int>(random_() % n); }
  bool chance(int percent) { return below(100) < percent; }
  template <class T>
  T pick(const std::vector<T>& from) {
    return from[below(from.size())];
  }
  template <class T>
  T pick(std::initializer_list<T> from) {
    return pick(std::vector<T>{from});
  }

  value constant(std::int64_t n) { return number(type::i32, n); }
  value element(value base, value index) { return emit(opcode::address, type::pointer, {base, index}, 4); }
  value load(value pointer) { return emit(opcode::load, type::i32, {pointer}, word_access); }
  void store(value pointer, value v) { emit(opcode::store, type::none, {pointer, v}, word_access); }
  value wrapped(value v, std::int64_t size) { return apply_number(opcode::modulo, cast(type::u32, v), size); }

  quantity bounded(quantity n, std::int64_t bound) {
    return n.bound <= bound ? n : quantity{apply_number(opcode::modulo, n.v, pick({64, 100, 1024})), 1024};
  }

  quantity small_constant() {
    const std::int64_t n = pick({0, 1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, 48, 64, -1, -16, -40});
    return {constant(n), std::abs(n)};
  }

  quantity operand() {
    if (!variables_.empty() && chance(25)) return {read(pick(variables_)), variable_bound};
    return pick(numbers_);
  }

  quantity arithmetic() {
    using enum opcode;
    const opcode op = pick({add, add, add, subtract, multiply, divide, modulo, min, max, bit_and, bit_or,
                            bit_xor, shift_left, shift_right});
    const type t = pick({type::i32, type::i32, type::i32, type::i64, type::u32, type::u64});
    const quantity a = operand();
    quantity b = chance(55) ? small_constant() : operand();
    if (op == shift_left || op == shift_right) b = {this->constant(below(6)), 32};
    std::int64_t bound = 2 * (a.bound + b.bound) + 2;
    if (op == multiply || op == shift_left) bound = a.bound * b.bound;
    if (op == divide || op == modulo || op == shift_right) bound = is_signed(t) ? a.bound : INT32_MAX;
    const value left = builder::cast(t, a.v);
    return bounded({builder::cast(type::i32, apply(op, left, builder::cast(t, b.v))), bound}, 1 << 15);
  }

  quantity expression() {
    const int kind = below(10);
    if (kind == 0) return {load(element(own_, wrapped(operand().v, 4))), variable_bound};
    if (kind == 1) {
      const std::array choice{operand(), operand()};
      return {emit(opcode::select, type::i32, {condition(), choice[0].v, choice[1].v}),
              std::max(choice[0].bound, choice[1].bound)};
    }
    const quantity n = arithmetic();
    if (kind > 4) return n;
    // An unsigned index wraps around unless it is moved up first.
    const value index = kind == 2 ? apply_number(opcode::add, cast(type::u32, n.v), 1 << 15)
                                  : cast(pick({type::i32, type::i64}), n.v);
    return {load(element(input_, index)), random_arguments::input_bound};
  }

  value condition() {
    const type t = pick({type::i32, type::i32, type::i64, type::u32});
    const std::array sides{cast(t, operand().v), cast(t, chance(60) ? small_constant().v : operand().v)};
    const int first = chance(25) ? 1 : 0;
    return apply(pick({opcode::less, opcode::less, opcode::less_equal, opcode::equal, opcode::not_equal}),
                 sides.at(first), sides.at(1 - first));
  }

  /// The same for the whole group, whether or not a compiler can tell.
  value uniform() {
    const value plain = pick(uniforms_).v;
    const int kind = below(4);
    if (kind == 0) return cast(type::i32, wrapped(load(element(input_, plain)), 8));
    return kind == 1 ? apply(opcode::max, plain, apply_number(opcode::subtract, item_, items_)) : plain;
  }

  value uniform_condition() {
    const value n = uniform();
    return apply_number(opcode::less, n, below(6));
  }

  void observe(value v) {
    const value first = apply_number(
        opcode::add, apply_number(opcode::multiply, group_, items_ * random_arguments::outputs_per_item), 1);
    const int layout = below(4);
    const std::array<std::int64_t, 4> starts{0, (2 * items_) - 1, 2 * items_, 5 * items_};
    // In a whole number of blocks of 32, the items can swap their places.
    const value own = layout == 0 && items_ % 32 == 0 ? apply(opcode::bit_xor, item_, swap_) : item_;
    const value place = apply_number(opcode::multiply, own, std::array{1, -1, 3, 2}.at(layout));
    const value start = element(element(output_, first), constant(starts.at(layout)));
    const value cell = element(start, place);
    const value mixed = apply_number(opcode::multiply, cast(type::u32, load(cell)), 31);
    store(cell, apply(opcode::add, mixed, cast(type::u32, v)));
  }

  void barrier() {
    emit(opcode::barrier, type::none, {}, static_cast<std::uint64_t>(memory_scope::work_group));
  }

  void exchange(value v) {
    store(element(shared_, item_), v);
    barrier();
    numbers_.push_back({load(element(shared_, wrapped(operand().v, items_))), variable_bound});
    barrier();
  }

  template <class Body>
  void scope(value opener, bool is_convergent, Body body) {
    const std::array sizes{numbers_.size(), uniforms_.size(), variables_.size()};
    open_.push_back({opener, is_convergent});
    body();
    open_.pop_back();
    numbers_.resize(sizes[0]);
    uniforms_.resize(sizes[1]);
    variables_.resize(sizes[2]);
  }

  /// Leaves a region, or returns, without making any item skip a barrier.
  void exit() {
    const bool together = open_.back().is_convergent;
    for (auto r = open_.rbegin(); r->opener != ir::no_value; ++r) {
      const opcode op = result[r->opener].op;
      const bool would_part = r->is_convergent && !together;
      if (op != opcode::if_ && (!would_part || op == opcode::block) && chance(65)) {
        if (would_part) r->is_convergent = false;
        leave(r->opener);
        return;
      }
      if (would_part) break;
    }
    if (chance(35)) emit(opcode::return_);
  }

  void branch() {
    const bool together = open_.back().is_convergent && chance(50);
    const value opener =
        emit(opcode::if_, type::none, {together || chance(15) ? uniform_condition() : condition()});
    for (bool is_last = chance(60);; is_last = true) {
      scope(opener, together && open_.back().is_convergent, [&] {
        statements(below(4));
        if (chance(40)) exit();
      });
      if (is_last) break;
      emit(opcode::else_);
    }
    close();
  }

  void loop() {
    const bool together = open_.back().is_convergent && chance(60);
    const bool strides = !together && chance(50);
    const value counter = variable(strides ? item_ : constant(0));
    const value end = strides                  ? constant(below(2 * items_))
                      : together || chance(50) ? uniform()
                                               : cast(type::i32, wrapped(operand().v, 5));
    const value opener = emit(opcode::loop);
    scope(opener, together, [&] {
      const quantity i{read(counter), strides ? 3 * items_ : 8};
      open_if(apply(opcode::less_equal, end, i.v));
      leave(opener);
      close();
      write(counter, apply_number(opcode::add, i.v, strides ? items_ : 1));
      numbers_.push_back(i);
      if (together) uniforms_.push_back(i);
      statements(1 + below(5));
    });
    close();
    if (chance(30)) observe(read(counter));
  }

  void statement() {
    const int kind = below(open_.size() > 4 ? 12 : 18);
    if (kind < 3) {
      numbers_.push_back(expression());
    } else if (kind < 5) {
      variables_.push_back(variable(bounded(expression(), variable_bound).v));
    } else if (kind < 7 && !variables_.empty()) {
      const value assigned = bounded(expression(), variable_bound).v;
      write(pick(variables_), assigned);
    } else if (kind == 7) {
      const value stored = bounded(operand(), variable_bound).v;
      store(element(own_, wrapped(operand().v, 4)), stored);
    } else if (kind == 8) {
      emit(opcode::atomic_add, type::u32, {output_, cast(type::u32, operand().v)}, word_access);
    } else if (kind == 9 && open_.back().is_convergent) {
      exchange(bounded(operand(), variable_bound).v);
    } else if (kind < 12) {
      observe(expression().v);
    } else if (kind < 15) {
      branch();
    } else if (kind < 17) {
      loop();
    } else {
      scope(emit(opcode::block), open_.back().is_convergent, [&] { statements(2 + below(4)); });
      close();
    }
  }

  void statements(int count) {
    while (count-- > 0) statement();
  }

  std::mt19937_64 random_;
  std::int64_t items_;
  bool uses_barriers_;
  value input_ = argument(type::pointer, offsetof(random_arguments, input));
  value output_ = argument(type::pointer, offsetof(random_arguments, output));
  value group_ = cast(type::i32, emit(opcode::group_id, type::i64));
  value item_ = constant(0);
  value swap_, shared_, own_;
  std::vector<quantity> numbers_, uniforms_;
  std::vector<value> variables_;
  std::vector<region> open_;
};

struct item {
  std::array<std::uint64_t, 3> id;
  std::vector<std::uint64_t> values;
  std::array<std::uint32_t, 4> own{};
  value next = 0;
};

struct group_interpreter {
  const ir::function& f;
  const random_arguments& arguments;
  std::int64_t group;
  std::vector<std::uint32_t> shared;
  ir::region_map regions{f};
  std::map<value, value> loop_ending_at{};

  std::uint64_t evaluate(item& it, value v) {
    const ir::instruction& in = f[v];
    std::vector<std::uint64_t> x;
    for (const value each : f.operands(v)) x.push_back(it.values[each]);
    const auto cell = [&]() -> std::uint32_t& { return *std::bit_cast<std::uint32_t*>(x[0]); };
    const auto type_at = [&](std::size_t n) { return f[f.operand(v, n)].type; };
    std::uint64_t bits = 0;
    if (ir::describe(in.op).scalar) return ir::evaluate(in.op, type_at(0), x);
    if (in.op == opcode::constant) return in.immediate;
    if (in.op == opcode::argument)
      std::memcpy(&bits, reinterpret_cast<const std::byte*>(&arguments) + in.immediate, size_of(in.type));
    if (in.op == opcode::local_id) return it.id.at(in.immediate);
    if (in.op == opcode::group_id) return static_cast<std::uint64_t>(group);
    if (in.op == opcode::local_memory) return std::bit_cast<std::uint64_t>(shared.data());
    if (in.op == opcode::private_memory) return std::bit_cast<std::uint64_t>(it.own.data());
    if (in.op == opcode::cast) return ir::convert(x[0], type_at(0), in.type);
    if (in.op == opcode::select) return x[0] != 0 ? x[1] : x[2];
    if (in.op == opcode::address) return x[0] + (ir::convert(x[1], type_at(1), type::i64) * in.immediate);
    if (in.op == opcode::read) return x[0];
    if (in.op == opcode::write) it.values[f.operand(v, 0)] = x[1];
    if (in.op == opcode::load) return cell();
    if (in.op == opcode::store) cell() = static_cast<std::uint32_t>(x[1]);
    if (in.op == opcode::atomic_add) cell() += static_cast<std::uint32_t>(x[1]);
    return bits;
  }

  /// Gives whether the item stopped at a barrier.
  bool advance(item& it) {
    while (it.next < f.size()) {
      const value v = it.next++;
      const opcode op = f[v].op;
      it.values[v] = evaluate(it, v);
      if (op == opcode::barrier) return true;
      if (op == opcode::return_) it.next = f.size();
      if (op == opcode::if_ && it.values[f.operand(v, 0)] == 0)
        it.next = std::min(regions.else_of[v], regions.end[v]) + 1;
      if (op == opcode::else_) it.next = regions.end[v] + 1;
      if (op == opcode::leave) it.next = regions.end[f.operand(v, 0)] + 1;
      if (op == opcode::loop) loop_ending_at[regions.end[v]] = v;
      if (op == opcode::end && loop_ending_at.contains(v)) it.next = loop_ending_at[v] + 1;
    }
    return false;
  }
};

}  // namespace

ir::function random_cpu_kernel(std::uint64_t seed, std::array<std::uint16_t, 3> local_size) {
  return generator{seed, local_size}.run();
}

void interpret_group(const ir::function& f, const random_arguments& arguments,
                     std::array<std::uint16_t, 3> local_size, std::int64_t group) {
  const auto [columns, rows, layers] = local_size;
  std::vector<item> items;
  for (std::uint64_t n = 0; n < std::uint64_t{columns} * rows * layers; ++n) {
    items.push_back(
        {{n % columns, n / columns % rows, n / columns / rows}, std::vector<std::uint64_t>(f.size())});
  }
  group_interpreter interpreter{f, arguments, group, std::vector<std::uint32_t>(items.size())};
  while (std::ranges::count_if(items, [&](item& each) { return interpreter.advance(each); }) != 0) {
  }
}

}  // namespace kerjit::test
