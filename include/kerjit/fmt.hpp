// Lets the {fmt} library format arrays and expressions, as `to_string` does. kerjit.hpp does not include it.
#pragma once

#include <fmt/format.h>
#include <kerjit/algorithms/printing.hpp>

template <kerjit::array_expression Array>
struct fmt::formatter<Array> : fmt::formatter<fmt::string_view> {
  auto format(const Array& array, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(kerjit::to_string(array), context);
  }
};
