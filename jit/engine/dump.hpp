// KERJIT_DUMP: a folder for each variant, with the IR after each pass and the generated code.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "dsl/ir/print.hpp"
#include "jit/compiler.hpp"
#include "jit/passes/pipeline.hpp"

namespace kerjit::jit {

/// Its functions do nothing if `root` is empty, and throw errc::invalid if they cannot write.
class dump {
 public:
  dump(const std::filesystem::path& root, std::string_view symbol);

  /// Writes `canonical` now. The observer writes the IR after each pass that changes it.
  [[nodiscard]] pass_observer observer(const ir::function& canonical, ir::source_lines lines) const;
  [[nodiscard]] source_observer source_writer(const target& for_target) const;

 private:
  void write(const std::string& name, std::string_view text) const;

  std::filesystem::path folder_;
};

}  // namespace kerjit::jit
