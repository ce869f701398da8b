// Random structured programs that have no race and no undefined behaviour.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace kerjit::test::random_program {

inline constexpr int variables = 4;
inline constexpr int input_size = 1024;

/// What an item can write. Each item has its own elements; `first` and `second` may be the same memory.
enum class place : std::uint8_t { variable, first, second, byte, quad, private_element, count };

/// A 32-bit unsigned value.
struct expression {
  enum class kind : std::uint8_t {
    constant,
    id,
    argument,
    stored,
    input,
    affine_input,
    add,
    subtract,
    multiply,
    divide,
    modulo,
    shift_left,
    shift_right,
    bit_and,
    bit_xor,
    least,
    signed_arithmetic,
    wide_arithmetic,
    float_arithmetic,
    narrow,
    less,
    equal,
    both,
    either,
    choose,
    where,
    count
  };

  kind what;
  std::uint32_t number;
  std::vector<expression> operands;
};

struct statement {
  enum class kind : std::uint8_t {
    assign,
    branch,
    loop,
    break_loop,
    continue_loop,
    return_item,
    // Only where the whole group takes one path.
    uniform_branch,
    uniform_loop,
    exchange,
    shuffle,
    ballot,
    sub_group_sum,
    group_max,
    scan,
    count
  };

  kind what;
  place target;
  std::uint32_t number;
  expression value;
  std::vector<statement> body, otherwise;
};

class generator {
 public:
  explicit generator(std::uint32_t seed) : random_{seed} {}

  std::uint32_t below(std::uint32_t n) { return random_() % n; }

  std::vector<statement> program(bool has_groups) {
    returns_ = below(2) == 0;
    loops_ = has_groups || below(3) == 0;
    return block({.is_uniform = has_groups, .depth = 0, .can_leave = false}, 3 + below(has_groups ? 6 : 3));
  }

 private:
  struct context {
    bool is_uniform;
    int depth;
    bool can_leave;
  };

  template <class Kind>
  Kind any(Kind end) {
    return static_cast<Kind>(below(static_cast<std::uint32_t>(end)));
  }

  expression value(int depth) {
    using enum expression::kind;
    const std::uint32_t number = below(3) == 0 ? random_() : below(9);
    expression::kind what = any(depth == 0 ? input : count);
    if (below(3) == 0 && what < input) what = stored;
    expression made{what, number, {}};
    if (what >= input) made.operands = {value(depth - 1), value(below(depth)), value(0)};
    return made;
  }

  std::vector<statement> block(context around, std::uint32_t length) {
    std::vector<statement> made;
    while (made.size() < length) {
      using enum statement::kind;
      const statement::kind what = below(3) == 0 ? assign : any(around.is_uniform ? count : uniform_branch);
      const bool nests = what == branch || what == loop || what == uniform_branch || what == uniform_loop;
      if ((nests && around.depth == 3) ||
          ((what == break_loop || what == continue_loop) && !around.can_leave))
        continue;
      // What a returned item would have offered is unspecified.
      if (returns_ ? what == exchange || what == shuffle : what == return_item) continue;
      if (what == loop && !loops_) continue;
      statement next{what,
                     any(place::count),
                     static_cast<std::uint32_t>(random_()),
                     value(static_cast<int>(below(3))),
                     {},
                     {}};
      if (nests) {
        const context inside{what == uniform_branch || what == uniform_loop, around.depth + 1,
                             what == loop || (what == branch && around.can_leave)};
        next.body = block(inside, 1 + below(3));
        if (what == branch || what == uniform_branch) next.otherwise = block(inside, below(3));
      }
      made.push_back(std::move(next));
    }
    return made;
  }

  std::mt19937 random_;
  bool returns_ = false;
  bool loops_ = false;
};

}  // namespace kerjit::test::random_program
