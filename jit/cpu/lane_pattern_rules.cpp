#include "jit/cpu/lane_pattern_rules.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>

#include "jit/analysis/uniformity.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::type;
using ir::value;

constexpr lane_pattern varying{};
constexpr std::uint32_t most_zero_bits = 30;
/// Keeps all arithmetic on strides far from overflow.
constexpr std::int64_t largest_stride = std::int64_t{1} << 30;

bool has_leads(type t) { return t == type::pointer || (is_integer(t) && size_of(t) >= 4); }

std::uint32_t zero_bits_of(std::int64_t n) {
  return std::min<std::uint32_t>(std::countr_zero(static_cast<std::uint64_t>(n)), most_zero_bits);
}

lane_pattern with_run_up_to(lane_pattern s, std::uint32_t run) {
  if (run >= s.run) return s;
  s.run = run;
  s.zero_bits = std::min(s.zero_bits, zero_bits_of(s.stride * run));
  return run < shortest_run ? varying : s;
}

/// Whether a run's steps only fill the zero bits of its lead.
bool never_carries(const lane_pattern& s) {
  return s.stride >= 0 && s.stride * (s.run - 1) < (std::int64_t{1} << s.zero_bits);
}

lane_pattern sum(lane_pattern a, lane_pattern b) {
  a = with_run_up_to(a, b.run);
  b = with_run_up_to(b, a.run);
  return {a.run,
          a.stride + b.stride,
          std::min(a.zero_bits, b.zero_bits),
          a.exact && b.exact,
          a.non_negative && b.non_negative,
          a.guessed || b.guessed};
}

lane_pattern scaled(lane_pattern s, std::int64_t factor) {
  if (s.stride != 0 && (factor > largest_stride || factor < -largest_stride)) return varying;
  s.stride *= factor;
  s.zero_bits = std::min(s.zero_bits + zero_bits_of(factor), most_zero_bits);
  s.non_negative = s.non_negative && factor >= 0;
  return std::abs(s.stride) > largest_stride ? varying : s;
}

lane_pattern widened(const lane_pattern& s, type from) {
  if (size_of(from) == 8) return s;
  lane_pattern wide = s;
  wide.guessed = s.guessed || !s.exact;
  return wide;
}

/// Counting lanes, in runs that stay within one aligned block of 2^bits values.
lane_pattern within_blocks(const lane_pattern& s, std::uint32_t bits) {
  return s.stride == 1 ? with_run_up_to(s, 1U << std::min(bits, s.zero_bits)) : varying;
}

lane_pattern constant_in_runs(const lane_pattern& s) {
  return {.run = s.run, .exact = true, .non_negative = s.non_negative, .guessed = s.guessed};
}

class rule {
 public:
  rule(const lane_pattern_rules& context, value v)
      : c_{context}, in_{context.f[v]}, operands_{context.f.operands(v)} {}

  [[nodiscard]] lane_pattern apply() const {
    const std::optional<lane_pattern> special = by_operation();
    lane_pattern s = special ? *special : any_function();
    if (s.run == 1 || std::abs(s.stride) > largest_stride) return varying;
    if (!has_leads(in_.type)) return s.is_uniform(c_.width) ? uniform() : varying;
    if (!is_signed_linear(in_) && in_.op != opcode::select) {
      s.exact = size_of(in_.type) == 8 || never_carries(s);
    }
    s.non_negative = s.exact && (s.non_negative || in_.type == type::u32) && s.stride >= 0;
    return s;
  }

 private:
  [[nodiscard]] lane_pattern uniform() const { return {.run = c_.width, .exact = true}; }
  [[nodiscard]] const lane_pattern& at(std::size_t n) const { return c_.of[operands_[n]]; }
  [[nodiscard]] type type_at(std::size_t n) const { return c_.f[operands_[n]].type; }
  [[nodiscard]] bool is_uniform_at(std::size_t n) const { return at(n).is_uniform(c_.width); }
  [[nodiscard]] std::optional<std::int64_t> constant_at(std::size_t n) const {
    return c_.f.integer(operands_[n]);
  }

  /// Equal operands give equal results.
  [[nodiscard]] lane_pattern any_function() const {
    lane_pattern s = uniform();
    for (const value operand : operands_) {
      const lane_pattern& each = c_.of[operand];
      if (each.stride != 0) return varying;
      s.run = std::min(s.run, each.run);
      s.guessed = s.guessed || each.guessed;
    }
    return s;
  }

  [[nodiscard]] std::optional<lane_pattern> by_operation() const {
    const opcode op = in_.op;
    if (op == opcode::packet_lane) return lane_pattern{c_.width, 1, most_zero_bits, true, true};
    if (op == opcode::packet || op == opcode::group_id || op == opcode::group_count ||
        op == opcode::cluster_size) {
      return lane_pattern{c_.width, 0, 0, true, true};
    }
    if (op == opcode::constant && is_integer(in_.type)) {
      const bool top_bit = (in_.immediate >> (8 * size_of(in_.type) - 1)) != 0;
      return lane_pattern{c_.width, 0, zero_bits_of(static_cast<std::int64_t>(in_.immediate)), true,
                          !top_bit};
    }
    if (op == opcode::ballot) return uniform();
    if (op == opcode::shuffle) return is_uniform_at(0) || is_uniform_at(1) ? uniform() : varying;
    if (ir::reads_memory(op) && !ir::writes_memory(op)) return is_uniform_at(0) ? uniform() : varying;
    if (own_spread(op).lane) return varying;
    if (op == opcode::less || op == opcode::less_equal) return comparison();
    if (!has_leads(in_.type)) return std::nullopt;
    if (op == opcode::address) {
      return sum(at(0), scaled(widened(at(1), type_at(1)), static_cast<std::int64_t>(in_.immediate)));
    }
    if (op == opcode::select) return is_uniform_at(0) ? either(at(1), at(2)) : clamped(at(1), at(2));
    if (op == opcode::cast || op == opcode::bit_cast) return conversion();
    return ir::describe(op).scalar ? arithmetic() : std::nullopt;
  }

  /// An aligned run lies wholly on one side of a bound that is as aligned.
  [[nodiscard]] std::optional<lane_pattern> comparison() const {
    const std::size_t id = in_.op == opcode::less ? 0 : 1;
    const bool one_side = is_uniform_at(1 - id) && !at(id).guessed &&
                          within_blocks(at(id), at(1 - id).zero_bits).run == c_.width;
    return one_side ? std::optional{uniform()} : std::nullopt;
  }

  [[nodiscard]] std::optional<lane_pattern> conversion() const {
    if (!has_leads(type_at(0))) return std::nullopt;
    if (size_of(in_.type) > size_of(type_at(0))) return widened(at(0), type_at(0));
    const opcode from = c_.f[operands_[0]].op;
    lane_pattern s = at(0);
    s.non_negative = c_.small && (from == opcode::group_id || from == opcode::group_count);
    return s;
  }

  [[nodiscard]] std::optional<lane_pattern> arithmetic() const {
    const opcode op = in_.op;
    if (op == opcode::add) return without_wrapping(sum(at(0), at(1)));
    if (op == opcode::subtract) return sum(at(0), scaled(at(1), -1));
    if (op == opcode::negate) return scaled(at(0), -1);
    if (op == opcode::multiply) return without_wrapping(product());
    if (op == opcode::min || op == opcode::max) return clamped(at(0), at(1));
    if (op == opcode::divide || op == opcode::modulo) return division();
    if (op == opcode::shift_left || op == opcode::shift_right) return shift();
    if (op == opcode::bit_and || op == opcode::bit_or || op == opcode::bit_xor) return bitwise();
    return std::nullopt;
  }

  [[nodiscard]] lane_pattern without_wrapping(lane_pattern s) const {
    s.non_negative = s.non_negative && is_signed(in_.type);
    return s;
  }

  [[nodiscard]] lane_pattern product() const {
    if (const auto factor = constant_at(1)) return scaled(at(0), *factor);
    if (const auto factor = constant_at(0)) return scaled(at(1), *factor);
    if (at(0).stride != 0 || at(1).stride != 0) return varying;
    lane_pattern s = sum(at(0), at(1));
    s.zero_bits = std::min(at(0).zero_bits + at(1).zero_bits, most_zero_bits);
    return s;
  }

  [[nodiscard]] lane_pattern clamped(const lane_pattern& a, const lane_pattern& b) const {
    if (in_.op != opcode::select && a.stride == 0 && b.stride == 0) return any_function();
    return mostly(a.stride != 0 ? a : b);
  }

  [[nodiscard]] std::optional<lane_pattern> division() const {
    if (at(0).run == 1 || !is_uniform_at(1)) return std::nullopt;
    const std::int64_t divisor = constant_at(1).value_or(0);
    lane_pattern s = at(0);
    if (s.stride == 0) {
      s = constant_in_runs(s);
    } else if (s.stride != 1) {
      return varying;
    } else {
      const lane_pattern blocks = divisor > 0 ? within_blocks(s, zero_bits_of(divisor)) : varying;
      if (blocks.run == 1 && divisor > 0 && divisor < 4 * std::int64_t{c_.width}) return varying;
      s = blocks.run == 1 ? mostly(s) : blocks;
      s.guessed = s.guessed || (is_signed(in_.type) && !s.non_negative);
      if (in_.op == opcode::divide) s = constant_in_runs(s);
    }
    s.zero_bits = in_.op == opcode::modulo ? std::min({at(0).zero_bits, s.zero_bits, at(1).zero_bits}) : 0;
    s.non_negative = s.non_negative && at(1).non_negative;
    return s;
  }

  [[nodiscard]] std::optional<lane_pattern> shift() const {
    const std::int64_t count = constant_at(1).value_or(-1);
    if (count < 0 || count > most_zero_bits) return std::nullopt;
    if (in_.op == opcode::shift_right) {
      return constant_in_runs(at(0).stride == 0 ? at(0)
                                                : within_blocks(at(0), static_cast<std::uint32_t>(count)));
    }
    lane_pattern s = scaled(at(0), std::int64_t{1} << count);
    s.non_negative = false;
    return s;
  }

  [[nodiscard]] std::optional<lane_pattern> bitwise() const {
    const std::size_t other = at(0).stride != 0 ? 1 : 0;
    const lane_pattern& id = at(1 - other);
    if (id.stride == 0 || !is_uniform_at(other)) return std::nullopt;
    const std::int64_t low_ones = in_.op == opcode::bit_and ? constant_at(other).value_or(0) : 0;
    if ((low_ones & 1) != 0) {
      lane_pattern s = within_blocks(id, zero_bits_of(~low_ones));
      s.non_negative = at(other).non_negative;
      return s;
    }
    lane_pattern s = within_blocks(id, at(other).zero_bits);
    if (in_.op == opcode::bit_and) {
      return s.run == 1 && !constant_at(other) ? mostly(id) : constant_in_runs(s);
    }
    s.zero_bits = std::min(s.zero_bits, at(other).zero_bits);
    s.non_negative = s.non_negative && at(other).non_negative;
    return s;
  }

  const lane_pattern_rules& c_;
  const ir::instruction& in_;
  std::span<const value> operands_;
};

}  // namespace

lane_pattern lane_pattern_rules::result(value v) const { return rule{*this, v}.apply(); }

lane_pattern either(const lane_pattern& a, const lane_pattern& b) {
  if (a.stride != b.stride || a.run == 1 || b.run == 1) return varying;
  lane_pattern s = sum(a, b);
  s.stride = a.stride;
  return s;
}

lane_pattern mostly(lane_pattern usual) {
  if (usual.stride == 0) return varying;
  return {.run = usual.run, .stride = usual.stride, .guessed = true};
}

}  // namespace kerjit::jit::cpu
