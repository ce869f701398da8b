#include "algorithms/machinery/known_calls.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/launcher.hpp"
#include "runtime/queue/queue_state.hpp"
#include "support/bounded_cache.hpp"

namespace kerjit::algorithms {
namespace {

using operand_list = per_operand<const operand*>;

bool is_same_memory(const operand& a, const operand& b) {
  return a.data == b.data && a.size == b.size && a.owner == b.owner;
}

/// All that a call's launch depends on. Of addresses, that is only their alignment and which are equal.
class call_layout {
 public:
  explicit call_layout(const algorithm_call& call) : destinations_{call.to.size} {
    add((2 * static_cast<int>(call.what)) + (call.first != nullptr ? 1 : 0));
    if (call.op != nullptr) add(call.axis != nullptr ? call.axis->axis : INT64_MAX);
    for (const operand& each : call.to) add_operand(each);
    add_formula(call.from, call.op);
  }

  /// False if more matters than the key holds.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  [[nodiscard]] std::string_view key() const {
    return {reinterpret_cast<const char*>(key_.data()), sizeof(std::int64_t) * key_.size()};
  }
  /// The destinations, and then the leaves, with those of each derivation once.
  [[nodiscard]] const operand_list& operands() const { return operands_; }

 private:
  void add(std::int64_t word) { key_.push_back(word); }
  void add_serial(std::uint64_t* of) { add(static_cast<std::int64_t>(numbered(*of))); }

  // NOLINTBEGIN(misc-no-recursion): `operands_` bounds the depth.
  void add_formula(const formula& from, const detail::combiner* op) {
    is_complete_ &= !from.has_user_code && (op == nullptr || !op->has_user_code);
    if (!is_complete_) return;
    add_serial(from.serial);
    if (op != nullptr) add_serial(op->serial);
    for (const operand& each : from.operands) add_operand(each);
  }

  void add_operand(const operand& one) {
    is_complete_ &= one.beneath == nullptr && operands_.size() < operands_.capacity();
    if (!is_complete_) return;
    operands_.push_back(&one);
    if (one.kind == operand_kind::number) return;
    if (operands_.size() <= destinations_) add_serial(one.type->serial);
    const std::size_t rank = one.extents != nullptr ? one.rank : detail::max_array_rank + 1 + one.rank;
    const std::uint64_t sharing = one.kind == operand_kind::position ? 0 : find_sharing(one);
    // A single value, such as each new result of a reduction, is never part of a wider access.
    const std::uintptr_t misalignment = one.size > 1 ? address_of(one) % 256 : 0;
    add(static_cast<std::int64_t>((sharing << 24) | (rank << 16) |
                                  (static_cast<std::uint64_t>(one.kind) << 8) | misalignment));
    add(one.size);
    add(one.first);
    for (std::size_t d = 0; one.extents != nullptr && d < one.rank; ++d) {
      add(one.extents[d]);
      add(one.strides[d]);
    }
    if (one.kind == operand_kind::derived && sharing == 0) add_derivation(derivation_of(one));
  }

  void add_derivation(const detail::derivation& made) {
    add(static_cast<std::int64_t>((made.axis << 8) | (static_cast<std::size_t>(made.what) << 1) |
                                  (made.has_axis ? 1 : 0)));
    add_formula(made.first, made.what != detail::derivation::kind::gather ? &made.op : nullptr);
    if (made.what != detail::derivation::kind::reduction) add_formula(made.second, nullptr);
  }
  // NOLINTEND(misc-no-recursion)

  /// For the latest operand: the first earlier one that is the same memory or derivation, and the first that
  /// starts at its address, each counted from 1.
  std::uint64_t find_sharing(const operand& one) {
    std::uint64_t same = 0;
    std::uint64_t same_start = 0;
    for (std::size_t earlier = operands_.size() - 1; earlier-- > 0;) {
      const operand& other = *operands_[earlier];
      if (other.kind != one.kind) continue;
      if (one.kind == operand_kind::derived) {
        if (one.data == other.data) same = earlier + 1;
      } else if (ranges_meet(one, other)) {
        if (is_same_memory(one, other)) same = earlier + 1;
        is_complete_ &= same == earlier + 1 || earlier >= destinations_;
        if (address_of(one) == address_of(other)) same_start = earlier + 1;
      }
    }
    return (same << 8) | same_start;
  }

  std::size_t destinations_;
  bool is_complete_ = true;
  operand_list operands_;
  boost::container::static_vector<std::int64_t,
                                  8 + (detail::max_operands * (8 + (2 * detail::max_array_rank)))>
      key_;
};

class known_launch {
 public:
  explicit known_launch(logged_launch made) : made_{std::move(made)} {}

  /// Finds which operand each parameter came from. Returns false if one is other memory.
  bool match(const algorithm_call& call, const operand_list& operands) {
    for (std::size_t n = 0; n < made_.parameters.size(); ++n) {
      const bool is_memory = made_.parameters[n].kind != ir::parameter_kind::value;
      const argument_source& from = made_.sources[n];
      const auto found = std::ranges::find_if(operands, [&](const operand* one) {
        return one->data == from.data &&
               (is_memory ? one->kind == operand_kind::memory && one->size == from.size &&
                                one->owner == made_.owners[n]
                          : one->kind == operand_kind::number);
      });
      if (found != operands.end() || (!is_memory && from.data == call.first)) {
        patches_.push_back({n, static_cast<std::size_t>(found - operands.begin())});
      } else if (is_memory && (from.size != 0 || made_.owners[n] != nullptr)) {
        return false;
      }
    }
    return true;
  }

  void repeat(queue& q, const algorithm_call& call, const operand_list& operands) const {
    per_parameter<std::uint64_t> block(made_.block.begin(), made_.block.end());
    per_parameter<detail::counted*> owners(made_.owners.begin(), made_.owners.end());
    for (const auto& [parameter, source] : patches_) {
      const ir::parameter& each = made_.parameters[parameter];
      const void* const data = source < operands.size() ? operands[source]->data : call.first;
      if (each.kind == ir::parameter_kind::value) {
        std::memcpy(&block[each.offset / 8], data, each.size_bytes);
      } else {
        // An mdspan's address is that of its first element, which need not be its lowest.
        block[each.offset / 8] += reinterpret_cast<std::uintptr_t>(data) -
                                  reinterpret_cast<std::uintptr_t>(made_.sources[parameter].data);
        owners[parameter] = operands[source]->owner;
      }
    }
    q.launch_untyped(made_.kernel, made_.options, reinterpret_cast<std::byte*>(block.data()), owners.data());
  }

 private:
  struct patch {
    std::size_t parameter;
    std::size_t source;  ///< An operand; or after those, the call's first value.
  };

  logged_launch made_;
  std::vector<patch> patches_;
};

/// Null for a call that must be planned each time.
using entry = std::shared_ptr<const known_launch>;

/// Those of one queue. Thread-safe.
class known_calls {
 public:
  std::optional<entry> find(std::string_view key) {
    const std::scoped_lock lock{mutex_};
    const entry* const found = calls_.find(key);
    return found != nullptr ? std::optional{*found} : std::nullopt;
  }

  void add(std::string_view key, entry made) {
    const std::scoped_lock lock{mutex_};
    calls_.add(std::string{key}, std::move(made));
  }

 private:
  static constexpr std::size_t capacity = 256;

  std::mutex mutex_;
  support::bounded_cache<std::string, entry> calls_{{capacity}};
};

}  // namespace

void run_or_repeat(queue& q, const algorithm_call& call, detail::callback plan) {
  const call_layout layout{call};
  if (!layout.is_complete()) return plan();
  const operand_list& operands = layout.operands();
  auto& known = detail::access::state(q)->attached().get<known_calls>();
  if (const std::optional<entry> found = known.find(layout.key()))
    return *found ? (*found)->repeat(q, call, operands) : plan();

  launch_log log;
  plan();
  const auto made =
      log.launches.size() == 1 ? std::make_shared<known_launch>(std::move(log.launches.front())) : nullptr;
  known.add(layout.key(), made != nullptr && made->match(call, operands) ? made : nullptr);
}

}  // namespace kerjit::algorithms
