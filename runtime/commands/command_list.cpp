#include "runtime/commands/command_list.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <atomic>
#include <bit>

#include "runtime/backend/argument_block.hpp"
#include "runtime/memory/allocation.hpp"

namespace kerjit::runtime {
void note_uses(ordered_stream& stream, std::span<detail::counted* const> memory) {
  const bool is_captured = stream.is_captured();
  for (detail::counted* const each : memory) {
    if (each == nullptr) continue;
    as_allocation(each)->note_use(stream);
    if (is_captured) stream.keep_for_capture(std::make_shared<detail::allocation_handle>(each));
  }
}

void command_list::add_note(launch_note note, std::span<const std::byte> arguments) {
  note.first_word = static_cast<std::uint32_t>(words_.size());
  note.word_count = static_cast<std::uint32_t>(arguments.size() / 8);
  const auto* const first = reinterpret_cast<const std::uint64_t*>(arguments.data());
  words_.insert(words_.end(), first, first + note.word_count);
  notes_.push_back(std::move(note));
  if (auto* launch = std::get_if<backend::launch_command>(&commands_.back())) launch->arguments = {};
}

void command_list::add_launch(launch_plan& launch) {
  launch_note note{.variant = launch.kernel().find(launch.query()),
                   .kernel = detail::shared<kernel_state>{&launch.kernel()},
                   .single_pass_size = launch.options().single_pass_size,
                   .independent = launch.is_independent(),
                   .has_group_hint = launch.options().group_size_hint > 0};
  if (note.variant) {
    commands_.emplace_back(launch.bind(note.variant));
  } else {
    waiting_.push_back({size(), launch});
    commands_.emplace_back();
  }
  add_note(std::move(note), launch.arguments());
}

void command_list::add(const backend::command& command) {
  commands_.push_back(command);
  add_note({}, {});
}

void command_list::append(const command_list& other) {
  for (std::size_t n = 0; n < other.size(); ++n) {
    commands_.push_back(other.commands_[n]);
    add_note(other.notes_[n], other.arguments_of(n));
    // A promise about the launch before means nothing at the start of a graph.
    notes_.back().independent &= n > 0;
  }
  for (const detail::allocation_handle& each : other.memory_) hold(each.erased());
}

void command_list::hold(detail::counted* memory) {
  static std::atomic<std::uint64_t> holders{0};
  if (memory == nullptr) return;
  if (memory_.empty()) holder_ = ++holders;
  // Another list may have marked it meanwhile, and then this one holds it twice.
  if (as_allocation(memory)->mark_held_by(holder_)) memory_.emplace_back(memory);
}

void command_list::truncate(std::size_t count) {
  if (count >= size()) return;
  words_.resize(notes_[count].first_word);
  commands_.resize(count);
  notes_.resize(count);
  std::erase_if(waiting_, [&](const waiting_launch& each) { return each.position >= count; });
}

void command_list::add_from(const command_list& other, std::size_t n, bool keeps_promise) {
  const launch_note& note = other.notes_[n];
  commands_.push_back(other.commands_[n]);
  add_note(note, other.arguments_of(n));
  notes_.back().independent &= keeps_promise;
  for (std::uint32_t k = 0; k < note.word_count; ++k)
    sources_.push_back(other.source_of(note.first_word + k));
}

void command_list::add_fused(backend::launch_command launch, launch_note note,
                             const traced_block& arguments) {
  commands_.emplace_back(launch);
  add_note(std::move(note), std::as_bytes(std::span{arguments.words}));
  sources_.insert(sources_.end(), arguments.sources.begin(), arguments.sources.end());
}

void command_list::copy_arguments(std::size_t n, std::size_t offset, std::size_t size_bytes, traced_block& to,
                                  std::size_t to_offset) const {
  for (std::size_t k = 0; k < size_bytes / 8; ++k) {
    const auto word = static_cast<std::uint32_t>(notes_[n].first_word + (offset / 8) + k);
    to.words[(to_offset / 8) + k] = words_[word];
    to.sources[(to_offset / 8) + k] = source_of(word);
  }
}

void command_list::release_kernels() {
  for (launch_note& each : notes_) each.kernel = {};
}

argument_block command_list::block_of(std::size_t n) {
  return argument_block{
      std::as_writable_bytes(std::span{words_}.subspan(notes_[n].first_word, notes_[n].word_count))};
}

bool command_list::has_loops() const {
  return std::ranges::any_of(commands_, [](const backend::command& each) {
    return std::holds_alternative<backend::loop_start>(each);
  });
}

void command_list::list_accesses(std::size_t n, std::vector<memory_access>& accesses,
                                 reach_rule reach) const {
  if (launch_at(n) != nullptr) return runtime::list_accesses(kernel_of(n), arguments_of(n), accesses, reach);
  accesses.clear();
  const auto add = [&](const void* first, std::size_t size_bytes, bool writes) {
    accesses.push_back({ir::byte_range::of(first, size_bytes), 0, writes, !writes});
  };
  if (const auto* copy = std::get_if<backend::copy_command>(&commands_[n])) {
    add(copy->to, copy->size_bytes, true);
    add(copy->from, copy->size_bytes, false);
  }
  if (const auto* fill = std::get_if<backend::fill_command>(&commands_[n]))
    add(fill->to, fill->count * fill->pattern_bytes, true);
  if (const auto* end = std::get_if<backend::loop_end>(&commands_[n])) add(end->flag, sizeof(bool), false);
}

std::vector<jit::request> command_list::missing_variants() {
  std::vector<jit::request> requests;
  for (waiting_launch& launch : waiting_) {
    launch.plan.move_arguments_to(block_of(launch.position));
    requests.push_back(launch.plan.kernel().request(launch.plan.query()));
  }
  return requests;
}

std::exception_ptr command_list::compile(device_state& device) {
  if (waiting_.empty()) return nullptr;
  const std::vector<jit::request> requests = missing_variants();
  std::vector<waiting_launch> launches = std::exchange(waiting_, {});
  std::size_t position = launches.front().position;
  try {
    std::vector<jit::outcome> outcomes = device.engine().get(requests);
    // Every good kernel is loaded, even those after one that failed.
    for (std::size_t n = 0; n < launches.size(); ++n) {
      if (!outcomes[n].artifact) continue;
      try {
        notes_[launches[n].position].variant =
            launches[n].plan.kernel().add(launches[n].plan.query(), outcomes[n].artifact);
      } catch (const error&) {
        outcomes[n].failure = std::current_exception();
      }
    }
    for (std::size_t n = 0; n < launches.size(); ++n) {
      position = launches[n].position;
      if (outcomes[n].failure) std::rethrow_exception(outcomes[n].failure);
      backend::launch_command bound = launches[n].plan.bind(notes_[position].variant);
      bound.arguments = {};
      commands_[position] = bound;
    }
    return nullptr;
  } catch (...) {
    truncate(position);
    return std::current_exception();
  }
}

bool command_list::suits(ordered_stream& stream) const {
  return fault_record_ == 0 || fault_record_ == stream.fault_record();
}

void command_list::run(ordered_stream& stream, backend::graph* replayable) const {
  if (commands_.empty()) return;
  for (const detail::allocation_handle& each : memory_) each->note_use(stream);
  if (stream.is_captured()) stream.keep_for_capture(std::make_shared<command_list>(*this));
  stream.run(commands_, replayable, may_spin_);
}

std::uint64_t command_list::structure() const {
  std::uint64_t hash = size();
  const auto mix = [&](std::uint64_t word) { hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15U, 29); };
  for (std::size_t n = 0; n < size(); ++n) {
    mix(commands_[n].index());
    if (const backend::launch_command* launch = launch_at(n)) {
      mix(notes_[n].variant->token);
      mix(backend::product(launch->cluster) << 2U | (launch->root_sync ? 2U : 0U) |
          (launch->overlaps ? 1U : 0U));
    }
  }
  for (const backend::edge& each : edges_) mix(each.to - each.from);
  return hash;
}

std::vector<variant_pointer> command_list::variants() const {
  std::vector<variant_pointer> used;
  for (const launch_note& note : notes_) {
    if (note.variant && (used.empty() || used.back() != note.variant)) used.push_back(note.variant);
  }
  return used;
}

void command_list::clear() {
  commands_.clear();
  notes_.clear();
  words_.clear();
  sources_.clear();
  edges_.clear();
  waiting_.clear();
  memory_.clear();
}

}  // namespace kerjit::runtime
