#include "jit/cache/start_marks.hpp"

#include <fcntl.h>

#include <algorithm>

#include "jit/cache/file.hpp"
#include "support/compiler_threads.hpp"

namespace kerjit::jit::cache {

bool start_marks::add(const digest& mark) const {
  constexpr std::size_t most_bytes = 1024 * sizeof mark;
  create_private_directories(path_.parent_path());
  const file list{path_, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW};
  const std::vector<std::byte> known = list.read(most_bytes);
  const auto bytes = std::as_bytes(std::span{&mark, 1});
  if (!std::ranges::search(known, bytes).empty()) return false;
  // There, a write past the process's limit raises no signal.
  support::run_on_compiler_threads(1, [&](std::size_t) {
    if (known.size() + bytes.size() > most_bytes) list.resize(0);
    list.write(bytes);
  });
  return true;
}

void start_marks::clear() const { std::filesystem::remove(path_); }

}  // namespace kerjit::jit::cache
