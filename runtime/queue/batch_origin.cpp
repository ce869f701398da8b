#include "runtime/queue/batch_origin.hpp"

#include <algorithm>
#include <utility>

namespace kerjit::runtime {

void batch_origin::remember(command_list& collected, std::vector<ir::byte_range> abandoned,
                            const command_list& planned, std::span<const std::uint32_t> deciding_words) {
  std::swap(collected_, collected);
  collected_.release_kernels();
  abandoned_ = std::move(abandoned);
  fixed_bits_.assign(collected_.words().size(), UINT64_MAX);
  for (std::size_t n = 0; n < collected_.size(); ++n) {
    if (collected_.launch_at(n) == nullptr) continue;
    const std::span own = std::span{fixed_bits_}.subspan(collected_.note_of(n).first_word);
    for (const ir::parameter& each : collected_.kernel_of(n).parameters) {
      // A table's parameters do not say where its words lie.
      if (each.kind == ir::parameter_kind::value && collected_.kernel_of(n).table_entry_bytes == 0)
        std::ranges::fill(own.subspan(each.offset / 8, ir::divide_up(each.size_bytes, 8)), 0);
    }
    for (const ir::integer_argument& each : collected_.kernel_of(n).brevity.arguments)
      own[each.offset / 8] = UINT64_MAX;
  }
  for (const std::uint32_t word : deciding_words) fixed_bits_[word] = UINT64_MAX;

  routes_.clear();
  changed_.clear();
  for (std::uint32_t n = 0; n < planned.size(); ++n) {
    const backend::command& command = planned.commands()[n];
    if (std::holds_alternative<backend::copy_command>(command) ||
        std::holds_alternative<backend::fill_command>(command))
      changed_.push_back(n);
    const launch_note& note = planned.note_of(n);
    for (std::uint32_t word = note.first_word; word < note.first_word + note.word_count; ++word) {
      const std::uint32_t source = planned.source_of(word);
      if (source != traced_block::no_source && fixed_bits_[source] == 0) routes_.push_back({source, word, n});
    }
  }
  transfers_ = changed_.size();
}

bool batch_origin::matches(const command_list& next, std::span<const ir::byte_range> abandoned) const {
  const std::span<const std::uint64_t> words = next.words();
  if (words.size() != collected_.words().size() || !std::ranges::equal(abandoned, abandoned_) ||
      !std::ranges::equal(next.commands(), collected_.commands()))
    return false;
  std::uint64_t differences = 0;
  for (std::size_t n = 0; n < words.size(); ++n)
    differences |= (words[n] ^ collected_.words()[n]) & fixed_bits_[n];
  for (std::size_t n = 0; n < next.size(); ++n) {
    const launch_note& a = next.note_of(n);
    const launch_note& b = collected_.note_of(n);
    if (a.independent != b.independent || a.has_group_hint != b.has_group_hint ||
        a.single_pass_size != b.single_pass_size)
      return false;
  }
  return differences == 0;
}

std::span<const std::uint32_t> batch_origin::update(const command_list& next, command_list& planned) {
  changed_.resize(transfers_);
  for (const auto [from, to, command] : routes_) {
    if (std::exchange(planned.words()[to], next.words()[from]) == next.words()[from]) continue;
    if (changed_.size() == transfers_ || changed_.back() != command) changed_.push_back(command);
  }
  return changed_;
}

}  // namespace kerjit::runtime
