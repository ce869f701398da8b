#include "jit/engine/dump.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <kerjit/error.hpp>

#include "jit/cache/file.hpp"

namespace kerjit::jit {

dump::dump(const std::filesystem::path& root, std::string_view symbol)
    : folder_{root.empty() ? root : root / symbol} {}

pass_observer dump::observer(const ir::function& canonical, ir::source_lines lines) const {
  if (folder_.empty()) return {};
  std::string first = ir::print(canonical, lines);
  write("00-canonical.ir", first);
  return [*this, lines, previous = std::move(first), step = 0](std::string_view pass,
                                                               const ir::function& f) mutable {
    ++step;
    std::string text = ir::print(f, lines);
    if (text != previous) write(fmt::format("{:02}-{}.ir", step, pass), text);
    previous = std::move(text);
  };
}

source_observer dump::source_writer(const target& for_target) const {
  const std::string name{traits_of(for_target.backend).source_file};
  return [*this, name](std::string_view generated_source) { write(name, generated_source); };
}

void dump::write(const std::string& name, std::string_view text) const {
  if (folder_.empty()) return;
  try {
    std::filesystem::create_directories(folder_);
    cache::file{folder_ / name, O_WRONLY | O_CREAT | O_TRUNC, 0666}.write(std::as_bytes(std::span{text}));
  } catch (const std::system_error& failure) {
    throw error{errc::invalid, fmt::format("KERJIT_DUMP: cannot write to {}: {}", folder_.string(),
                                           failure.code().message())};
  }
}

}  // namespace kerjit::jit
