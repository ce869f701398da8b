// What a random program's expressions mean, in one text for the host and for a kernel:
// `Item::template of<T>` is T or var<T>.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "tests/behaviour/jit/random_program.hpp"

namespace kerjit::test::random_program {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

/// Each of the four layouts has its own part of the group's cells.
template <class Item>
decltype(auto) cell_at(Item& it, u32 layout) {
  using whole = typename Item::template of<int>;
  const int size = it.whole->group_size();
  const u32 swap = it.whole->swap;
  whole own = it.local_linear_id;
  if (layout == 0 && size % 32 == 0)
    own = own ^ (swap % 2 == 0 ? whole(swap / 2 % 32) : whole(it.argument & 7) * 3);
  const int start = std::array{0, (2 * size) - 1, 2 * size, 5 * size}.at(layout);
  return it.cells[(it.group_id * size * cells_per_item) + start + (own * std::array{1, -1, 3, 2}.at(layout))];
}

template <class Item>
decltype(auto) word_at(Item& it, place where, u32 number) {
  const auto chosen = [&] {
    return number % 3 == 0 ? it.locals.at(0) % 4 : typename Item::template of<u32>(number % 4);
  };
  if (where == place::first) return it.first[it.id];
  if (where == place::second) return it.second[it.id];
  if (where == place::quad) return it.quads[(4 * it.id) + chosen()];
  if (where == place::cell) return cell_at(it, number % 4);
  if (where == place::private_element) return it.own[chosen()];
  return it.locals.at(number % variables);
}

template <class Item>
auto read(Item& it, place where, u32 number) {
  using word = typename Item::template of<u32>;
  return where == place::byte ? word(it.bytes[it.id]) : word(word_at(it, where, number));
}

void write(auto& it, const statement& s, const auto& x) {
  if (s.target == place::byte) {
    it.bytes[it.id] = x;
  } else {
    word_at(it, s.target, s.number) = x;
  }
}

template <class Item, class T>
typename Item::template of<int> apply_in(index_operation::kind what, const auto& left, const auto& right) {
  using whole = typename Item::template of<int>;
  using enum index_operation::kind;
  using std::max, std::min;
  const auto a = typename Item::template of<T>(whole(left));
  const auto b = typename Item::template of<T>(whole(right));
  switch (what) {
    case add: return whole(a + b);
    case subtract: return whole(a - b);
    case multiply: return whole(a * b);
    case divide: return whole(a / b);
    case modulo: return whole(a % b);
    case least: return whole(min(a, b));
    case greatest: return whole(max(a, b));
    case bit_and: return whole(a & b);
    case bit_or: return whole(a | b);
    case bit_xor: return whole(a ^ b);
    case shift_left: return whole(a << b);
    case shift_right: return whole(a >> b);
    case less: return whole(a < b);
    case less_equal: return whole(a <= b);
    case equal: return whole(a == b);
    case not_equal: break;
  }
  return whole(a != b);
}

template <class Item>
typename Item::template of<int> apply(index_operation how, const auto& a, const auto& b) {
  if (how.type == 0) return apply_in<Item, int>(how.what, a, b);
  if (how.type == 1) return apply_in<Item, i64>(how.what, a, b);
  return how.type == 2 ? apply_in<Item, u32>(how.what, a, b) : apply_in<Item, u64>(how.what, a, b);
}

template <class Item>
typename Item::template of<int> input_at(Item& it, const typename Item::template of<int>& index, u32 type) {
  using whole = typename Item::template of<int>;
  const auto small = [&](const auto& subscript) { return whole(it.input[subscript] & 63) - 30; };
  if (type == 0) return small(index + index_bound);
  // An unsigned index wraps around before it is moved up.
  return type == 1 ? small(typename Item::template of<i64>(index) + index_bound)
                   : small(typename Item::template of<u32>(index) + u32{index_bound});
}

template <class Item>
typename Item::template of<u32> evaluate(const expression& e, Item& it) {
  using word = typename Item::template of<u32>;
  using whole = typename Item::template of<int>;
  using wide = typename Item::template of<i64>;
  using real = typename Item::template of<float>;
  using enum expression::kind;
  using std::fma, std::min, std::sqrt;
  const auto operand = [&](std::size_t n) { return evaluate(e.operands[n], it); };
  const auto is_odd = [&](std::size_t n) { return (operand(n) & 1) != 0; };
  switch (e.what) {
    case constant: return e.number;
    case id: return it.id;
    case argument: return it.argument;
    case stored: return read(it, static_cast<place>(e.number % 8), e.number / 8);
    case input: return it.input[operand(0) % index_bound];
    case affine_input:
      return it.input[((whole(operand(0) & 63) - 40) * 3) + (wide(it.id % 256) * 2) + 120 + (e.number % 64)];
    case both: return is_odd(0) && is_odd(1);
    case either: return is_odd(0) || is_odd(1);
    case choose: return it.choose(is_odd(2), [&] { return operand(0); }, [&] { return operand(1); });
    case local_id: return it.local_id.at(e.number);
    case local_linear_id: return it.local_linear_id;
    case group_id: return it.group_id;
    case small_argument: return it.argument & 7;
    case named: return it.names.at(e.number).value();  // NOLINT(bugprone-unchecked-optional-access)
    case indexed_input: return input_at(it, whole(operand(0)), e.number);
    default: break;
  }
  const word a = operand(0);
  const word b = operand(1);
  switch (e.what) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / (b | 1U);
    case modulo: return a % ((e.number % 16) + 1);
    case shift_left: return a << (b & 31);
    case shift_right: return whole(a) >> (b & 31);
    case bit_and: return a & b;
    case bit_xor: return a ^ b;
    case least: return min(whole(a), whole(b));
    case signed_arithmetic:
      return ((whole(a & 0xfff) - 2000) * (whole(b & 0xff) - 100) / 8) % (whole(it.argument & 15) + 1);
    case wide_arithmetic:
      return ((wide(whole(a)) * wide(b & 0xffff) - it.id) / ((e.number % 5) + 1)) >> (e.number % 20);
    case float_arithmetic: return whole(fma(real(a & 0xffff), 0.37F, -sqrt(real(b))) * 1.7F + 0.1F);
    case narrow:
      return typename Item::template of<std::int8_t>(a) + typename Item::template of<std::uint16_t>(b);
    case less: return a < b;
    case equal: return (a & 3) == (b & 3);
    case index_arithmetic: return apply<Item>(std::bit_cast<index_operation>(e.number), a, b);
    case index_where: return it.select(operand(2) != 0, whole(a), whole(b));
    default: return it.select(is_odd(2), a, b);
  }
}

}  // namespace kerjit::test::random_program
