#include "dsl/ir/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "dsl/ir/fields.hpp"
#include "dsl/ir/limits.hpp"

namespace kerjit::ir {
namespace {

bool is_number(type t) { return t != type::none && t != type::pointer; }
bool is_word(type t) { return size_of(t) >= 4 && t != type::pointer; }
bool is_alignment(std::uint64_t bytes) { return std::has_single_bit(bytes) && bytes <= 4096; }

std::uint32_t fixed_size(parameter_kind kind) {
  return kind == parameter_kind::value || kind == parameter_kind::constant ? 1 : sizeof(span_argument);
}

bool is_valid(const metadata& m) {
  if (m.index > index_kind::tiles || m.rank < 1 || m.rank > 3) return false;
  if (m.argument_bytes < sizeof(launch_values) || m.argument_bytes > limits::argument_bytes) return false;
  std::uint64_t next = sizeof(launch_values);
  for (const parameter& p : m.parameters) {
    if (p.kind > parameter_kind::root_slots || p.offset < next || p.offset % 8 != 0) return false;
    if (p.size_bytes < fixed_size(p.kind) || p.element_bytes == 0 || !is_alignment(p.element_alignment))
      return false;
    next = std::uint64_t{p.offset} + p.size_bytes;
  }
  return next <= m.argument_bytes;
}

class verifier {
 public:
  verifier(const function& f, dialect allowed)
      : f_{f}, is_planned_{allowed == dialect::planned}, region_of_(f.size()), is_open_(f.size() + 1) {
    is_open_.back() = true;
  }

  /// What is wrong with the instruction, or null. All before it have passed.
  const char* problem(value v) {
    const instruction& in = f_[v];
    if (static_cast<std::size_t>(in.op) >= operations().size() || in.type > type::pointer)
      return "has an unknown operation or type";
    if (describe(in.op).is_planned && !is_planned_) return "belongs in a planned function";
    if (std::uint64_t{in.first_operand} + in.operand_count > f_.operand_pool.size() ||
        in.location >= f_.locations.size())
      return "points outside the function";
    if (!std::ranges::all_of(f_.operands(v),
                             [&](value operand) { return operand < v && is_open_[region_of_[operand]]; }))
      return "uses a value that is out of scope";
    if (!(describe(in.op).scalar ? fits_scalar_rule(v) : fits_signature(v)) || !has_valid_types(v))
      return "has the wrong operands or type";
    if (!has_valid_immediate(v)) return "has a bad immediate";
    return track_regions(v) ? nullptr : "breaks the nesting";
  }

  [[nodiscard]] bool is_balanced() const { return open_.empty(); }

 private:
  [[nodiscard]] bool is_value(value v) const {
    const bool is_wide = f_[v].op == opcode::load && f_[v].as<access>().count > 1;
    return f_[v].type != type::none && !is_variable(f_[v].op) && !is_wide;
  }
  [[nodiscard]] type operand_type(value v, std::size_t n) const { return f_[f_.operand(v, n)].type; }

  [[nodiscard]] bool fits_scalar_rule(value v) const {
    const scalar_operation& scalar = *describe(f_[v].op).scalar;
    if (f_[v].operand_count != scalar.arity()) return false;
    const type t = operand_type(v, 0);
    return scalar.accepts(t) && f_[v].type == (scalar.rule == scalar_rule::compare ? type::boolean : t) &&
           std::ranges::all_of(f_.operands(v),
                               [&](value operand) { return is_value(operand) && f_[operand].type == t; });
  }

  static bool has_type(char letter, type t, type own) {
    switch (letter) {
      case '-': return t == type::none;
      case 'T': return t == own && t != type::none;
      case 'b': return t == type::boolean;
      case 'i': return t == type::i32;
      case 'l': return t == type::i64;
      case 'u': return t == type::u64;
      case 'p': return t == type::pointer;
      case 'n': return is_integer(t) && is_word(t);
      default: return true;
    }
  }

  [[nodiscard]] bool fits(char letter, value operand, type own) const {
    const opcode op = f_[operand].op;
    if (letter == 'v') return is_variable(op);
    if (letter == 'r') return opens_region(op) && op != opcode::if_ && is_open_[operand];
    if (letter == 'm')
      return op == opcode::inline_ptx || op == opcode::pure_ptx || op == opcode::intrinsic ||
             (op == opcode::load && !is_value(operand));
    return is_value(operand) && has_type(letter, f_[operand].type, own);
  }

  [[nodiscard]] bool fits_signature(value v) const {
    const operation& row = describe(f_[v].op);
    std::span<const value> rest = f_.operands(v);
    for (std::string_view letters = row.operands; !letters.empty();) {
      const char letter = letters.front();
      const char repeat = letters.size() > 1 && (letters[1] == '?' || letters[1] == '*') ? letters[1] : ' ';
      letters.remove_prefix(repeat == ' ' ? 1 : 2);
      if (repeat == ' ' && rest.empty()) return false;
      for (bool more = true; more && !rest.empty(); more = repeat == '*', rest = rest.subspan(1)) {
        if (!fits(letter, rest.front(), f_[v].type)) return false;
      }
    }
    return rest.empty() && has_type(row.result, f_[v].type, f_[v].type);
  }

  /// The rules that a signature cannot state.
  [[nodiscard]] bool has_valid_types(value v) const {
    const instruction& in = f_[v];
    const auto all_from = [&](std::size_t first, auto accept) {
      return std::ranges::all_of(f_.operands(v).subspan(first),
                                 [&](value operand) { return accept(f_[operand].type); });
    };
    if (in.op == opcode::cast) return is_number(in.type) && is_number(operand_type(v, 0));
    if (in.op == opcode::bit_cast)
      return size_of(in.type) == size_of(operand_type(v, 0)) && in.type != type::boolean;
    if (in.op == opcode::read) return in.type == operand_type(v, 0);
    if (in.op == opcode::write) return operand_type(v, 0) == operand_type(v, 1);
    if (in.op == opcode::store) return all_from(1, [&](type t) { return t == operand_type(v, 1); });
    if (in.op == opcode::shuffle || in.op == opcode::atomic_add) return is_word(in.type);
    if (in.op == opcode::subword) return in.type == type::u32;
    if (in.op == opcode::print) return all_from(0, [](type t) { return is_word(t) && t != type::f32; });
    if (in.op == opcode::inline_ptx || in.op == opcode::pure_ptx)
      return all_from(0, [](type t) { return size_of(t) > 1; });
    if (in.op == opcode::tile_load || in.op == opcode::tile_store) {
      const std::size_t numbers = in.operand_count - (in.op == opcode::tile_load ? 3 : 4);
      return numbers >= 6 && numbers % 3 == 0 && is_number(moved_type(f_, v));
    }
    if (in.op == opcode::tile_of) return in.operand_count != 4;
    if (in.op == opcode::tile_product) return product_type(operand_type(v, 0), operand_type(v, 1)) == in.type;
    if (in.op == opcode::cluster_sum) return describe(opcode::add).scalar->accepts(in.type);
    if (is_atomic(in.op)) return has_type('n', moved_type(f_, v), type::none);
    return true;
  }

  [[nodiscard]] bool has_valid_access(value v) const {
    const instruction& in = f_[v];
    const auto how = in.as<access>();
    if (!is_alignment(how.alignment) || how.hint > cache_hint::global || how.order > memory_order::seq_cst ||
        how.scope > memory_scope::system)
      return false;
    if (in.op == opcode::store && how.count != in.operand_count - 1) return false;
    if (how.count == 1) return true;
    if (in.op != opcode::load && in.op != opcode::store) return false;
    const type moved = moved_type(f_, v);
    return (how.count == 2 || how.count == 4) && size_of(moved) >= 4 &&
           how.count * size_of(moved) <= std::min<std::uint32_t>(how.alignment, 16);
  }

  [[nodiscard]] bool has_valid_extract(value v) const {
    const value from = f_.operand(v, 0);
    const std::uint64_t n = f_[v].immediate;
    if (f_[from].op == opcode::load) return n < f_[from].as<access>().count && f_[v].type == f_[from].type;
    const std::uint16_t outputs =
        f_[from].op == opcode::intrinsic ? f_[from].as<intrinsic>().outputs : f_[from].as<assembly>().outputs;
    return n < outputs && f_[v].type == operand_type(from, n);
  }

  [[nodiscard]] bool has_valid_immediate(value v) const {
    const instruction& in = f_[v];
    const std::uint32_t size = size_of(in.type);
    switch (describe(in.op).immediate) {
      case immediate_kind::none: return in.immediate == 0;
      case immediate_kind::precision:
      case immediate_kind::tag: return in.immediate <= 1;
      case immediate_kind::bits:
        return size == 8 || in.immediate >> (in.type == type::boolean ? 1 : 8 * size) == 0;
      case immediate_kind::argument:
        return in.immediate % size == 0 && in.immediate <= f_.metadata.argument_bytes - size;
      case immediate_kind::result: return has_valid_extract(v);
      case immediate_kind::alignment: return is_alignment(in.immediate);
      case immediate_kind::axis: return in.immediate < 3;
      case immediate_kind::scope: return in.immediate <= static_cast<std::uint64_t>(memory_scope::device);
      case immediate_kind::text: return in.immediate < f_.strings.size();
      case immediate_kind::allocation: return is_alignment(in.as<allocation>().alignment);
      case immediate_kind::access: return has_valid_access(v);
      case immediate_kind::assembly:
        return in.as<assembly>().text < f_.strings.size() && in.as<assembly>().outputs <= in.operand_count &&
               in.as<assembly>().touches <= ptx_memory::anything;
      case immediate_kind::extension:
        return in.immediate < value_names(extension{}).size() &&
               (in.op != opcode::subword ||
                in.operand_count == subword_arity(static_cast<extension>(in.immediate)));
      case immediate_kind::reduction:
        return in.immediate < value_names(reduction{}).size() &&
               describe(opcode_of(static_cast<reduction>(in.immediate))).scalar->accepts(in.type) &&
               size >= 4;
      case immediate_kind::intrinsic: {
        const auto what = in.as<intrinsic>();
        return what.kind <= intrinsic_kind::take_ticket && what.outputs <= in.operand_count &&
               std::max(what.a, what.b) <= type::pointer && what.reserved == 0 &&
               (!(what.reads_global() || what.writes_global()) || in.operand_count > 0);
      }
      case immediate_kind::bytes:
      case immediate_kind::event: break;
    }
    return true;
  }

  bool track_regions(value v) {
    const opcode op = f_[v].op;
    if (op == opcode::else_ || op == opcode::end) {
      if (open_.empty() || (op == opcode::else_ && f_[open_.back()].op != opcode::if_)) return false;
      is_open_[open_.back()] = false;
      open_.pop_back();
    }
    region_of_[v] = open_.empty() ? f_.size() : open_.back();
    if (opens_region(op) || op == opcode::else_) {
      open_.push_back(v);
      is_open_[v] = true;
    }
    // Passes add a few levels of their own, and some make two or three of each.
    return open_.size() <= (is_planned_ ? 16 : 4) * limits::nesting;
  }

  const function& f_;
  bool is_planned_;
  std::vector<value> open_;
  std::vector<value> region_of_;
  std::vector<bool> is_open_;
};

}  // namespace

std::optional<defect> first_defect(const function& f, dialect allowed) {
  if (!is_valid(f.metadata)) return defect{no_value, "the parameters or the rank are impossible"};
  verifier check{f, allowed};
  for (const value v : f.values()) {
    if (const char* problem = check.problem(v)) return defect{v, problem};
  }
  if (!check.is_balanced()) return defect{no_value, "a region has no end"};
  return std::nullopt;
}

std::optional<std::string> find_defect(const function& f, dialect allowed) {
  const std::optional<defect> found = first_defect(f, allowed);
  if (!found) return std::nullopt;
  return found->at == no_value ? std::string{found->problem}
                               : fmt::format("instruction {} {}", found->at, found->problem);
}

}  // namespace kerjit::ir
