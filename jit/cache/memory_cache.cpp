#include "jit/cache/memory_cache.hpp"

#include <utility>

namespace kerjit::jit {

artifact_set::artifact_set(cache::program compiled)
    : size_bytes{compiled.image.size() + compiled.entries.size() * sizeof(artifact)} {
  const auto shared = std::make_shared<const image>(
      image{cache::digest::of(compiled.image).hex(), std::move(compiled.image)});
  for (cache::entry& e : compiled.entries) {
    by_key[e.key] = {shared,       std::move(e.symbol),       e.variant.facts, std::move(e.metadata),
                     e.code.usage, std::move(e.code.messages)};
  }
}

void memory_cache::add(const std::shared_ptr<const artifact_set>& program, provenance from) {
  if (slots_.size() >= next_pruning_) {
    std::erase_if(slots_, [](const auto& each) { return each.second.program.expired(); });
    next_pruning_ = slots_.size() + slots_.size() / 4;
  }
  const bool is_compiled = from == provenance::compiler;
  const bool is_bundled = from == provenance::bundle;
  if (is_compiled) stats_.compiled += program->by_key.size();
  bool is_needed = false;
  for (const auto& [key, code] : program->by_key) {
    slot& place = slots_[key];
    if (place.is_bundled) continue;
    place = {program, is_bundled, is_compiled || (place.is_counted && !place.program.expired())};
    is_needed = true;
  }
  if (is_needed) is_bundled ? bundled_.push_back(program) : keep_as_latest(program);
}

std::shared_ptr<const artifact> memory_cache::find(const cache::digest& key) {
  const auto found = slots_.find(key);
  if (found == slots_.end()) return nullptr;
  const std::shared_ptr<const artifact_set> program = found->second.program.lock();
  if (!program) return nullptr;
  if (!std::exchange(found->second.is_counted, true)) ++stats_.disk_hits;
  if (!found->second.is_bundled) keep_as_latest(program);
  return {program, &program->by_key.at(key)};
}

bool memory_cache::has(const cache::digest& key) const {
  const auto found = slots_.find(key);
  return found != slots_.end() && !found->second.program.expired();
}

void memory_cache::keep_as_latest(const std::shared_ptr<const artifact_set>& program) {
  recent_.add(program.get(), program, {program->by_key.size(), program->size_bytes});
}

}  // namespace kerjit::jit
