// What a fuzzer, and the tests' seeded mutations, do with arbitrary text.
#pragma once

#include <stdexcept>
#include <string_view>

#include "dsl/ir/parse.hpp"
#include "dsl/ir/print.hpp"
#include "jit/cache/ir_encoding.hpp"

namespace kerjit::cache_test {

/// Valid IR is the same after being printed and parsed.
inline void exercise_text(const ir::function& f) {
  const std::string text = ir::print(f, ir::source_lines::shown);
  try {
    const ir::function again = ir::parse(text, ir::dialect::planned);
    if (jit::cache::digest_of(again) == jit::cache::digest_of(f) &&
        ir::print(again, ir::source_lines::shown) == text)
      return;
  } catch (const error& refusal) {
    throw std::logic_error{refusal.what() + (" in\n" + text)};
  }
  throw std::logic_error{"the IR changed when it was printed and parsed:\n" + text};
}

/// Returns whether the parser accepted it. No exception but kerjit::error may come from there.
inline bool exercise_parser(std::string_view text) {
  try {
    exercise_text(ir::parse(text, ir::dialect::planned));
    return true;
  } catch (const error&) {
    return false;
  }
}

}  // namespace kerjit::cache_test
