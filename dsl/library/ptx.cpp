#include <fmt/core.h>
#include <kerjit/dsl/ptx.hpp>

#include <algorithm>
#include <charconv>

#include "dsl/ir/function.hpp"

namespace kerjit {
namespace {

using detail::handle;
using ir::opcode;

void check_operands(std::string_view text, std::span<const handle> operands, ptx_memory touches) {
  if (touches == ptx_memory::operands &&
      std::ranges::count(operands, ir::type::pointer, detail::type_held) == 0)
    detail::refuse("the PTX is said to touch the memory behind its operands, but none of them is a pointer");
  for (const handle operand : operands) {
    if (ir::size_of(detail::type_held(operand)) == 1)
      detail::refuse("PTX has no register for a bool or a byte; cast it to int");
  }
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 2)) {
    std::size_t number = 0;
    const bool names_operand =
        std::from_chars(text.data() + at + 1, text.data() + text.size(), number).ec == std::errc{};
    if (names_operand && number >= operands.size()) {
      detail::refuse(fmt::format("the PTX names %{}, but has {} operands", number, operands.size()));
    }
  }
}

}  // namespace

var<int> cuda_arch() { return var<int>{detail::emit(opcode::cuda_arch, ir::type::i32)}; }

void ptx(std::string_view text, const outputs& written, const inputs& read, ptx_options options,
         detail::site where) {
  detail::locate(where);
  std::vector<handle> operands;
  for (const handle* target : written.targets) operands.push_back(*target);
  operands.insert(operands.end(), read.values.begin(), read.values.end());
  check_operands(text, operands, options.touches);
  const ir::assembly statement{.outputs = static_cast<std::uint16_t>(written.targets.size()),
                               .touches = options.touches};
  const handle call =
      detail::emit_with_text(options.pure ? opcode::pure_ptx : opcode::inline_ptx, ir::type::none,
                             {operands.data(), operands.size()}, text, ir::encode(statement));
  for (std::size_t n = 0; n < statement.outputs; ++n)
    operands[n] = detail::emit(opcode::extract, detail::type_held(operands[n]), {call}, n);
  for (std::size_t n = 0; n < statement.outputs; ++n) detail::assign(*written.targets[n], operands[n]);
}

var<std::uint32_t> shared_address(const ptr<const void>& local) {
  return var<std::uint64_t>{detail::emit(opcode::shared_address, ir::type::u64, {local.node})};
}

void wait_for_predecessor(detail::site where) {
  detail::locate(where);
  detail::emit(opcode::wait_for_predecessor, ir::type::none);
}

void release_dependents(detail::site where) {
  detail::locate(where);
  detail::emit(opcode::release_dependents, ir::type::none);
}

}  // namespace kerjit
