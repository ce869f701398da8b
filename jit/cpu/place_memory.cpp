#include "jit/cpu/place_memory.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/origins.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::type;
using ir::value;

constexpr std::uint32_t not_interleaved = ~0U;

/// By root: the size of all accesses to it, 0 if there are none, or `not_interleaved`.
std::vector<std::uint32_t> element_sizes(const ir::function& f, const origins& pointers) {
  std::vector<std::uint32_t> sizes(f.size());
  for (const value v : f.values()) {
    const ir::instruction& in = f[v];
    if (pointers.escapes[v]) sizes[v] = not_interleaved;
    if (!ir::accesses_memory(in.op)) continue;
    const origin& from = pointers.of[f.operand(v, 0)];
    if (from.space != memory_space::item || from.root == ir::no_value) continue;
    const std::uint32_t size = size_of(ir::moved_type(f, v));
    std::uint32_t& known = sizes[from.root];
    const bool fits = (known == 0 || known == size) && in.as<ir::access>().alignment >= size &&
                      f[from.root].immediate >= size;
    known = fits ? size : not_interleaved;
  }
  return sizes;
}

class placement : public ir::rewriter {
 public:
  placement(const ir::function& f, const packet_layout& packets)
      : rewriter{f},
        pointers_{f},
        element_bytes_{element_sizes(f, pointers_)},
        width_{packets.items},
        // Without barriers, each packet is done before the next one starts.
        live_packets_{std::ranges::any_of(f.instructions, ir::is_group_barrier) ? packets.count : 1} {}

  placed_memory run() {
    ir::function placed = rewrite([this](value v) { return replace(v); });
    return {std::move(placed), ir::round_up(local_bytes_, ir::max_alignment), private_bytes_};
  }

 private:
  value replace(value v) {
    const ir::instruction& in = (*original)[v];
    if (in.op == opcode::local_memory) return place_local(v);
    if (in.op == opcode::private_memory) return place_private(v);
    if (in.op == opcode::assume_aligned) return operand(v, 0);
    const value copied = copy(v);
    std::uint64_t& immediate = result.instructions[copied].immediate;
    if (in.op == opcode::address && is_interleaved(pointers_.of[v].root)) immediate *= width_;
    if (ir::accesses_memory(in.op)) immediate = ir::encode(describe_access(v));
    return copied;
  }

  [[nodiscard]] ir::access describe_access(value v) const {
    const origin& from = pointers_.of[original->operand(v, 0)];
    const bool is_shared = from.space == memory_space::global || from.space == memory_space::unknown;
    // Streaming stores are not ordered like others, so the kernel must not publish them itself.
    const ir::metadata& kernel = original->metadata;
    const bool only_written =
        from.parameter >= 0 && !kernel.parameters[from.parameter].read && !kernel.uses.atomics;
    auto access = (*original)[v].as<ir::access>();
    const memory_scope one_thread = kernel.uses.clusters ? memory_scope::cluster : memory_scope::work_group;
    access.scope = is_shared ? memory_scope::device : one_thread;
    if (access.hint != cache_hint::global)
      access.hint = only_written ? cache_hint::streaming : cache_hint::none;
    return access;
  }

  [[nodiscard]] bool is_interleaved(value root) const {
    return root != ir::no_value && element_bytes_[root] != 0 && element_bytes_[root] != not_interleaved;
  }

  [[nodiscard]] std::uint64_t bytes_of(value v) const {
    return static_cast<std::uint64_t>(original->integer(original->operand(v, 0)).value_or(0));
  }

  value place_local(value v) {
    local_bytes_ = ir::round_up(local_bytes_ + bytes_of(v),
                                std::max<std::uint64_t>((*original)[v].immediate, cache_line_bytes));
    return offset_bytes(emit(opcode::dynamic_memory, type::pointer),
                        -static_cast<std::int64_t>(local_bytes_));
  }

  value place_private(value v) {
    const std::uint64_t item_bytes =
        ir::round_up(bytes_of(v), std::max<std::uint64_t>((*original)[v].immediate, 1));
    const auto step = [this](value base, opcode index, std::uint64_t stride) {
      return emit(opcode::address, type::pointer, {base, emit(index, type::i32)}, stride);
    };
    value start =
        offset_bytes(emit(opcode::private_area, type::pointer), static_cast<std::int64_t>(private_bytes_));
    if (live_packets_ > 1) start = step(start, opcode::packet, item_bytes * width_);
    private_bytes_ = ir::round_up(private_bytes_ + (item_bytes * width_ * live_packets_), ir::max_alignment);
    return width_ == 1 ? start
                       : step(start, opcode::packet_lane, is_interleaved(v) ? element_bytes_[v] : item_bytes);
  }

  origins pointers_;
  std::vector<std::uint32_t> element_bytes_;
  std::uint64_t width_;
  std::uint64_t live_packets_;
  std::uint64_t local_bytes_ = 0;
  std::uint64_t private_bytes_ = 0;
};

}  // namespace

placed_memory place_memory(const ir::function& f, const packet_layout& packets) {
  return placement{f, packets}.run();
}

}  // namespace kerjit::jit::cpu
