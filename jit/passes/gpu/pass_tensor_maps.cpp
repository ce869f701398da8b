#include <fmt/core.h>

#include <algorithm>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/argument_copies.hpp"
#include "jit/analysis/offsets.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;

constexpr std::int64_t map_bytes = 128;

/// The copy engine reaches a kernel's parameters, but not an item's own memory.
class map_passing : public ir::rewriter {
 public:
  explicit map_passing(const ir::function& f)
      : rewriter{f},
        f_{f},
        pointers_{f},
        offsets_{find_offsets(f)},
        copies_{find_argument_copies(f, pointers_)} {}

  value replace(value v) {
    const bool takes_maps = f_[v].op == opcode::inline_ptx &&
                            f_.strings[f_[v].as<ir::assembly>().text].find("tensor") != std::string::npos;
    if (!takes_maps) return copy(v);
    std::vector<value> inputs = operands(v);
    for (std::size_t n = 0; n < inputs.size(); ++n) {
      const value x = f_.operand(v, n);
      if (f_[x].type == ir::type::pointer && pointers_.of[x].space == memory_space::item)
        inputs[n] = emit(opcode::argument_memory, ir::type::pointer, {}, 1 + number_of(v, offsets_[x]));
    }
    return emit(f_[v].op, f_[v].type, inputs, f_[v].immediate);
  }

 private:
  std::size_t number_of(value user, const offset_pointer& map) {
    const std::optional<std::int64_t> start = copies_[map.base];
    const auto offset = static_cast<std::int64_t>(map.bytes);
    if (!start || offset < 0 || offset + map_bytes > f_.integer(f_.operand(map.base, 0)).value_or(0)) {
      refuse(f_, errc::kernel_not_supported,
             fmt::format(
                 "at {}, PTX is given a tensor map in an item's own memory; pass the map as an argument and "
                 "leave it unchanged, or keep it in a buffer",
                 f_.where(user)));
    }
    std::vector<ir::tensor_map>& maps = result.metadata.tensor_maps;
    const ir::tensor_map wanted{.dimensions{}, .copied_from = static_cast<std::uint32_t>(*start + offset)};
    const auto number = static_cast<std::size_t>(std::ranges::find(maps, wanted) - maps.begin());
    if (number == ir::most_tensor_maps(f_.metadata)) {
      refuse(f_, errc::kernel_not_supported,
             fmt::format("its arguments leave room for only {} tensor maps; keep them in a buffer", number));
    }
    if (number == maps.size()) maps.push_back(wanted);
    return number;
  }

  const ir::function& f_;
  origins pointers_;
  std::vector<offset_pointer> offsets_;
  std::vector<std::optional<std::int64_t>> copies_;
};

}  // namespace

ir::function pass_tensor_maps(const ir::function& f) {
  map_passing pass{f};
  return pass.rewrite([&](value v) { return pass.replace(v); });
}

}  // namespace kerjit::jit::passes
