// What a fuzzer, and the tests' seeded mutations, do with arbitrary bytes.
#pragma once

#include <kerjit/error.hpp>

#include <stdexcept>

#include "dsl/ir/print.hpp"
#include "jit/cache/encoding.hpp"
#include "jit/cache/ir_encoding.hpp"
#include "jit/cache/program.hpp"
#include "tests/cache/fuzz/exercise_text.hpp"

namespace kerjit::cache_test {

/// IR that the reader accepts is the same after being stored again, or printed and parsed.
inline void exercise_ir(const jit::cache::program& stored) {
  for (const jit::cache::entry& e : stored.entries) {
    const ir::function f = jit::cache::decode_ir(e.canonical_ir);
    if (ir::print(f) != ir::print(jit::cache::decode_ir(jit::cache::encode_ir(f)))) {
      throw std::logic_error{"the IR changed when it was stored again"};
    }
    exercise_text(f);
  }
}

inline void exercise_ir(const jit::cache::bundle& stored) {
  for (const jit::cache::program& p : stored.programs) exercise_ir(p);
}

/// Whether `action` ends without kerjit::error. No other exception may come.
inline bool is_accepted(const auto& action) {
  try {
    action();
    return true;
  } catch (const error&) {
    return false;
  }
}

/// Reads the file, and then its contents as if their checksum matched. Returns whether those were accepted.
template <class Contents>
bool exercise_reader(Contents (*decode)(std::span<const std::byte>), std::span<const std::byte> file) {
  is_accepted([&] { decode(file); });
  return is_accepted([&] {
    Contents contents;
    jit::cache::reader{file.subspan(std::min(file.size(), jit::cache::header_bytes))}.get(contents);
    exercise_ir(contents);
  });
}

}  // namespace kerjit::cache_test
