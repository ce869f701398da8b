#include "runtime/launch/kernel_state.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <type_traits>

#include "support/default_arithmetic.hpp"

namespace kerjit::runtime {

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
}

std::uint64_t kernel_state::fingerprint_of(const ir::function& f) {
  std::size_t hash = boost::hash_range(f.operand_pool.begin(), f.operand_pool.end());
  for (const ir::instruction& in : f.instructions) {
    boost::hash_combine(hash, in.op);
    boost::hash_combine(hash, in.immediate);
  }
  return hash | 1U;
}

int kernel_state::compare(const entry& known, const variant_query& query) const {
  static_assert(std::has_unique_object_representations_v<jit::launch_facts>);
  if (known.device != &query.device) return std::less{}(known.device, &std::as_const(query.device)) ? -1 : 1;
  int order = std::memcmp(&known.key.facts, &query.facts, sizeof query.facts);
  const std::byte* value = known.key.constants.data();
  for (auto constant = constants_.begin(); order == 0 && constant != constants_.end(); ++constant) {
    order = std::memcmp(value, query.arguments.data() + constant->offset, constant->size_bytes);
    value += constant->size_bytes;
  }
  return order;
}

std::pair<std::vector<kernel_state::entry>::iterator, bool> kernel_state::locate(const variant_query& query) {
  const auto at = std::partition_point(variants_.begin(), variants_.end(),
                                       [&](const entry& known) { return compare(known, query) < 0; });
  return {at, at != variants_.end() && compare(*at, query) == 0};
}

variant_pointer kernel_state::find(const variant_query& query) {
  const std::scoped_lock lock{mutex_};
  if (latest_ >= variants_.size() || compare(variants_[latest_], query) != 0) {
    const auto [at, is_there] = locate(query);
    if (!is_there) return nullptr;
    latest_ = static_cast<std::size_t>(at - variants_.begin());
  }
  variants_[latest_].last_use = ++uses_;
  return variants_[latest_].loaded;
}

variant_pointer kernel_state::get(const variant_query& query) {
  if (variant_pointer loaded = find(query)) return loaded;
  return add(query, query.device.engine().get(request(query)));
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
  variant_pointer evicted;  // Dropped after the lock, as that calls into the device's queues.
  const std::scoped_lock lock{mutex_};
  const auto [at, is_there] = locate(query);
  if (is_there) return at->loaded;
  variant_pointer loaded = query.device.code().load(std::move(artifact));
  variants_.insert(at, {&query.device, request(query).variant, loaded, ++uses_});
  if (variants_.size() > max_loaded_variants) {
    const auto stalest = std::ranges::min_element(variants_, {}, &entry::last_use);
    evicted = std::move(stalest->loaded);
    variants_.erase(stalest);
  }
  return loaded;
}

}  // namespace kerjit::runtime
