#include <fmt/core.h>
#include <kerjit/dsl/print.hpp>

#include <algorithm>
#include <charconv>
#include <span>
#include <string>
#include <vector>

#include "dsl/ir/operation.hpp"
#include "dsl/ir/print.hpp"
#include "dsl/ir/print_format.hpp"
#include "support/words.hpp"

namespace kerjit::detail {
namespace {

using ir::type;

constexpr std::size_t max_fields = 32;

ir::printed_as kind_of(type held) {
  using enum ir::printed_as;
  if (held == type::pointer) return address;
  if (held == type::boolean) return boolean;
  if (ir::is_float(held)) return held == type::f64 ? double_real : single_real;
  return ir::is_signed(held) ? signed_integer : unsigned_integer;
}

handle widened(handle value) {
  const type held = type_held(value);
  if (held == type::pointer) return emit(ir::opcode::bit_cast, type::u64, {value});
  if (ir::is_float(held)) return convert(type::f64, value);
  return convert(ir::is_signed(held) ? type::i64 : type::u64, value);
}

/// Turns the user's fields, one after another, into the operation's.
class field_reader {
 public:
  field_reader(std::string_view format, std::span<const printed> values) : format_{format}, values_{values} {}

  /// Takes what stands between the braces.
  std::string read(std::string_view field) {
    const std::size_t colon = std::min(field.find(':'), field.size());
    const auto [value, imaginary] = value_named(field.substr(0, colon));
    ++fields_;
    const type held = type_held(value);
    const auto native = ir::print_field(kind_of(held), field.substr(std::min(colon + 1, field.size())));
    if (!native) {
      refuse(fmt::format(
          "print cannot format a value of type {} as {}: after the colon come [[fill]<^>][+- ][#][0][width]"
          "[.precision][type], with numbers up to 999. The type is one of bBcdoxX for an integer, and one of "
          "aAeEfFgG for a real number, which alone has a precision",
          ir::name_of(held), support::quote(fmt::format("{{{}}}", field))));
    }
    const bool has_two_parts = imaginary.trace != 0;
    operands_.push_back(widened(value));
    if (has_two_parts) operands_.push_back(widened(imaginary));
    if (operands_.size() > max_fields) reject(fmt::format("has more than {} fields", max_fields));
    return has_two_parts ? fmt::format("({0},{0})", *native) : *native;
  }

  /// After the last field.
  const std::vector<handle>& operands() {
    if (numbered_ == 0 && fields_ != values_.size()) reject_count();
    return operands_;
  }

  [[noreturn]] void reject(std::string_view flaw) const {
    refuse(fmt::format("print's format {} {}", support::quote(format_), flaw));
  }

 private:
  [[noreturn]] void reject_count() const { reject(fmt::format("does not have {} fields", values_.size())); }

  printed value_named(std::string_view number) {
    if (numbered_ != (number.empty() ? 0 : fields_)) reject("numbers some of its fields, but not all");
    std::size_t index = fields_;
    if (number.empty() && index == values_.size()) reject_count();
    if (!number.empty()) {
      const auto [end, failure] = std::from_chars(number.data(), number.data() + number.size(), index);
      if (failure != std::errc{} || end != number.data() + number.size() || index >= values_.size()) {
        reject(fmt::format("names the value {}, but there are {}, numbered from 0", support::quote(number),
                           values_.size()));
      }
      ++numbered_;
    }
    return values_[index];
  }

  std::string_view format_;
  std::span<const printed> values_;
  std::vector<handle> operands_;
  std::size_t fields_ = 0;
  std::size_t numbered_ = 0;
};

}  // namespace

void print(std::string_view format, std::initializer_list<printed> values) {
  if (format.find('\0') != std::string_view::npos) refuse("print's format holds a null character");
  field_reader fields{format, {values.begin(), values.size()}};
  std::string native;
  for (std::size_t at = 0; at < format.size(); ++at) {
    const std::string_view rest = format.substr(at);
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      native += format[at++];
    } else if (rest.starts_with('{')) {
      const std::size_t close = rest.find_first_of("{}", 1);
      if (close == std::string_view::npos || rest[close] == '{')
        fields.reject("has a field that is not closed, or that holds another");
      native += fields.read(rest.substr(1, close - 1));
      at += close;
    } else {
      native.append(format[at] == '%' ? 2 : 1, format[at]);
    }
  }
  const std::vector<handle>& passed = fields.operands();
  emit_with_text(ir::opcode::print, type::none, {passed.data(), passed.size()}, native);
}

void assert_that(const condition& test, std::string_view source_text) {
  const std::string message =
      fmt::format("{}:{}: assertion failed: {}", test.at.file, test.at.line, source_text);
  KJ_IF (!var<bool>{test.value}) emit_with_text(ir::opcode::fault, type::none, {}, message);
}

}  // namespace kerjit::detail
