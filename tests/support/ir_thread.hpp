// One thread of a lowered kernel, interpreted: its control flow, its variables and its arithmetic.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "dsl/ir/evaluate.hpp"
#include "dsl/ir/function.hpp"

namespace kerjit::test {

/// What all threads of a launch share.
struct ir_program {
  ir_program(const ir::function& lowered, std::span<const std::byte> block)
      : f{lowered}, regions{lowered}, arguments{block}, loop_of_end(lowered.size(), ir::no_value) {
    for (const ir::value v : f.values()) {
      if (f[v].op == ir::opcode::loop) loop_of_end[regions.end[v]] = v;
    }
  }

  const ir::function& f;
  ir::region_map regions;
  std::span<const std::byte> arguments;
  std::vector<ir::value> loop_of_end;
};

class ir_thread {
 public:
  explicit ir_thread(const ir_program& program) : p_{&program}, values_(program.f.size()) {}

  void restart() {
    next_ = 0;
    arrays_.clear();
  }

  /// Runs up to an instruction that needs a device, and returns it; `no_value` once the thread has ended.
  ir::value advance() {
    const ir::function& f = p_->f;
    for (; next_ < f.size() && f[next_].op != opcode::return_; ++next_) {
      const opcode op = f[next_].op;
      if (op == opcode::if_ && operand(0) == 0) {
        next_ = p_->regions.end_of_arm(next_);
      } else if (op == opcode::else_ || op == opcode::leave) {
        next_ = p_->regions.end[op == opcode::leave ? f.operand(next_, 0) : next_];
      } else if (p_->loop_of_end[next_] != ir::no_value) {
        next_ = p_->loop_of_end[next_];
      } else if (ir::describe(op).effect != ir::effect::control && !compute(f[next_])) {
        return next_;
      }
    }
    return ir::no_value;
  }

  /// These are about that instruction.
  [[nodiscard]] ir::value position() const { return next_; }
  [[nodiscard]] std::uint64_t operand(std::size_t n) const { return values_[p_->f.operand(next_, n)]; }
  void finish(std::uint64_t result = 0) { values_[next_++] = result; }
  void finish(std::vector<std::uint64_t> results) { several_[next_++] = std::move(results); }

  /// Makes the load or the store.
  void access() {
    const ir::instruction& in = p_->f[next_];
    const std::size_t size = ir::size_of(ir::moved_type(p_->f, next_));
    std::vector<std::uint64_t> words(in.as<ir::access>().count);
    for (std::size_t n = 0; n < words.size(); ++n) {
      void* const element = std::bit_cast<void*>(operand(0) + (n * size));
      if (in.op == opcode::store) words[n] = operand(1 + n);
      in.op == opcode::store ? std::memcpy(element, &words[n], size) : std::memcpy(&words[n], element, size);
    }
    words.size() == 1 ? finish(words[0]) : finish(std::move(words));
  }

  [[nodiscard]] bool is_private(std::uint64_t first, std::uint64_t end) const {
    return std::ranges::any_of(arrays_, [&](const std::vector<char>& bytes) {
      const auto start = std::bit_cast<std::uint64_t>(bytes.data());
      return first >= start && end <= start + bytes.size();
    });
  }

 private:
  using opcode = ir::opcode;

  bool compute(const ir::instruction& in) {
    const ir::function& f = p_->f;
    const auto type_of = [&](std::size_t n) { return f[f.operand(next_, n)].type; };
    std::uint64_t& result = values_[next_];
    if (ir::describe(in.op).scalar) {
      std::array<std::uint64_t, 3> x{};
      for (std::size_t n = 0; n < in.operand_count; ++n) x[n] = operand(n);
      result = ir::evaluate(in.op, type_of(0), x);
      return true;
    }
    switch (in.op) {
      case opcode::constant: result = in.immediate; break;
      case opcode::argument: std::memcpy(&result, &p_->arguments[in.immediate], ir::size_of(in.type)); break;
      case opcode::cast: result = ir::convert(operand(0), type_of(0), in.type); break;
      case opcode::select: result = operand(operand(0) != 0 ? 1 : 2); break;
      case opcode::extract: result = several_.at(f.operand(next_, 0)).at(in.immediate); break;
      case opcode::write: values_[f.operand(next_, 0)] = operand(1); break;
      case opcode::address:
        result = operand(0) + (ir::convert(operand(1), type_of(1), ir::type::i64) * in.immediate);
        break;
      case opcode::private_memory:
        result = std::bit_cast<std::uint64_t>(arrays_.emplace_back(operand(0)).data());
        break;
      case opcode::read:
      case opcode::bit_cast: result = operand(0); break;
      case opcode::variable: result = 0; break;
      default: return false;
    }
    return true;
  }

  const ir_program* p_;
  ir::value next_ = 0;
  std::vector<std::uint64_t> values_;
  std::unordered_map<ir::value, std::vector<std::uint64_t>> several_;
  std::deque<std::vector<char>> arrays_;
};

}  // namespace kerjit::test
