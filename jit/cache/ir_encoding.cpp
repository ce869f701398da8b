#include "jit/cache/ir_encoding.hpp"

#include <limits>

#include "dsl/ir/limits.hpp"
#include "dsl/ir/verify.hpp"
#include "jit/cache/encoding.hpp"
#include "support/words.hpp"

namespace kerjit::jit::cache {

struct stored_function {
  ir::metadata metadata;
  std::vector<std::string> names;  ///< Of operations and types, in order of first use.
  /// For each instruction: operation, type, immediate, operand count, and how far back each operand is.
  std::vector<std::byte> instructions;
  std::vector<std::string> strings;
  std::vector<ir::location> locations{ir::location{}};
  std::vector<std::uint32_t> location_of;  ///< By instruction; may be left empty.
};
KJ_FIELDS(stored_function, metadata, names, instructions, strings, locations, location_of);

namespace {

stored_function without_locations(const ir::function& f) {
  stored_function stored;
  stored.metadata = f.metadata;
  stored.strings = f.strings;
  const auto index_of = [&names = stored.names](std::string_view name) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) names.emplace_back(name);
    return index;
  };
  writer code;
  for (const ir::value v : f.values()) {
    code.put(index_of(ir::describe(f[v].op).name));
    code.put(index_of(ir::name_of(f[v].type)));
    code.put(f[v].immediate);
    code.put(f[v].operand_count);
    for (const ir::value operand : f.operands(v)) code.put(v - operand);
  }
  stored.instructions = std::move(code.bytes);
  return stored;
}

std::vector<std::byte> bytes_of(const stored_function& stored) {
  writer out;
  out.put(stored);
  return std::move(out.bytes);
}

ir::opcode opcode_named(std::string_view name) {
  const auto table = ir::operations();
  const auto row = std::ranges::find(table, name, &ir::operation::name);
  if (row == table.end()) reader::malformed("its IR has the unknown operation " + support::quote(name));
  return row->op;
}

ir::type type_named(std::string_view name) {
  if (const std::optional<ir::type> known = ir::type_named(name)) return *known;
  reader::malformed("its IR has the unknown type " + support::quote(name));
}

}  // namespace

std::vector<std::byte> encode_ir(const ir::function& f) {
  stored_function stored = without_locations(f);
  stored.locations = f.locations;
  for (const ir::instruction& in : f.instructions) stored.location_of.push_back(in.location);
  return bytes_of(stored);
}

digest digest_of(const ir::function& f) { return digest::of(bytes_of(without_locations(f))); }

ir::function decode_ir(std::span<const std::byte> bytes) {
  stored_function stored;
  reader{bytes}.get(stored);
  ir::function f;
  f.metadata = std::move(stored.metadata);
  f.strings = std::move(stored.strings);
  f.locations = std::move(stored.locations);
  std::vector<ir::value> operands;
  for (reader code{stored.instructions}; !code.at_end();) {
    const ir::value v = f.size();
    if (v == ir::limits::instructions) reader::malformed("its IR has too many instructions");
    const ir::opcode op = opcode_named(stored.names[code.get_index(stored.names.size())]);
    const ir::type result = type_named(stored.names[code.get_index(stored.names.size())]);
    const std::uint64_t immediate = code.get_number();
    operands.resize(code.get_index(std::numeric_limits<std::uint16_t>::max() + 1));
    for (ir::value& operand : operands) operand = v - static_cast<ir::value>(code.get_index(v + 1));
    const std::uint32_t location = v < stored.location_of.size() ? stored.location_of[v] : 0;
    if (location >= f.locations.size()) reader::malformed("its IR names a source line that it lacks");
    f.append(op, result, operands, immediate, location);
  }
  if (const auto defect = ir::find_defect(f)) reader::malformed("its IR is not valid: " + *defect);
  return f;
}

}  // namespace kerjit::jit::cache
