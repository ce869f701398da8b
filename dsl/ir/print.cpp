#include "dsl/ir/print.hpp"

#include <fmt/format.h>

#include <array>

#include "dsl/ir/evaluate.hpp"
#include "support/words.hpp"

namespace kerjit::ir {
namespace {

constexpr std::array scope_names{"sub_group", "work_group", "cluster", "device", "system"};
constexpr std::array order_names{"relaxed", "acquire", "release", "acq_rel", "seq_cst"};
constexpr std::array hint_names{"", " streaming", " global"};

std::string immediate_text(const function& f, const instruction& in) {
  if (in.op == opcode::constant) return format_value(in.type, in.immediate);
  if (in.op == opcode::table) return fmt::format("of {} bytes", f.strings[in.immediate].size());
  if (has_text(in.op)) return support::quote(f.strings[in.as<assembly>().text]);
  if (in.op == opcode::barrier) return scope_names.at(in.immediate);
  if (in.op == opcode::local_memory || in.op == opcode::private_memory)
    return fmt::format("align {}", in.as<allocation>().alignment);
  const auto how = in.as<access>();
  if (is_atomic(in.op) || in.op == opcode::fence) {
    return fmt::format("{} {}", order_names.at(static_cast<std::size_t>(how.order)),
                       scope_names.at(static_cast<std::size_t>(how.scope)));
  }
  if (in.op == opcode::load || in.op == opcode::store) {
    return fmt::format("align {}{}{}", how.alignment, how.count > 1 ? fmt::format(" x{}", how.count) : "",
                       hint_names.at(static_cast<std::size_t>(how.hint)));
  }
  return in.immediate == 0 ? "" : fmt::format("#{}", in.immediate);
}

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

std::string print(const function& f) {
  std::string text = fmt::format("kernel {}\n", support::quote(f.metadata.name));
  std::size_t depth = 1;
  for (const value v : f.values()) {
    const instruction& in = f[v];
    if (in.op == opcode::else_ || in.op == opcode::end) --depth;
    text.append(2 * depth, ' ');
    const bool is_named = in.type != type::none || in.op == opcode::loop || in.op == opcode::block ||
                          in.op == opcode::inline_ptx || in.op == opcode::pure_ptx;
    if (is_named) text += fmt::format("%{} = ", v);
    if (in.type != type::none) text += fmt::format("{} ", name_of(in.type));
    const std::string_view name = describe(in.op).name;
    text += name.substr(0, name.find_last_not_of('_') + 1);
    for (const value operand : f.operands(v)) text += fmt::format(" %{}", operand);
    if (const std::string immediate = immediate_text(f, in); !immediate.empty()) text += ' ' + immediate;
    text += '\n';
    if (opens_region(in.op) || in.op == opcode::else_) ++depth;
  }
  return text;
}

error kernel_error(errc code, std::string_view name, std::string_view problem) {
  return {code, fmt::format("kernel {}: {}", support::quote(name), problem)};
}

}  // namespace kerjit::ir
