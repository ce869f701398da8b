#include "runtime/queue/batch_origin.hpp"

#include <algorithm>
#include <utility>

namespace kerjit::runtime {

void batch_origin::remember(command_list& collected, std::vector<ir::byte_range> abandoned,
                            const command_list& planned, std::span<const std::uint32_t> deciding_words) {
  std::swap(collected_, collected);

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

bool batch_origin::take_words(std::size_t first, std::span<const std::uint64_t> next) {
  std::uint64_t* const own = collected_.words().data() + first;
  const std::uint64_t* const fixed = fixed_bits_.data() + first;
  std::uint64_t differences = 0;
  for (std::size_t n = 0; n < next.size(); ++n) {
    differences |= (next[n] ^ own[n]) & fixed[n];
    own[n] ^= (next[n] ^ own[n]) & ~fixed[n];
  }
  return differences == 0;
}

bool batch_origin::take(const command_list& next) {
  if (next.words().size() != collected_.words().size() ||
      !std::ranges::equal(next.commands(), collected_.commands()))
    return false;
  for (std::size_t n = 0; n < next.size(); ++n) {
    if (next.note_of(n).options != collected_.note_of(n).options) return false;
  }
  return take_words(0, next.words());
}

bool batch_origin::take(std::size_t n, const unplanned_launch& next, const device_state& device) {
  constexpr std::size_t header_words = sizeof(ir::launch_values) / 8;
  const launch_note& note = collected_.note_of(n);
  if (note.kernel.erased() != &next.kernel || note.options != next.options) return false;
  // These two checks look at values. The rest passed before.
  if (next.kernel.barriers() || next.kernel.overruns().find(next.options, next.block)) return false;
  const argument_block arguments{{next.block, 8 * std::size_t{note.word_count}}};
  return survey_memory(next.kernel.metadata(), arguments, next.owners.data(), device,
                       next.options.root_sync) == note.survey &&
         take_words(note.first_word + header_words,
                    std::span{reinterpret_cast<const std::uint64_t*>(next.block), note.word_count}.subspan(
                        header_words));
}

std::span<const std::uint32_t> batch_origin::update(command_list& planned) {
  changed_.resize(transfers_);
  for (const auto [from, to, command] : routes_) {
    if (std::exchange(planned.words()[to], collected_.words()[from]) == collected_.words()[from]) continue;
    if (changed_.size() == transfers_ || changed_.back() != command) changed_.push_back(command);
  }
  return changed_;
}

}  // namespace kerjit::runtime
