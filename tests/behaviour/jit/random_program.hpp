// Random structured programs that have no race and no undefined behaviour.
//
// They hold two sorts of number. A *word* is 32 unsigned bits, under arithmetic that may wrap. An *index* is
// a small int made of ids, constants and counters, in every shape that the passes and the CPU's vectoriser
// look for.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace kerjit::test::random_program {

inline constexpr std::uint32_t variables = 4;
inline constexpr std::uint32_t most_names = 48;
/// The magnitude of an index that is named, or that is used on either side of the input's middle.
inline constexpr int index_bound = 1024;
inline constexpr int input_size = (2 * index_bound) + 1;
inline constexpr int largest_group = 128;
inline constexpr int cells_per_item = 8;

/// What an item can write. Each item has its own elements; `first` and `second` may be the same memory. The
/// `cell`s of neighbouring items lie 1, -1, 2 or 3 apart, or are swapped.
enum class place : std::uint8_t { variable, first, second, byte, quad, private_element, cell };

struct expression {
  enum class kind : std::uint8_t {
    // Words without operands,
    constant,
    id,
    argument,
    stored,
    // and with three, of which they may use fewer.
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
    // Indices. `number` is the axis, the name, the `index_operation`, or the type of the subscript.
    local_id,
    local_linear_id,
    group_id,
    small_argument,
    named,
    index_arithmetic,
    indexed_input,
    index_where
  };

  kind what = kind::constant;
  std::uint32_t number = 0;
  std::vector<expression> operands{};
};

/// Is done in int, int64_t, uint32_t or uint64_t: `type` counts them.
struct index_operation {
  enum class kind : std::uint8_t {
    add,
    subtract,
    multiply,
    divide,
    modulo,
    least,
    greatest,
    bit_and,
    bit_or,
    bit_xor,
    shift_left,
    shift_right,
    less,
    less_equal,
    equal,
    not_equal
  };

  kind what;
  std::uint8_t type;
  std::uint16_t reserved = 0;
};

struct statement {
  enum class kind : std::uint8_t {
    assign,
    name,    ///< Gives the index `value` the name `number`, to the end of the block.
    rename,  ///< Gives that name another value.
    branch,
    count,  ///< A `loop(value)`, whose counter has the name `number`.
    step,   ///< A `$while` from `start` in steps of `stride` up to `value`. Its count is used afterwards if
            ///< `target` is a variable.
    break_loop,  ///< `number` is how many loops lie between.
    continue_loop,
    return_item,
    add_to_total,
    // Only where all the items that have not returned are together.
    exchange,
    shuffle,
    ballot,
    sub_group_sum,
    group_max,
    scan
  };

  kind what = kind::assign;
  place target = place::variable;
  std::uint32_t number = 0;
  expression value{};
  expression start{};  ///< For an `exchange`, the item whose value it takes.
  expression stride{.number = 1};
  std::vector<statement> body{}, otherwise{};
};

struct program {
  std::array<int, 3> shape{};  ///< Of a work-group, fastest axis first; zeros for a range kernel.
  int items = 0;
  int offset = 0;  ///< Of a range. Its `local_id` includes it, and its `id` does not.
  int sub_group_size = 32;
  bool has_barriers = false;
  int ballast = 0;         ///< Statements that only make it long.
  std::uint32_t swap = 0;  ///< Chooses how items swap cells.
  std::vector<statement> statements{};

  [[nodiscard]] bool has_groups() const { return shape[0] != 0; }
  [[nodiscard]] int rank() const { return shape[1] * shape[2] > 1 || sub_group_size != 32 ? 3 : 1; }
  /// A range counts as one group.
  [[nodiscard]] int group_size() const { return has_groups() ? shape[0] * shape[1] * shape[2] : items; }
};

/// An even seed gives a range kernel, an odd one a kernel with three groups.
program generate(std::uint32_t seed, const std::vector<std::size_t>& sub_group_sizes);

}  // namespace kerjit::test::random_program
