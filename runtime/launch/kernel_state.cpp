#include "runtime/launch/kernel_state.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <type_traits>

#include "runtime/launch/likely_variants.hpp"
#include "support/bounded_cache.hpp"
#include "support/default_arithmetic.hpp"

namespace kerjit::runtime {

struct variant_key {
  const device_state* device;
  jit::variant variant;
};

/// Compares with a query where its constants lie, so that finding a variant copies nothing.
struct variant_order {
  static int compare(const variant_key& known, const device_state* device, const jit::launch_facts& facts) {
    static_assert(std::has_unique_object_representations_v<jit::launch_facts>);
    if (known.device != device) return std::less{}(known.device, device) ? -1 : 1;
    return std::memcmp(&known.variant.facts, &facts, sizeof facts);
  }

  std::strong_ordering operator()(const variant_key& a, const variant_key& b) const {
    const int order = compare(a, b.device, b.variant.facts);
    return order != 0 ? order <=> 0 : a.variant.constants <=> b.variant.constants;
  }

  int operator()(const variant_key& known, const variant_query& query) const {
    int order = compare(known, &query.device, query.facts);
    const std::byte* value = known.variant.constants.data();
    for (auto constant = constants.begin(); order == 0 && constant != constants.end(); ++constant) {
      order = std::memcmp(value, query.arguments.data() + constant->offset, constant->size_bytes);
      value += constant->size_bytes;
    }
    return order;
  }

  std::span<const ir::parameter> constants;
};

struct kernel_state::variant_table : support::bounded_cache<variant_key, variant_pointer, variant_order> {
  explicit variant_table(std::span<const ir::parameter> constants)
      : bounded_cache{{max_loaded_variants}, {constants}} {}
};

kernel_state::kernel_state(jit::canonical_kernel traced)
    : canonical_{std::make_shared<const jit::canonical_kernel>(std::move(traced))},
      overruns_{canonical_->function} {
  if (jit::barrier_check::is_needed_for(canonical_->function)) {
    const support::default_arithmetic folding;
    barriers_.emplace(canonical_->function);
  }
  has_local_spans_ =
      std::ranges::count(metadata().parameters, ir::parameter_kind::local_span, &ir::parameter::kind) != 0;
  std::ranges::copy_if(metadata().parameters, std::back_inserter(constants_),
                       [](const ir::parameter& p) { return p.kind == ir::parameter_kind::constant; });
  variants_ = std::make_unique<variant_table>(constants_);
}

kernel_state::~kernel_state() = default;

std::uint64_t kernel_state::fingerprint_of(const ir::function& f) {
  std::size_t hash = boost::hash_range(f.operand_pool.begin(), f.operand_pool.end());
  for (const ir::instruction& in : f.instructions) {
    boost::hash_combine(hash, static_cast<int>(in.op));
    boost::hash_combine(hash, in.immediate);
  }
  return hash | 1U;
}

jit::fusion::link_maker& kernel_state::links() {
  std::call_once(has_links_,
                 [&] { links_ = std::make_unique<jit::fusion::link_maker>(canonical_->function); });
  return *links_;
}

variant_pointer kernel_state::find(const variant_query& query) {
  const std::scoped_lock lock{mutex_};
  const variant_pointer* const known = variants_->find(query);
  return known != nullptr ? *known : nullptr;
}

variant_pointer kernel_state::get(const variant_query& query) {
  if (variant_pointer loaded = find(query)) return loaded;
  const auto likely = [&] {
    return likely_variants(place_, {metadata(), query.facts, query.arguments}, query.device.limits());
  };
  return add(query, query.device.engine().get(request(query), likely));
}

jit::request kernel_state::request(const variant_query& query) const {
  jit::variant wanted{query.facts, {}};
  for (const ir::parameter& constant : constants_) {
    const auto value = query.arguments.subspan(constant.offset, constant.size_bytes);
    wanted.constants.insert(wanted.constants.end(), value.begin(), value.end());
  }
  return {canonical_, std::move(wanted), query.device.limits().target};
}

variant_pointer kernel_state::add(const variant_query& query, std::shared_ptr<const jit::artifact> artifact) {
  place_.leave();
  std::vector<variant_pointer> evicted;  // Dropped after the lock, as that calls into the device's queues.
  const std::scoped_lock lock{mutex_};
  if (const variant_pointer* const known = variants_->find(query)) return *known;
  variant_pointer loaded = query.device.code().load(std::move(artifact));
  evicted = variants_->add({&query.device, request(query).variant}, loaded);
  return loaded;
}

}  // namespace kerjit::runtime
