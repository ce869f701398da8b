// The words of one line of the IR's text.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "dsl/ir/fields.hpp"

namespace kerjit::ir {

/// A word is one of `{}[]=`, a quoted string, or a run of other characters. A `;` starts a comment. Whatever
/// does not fit throws errc::invalid, naming the line.
class line_reader {
 public:
  line_reader(std::string_view line, std::size_t number);

  /// Empty at the line's end.
  [[nodiscard]] std::string_view peek() const { return next_; }
  std::string_view take();
  /// Takes the next word only if it is this one.
  bool accept(std::string_view word);
  void expect(std::string_view word);

  /// The bytes of a string as `support::quote` writes it.
  std::string text();

  /// `skip` characters come before the digits.
  template <class Number>
  Number number(std::size_t skip = 0) {
    Number result{};
    const char* const end = next_.data() + next_.size();
    const auto [stop, failure] = std::from_chars(next_.data() + std::min(skip, next_.size()), end, result);
    if (failure != std::errc{} || stop != end) expected("a number that fits");
    take();
    return result;
  }

  /// Takes the next word only if it names one of the enumeration's values.
  template <class Enumeration>
  bool accept_name(Enumeration& choice) {
    constexpr auto names = value_names(Enumeration{});
    const auto found = std::ranges::find(names, next_);
    if (found == names.end()) return false;
    choice = static_cast<Enumeration>(found - names.begin());
    take();
    return true;
  }

  template <class Enumeration>
  Enumeration name() {
    Enumeration choice{};
    if (!accept_name(choice)) expected("a word such as " + std::string{value_names(choice).back()});
    return choice;
  }

  /// Says that the next word is not `what`.
  [[noreturn]] void expected(std::string_view what) const;
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  std::string_view next_;
  std::string_view rest_;
  std::size_t number_;
};

}  // namespace kerjit::ir
