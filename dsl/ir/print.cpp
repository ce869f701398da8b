#include "dsl/ir/print.hpp"

#include <fmt/format.h>

#include <optional>
#include <set>

#include "dsl/ir/evaluate.hpp"
#include "dsl/ir/fields.hpp"
#include "support/words.hpp"

namespace kerjit::ir {
namespace {

using word_list = std::vector<std::string>;

template <class Enumeration>
std::optional<std::string> name_of_value(std::uint64_t n) {
  constexpr auto names = value_names(Enumeration{});
  return n < names.size() ? std::optional<std::string>{names.at(n)} : std::nullopt;
}

template <class T>
std::string field_text(const T& field);

/// Calls `visit(name, member)` for each member that does not have its default.
template <record Record>
void for_each_changed(const Record& whole, const auto& visit) {
  word_list defaults;
  const Record fresh{};
  fields<Record>::for_each(
      fresh, [&](std::string_view, const auto& member) { defaults.push_back(field_text(member)); });
  std::size_t n = 0;
  fields<Record>::for_each(whole, [&](std::string_view name, const auto& member) {
    if (field_text(member) != defaults[n++]) visit(name, member);
  });
}

template <class T>
std::string field_text(const T& field) {
  if constexpr (std::is_integral_v<T>) {
    return fmt::to_string(field);
  } else if constexpr (std::is_enum_v<T>) {
    return std::string{value_names(field).at(static_cast<std::size_t>(field))};
  } else if constexpr (std::is_same_v<T, std::string>) {
    return support::quote(field);
  } else if constexpr (record<T>) {
    word_list words;
    for_each_changed(field, [&](std::string_view name, const auto& member) {
      const std::string text = field_text(member);
      words.push_back(text == "true" ? std::string{name} : fmt::format("{}={}", name, text));
    });
    return fmt::format("{{{}}}", fmt::join(words, " "));
  } else {
    word_list words;
    for (const auto& element : field) words.push_back(field_text(element));
    return fmt::format("[{}]", fmt::join(words, " "));
  }
}

std::string metadata_text(const metadata& kernel) {
  std::string text = fmt::format("kernel {}\n", support::quote(kernel.name));
  for_each_changed(kernel, [&]<class Member>(std::string_view name, const Member& member) {
    if constexpr (requires(Member list) { list.emplace_back(); }) {
      for (const auto& element : member) text += fmt::format(".{} {}\n", name, field_text(element));
    } else if (name != "name") {
      text += fmt::format(".{} {}\n", name, field_text(member));
    }
  });
  return text;
}

std::string strings_text(const function& f) {
  std::size_t shown = 0;
  bool are_in_order = true;
  std::set<std::string_view> seen;
  for (const instruction& in : f.instructions) {
    const std::uint32_t n = in.as<assembly>().text;
    if (!has_text(in.op) || n < shown) continue;
    are_in_order &= n == shown++ && seen.insert(f.strings[n]).second;
  }
  std::string text;
  if (are_in_order && shown == f.strings.size()) return text;
  for (const std::string& each : f.strings) text += fmt::format(".strings {}\n", support::quote(each));
  return text;
}

std::optional<std::string> access_text(const instruction& in) {
  const auto how = in.as<access>();
  if (how.reserved != 0) return std::nullopt;
  const bool is_plain = accesses_memory(in.op) && !is_atomic(in.op);
  word_list words;
  if (!is_plain || how.order != access{}.order || how.scope != access{}.scope)
    words = {field_text(how.order), field_text(how.scope)};
  if (is_plain || how.alignment != 1) words.push_back(fmt::format("align {}", how.alignment));
  if (how.count != 1) words.push_back(fmt::format("x{}", how.count));
  if (how.hint != cache_hint::none) words.push_back(field_text(how.hint));
  return fmt::to_string(fmt::join(words, " "));
}

std::string intrinsic_text(const intrinsic& what) {
  std::string text = field_text(what.kind);
  if (what.a != type::none || what.b != type::none)
    text += fmt::format(" of {} {}", name_of(what.a), name_of(what.b));
  if (what.outputs != 0) text += fmt::format(" outputs {}", what.outputs);
  return what.detail == 0 ? text : fmt::format("{} detail {}", text, what.detail);
}

class immediate_printer {
 public:
  explicit immediate_printer(const function& f) : strings_{f.strings}, is_repeated_(f.strings.size()) {
    std::set<std::string_view> seen;
    for (std::size_t n = 0; n < strings_.size(); ++n) is_repeated_[n] = !seen.insert(strings_[n]).second;
  }

  std::string operator()(const instruction& in) const {
    return in_words(in).value_or(fmt::format("#{}", in.immediate));
  }

 private:
  [[nodiscard]] std::optional<std::string> in_words(const instruction& in) const {
    switch (describe(in.op).immediate) {
      case immediate_kind::bits: {
        // Words would lose a NaN's payload.
        std::string text = format_value(in.type, in.immediate);
        return text.ends_with("nan") ? std::nullopt : std::optional{std::move(text)};
      }
      case immediate_kind::precision: return in.immediate == fast_math_allowed ? "fast" : "";
      case immediate_kind::scope: return name_of_value<memory_scope>(in.immediate);
      case immediate_kind::extension: return name_of_value<extension>(in.immediate);
      case immediate_kind::reduction: return name_of_value<reduction>(in.immediate);
      case immediate_kind::intrinsic: return intrinsic_text(in.as<intrinsic>());
      case immediate_kind::access: return access_text(in);
      case immediate_kind::allocation: {
        const auto [alignment, identity] = in.as<allocation>();
        return fmt::format("align {}{}", alignment, identity != 0 ? fmt::format(" id {}", identity) : "");
      }
      case immediate_kind::text:
      case immediate_kind::assembly: {
        const auto ptx = in.as<assembly>();
        if (is_repeated_[ptx.text] || ptx.reserved != 0) return std::nullopt;
        return support::quote(strings_[ptx.text]) +
               (ptx.outputs != 0 ? fmt::format(" outputs {}", ptx.outputs) : "") +
               (ptx.touches != ptx_memory::inferred ? " touches " + field_text(ptx.touches) : "");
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
    return in.immediate == 0 ? std::optional<std::string>{""} : std::nullopt;
  }

  const std::vector<std::string>& strings_;
  std::vector<bool> is_repeated_;  ///< An earlier string is equal, and its text would name that one.
};

}  // namespace

std::string format_value(type t, std::uint64_t bits) {
  if (t == type::boolean) return bits != 0 ? "true" : "false";
  if (t == type::f64) return fmt::format("{}", std::bit_cast<double>(bits));
  if (is_float(t)) {
    return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(convert(bits, t, type::f32))));
  }
  if (!is_signed(t)) return std::to_string(bits);
  return std::to_string(static_cast<std::int64_t>(convert(bits, t, type::i64)));
}

std::string_view printed_name(opcode op) {
  const std::string_view name = describe(op).name;
  return name.substr(0, name.find_last_not_of('_') + 1);
}

std::string print(const function& f, source_lines lines) {
  std::string text = metadata_text(f.metadata) + strings_text(f);
  const immediate_printer immediate_text{f};
  std::size_t depth = 1;
  for (const value v : f.values()) {
    const instruction& in = f[v];
    if (in.op == opcode::else_ || in.op == opcode::end) --depth;
    text.append(2 * depth, ' ');
    const bool is_named = in.type != type::none || (opens_region(in.op) && in.op != opcode::if_) ||
                          describe(in.op).immediate == immediate_kind::assembly || in.op == opcode::intrinsic;
    if (is_named) text += fmt::format("%{} = ", v);
    if (in.type != type::none) text += fmt::format("{} ", name_of(in.type));
    text += printed_name(in.op);
    for (const value operand : f.operands(v)) text += fmt::format(" %{}", operand);
    if (const std::string immediate = immediate_text(in); !immediate.empty()) text += ' ' + immediate;
    if (const location& place = f.locations[in.location]; lines == source_lines::shown && in.location != 0)
      text += fmt::format(" at {} {}", support::quote(place.file), place.line);
    text += '\n';
    if (opens_region(in.op) || in.op == opcode::else_) ++depth;
  }
  return text;
}

error kernel_error(errc code, std::string_view name, std::string_view problem) {
  return {code, fmt::format("kernel {}: {}", support::quote(name), problem)};
}

}  // namespace kerjit::ir
