#include "runtime/device/loader.hpp"

#include <algorithm>

#include "support/bounded_cache.hpp"

namespace kerjit::runtime {
namespace {

constexpr std::size_t kept_modules = 64;

}  // namespace

struct loader::recent_modules : support::bounded_cache<std::string, std::shared_ptr<loaded_module>> {
  recent_modules() : bounded_cache{{kept_modules}} {}
};

loader::loader(device_resources& device, stream_set& streams)
    : device_{device}, streams_{streams}, recent_{std::make_unique<recent_modules>()} {}

loader::~loader() = default;

std::shared_ptr<loaded_module> loader::load(const std::shared_ptr<const jit::image>& image) {
  if (const auto known = modules_.find(image->id); known != modules_.end()) {
    if (auto loaded = known->second.lock()) return loaded;
  }
  auto loaded = std::make_shared<loaded_module>(loaded_module{image, device_.backend().load(*image)});
  if (last_token_ == 0) support::watch_for_exit();
  // Code that the engine has let go of would not be found again.
  recent_->erase_if([](const auto& each) { return each->image.use_count() == 1; });
  recent_->add(image->id, loaded);
  if (modules_.size() >= next_pruning_) {
    std::erase_if(modules_, [](const auto& each) { return each.second.expired(); });
    next_pruning_ = 2 * modules_.size() + kept_modules;
  }
  modules_[image->id] = loaded;
  return loaded;
}

variant_pointer loader::load(std::shared_ptr<const jit::artifact> artifact) {
  auto variant = std::make_unique<loaded_variant>();
  std::unique_lock lock{mutex_};
  variant->artifact = std::move(artifact);
  variant->module = load(variant->artifact->image);
  variant->code = variant->module->code->find(*variant->artifact);
  variant->token = ++last_token_;
  variant->max_work_group_size = variant->code->max_work_group_size();
  variant->static_local_bytes =
      std::max(variant->metadata().static_local_bytes, variant->code->static_local_bytes());
  variant->reports_faults = variant->metadata().uses.faults || device_.has().host_calls;
  if (variant->reports_faults) device_.tokens().add(variant->token, variant->artifact);
  // Off the host, any kernel can fail by a stray access.
  const bool may_have_news = variant->metadata().uses.faults || variant->metadata().uses.print ||
                             !device_.has().host_calls || device_.settings().compile.checks != 0;
  if (may_have_news) streams_.report_faults_at_exit();
  lock.unlock();

  return {variant.release(), [this](const loaded_variant* dropped) {
            const auto users = streams_.all();
            device_.garbage().after({users.begin(), users.end()},
                                    [this, dropped] { return unload(dropped); });
          }};
}

bool loader::unload(const loaded_variant* variant) {
  if (variant->metadata().uses.print && !device_.prints().flush()) return false;
  for (const auto& each : streams_.all()) {
    if (!device_.backend().was_reset() && each->has_unreported_fault(variant->token)) return false;
  }
  const std::unique_ptr<const loaded_variant> owned{variant};
  device_.tokens().remove(variant->token);
  return true;
}

}  // namespace kerjit::runtime
