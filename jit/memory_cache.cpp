#include "jit/memory_cache.hpp"

#include <utility>

namespace kerjit::jit {

artifact_set::artifact_set(cache::program compiled)
    : size_bytes{compiled.image.size() + compiled.entries.size() * sizeof(artifact)} {
  const auto shared = std::make_shared<const image>(
      image{cache::digest::of(compiled.image).hex(), std::move(compiled.image)});
  for (cache::entry& e : compiled.entries) {
    by_key[e.key] = std::make_shared<const artifact>(artifact{shared, std::move(e.symbol), e.variant.facts,
                                                              std::move(e.metadata), e.code.usage,
                                                              std::move(e.code.messages)});
  }
}

void memory_cache::add(const artifact_set& artifacts, provenance from) {
  const bool compiled = from == provenance::compiler;
  if (compiled) stats_.compiled += artifacts.by_key.size();
  evictable added{{}, artifacts.size_bytes};
  for (const auto& [key, found] : artifacts.by_key) {
    if (slots_.try_emplace(key, slot{found, compiled}).second) added.keys.push_back(key);
  }
  if (from == provenance::bundle || added.keys.empty()) return;

  size_bytes_ += added.size_bytes;
  for (; size_bytes_ > max_bytes_ && !oldest_first_.empty(); oldest_first_.pop_front()) {
    for (const cache::digest& key : oldest_first_.front().keys) slots_.erase(key);
    size_bytes_ -= oldest_first_.front().size_bytes;
  }
  oldest_first_.push_back(std::move(added));
}

std::shared_ptr<const artifact> memory_cache::find(const cache::digest& key) {
  const auto found = slots_.find(key);
  if (found == slots_.end()) return nullptr;
  if (!std::exchange(found->second.counted, true)) ++stats_.disk_hits;
  return found->second.artifact;
}

}  // namespace kerjit::jit
