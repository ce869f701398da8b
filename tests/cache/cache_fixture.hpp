// What the cache's tests share: small kernels, a compiler that costs nothing, and a cache of their own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <kerjit/error.hpp>

#include <atomic>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "jit/cache/directory.hpp"
#include "jit/engine/engine.hpp"

namespace kerjit::cache_test {

namespace fs = std::filesystem;
namespace cache = jit::cache;
using ::testing::HasSubstr;

/// `out[i] = i + addend`, plus an int `constant` parameter if asked.
ir::function adding_function(const std::string& name, int addend, bool with_constant = false);
jit::request adding(const std::string& name, int addend, jit::launch_facts facts = {});
jit::request adding_constant(const std::string& name, int value);
std::vector<jit::request> many_kernels(int count);
cache::digest key_of(const jit::request& r);

/// Its image lists the symbols. It refuses a kernel named "bad", and one named "heavy" spills.
struct fake_compiler final : jit::compiler {
  [[nodiscard]] std::string identity() const override { return version; }
  [[nodiscard]] jit::compiled_program compile(std::span<const jit::compile_input> inputs,
                                              const jit::target& for_target) const override;

  std::string version = "fake 1";  ///< Empty for "not installed".
  std::size_t image_bytes = 1000;
  std::function<void()> while_compiling = [] {};
  std::function<void(std::span<const jit::compile_input>)> on_program = [](auto) {};
  mutable std::atomic<int> calls{0};
};

/// Whether this is what the fake compiler makes of the request.
bool serves(const jit::artifact& made, const jit::request& wanted);

std::string read_text(const fs::path& path);
void write_text(const fs::path& path, const std::string& text);
/// "code: message" of the kerjit::error that `action` throws; see `thrown`.
std::string error_of(const std::function<void()>& action);
inline auto thrown(errc code, const std::string& part) {
  return ::testing::AllOf(::testing::StartsWith(std::to_string(static_cast<int>(code)) + ": "),
                          HasSubstr(part));
}

struct command_result {
  int status;
  std::string out;
  std::string err;
};

class cache_fixture : public ::testing::Test {
 public:
  ~cache_fixture() override;

 protected:
  cache_fixture();

  /// As a new process would have it.
  [[nodiscard]] std::unique_ptr<jit::engine> new_engine() const;
  /// Gets all of them through a new engine, checks each, and returns "compiled C, disk hits H".
  std::string get_anew(const std::vector<jit::request>& requests) const;

  [[nodiscard]] cache::directory folder() const { return cache::directory{settings.cache_directory}; }
  [[nodiscard]] fs::path path_of(const jit::request& r) const { return folder().path_of(key_of(r)); }
  /// Throws if one is damaged.
  [[nodiscard]] std::size_t sound_entries() const;

  /// Runs a shell command in `scratch`, with KERJIT_CACHE_DIR set, and the programs under test on its path.
  command_result shell(const std::string& command) const;

  fs::path scratch;
  support::settings settings;
  std::shared_ptr<fake_compiler> compiler = std::make_shared<fake_compiler>();
};

}  // namespace kerjit::cache_test
