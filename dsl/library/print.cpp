#include <fmt/core.h>
#include <kerjit/dsl/print.hpp>

#include <algorithm>
#include <string>
#include <vector>

#include "dsl/ir/operation.hpp"
#include "dsl/ir/print.hpp"
#include "support/words.hpp"

namespace kerjit::detail {
namespace {

using ir::type;

constexpr std::size_t max_values = 32;  // CUDA's printf takes no more.

handle promoted(handle value) {
  const type held = type_held(value);
  if (held == type::pointer) return emit(ir::opcode::bit_cast, type::u64, {value});
  if (ir::is_float(held)) return convert(type::f64, value);
  return convert(ir::size_of(held) < 4 ? type::i32 : held, value);
}

/// printf's conversion for what stands between the braces.
std::string printf_field(std::string_view field, type held, type passed) {
  const auto bad_field = [&] {
    refuse(fmt::format("print cannot format a value of type {} as {}", ir::name_of(held),
                       support::quote(field)));
  };
  std::string_view spec = field.substr(1, field.size() - 2);
  if (!spec.empty() && spec.front() != ':') bad_field();
  spec.remove_prefix(std::min<std::size_t>(1, spec.size()));
  if (held == type::pointer && spec.empty()) spec = "#x";

  std::size_t at = std::min(spec.find_first_not_of("-+ #0"), spec.size());
  const auto skip_number = [&] {
    const std::size_t end = std::min(spec.find_first_not_of("0123456789", at), spec.size());
    if (end - at > 3) bad_field();
    at = end;
  };
  skip_number();
  if (spec.substr(at).starts_with('.')) {
    ++at;
    skip_number();
  }
  const std::string_view allowed = passed == type::f64 ? "gGfFeEaA" : "dxXo";
  char letter = at < spec.size() ? spec[at] : allowed.front();
  if (at + 1 < spec.size() || allowed.find(letter) == std::string_view::npos) bad_field();
  if (letter == 'd' && !ir::is_signed(passed)) letter = 'u';
  return fmt::format("%{}{}{}", spec.substr(0, at), passed == type::i64 || passed == type::u64 ? "ll" : "",
                     letter);
}

}  // namespace

void print(std::string_view format, std::initializer_list<handle> values) {
  if (values.size() > max_values) refuse(fmt::format("print takes at most {} values", max_values));
  if (format.find('\0') != std::string_view::npos) refuse("print's format holds a null character");
  const auto wrong_count = [&] {
    refuse(fmt::format("print's format {} does not have {} fields", support::quote(format), values.size()));
  };
  std::string native;
  std::vector<handle> passed;
  for (std::size_t at = 0; at < format.size(); ++at) {
    const std::string_view rest = format.substr(at);
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      native += format[at++];
    } else if (rest.starts_with('{')) {
      const std::size_t close = rest.find('}');
      if (close == std::string_view::npos || passed.size() == values.size()) wrong_count();
      const handle value = std::data(values)[passed.size()];
      passed.push_back(promoted(value));
      native += printf_field(rest.substr(0, close + 1), type_held(value), type_held(passed.back()));
      at += close;
    } else {
      native.append(format[at] == '%' ? 2 : 1, format[at]);
    }
  }
  if (passed.size() != values.size()) wrong_count();
  emit_with_text(ir::opcode::print, type::none, {passed.data(), passed.size()}, native);
}

void assert_that(const condition& test, std::string_view source_text) {
  const std::string message =
      fmt::format("{}:{}: assertion failed: {}", test.at.file, test.at.line, source_text);
  KJ_IF (!var<bool>{test.value}) emit_with_text(ir::opcode::fault, type::none, {}, message);
}

}  // namespace kerjit::detail
