#include "tests/behaviour/jit/random_program.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <utility>

namespace kerjit::test::random_program {
namespace {

using u32 = std::uint32_t;
using operation = index_operation::kind;

constexpr std::size_t deepest = 4;
constexpr auto awkward_shapes = std::to_array<std::array<int, 3>>({{16, 4, 1},
                                                                   {8, 8, 1},
                                                                   {5, 3, 2},
                                                                   {1, 1, 1},
                                                                   {7, 1, 1},
                                                                   {48, 2, 1},
                                                                   {1, 20, 1},
                                                                   {20, 2, 2},
                                                                   {32, 1, 1},
                                                                   {64, 1, 1}});

/// An index whose magnitude is at most `bound`.
struct bounded_index {
  expression value;
  std::int64_t bound;
};

bounded_index literal(int n) { return {{expression::kind::constant, static_cast<u32>(n)}, std::abs(n)}; }

expression apply(operation what, const expression& a, const expression& b, std::uint8_t type = 0) {
  return {expression::kind::index_arithmetic, std::bit_cast<u32>(index_operation{what, type}), {a, b}};
}

class generator {
 public:
  explicit generator(u32 seed) : random_{seed}, seed_{seed} {}

  program run(const std::vector<std::size_t>& sub_group_sizes) && {
    const bool has_groups = seed_ % 2 != 0;
    // A range kernel is coarsened only without loops, and packed only without cells and indices.
    returns_ = chance(50);
    private_array_ = chance(60);
    loops_ = has_groups || chance(33);
    indices_ = chance(has_groups ? 75 : 40);
    if (has_groups) {
      made_.shape = chance(50) ? std::array{8 * (1 + below(largest_group / 8)), 1, 1} : pick(awkward_shapes);
      made_.sub_group_size = chance(50) ? static_cast<int>(pick(sub_group_sizes)) : 32;
    }
    made_.items = has_groups ? 3 * made_.group_size() : 1 + below(700);
    made_.offset = !has_groups && indices_ ? below(40) : 0;
    made_.swap = random_();
    made_.has_barriers = has_groups && chance(80);
    made_.ballast = seed_ % 40 == 9 ? 6500 : 0;
    made_.statements = block({.is_convergent = made_.has_barriers}, has_groups ? 5 + below(8) : 3 + below(3));
    return std::move(made_);
  }

 private:
  struct region {
    bool is_convergent = false;  ///< All the items that have not returned are here together.
    bool is_loop = false;
    bool is_convergent_loop = false;  ///< They are at the start of each trip.
  };
  struct name {
    bool is_counter = false;
    bool is_uniform = false;
  };

  int below(std::size_t n) { return static_cast<int>(random_() % n); }
  bool chance(int percent) { return below(100) < percent; }
  template <class Choices>
  Choices::value_type pick(const Choices& from) {
    return *(from.begin() + below(from.size()));
  }
  template <class T>
  T pick(std::initializer_list<T> from) {
    return *(from.begin() + below(from.size()));
  }
  /// Up to `last`, inclusive.
  template <class Kind>
  Kind any(Kind last) {
    return static_cast<Kind>(below(static_cast<std::size_t>(last) + 1));
  }
  place any_place() {
    return indices_ && chance(40) ? place::cell : any(private_array_ ? place::private_element : place::quad);
  }

  expression word(int depth) {
    using enum expression::kind;
    if (indices_ && chance(35)) return index(depth + 1).value;
    const u32 number = chance(33) ? random_() : below(9);
    expression::kind what = any(depth == 0 ? stored : where);
    if (chance(33) && what < input) what = stored;
    if (what == stored) return {what, (number % 4096 * 8) + static_cast<u32>(any_place())};
    if (what < input) return {what, number};
    return {what, number, {word(depth - 1), word(below(depth)), word(0)}};
  }

  bounded_index within(bounded_index n, std::int64_t bound) {
    if (n.bound <= bound) return n;
    return {apply(operation::modulo, n.value, literal(pick({64, 100, index_bound})).value), index_bound};
  }

  bounded_index small_constant() {
    return literal(pick({0, 1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, 48, 64, -1, -16, -40}));
  }

  bounded_index simple_index() {
    using enum expression::kind;
    if (!names_.empty() && chance(45)) return {{named, static_cast<u32>(below(names_.size()))}, index_bound};
    const expression::kind what =
        pick({local_id, local_linear_id, local_linear_id, group_id, small_argument});
    return {{what, static_cast<u32>(below(3))}, std::max(made_.group_size() + made_.offset, 8)};
  }

  bounded_index arithmetic(int depth) {
    using enum operation;
    const operation what = chance(20) ? add : any(shift_right);
    const auto type = pick<std::uint8_t>({0, 0, 0, 1, 2, 3});
    const bounded_index a = index(depth - 1);
    bounded_index b = chance(55) ? small_constant() : index(below(depth));
    if (what == shift_left || what == shift_right) b = {literal(below(6)).value, 32};
    const bool may_be_zero = b.value.what != expression::kind::constant || b.bound == 0;
    if ((what == divide || what == modulo) && may_be_zero) b.value = apply(bit_or, b.value, literal(1).value);
    std::int64_t bound = (2 * (a.bound + b.bound)) + 2;
    if (what == multiply || what == shift_left) bound = a.bound * b.bound;
    if (what == divide || what == modulo || what == shift_right) bound = type < 2 ? a.bound : INT32_MAX;
    return within({apply(what, a.value, b.value, type), bound}, 1 << 15);
  }

  bounded_index index(int depth) {
    const int kind = below(10);
    if (depth == 0) return simple_index();
    if (kind > 4) return arithmetic(depth);
    if (kind > 0)
      return {{expression::kind::indexed_input,
               static_cast<u32>(below(3)),
               {within(arithmetic(depth), index_bound).value}},
              64};
    const std::array choices{index(depth - 1), simple_index()};
    return {{expression::kind::index_where, 0, {choices[0].value, choices[1].value, comparison()}},
            std::max(choices[0].bound, choices[1].bound)};
  }

  expression comparison() {
    using enum operation;
    const std::array sides{index(below(2)).value, (chance(60) ? small_constant() : simple_index()).value};
    const int first = chance(25) ? 1 : 0;
    const operation what = pick({less, less, less_equal, equal, not_equal});
    return apply(what, sides.at(first), sides.at(1 - first), pick<std::uint8_t>({0, 0, 1, 2}));
  }

  /// From 0 to 7, and the same for the whole group, whether or not a compiler can tell.
  expression uniform() {
    using enum expression::kind;
    expression plain{pick({group_id, small_argument})};
    if (const u32 n = below(names_.size() + 1); n < names_.size() && names_[n].is_uniform) plain = {named, n};
    const int disguise = below(4);
    if (disguise == 0) return apply(operation::bit_and, {indexed_input, 0, {plain}}, literal(7).value);
    if (disguise != 1) return plain;
    return apply(operation::greatest, plain,
                 apply(operation::subtract, {local_linear_id}, literal(made_.group_size()).value));
  }

  /// From 0 to `end - 1`.
  expression wrapped(int end) { return apply(operation::modulo, word(below(3)), literal(end).value, 2); }

  /// One that makes no item skip a barrier, if there is any.
  void add_jump(std::vector<statement>& to) {
    using enum statement::kind;
    const bool together = open_.back().is_convergent;
    u32 loops = 0;
    for (auto r = open_.rbegin(); r != open_.rend(); ++r) {
      if (!r->is_loop) continue;
      const bool may_break = together || !r->is_convergent_loop;
      if (chance(65)) {
        // The items that go on are apart until the next trip.
        if (!together) std::for_each(open_.rbegin(), r + 1, [](region& each) { each.is_convergent = false; });
        to.push_back({.what = may_break && chance(50) ? break_loop : continue_loop, .number = loops});
        return;
      }
      if (!may_break) break;
      ++loops;
    }
    if (returns_ && chance(50)) to.push_back({return_item});
  }

  statement any_branch() {
    const bool together = open_.back().is_convergent && chance(50);
    statement made{statement::kind::branch};
    if (together || (made_.has_groups() && chance(15))) {
      const expression n = uniform();
      made.value = apply(operation::less, n, literal(below(6)).value);
    } else {
      made.value = indices_ && chance(70) ? comparison() : wrapped(3);
    }
    made.body = block({together}, below(4), true);
    if (chance(50)) made.otherwise = block({together}, below(3), true);
    return made;
  }

  statement any_loop() {
    const bool together = open_.back().is_convergent && chance(60);
    statement made{.what = chance(50) ? statement::kind::count : statement::kind::step,
                   .number = static_cast<u32>(names_.size())};
    if (made.what == statement::kind::step && !together && made_.has_groups() && chance(60)) {
      made.start = {expression::kind::local_linear_id};
      made.stride = literal(made_.group_size()).value;
      if (chance(60)) made.stride = apply(operation::add, made.stride, {expression::kind::small_argument});
      made.value = literal(below(3UL * made_.group_size())).value;
    } else if (chance(35)) {
      made.value = literal(below(5)).value;
    } else {
      made.value = together || chance(30) ? uniform() : wrapped(5);
    }
    made.target = chance(40) ? place::variable : place::first;
    names_.push_back({.is_counter = true, .is_uniform = together});
    made.body = block({together, true, together}, 1 + below(4));
    names_.pop_back();
    return made;
  }

  statement collective() {
    using enum statement::kind;
    statement::kind what =
        pick({exchange, exchange, exchange, shuffle, ballot, sub_group_sum, group_max, scan});
    // What a returned or absent item would have offered is unspecified.
    if (what == shuffle && (returns_ || made_.group_size() % 8 != 0)) what = exchange;
    return {what, any_place(), static_cast<u32>(random_()), word(below(3)), wrapped(made_.group_size())};
  }

  statement any_statement() {
    using enum statement::kind;
    const int kind = below(open_.size() < deepest ? 20 : 13);
    if (kind >= 17 && loops_) return any_loop();
    if (kind >= 13) return any_branch();
    if (kind >= 9 && open_.back().is_convergent) return collective();
    if (kind == 8 && made_.has_groups()) return {.what = add_to_total, .value = word(1)};
    if (kind < 4 && indices_ && names_.size() + deepest < most_names) {
      const expression value = within(index(1 + below(2)), index_bound).value;
      if (const u32 n = below(names_.size() + 1); kind < 2 && n < names_.size() && !names_[n].is_counter)
        return {.what = rename, .number = n, .value = value};
      names_.emplace_back();
      return {.what = statement::kind::name, .number = static_cast<u32>(names_.size() - 1), .value = value};
    }
    return {assign, any_place(), static_cast<u32>(random_()), word(below(3))};
  }

  std::vector<statement> block(region inside, int length, bool may_jump = false) {
    const std::size_t outer_names = names_.size();
    open_.push_back(inside);
    std::vector<statement> made;
    while (std::ssize(made) < length) made.push_back(any_statement());
    if (may_jump && chance(45)) add_jump(made);
    // The tracer refuses a branch that does nothing.
    const auto only_names = [](const statement& s) { return s.what == statement::kind::name; };
    if (std::ranges::all_of(made, only_names)) made.push_back({.value = word(0)});
    open_.pop_back();
    names_.resize(outer_names);
    return made;
  }

  std::mt19937 random_;
  u32 seed_;
  program made_;
  bool returns_ = false;
  bool loops_ = false;
  bool private_array_ = false;
  bool indices_ = false;
  std::vector<region> open_;
  std::vector<name> names_;
};

}  // namespace

program generate(u32 seed, const std::vector<std::size_t>& sub_group_sizes) {
  return generator{seed}.run(sub_group_sizes);
}

}  // namespace kerjit::test::random_program
