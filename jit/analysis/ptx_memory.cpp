#include "jit/analysis/ptx_memory.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string>

#include "support/words.hpp"

namespace kerjit::jit {
namespace {

using word_list = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, word_list words) { return std::ranges::count(words, word) != 0; }

std::string without_comments(std::string_view ptx) {
  std::string code;
  while (!ptx.empty()) {
    const std::string_view closer = ptx.starts_with("//") ? "\n" : ptx.starts_with("/*") ? "*/" : "";
    code += closer.empty() ? ptx.front() : ' ';
    const std::size_t end = closer.empty() ? 1 : ptx.find(closer, 2);
    ptx.remove_prefix(end == std::string_view::npos ? ptx.size() : end + closer.size());
  }
  return code;
}

/// What lies between two semicolons.
struct ptx_statement {
  explicit ptx_statement(std::string_view text) {
    for (const std::string& word : support::split(text.substr(0, text.find('[')), " \t\r\n{},")) {
      const bool is_label_or_guard = word.ends_with(':') || word.starts_with('@');
      if (words.empty() && is_label_or_guard) continue;
      // Not the operands, as a register may be called `shared`.
      if (!words.empty() && !word.starts_with('.')) break;
      for (const std::string& part : support::split(word, "."))
        words.push_back(part.substr(0, part.find("::")));
    }
    for (std::size_t at = text.find('['); at != std::string_view::npos; at = text.find('[', at + 1))
      addresses.push_back(text.substr(at + 1, text.find_first_of("[]", at + 1) - at - 1));
  }

  [[nodiscard]] std::string_view name() const { return words.empty() ? std::string_view{} : words.front(); }

  [[nodiscard]] bool has(word_list wanted) const {
    return std::ranges::any_of(words, [&](const std::string& word) { return is_one_of(word, wanted); });
  }

  /// The instruction, then its qualifiers without what follows a "::".
  std::vector<std::string> words;
  std::vector<std::string_view> addresses;
};

std::optional<std::uint32_t> operand_in(std::string_view address) {
  address = support::trimmed(address);
  if (!address.starts_with('%')) return std::nullopt;
  std::uint32_t operand = 0;
  const char* const end = address.data() + address.size();
  const auto [stop, failure] = std::from_chars(address.data() + 1, end, operand);
  const std::string_view offset = support::trimmed({stop, end});
  const bool is_constant =
      offset.empty() || (offset.find_first_of("+-") == 0 &&
                         offset.find_first_not_of("+-* \t0123456789") == std::string_view::npos);
  return failure == std::errc{} && is_constant ? std::optional{operand} : std::nullopt;
}

/// `cp.async` and its kin name the destination's space, then the source's. A third address is a barrier's.
void add_copy(const ptx_statement& copy, std::vector<ptx_access>& found) {
  if (copy.has({"mbarrier"}) && !copy.has({"global"})) return;
  std::vector<std::string> spaces = copy.words;
  std::erase_if(spaces, [](const std::string& word) { return !is_one_of(word, {"global", "shared"}); });
  if (spaces.size() != 2 || copy.addresses.size() < 2) {
    found.emplace_back();
    return;
  }
  // A tensor's address is that of a descriptor, which may point anywhere.
  const auto operand = [&](std::size_t n) {
    return copy.has({"tensor"}) ? std::nullopt : operand_in(copy.addresses[n]);
  };
  if (spaces[0] == "global")
    found.push_back({operand(0), copy.has({"reduce", "tensor"}), true, copy.has({"reduce"})});
  if (spaces[1] == "global") found.push_back({operand(1), true, false});
}

void add_accesses(std::string_view text, std::vector<ptx_access>& found) {
  const ptx_statement statement{text};
  const std::string_view name = statement.name();
  if (name == "call") found.emplace_back();
  if (name == "call" || statement.addresses.empty()) return;
  const bool declares = is_one_of(name, {"reg", "shared", "local", "param"});
  const bool is_on_chip = is_one_of(name, {"ldmatrix", "stmatrix", "mbarrier", "tcgen05"});
  const bool is_hint = is_one_of(name, {"prefetch", "prefetchu", "applypriority", "createpolicy"}) ||
                       (name == "cp" && statement.has({"prefetch"}));
  if (declares || is_on_chip || (is_hint && !statement.has({"tensormap", "tensor"}))) return;
  if (name == "cp") return add_copy(statement, found);

  const bool loads = is_one_of(name, {"ld", "ldu"}) || (name == "wmma" && statement.has({"load"}));
  const bool stores = name == "st" || (name == "wmma" && statement.has({"store"}));
  const bool updates = is_one_of(name, {"atom", "red"});
  if (!loads && !stores && !updates) {
    found.emplace_back();
    return;
  }
  if (statement.has({"shared", "local", "param", "const"}) && !statement.has({"global"})) return;
  const bool synchronises = updates || statement.has({"volatile", "relaxed", "acquire", "release", "mmio"});
  for (const std::string_view address : statement.addresses)
    found.push_back({operand_in(address), !stores, !loads, synchronises});
}

}  // namespace

std::vector<ptx_access> find_ptx_accesses(std::string_view ptx) {
  if (ptx.find('[') == std::string_view::npos && ptx.find("call") == std::string_view::npos) return {};
  const std::string code = without_comments(ptx);
  // A string could hold what looks like a comment or the end of a statement, and a macro could be anything.
  if (code.find_first_of("\"#") != std::string::npos) return {ptx_access{}};
  std::vector<ptx_access> found;
  for (const std::string& statement : support::split(code, ";")) add_accesses(statement, found);
  return found;
}

}  // namespace kerjit::jit
