// The stages through which the producer hands tiles, or numbers, to the other threads.
#pragma once

#include <cstdint>

#include "jit/passes/tiles/gpu/threads.hpp"

namespace kerjit::jit::tiles::gpu {

/// One side's place in a ring. Both sides pass through the stages in the order of the program, and each stage
/// is released before its load comes round again, so neither can wait for ever.
class ring {
 public:
  struct stage {
    val number;
    val full;  ///< Its gates.
    val empty;
  };

  /// Declares its variables here.
  ring(thread_writer& out, std::int64_t gates, int stages)
      : out_{&out},
        gates_{gates},
        stages_{stages},
        next_{out.declare(out.integer(0))},
        parity_{out.declare(out.integer(0))} {}

  /// One thread does it, before any other uses the ring.
  static void make_gates(thread_writer& out, std::int64_t gates, int stages, int writers, int readers) {
    for (std::int64_t at = gates; at < gates + (std::int64_t{stages} * gate_pair_bytes);
         at += gate_pair_bytes) {
      out.intrinsic(ir::intrinsic_kind::make_gate, {out.address_of(at), out.integer(writers)});
      out.intrinsic(ir::intrinsic_kind::make_gate, {out.address_of(at + 8), out.integer(readers)});
    }
  }

  /// Another walker, at the same place.
  [[nodiscard]] ring copy() const {
    ring other = *this;
    other.next_ = out_->declare(out_->get(next_));
    other.parity_ = out_->declare(out_->get(parity_));
    return other;
  }

  stage await_empty() { return take(true); }
  stage await_full() { return take(false); }

  /// By a whole warp, when all its lanes are done with the stage.
  static void release(thread_writer& out, const stage& used) {
    out.barrier(memory_scope::sub_group);
    out.when(out.lane == 0, [&] { out.intrinsic(ir::intrinsic_kind::arrive, {used.empty}); });
  }

  /// Likewise for a stage that both groups of a pair write. A group without a partner arrives for it.
  static void release_to_pair(thread_writer& out, const stage& used, val has_partner) {
    out.barrier(memory_scope::sub_group);
    out.when(out.lane < 2, [&] {
      out.intrinsic(ir::intrinsic_kind::arrive_in_group,
                    {used.empty, select(has_partner, out.lane, out.integer(0))});
    });
  }

 private:
  stage take(bool to_write) {
    const val number = stages_ == 1 ? out_->integer(0) : out_->get(next_);
    const val parity = out_->get(parity_);
    const val full = out_->address_of({number * gate_pair_bytes, static_cast<int>(gates_)});
    const stage taken{number, full, full + 8};
    // A new gate counts as having just ended a phase of parity 1.
    out_->intrinsic(ir::intrinsic_kind::await_gate,
                    {to_write ? taken.empty : taken.full, to_write ? parity ^ 1 : parity});
    const val wraps = number == stages_ - 1;
    out_->set(next_, select(wraps, out_->integer(0), number + 1));
    out_->set(parity_, parity ^ wraps.as(ir::type::i32));
    return taken;
  }

  thread_writer* out_;
  std::int64_t gates_;
  int stages_;
  val next_;
  val parity_;
};

}  // namespace kerjit::jit::tiles::gpu
