#include <kerjit/runtime/device.hpp>

#include "runtime/device/context.hpp"
#include "runtime/device/device_state.hpp"

namespace kerjit {

using runtime::context;

device::device() : device{context::shared().settings().device} {}
device::device(std::string_view selector) : state_{&context::shared().select(selector)} {}

device_kind device::kind() const { return state_->limits().kind; }
int device::ordinal() const { return state_->limits().ordinal; }
const std::string& device::name() const { return state_->limits().name; }
const std::string& device::architecture() const { return state_->limits().target.name; }
std::size_t device::compute_units() const { return state_->limits().compute_units; }
std::size_t device::global_memory_bytes() const { return state_->limits().global_memory_bytes; }
std::size_t device::local_memory_bytes() const { return state_->limits().local_memory_bytes; }
std::size_t device::max_work_group_size() const { return state_->limits().max_work_group_size; }
std::size_t device::max_cluster_size() const { return state_->limits().max_cluster_size; }

std::vector<std::size_t> device::sub_group_sizes() const {
  return {state_->has().sub_group_sizes.begin(), state_->has().sub_group_sizes.end()};
}

bool device::supports(feature wanted) const {
  switch (wanted) {
    case feature::work_group_scratch: return true;
    case feature::opportunistic_queue_serialize: return state_->has().overlap;
    case feature::clusters: return state_->limits().max_cluster_size > 0;
    case feature::root_sync: return state_->limits().root_sync;
    case feature::inline_ptx: return state_->has().inline_ptx;
  }
  return false;
}

std::vector<device> devices() {
  std::vector<device> all;
  for (runtime::device_state* each : context::shared().devices())
    all.push_back(detail::access::make<device>(each));
  return all;
}

jit_statistics jit_stats() {
  const jit::statistics counts = context::shared().engine().stats();
  return {counts.compiled, counts.disk_hits};
}

}  // namespace kerjit
