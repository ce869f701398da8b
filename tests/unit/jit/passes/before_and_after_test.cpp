// Runs each file in cases/, which shows what a pass makes of small kernels:
//
//     ; Comments.
//     kernel "what it shows"
//       its metadata and instructions, which may use those of `prologue` below
//     => pass_name fact fact
//       the result
//
// A kernel may have several `=>`. A result is the instructions, after the lines of metadata that have
// changed; or "unchanged"; or "refused:" and the message. KERJIT_UPDATE_CASES=1 writes the results into the
// files.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "dsl/ir/parse.hpp"
#include "dsl/ir/print.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/passes/simplify/simplify.hpp"
#include "support/settings.hpp"
#include "support/words.hpp"
#include "tests/unit/jit/passes/named_passes.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// For a kernel that takes `span<int> a, span<int> b, var<int> n`.
constexpr std::string_view prologue = R"(
.parameters {kind=span offset=72 size_bytes=16 element_bytes=4 element_alignment=4}
.parameters {kind=span offset=88 size_bytes=16 element_bytes=4 element_alignment=4}
.parameters {offset=104 size_bytes=4 element_bytes=4 element_alignment=4}
.argument_bytes 112
  %a = ptr argument #72
  %b = ptr argument #88
  %n = i32 argument #104
  %zero = i32 constant 0
  %one = i32 constant 1
)";

std::string without_metadata_of(const std::string& before, const std::string& after) {
  const std::vector<std::string> old_lines = support::split(before, "\n");
  std::string news;
  for (const std::string& line : support::split(after, "\n")) {
    if (line.starts_with(' ') || std::ranges::count(old_lines, line) == 0) news += line + '\n';
  }
  return news;
}

std::string result_of(const std::string& kernel, const std::string& arrow_line) {
  const std::vector<std::string> words = support::split(arrow_line, " ");
  const named_pass& pass = named_passes().at(words.at(1));
  ir::function before = ir::parse(kernel, ir::dialect::planned);
  if (pass.takes_simplified) before = jit::passes::simplify(before);
  jit::describe_body(before);
  try {
    ir::function after = pass.run(before, stated_facts{{words.begin() + 2, words.end()}});
    if (pass.is_simplified_after) after = jit::passes::simplify(after);
    const std::string text = ir::print(after);
    EXPECT_EQ(ir::print(ir::parse(text, ir::dialect::planned)), text);
    return text == ir::print(before) ? "unchanged\n" : without_metadata_of(ir::print(before), text);
  } catch (const error& refusal) {
    const std::string_view message = refusal.what();
    return "refused: " + std::string{message.substr(message.find("\": ") + 3)} + '\n';
  }
}

/// The file's text with each result as the pass now gives it. Adds the passes that change something.
std::string with_results(const std::string& text, std::set<std::string>& shown) {
  std::istringstream lines{text};
  std::string updated;
  std::string kernel;
  bool is_in_result = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with(';') || line.starts_with("kernel ")) is_in_result = false;
    if (line.starts_with("=>")) {
      const std::string result = result_of(kernel, line);
      if (result.find("  ") != std::string::npos) shown.insert(support::split(line, " ").at(1));
      updated.append(line).append("\n").append(result);
      is_in_result = true;
    } else if (!is_in_result) {
      updated += line + '\n';
      const bool begins = line.starts_with("kernel ");
      if (begins) kernel.clear();
      kernel.append(line).append(begins ? prologue : "\n");
    }
  }
  return updated;
}

TEST(passes, give_the_results_in_their_cases) {
  std::set<std::string> shown;
  for (const auto& file : std::filesystem::recursive_directory_iterator{KJ_TESTS "/unit/jit/passes/cases"}) {
    if (file.is_directory() || (!KJ_WITH_CPU && file.path().parent_path().filename() == "cpu")) continue;
    SCOPED_TRACE(file.path());
    std::ostringstream text;
    text << std::ifstream{file.path()}.rdbuf();
    const std::string updated = with_results(text.str(), shown);
    if (support::environment_variable("KERJIT_UPDATE_CASES") == "1") std::ofstream{file.path()} << updated;
    EXPECT_EQ(text.str(), updated);
  }
  for (const auto& [name, pass] : named_passes())
    EXPECT_TRUE(shown.contains(name)) << "no case shows " << name;
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
