// What the parts of `insert_checks` share. Each part sees every original instruction before it is copied.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/origins.hpp"
#include "jit/checks/checks.hpp"
#include "jit/checks/event.hpp"

namespace kerjit::jit::checks {

/// What a check establishes about original values, so that it is made once.
enum class fact : std::uint8_t { index_below, inside_memory, aligned, not_aliased };

/// The user's "file:line", or `algorithms_line`.
std::string line_of(const ir::function& f, ir::value v);

class instrumenter : public ir::rewriter {
 public:
  instrumenter(const ir::function& f, std::uint32_t kinds);

  [[nodiscard]] bool wants(std::uint32_t any_of) const { return (kinds_ & any_of) != 0; }

  /// Makes `v` the instruction that is being checked.
  void turn_to(ir::value v);

  /// Reports the problem at the user's line if `condition` holds. Only then are `values` computed; the
  /// problem has a vertical tab in place of each.
  void fail_if(ir::value condition, std::string_view problem,
               const std::function<std::vector<ir::value>()>& values = {});

  /// Whether no check of this fact lies on every path to here. The caller must then make one.
  bool is_open_question(fact about, ir::value subject, std::uint64_t detail = 0);

  /// Whether one of this instruction's checks has failed and the item goes on all the same, as it must in a
  /// kernel with a root barrier; else `no_value`.
  [[nodiscard]] ir::value has_failed() const { return has_failed_; }

  void notify(event details, std::initializer_list<ir::value> operands = {});

  ir::value either(ir::value a, ir::value b) { return apply(ir::opcode::bit_or, a, b); }
  ir::value both(ir::value a, ir::value b) { return apply(ir::opcode::bit_and, a, b); }

  /// Of a original access: such as "write to argument 2".
  [[nodiscard]] std::string describe_access(ir::value v) const;
  [[nodiscard]] std::uint32_t bytes_moved(ir::value v) const;

  const origins pointers;
  const ir::region_map regions;

 private:
  std::uint32_t string_index(const std::string& text);

  std::uint32_t kinds_;
  ir::value at_ = 0;
  ir::value has_failed_ = ir::no_value;
  /// The position up to which each holds.
  std::map<std::tuple<fact, ir::value, std::uint64_t>, ir::value> known_until_;
  std::unordered_map<std::string, std::uint32_t> strings_;
};

}  // namespace kerjit::jit::checks
