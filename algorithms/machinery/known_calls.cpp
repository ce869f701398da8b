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
using layout_key = boost::container::static_vector<std::int64_t, 8 + (detail::max_operands *
                                                                      (5 + (2 * detail::max_array_rank)))>;

bool is_same_memory(const operand& a, const operand& b) {
  return a.data == b.data && a.size == b.size && a.owner == b.owner;
}

/// Of addresses, only their alignment and which are equal go into the key. Returns false if more than that
/// matters.
bool describe_call(const algorithm_call& call, const operand_list& operands, layout_key& key) {
  if (call.from.has_user_code || (call.op != nullptr && call.op->has_user_code)) return false;
  const auto serial = [](std::uint64_t* of) { return static_cast<std::int64_t>(numbered(*of)); };
  key.push_back((8 * serial(call.from.serial)) + (2 * static_cast<int>(call.what)) +
                (call.first != nullptr ? 1 : 0));
  if (call.op != nullptr) {
    key.push_back(serial(call.op->serial));
    key.push_back(call.axis != nullptr ? call.axis->axis : INT64_MAX);
  }
  for (std::size_t n = 0; n < operands.size(); ++n) {
    const operand& one = *operands[n];
    if (one.kind == operand_kind::number) continue;
    if (one.kind == operand_kind::derived || one.beneath != nullptr) return false;
    std::uint64_t same_memory = 0;
    std::uint64_t same_start = 0;
    for (std::size_t earlier = n; one.kind == operand_kind::memory && earlier-- > 0;) {
      const operand& other = *operands[earlier];
      if (other.kind != operand_kind::memory || !ranges_meet(one, other)) continue;
      if (is_same_memory(one, other)) {
        same_memory = earlier + 1;
      } else if (earlier < call.to.size) {
        return false;
      }
      if (address_of(one) == address_of(other)) same_start = earlier + 1;
    }
    if (n < call.to.size) key.push_back(serial(one.type->serial));
    // A single value, such as each new result of a reduction, is never part of a wider access.
    const std::uintptr_t misalignment = one.size > 1 ? address_of(one) % 256 : 0;
    const std::size_t rank = one.extents != nullptr ? one.rank : detail::max_array_rank + 1 + one.rank;
    key.push_back(static_cast<std::int64_t>((same_memory << 32) | (same_start << 24) | (rank << 16) |
                                            (static_cast<std::uint64_t>(one.kind) << 8) | misalignment));
    key.push_back(one.size);
    key.push_back(one.first);
    for (std::size_t d = 0; one.extents != nullptr && d < one.rank; ++d) {
      key.push_back(one.extents[d]);
      key.push_back(one.strides[d]);
    }
  }
  return true;
}

class known_launch {
 public:
  explicit known_launch(logged_launch made) : made_{std::move(made)} {}

  /// Finds which operand each parameter came from. Returns false if one is other memory.
  bool match(const algorithm_call& call, const operand_list& operands) {
    for (std::size_t n = 0; n < made_.parameters.size(); ++n) {
      const ir::parameter& each = made_.parameters[n];
      const bool is_memory = each.kind != ir::parameter_kind::value;
      ir::span_argument memory{};
      if (is_memory) std::memcpy(&memory, &made_.block[each.offset / 8], sizeof memory);
      const auto found = std::ranges::find_if(operands, [&](const operand* one) {
        if (!is_memory) return one->kind == operand_kind::number && one->data == made_.sources[n];
        return one->kind == operand_kind::memory &&
               reinterpret_cast<std::uintptr_t>(one->data) == memory.address && one->size == memory.size &&
               one->owner == made_.owners[n];
      });
      if (found != operands.end() || (!is_memory && made_.sources[n] == call.first)) {
        patches_.push_back({n, static_cast<std::size_t>(found - operands.begin())});
      } else if (memory.size != 0) {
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
        block[each.offset / 8] = reinterpret_cast<std::uintptr_t>(data);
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
  operand_list operands;
  for (const operand& each : call.to) operands.push_back(&each);
  for (const operand& each : call.from.operands) operands.push_back(&each);
  layout_key key;
  if (!describe_call(call, operands, key)) return plan();
  const std::string_view text{reinterpret_cast<const char*>(key.data()), sizeof(std::int64_t) * key.size()};
  auto& known = detail::access::state(q)->attached().get<known_calls>();
  if (const std::optional<entry> found = known.find(text))
    return *found ? (*found)->repeat(q, call, operands) : plan();

  launch_log log;
  plan();
  const auto made =
      log.launches.size() == 1 ? std::make_shared<known_launch>(std::move(log.launches.front())) : nullptr;
  known.add(text, made != nullptr && made->match(call, operands) ? made : nullptr);
}

}  // namespace kerjit::algorithms
