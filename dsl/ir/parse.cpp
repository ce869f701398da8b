#include "dsl/ir/parse.hpp"

#include <kerjit/error.hpp>

#include <bit>
#include <limits>
#include <map>
#include <utility>

#include "dsl/ir/evaluate.hpp"
#include "dsl/ir/limits.hpp"
#include "dsl/ir/line_reader.hpp"
#include "dsl/ir/print.hpp"
#include "support/words.hpp"

namespace kerjit::ir {
namespace {

template <class T>
void read_field(line_reader& line, T& field);

/// Calls `read(member)` for the member of this name.
template <record Record>
void with_member(const line_reader& line, Record& whole, std::string_view name, const auto& read) {
  bool is_known = false;
  fields<Record>::for_each(whole, [&](std::string_view own_name, auto& member) {
    if (own_name != name) return;
    is_known = true;
    read(member);
  });
  if (!is_known) line.refuse("there is no field " + support::quote(name.substr(0, 60)));
}

template <class T>
void read_field(line_reader& line, T& field) {
  if constexpr (std::is_same_v<T, bool>) {
    field = line.accept("true");
    if (!field && !line.accept("false")) line.expected("true or false");
  } else if constexpr (std::is_integral_v<T>) {
    field = line.number<T>();
  } else if constexpr (std::is_enum_v<T>) {
    field = line.name<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    field = line.text();
  } else if constexpr (record<T>) {
    for (line.expect("{"); !line.accept("}");) {
      if (line.peek().empty()) line.expect("}");
      with_member(line, field, line.take(), [&]<class Member>(Member& member) {
        if constexpr (std::is_same_v<Member, bool>) {
          member = true;
          if (line.peek() != "=") return;
        }
        line.expect("=");
        read_field(line, member);
      });
    }
  } else if constexpr (requires { field.emplace_back(); }) {
    for (line.expect("["); !line.accept("]");) read_field(line, field.emplace_back());
  } else {
    line.expect("[");
    for (auto& element : field) read_field(line, element);
    line.expect("]");
  }
}

std::uint64_t read_constant(line_reader& line, type t) {
  if (t == type::none) line.refuse("a constant needs a type");
  if (t == type::boolean) {
    bool truth = false;
    read_field(line, truth);
    return truth ? 1 : 0;
  }
  if (t == type::f64) return std::bit_cast<std::uint64_t>(line.number<double>());
  if (is_float(t)) return convert(std::bit_cast<std::uint32_t>(line.number<float>()), type::f32, t);
  if (!is_signed(t)) return line.number<std::uint64_t>();
  const auto wide = static_cast<std::uint64_t>(line.number<std::int64_t>());
  const std::uint64_t bits = convert(wide, type::i64, t);
  if (convert(bits, t, type::i64) != wide) line.refuse("the constant does not fit its type");
  return bits;
}

access read_access(line_reader& line) {
  access how;
  line.accept_name(how.order);
  line.accept_name(how.scope);
  if (line.accept("align")) how.alignment = line.number<std::uint16_t>();
  if (line.peek().starts_with('x')) how.count = line.number<std::uint8_t>(1);
  line.accept_name(how.hint);
  return how;
}

intrinsic read_intrinsic(line_reader& line) {
  intrinsic what{.kind = line.name<intrinsic_kind>()};
  if (line.accept("of")) {
    for (type* const each : {&what.a, &what.b}) {
      const std::optional<type> named = type_named(line.peek());
      if (!named) line.expected("a type");
      *each = named.value_or(type::none);
      line.take();
    }
  }
  if (line.accept("outputs")) what.outputs = line.number<std::uint16_t>();
  if (line.accept("detail")) what.detail = line.number<std::uint16_t>();
  return what;
}

class parser {
 public:
  function run(std::string_view text, dialect allowed) && {
    bool has_begun = false;
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::size_t length = std::min(text.find('\n'), text.size());
      line_reader line{text.substr(0, length), number};
      text.remove_prefix(std::min(length + 1, text.size()));
      if (line.peek().empty()) continue;
      if (!std::exchange(has_begun, true)) {
        line.expect("kernel");
        f_.metadata.name = line.text();
      } else if (line.peek().starts_with('.')) {
        read_directive(line);
      } else {
        read_instruction(line);
        line_of_.push_back(number);
      }
      line.expect("");
    }
    if (!has_begun) throw error{errc::invalid, "the IR is empty"};
    if (const std::optional<defect> found = first_defect(f_, allowed)) {
      if (found->at == no_value) throw error{errc::invalid, "in the IR, " + std::string{found->problem}};
      line_reader{"", line_of_[found->at]}.refuse("the instruction " + std::string{found->problem});
    }
    return std::move(f_);
  }

 private:
  void read_directive(line_reader& line) {
    const std::string_view name = line.take().substr(1);
    if (name == "strings") {
      const std::uint32_t index = f_.add_string(line.text());
      strings_.try_emplace(f_.strings.back(), index);
      return;
    }
    with_member(line, f_.metadata, name, [&](auto& member) {
      if constexpr (requires { member.emplace_back(); }) {
        read_field(line, member.emplace_back());
      } else {
        read_field(line, member);
      }
    });
  }

  void read_instruction(line_reader& line) {
    if (f_.size() == limits::instructions) line.refuse("there are too many instructions");
    const std::string_view name = line.peek().starts_with('%') ? line.take() : "";
    if (!name.empty()) line.expect("=");
    const std::optional<type> result = type_named(line.peek());
    if (result) line.take();
    const auto row = opcodes_.find(line.peek());
    if (row == opcodes_.end()) line.expected("an operation");
    line.take();

    std::vector<value> operands;
    for (; line.peek().starts_with('%'); line.take()) {
      const auto known = values_.find(line.peek());
      if (known == values_.end()) line.expected("the name of an earlier instruction");
      operands.push_back(known->second);
    }
    if (operands.size() > std::numeric_limits<std::uint16_t>::max())
      line.refuse("there are too many operands");
    const std::uint64_t immediate =
        read_immediate(line, describe(row->second).immediate, result.value_or(type::none));
    const value v =
        f_.append(row->second, result.value_or(type::none), operands, immediate, read_location(line));
    if (!name.empty() && !values_.try_emplace(name, v).second)
      line.refuse("an earlier instruction has the name " + support::quote(name.substr(0, 60)));
  }

  std::uint64_t read_immediate(line_reader& line, immediate_kind kind, type result) {
    if (line.peek().starts_with('#')) return line.number<std::uint64_t>(1);
    switch (kind) {
      case immediate_kind::bits: return read_constant(line, result);
      case immediate_kind::precision: return line.accept("fast") ? fast_math_allowed : 0;
      case immediate_kind::scope: return static_cast<std::uint64_t>(line.name<memory_scope>());
      case immediate_kind::extension: return static_cast<std::uint64_t>(line.name<extension>());
      case immediate_kind::reduction: return static_cast<std::uint64_t>(line.name<reduction>());
      case immediate_kind::intrinsic: return encode(read_intrinsic(line));
      case immediate_kind::text: return read_string(line);
      case immediate_kind::access: return encode(read_access(line));
      case immediate_kind::allocation: {
        line.expect("align");
        const auto alignment = line.number<std::uint32_t>();
        return encode(allocation{alignment, line.accept("id") ? line.number<std::uint32_t>() : 0});
      }
      case immediate_kind::assembly: {
        assembly ptx{.text = read_string(line)};
        if (line.accept("outputs")) ptx.outputs = line.number<std::uint16_t>();
        if (line.accept("touches")) ptx.touches = line.name<ptx_memory>();
        return encode(ptx);
      }
      case immediate_kind::none:
      case immediate_kind::argument:
      case immediate_kind::result:
      case immediate_kind::bytes:
      case immediate_kind::alignment:
      case immediate_kind::axis:
      case immediate_kind::tag:
      case immediate_kind::event: break;
    }
    return 0;
  }

  std::uint32_t read_string(line_reader& line) {
    const auto [known, is_new] = strings_.try_emplace(line.text());
    if (is_new) known->second = f_.add_string(known->first);
    return known->second;
  }

  std::uint32_t read_location(line_reader& line) {
    if (!line.accept("at")) return 0;
    location place{line.text(), line.number<std::uint32_t>()};
    const auto [known, is_new] =
        locations_.try_emplace({place.file, place.line}, static_cast<std::uint32_t>(f_.locations.size()));
    if (is_new) f_.locations.push_back(std::move(place));
    return known->second;
  }

  static std::map<std::string_view, opcode> opcodes_by_name() {
    std::map<std::string_view, opcode> all;
    for (const operation& row : operations()) all.emplace(printed_name(row.op), row.op);
    return all;
  }

  function f_;
  std::vector<std::size_t> line_of_;  ///< By instruction.
  std::map<std::string_view, opcode> opcodes_ = opcodes_by_name();
  std::map<std::string_view, value> values_;
  std::map<std::string, std::uint32_t> strings_;  ///< The first of equal ones.
  std::map<std::pair<std::string, std::uint32_t>, std::uint32_t> locations_;
};

}  // namespace

function parse(std::string_view text, dialect allowed) { return parser{}.run(text, allowed); }

}  // namespace kerjit::ir
