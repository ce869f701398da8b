// Runs a range kernel as it is lowered for sm_90, one thread at a time, on host memory. With it the passes
// that only CUDA uses are tested on machines without a GPU.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "dsl/ir/evaluate.hpp"
#include "dsl/ir/verify.hpp"
#include "jit/analysis/gpu/crossings.hpp"
#include "jit/engine/engine.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/pipeline.hpp"
#include "jit/variants/choose_variant.hpp"
#include "support/settings.hpp"

namespace kerjit::test {

/// Also fails the test for an access that is misaligned, outside every argument, or ahead of the dependency
/// wait.
class cuda_emulator {
 public:
  /// Returns the metadata of the variant that ran.
  static ir::metadata launch(const jit::canonical_kernel& kernel, const ir::launch_values& range,
                             std::span<std::byte> arguments,
                             const std::function<void(jit::launch_facts&)>& adjust = {}) {
    const jit::target target = jit::target::cuda(90);
    ir::launch_values values{
        .global_size = range.global_size, .global_offset = range.global_offset, .wait_mask = ~0U};
    std::memcpy(arguments.data(), &values, sizeof values);
    auto [facts, skew] = jit::choose_facts(kernel, target, arguments);
    if (adjust) adjust(facts);
    values.skew = skew;
    std::memcpy(arguments.data(), &values, sizeof values);
    // Cut as a long kernel is, but into pieces of a few statements.
    const ir::function f = jit::passes::cut_into_pieces(
        jit::lower(kernel, {facts, {}}, target, jit::read_settings().compile),
        {.largest_whole = 0, .piece = 1 + static_cast<std::uint64_t>(values.global_size[0] * 37 % 200)});
    expect_separate_pieces(f);
    cuda_emulator device{f, arguments};
    std::array<std::int64_t, 3> threads = jit::threads_needed(kernel, facts, f.metadata, values);
    // In bands, as large planes are.
    if (facts.coarsening == jit::coarsening::planes && !f.metadata.items_per_thread.empty())
      threads = {threads[0], ir::divide_up(threads[1], 2), threads[2] * 2};
    for (std::size_t axis = 0; axis < f.metadata.rank; ++axis)
      threads[axis] = ir::round_up(threads[axis], group_size[axis]);
    device.threads_ = threads;
    for (std::int64_t n = 0; n < threads[0] * threads[1] * threads[2] && !testing::Test::HasFailure(); ++n)
      device.run({n % threads[0], n / threads[0] % threads[1], n / threads[0] / threads[1]});
    return f.metadata;
  }

 private:
  using opcode = ir::opcode;
  static constexpr std::array<std::int64_t, 3> group_size{32, 2, 1};

  cuda_emulator(const ir::function& f, std::span<const std::byte> arguments)
      : f_{f}, regions_{f}, arguments_{arguments}, values_(f.size()) {}

  static void expect_separate_pieces(const ir::function& f) {
    EXPECT_EQ(ir::find_defect(f), std::nullopt);
    const ir::region_map regions{f};
    std::vector<ir::value> piece_of(f.size(), ir::no_value);
    for (const ir::value v : f.values()) {
      const ir::value parent = regions.parent[v];
      if (parent != ir::no_value) piece_of[v] = jit::is_piece(f[parent]) ? parent : piece_of[parent];
      for (const ir::value used : f.operands(v))
        ASSERT_TRUE(piece_of[used] == piece_of[v] || jit::is_fixed(f[used]) || f[v].op == opcode::leave) << v;
    }
  }

  void run(const std::array<std::int64_t, 3>& thread) {
    thread_ = thread;
    has_waited_ = false;
    private_memory_.clear();
    std::vector<ir::value> opener_of(f_.size(), ir::no_value);
    for (ir::value v = 0; v < f_.size() && f_[v].op != opcode::return_; ++v) {
      const opcode op = f_[v].op;
      if (op == opcode::loop) opener_of[regions_.end[v]] = v;
      if (op == opcode::if_ && operand(v, 0) == 0) {
        v = std::min(regions_.else_of[v], regions_.end[v]);
      } else if (op == opcode::else_ || op == opcode::leave) {
        v = regions_.end[op == opcode::leave ? f_.operand(v, 0) : v];
      } else if (opener_of[v] != ir::no_value) {
        v = opener_of[v];
      } else if (ir::describe(op).effect != ir::effect::control) {
        values_[v][0] = execute(v);
      }
    }
    EXPECT_TRUE(has_waited_);
  }

  [[nodiscard]] std::uint64_t operand(ir::value v, std::size_t n) const {
    return n < f_[v].operand_count ? values_[f_.operand(v, n)][0] : 0;
  }

  std::uint64_t execute(ir::value v) {
    const ir::instruction& in = f_[v];
    const std::array x{operand(v, 0), operand(v, 1), operand(v, 2)};
    const auto type_of = [&](std::size_t n) { return f_[f_.operand(v, n)].type; };
    if (ir::describe(in.op).scalar) return ir::evaluate(in.op, type_of(0), x);
    std::uint64_t bits = 0;
    switch (in.op) {
      case opcode::constant: return in.immediate;
      case opcode::argument: std::memcpy(&bits, &arguments_[in.immediate], ir::size_of(in.type)); return bits;
      case opcode::cast: return ir::convert(x[0], type_of(0), in.type);
      case opcode::select: return x.at(x[0] != 0 ? 1 : 2);
      case opcode::extract: return values_[f_.operand(v, 0)].at(in.immediate);
      case opcode::write: return values_[f_.operand(v, 0)][0] = x[1];
      case opcode::address: return x[0] + (ir::convert(x[1], type_of(1), ir::type::i64) * in.immediate);
      case opcode::assume_aligned: EXPECT_EQ(x[0] % in.immediate, 0); return x[0];
      case opcode::load:
      case opcode::store: return move(v, ir::size_of(in.op == opcode::load ? in.type : type_of(1)));
      case opcode::private_memory:
        return reinterpret_cast<std::uint64_t>(private_memory_.emplace_back(x[0]).data());
      case opcode::local_id: return thread_[in.immediate] % group_size[in.immediate];
      case opcode::local_size: return group_size[in.immediate];
      case opcode::group_count: return threads_[in.immediate] / group_size[in.immediate];
      case opcode::group_id: return thread_[in.immediate] / group_size[in.immediate];
      case opcode::wait_for_predecessor: has_waited_ = true; return 0;
      case opcode::read:
      case opcode::bit_cast:
      case opcode::variable: return x[0];
      default: ADD_FAILURE() << "cannot emulate " << ir::describe(in.op).name; return 0;
    }
  }

  std::uint64_t move(ir::value v, std::size_t size) {
    const auto how = f_[v].as<ir::access>();
    const std::uint64_t address = operand(v, 0);
    if (address % how.alignment != 0 || !may_touch(address, address + (size * how.count))) {
      ADD_FAILURE() << "thread " << thread_[0] << " makes a bad access at instruction " << v;
      return 0;
    }
    values_[v] = {};
    for (std::size_t n = 0; n < how.count; ++n) {
      void* const element =
          reinterpret_cast<void*>(address + (n * size));  // NOLINT(performance-no-int-to-ptr)
      if (f_[v].op == opcode::load) std::memcpy(&values_[v].at(n), element, size);
      if (f_[v].op == opcode::store) std::memcpy(element, values_[f_.operand(v, 1 + n)].data(), size);
    }
    return values_[v][0];
  }

  [[nodiscard]] bool may_touch(std::uint64_t first, std::uint64_t end) const {
    const auto is_private = [&](const std::vector<char>& bytes) {
      const auto start = reinterpret_cast<std::uint64_t>(bytes.data());
      return first >= start && end <= start + bytes.size();
    };
    const auto is_argument = [&](const ir::parameter& p) {
      ir::span_argument memory{};
      if (p.is_global_memory()) std::memcpy(&memory, &arguments_[p.offset], sizeof memory);
      return first >= memory.address && end <= memory.address + (memory.size * p.element_bytes);
    };
    return std::ranges::any_of(private_memory_, is_private) ||
           (has_waited_ && std::ranges::any_of(f_.metadata.parameters, is_argument));
  }

  const ir::function& f_;
  ir::region_map regions_;
  std::span<const std::byte> arguments_;
  std::vector<std::array<std::uint64_t, 4>> values_;
  std::deque<std::vector<char>> private_memory_;
  std::array<std::int64_t, 3> threads_{};
  std::array<std::int64_t, 3> thread_{};
  bool has_waited_ = false;
};

}  // namespace kerjit::test
