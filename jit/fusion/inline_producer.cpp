#include <algorithm>
#include <utility>

#include "jit/analysis/describe.hpp"
#include "jit/fusion/joining.hpp"
#include "jit/fusion/splicer.hpp"
#include "jit/passes/simplify/simplify.hpp"
#include "jit/variants/variant_choices.hpp"

namespace kerjit::jit::fusion {
namespace {

using ir::opcode;
using ir::value;

constexpr std::uint32_t widest_access = 16;

/// `parameter[index + further]`.
struct element {
  value index;
  std::int64_t further;
};

std::optional<element> element_at(const ir::function& f, value address, std::uint32_t element_bytes) {
  std::int64_t bytes = 0;
  for (; ir::describe(f[address].op).has(ir::flag::derives); address = f.operand(address, 0)) {
    if (f[address].op == opcode::assume_aligned) continue;
    if (f[address].op != opcode::address) break;
    const auto scale = static_cast<std::int64_t>(f[address].immediate);
    if (f[f.operand(address, 0)].op == opcode::argument) {
      if (scale != element_bytes || bytes % element_bytes != 0) break;
      return element{f.operand(address, 1), bytes / element_bytes};
    }
    const auto step = f.integer(f.operand(address, 1));
    if (!step) break;
    bytes += *step * scale;
  }
  return std::nullopt;
}

/// Emits the producer for one element. Its own `x[i]` become addresses of the same form as the consumer's, so
/// that neighbouring loads are merged as those were. `run` elements there start at a multiple of `run`.
value produce(ir::rewriter& out, splicer& from, const link& producer, const element& at, value size,
              std::uint32_t run) {
  const ir::function& f = producer.f;
  const value index = out.cast(ir::type::i64, at.index);
  value stored = ir::no_value;
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (op == opcode::global_id) {
      from.became[v] = out.apply_number(opcode::add, index, at.further);
    } else if (op == opcode::global_size || op == opcode::global_offset) {
      from.became[v] = op == opcode::global_size ? size : out.number(ir::type::i64, 0);
    } else if (stream_of(f, v) >= 0) {
      const value first =
          out.emit(op, f[v].type, {from.became[f.operand(v, 0)], index, size}, f[v].immediate);
      from.became[v] = out.offset_bytes(first, at.further * static_cast<std::int64_t>(f[v].immediate));
    } else if (op == opcode::load && stream_of(f, f.operand(v, 0)) >= 0) {
      auto how = f[v].as<ir::access>();
      const auto bytes = std::min<std::uint64_t>(run * f[f.operand(v, 0)].immediate, widest_access);
      if (run > 1) how.alignment = std::max(how.alignment, static_cast<std::uint16_t>(bytes));
      from.became[v] = out.emit(op, f[v].type, {from.became[f.operand(v, 0)]}, ir::encode(how));
    } else if (op == opcode::store) {
      stored = from.handed_over(f.operand(v, 1));
    } else {
      from.copy(v);
    }
  }
  return stored;
}

const link::access& store_of(const link& producer) {
  return *std::ranges::find_if(producer.accesses, &link::access::writes);
}

}  // namespace

bool is_producer_of(const link& producer, std::uint32_t parameter) {
  constexpr std::uint64_t heaviest = 256;
  const ir::function& f = producer.f;
  const ir::parameter& written = f.metadata.parameters[parameter];
  if (f.metadata.rank != 1 || producer.weight > heaviest || written.read || !written.written ||
      std::ranges::count(f.instructions, opcode::store, &ir::instruction::op) != 1 ||
      std::ranges::any_of(f.instructions, ir::opens_region, &ir::instruction::op))
    return false;
  const link::access& store = store_of(producer);
  return stream_of(f, f.operand(store.at, 0)) >= 0 && ir::size_of(store.type) == written.element_bytes;
}

std::optional<ir::function> inline_producer(const ir::function& consumer, std::uint32_t parameter,
                                            const link& producer, bool is_aligned) {
  const ir::parameter& read = consumer.metadata.parameters[parameter];
  ir::rewriter out{consumer};
  const std::vector<std::uint16_t> slots = take_in(out.result.metadata, producer.f.metadata, true);
  splicer from{out, producer.f, slots};
  const origins pointers{consumer};
  bool is_plain = true;
  const ir::function joined = out.rewrite([&](value v) {
    if (pointers.of[v].parameter == static_cast<std::int32_t>(parameter))
      is_plain &= pointers.of[v].root != ir::no_value && !pointers.escapes[pointers.of[v].root];
    if (global_access_of(consumer, pointers, v).parameter != static_cast<std::int32_t>(parameter))
      return out.copy(v);
    const auto at = element_at(consumer, consumer.operand(v, 0), read.element_bytes);
    is_plain &= at && consumer[v].op == opcode::load && consumer[v].type == store_of(producer).type;
    if (!at || !is_plain) return out.copy(v);
    const value size = out.argument(ir::type::i64, read.offset + offsetof(ir::span_argument, size));
    return produce(out, from, producer, {out.became[at->index], at->further}, size,
                   is_aligned ? consumer[v].as<ir::access>().alignment / read.element_bytes : 1);
  });
  return is_plain ? std::optional{passes::simplify(joined)} : std::nullopt;
}

}  // namespace kerjit::jit::fusion
