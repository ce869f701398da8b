#include "runtime/queue/command_list.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <bit>

#include "runtime/backend/argument_block.hpp"
#include "runtime/memory/allocation.hpp"

namespace kerjit::runtime {
namespace {

/// Fewer independent launches than this are faster in one overlapped chain than forked and joined.
constexpr std::size_t shortest_concurrent_run = 16;
constexpr std::size_t ranges_in_a_run = 2048;

backend::launch_command* as_launch(backend::command& command) {
  return std::get_if<backend::launch_command>(&command);
}

}  // namespace

void note_uses(ordered_stream& stream, std::span<detail::counted* const> memory) {
  const bool is_captured = stream.is_captured();
  for (detail::counted* const each : memory) {
    if (each == nullptr) continue;
    as_allocation(each)->note_use(stream);
    if (is_captured) stream.keep_for_capture(std::make_shared<detail::allocation_handle>(each));
  }
}

void command_list::add_launch(launch_plan& launch) {
  launch_note note{launch.kernel().find(launch.query()), arguments_.size(), launch.is_independent()};
  if (note.variant) {
    commands_.emplace_back(launch.bind(note.variant));
  } else {
    waiting_.push_back({size(), detail::shared<kernel_state>{&launch.kernel()}, launch});
    commands_.emplace_back();
  }
  notes_.push_back(std::move(note));
  arguments_.insert(arguments_.end(), launch.arguments().begin(), launch.arguments().end());
}

void command_list::add(const backend::command& command) {
  commands_.push_back(command);
  notes_.emplace_back();
}

void command_list::append(const command_list& other) {
  commands_.insert(commands_.end(), other.commands_.begin(), other.commands_.end());
  for (const launch_note& note : other.notes_) {
    // A promise about the launch before means nothing at the start of a graph.
    const bool independent = note.independent && &note != other.notes_.data();
    notes_.push_back({note.variant, arguments_.size() + note.arguments_offset, independent});
  }
  arguments_.insert(arguments_.end(), other.arguments_.begin(), other.arguments_.end());
  memory_.insert(memory_.end(), other.memory_.begin(), other.memory_.end());
}

void command_list::hold(detail::counted* memory) {
  const auto recent = std::span{memory_}.last(std::min<std::size_t>(memory_.size(), 4));
  if (memory != nullptr &&
      std::ranges::find(recent, memory, &detail::allocation_handle::erased) == recent.end()) {
    memory_.emplace_back(memory);
  }
}

argument_block command_list::arguments_of(std::size_t position, std::size_t size_bytes) {
  return argument_block{std::span{arguments_}.subspan(notes_[position].arguments_offset, size_bytes)};
}

std::vector<jit::request> command_list::missing_variants() {
  std::vector<jit::request> requests;
  for (waiting_launch& launch : waiting_) {
    launch.plan.move_arguments_to(arguments_of(launch.position, launch.plan.arguments().size()));
    requests.push_back(launch.kernel->request(launch.plan.query()));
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
            launches[n].kernel->add(launches[n].plan.query(), outcomes[n].artifact);
      } catch (const error&) {
        outcomes[n].failure = std::current_exception();
      }
    }
    for (std::size_t n = 0; n < launches.size(); ++n) {
      position = launches[n].position;
      if (outcomes[n].failure) std::rethrow_exception(outcomes[n].failure);
      commands_[position] = launches[n].plan.bind(notes_[position].variant);
    }
    return nullptr;
  } catch (...) {
    commands_.resize(position);
    notes_.resize(position);
    return std::current_exception();
  }
}

void command_list::plan(ordered_stream& stream) {
  fault_record_ = 0;
  may_spin_ = false;
  for (std::size_t n = 0; n < size(); ++n) {
    backend::launch_command* const launch = as_launch(commands_[n]);
    if (launch == nullptr) continue;
    launch->arguments = arguments_of(n, launch->arguments.size());
    launch->concurrent = false;
    may_spin_ |= launch->may_spin;
    launch->independent = notes_[n].independent && n > 0;
    if (notes_[n].variant->reports_faults) {
      fault_record_ = stream.fault_record_for(kernel_of(n));
      launch->arguments.set_fault_record(fault_record_);
    }
  }
  if (!stream.device().overlaps()) return;
  // Branches that wait behind a spinner can hold up other streams, which share the device's channels.
  if (!may_spin_) mark_concurrent_runs();
  plan_overlap(stream.device().limits());
}

void command_list::mark_concurrent_runs() {
  if (size() < shortest_concurrent_run) return;
  footprint run{ranges_in_a_run};
  std::vector<memory_access> accesses;
  std::size_t first = 0;
  const auto end_run = [&](std::size_t end, std::size_t next) {
    if (end - first >= shortest_concurrent_run) {
      for (std::size_t n = first + 1; n < end; ++n) as_launch(commands_[n])->concurrent = true;
    }
    first = next;
    run.clear();
  };
  for (std::size_t n = 0; n < size(); ++n) {
    const backend::launch_command* const launch = as_launch(commands_[n]);
    if (launch == nullptr || launch->root_sync || launch->signal_mask != 0) {
      end_run(n, n + 1);
      continue;
    }
    list_accesses(notes_[n].variant->metadata(), launch->arguments, accesses);
    if (run.hazards(accesses) != 0 || !run.has_room_for(accesses.size())) end_run(n, n);
    run.add(accesses);
  }
  end_run(size(), size());
}

void command_list::plan_overlap(const backend::device_limits& device) {
  const auto is_concurrent = [&](std::size_t n) {
    return n < size() && as_launch(commands_[n]) != nullptr && as_launch(commands_[n])->concurrent;
  };
  overlap_planner planner{device};
  for (std::size_t n = 0; n < size(); ++n) {
    backend::launch_command* const launch = as_launch(commands_[n]);
    // In a concurrent run each launch is planned as if it were alone, and the run is fully ordered at both
    // ends.
    const bool is_in_run = is_concurrent(n) || is_concurrent(n + 1);
    if (launch == nullptr || is_in_run) planner.interrupt();
    if (launch == nullptr) continue;
    launch_ordering order = planner.plan(*launch, notes_[n].variant->metadata(), notes_[n].independent);
    if (n + 1 == size()) order.release_early = 0;
    launch->arguments.set_ordering(order);
    launch->overlaps |= launch->concurrent;
    if (is_in_run) planner.interrupt();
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
    if (const auto* launch = std::get_if<backend::launch_command>(&commands_[n])) {
      mix(notes_[n].variant->token);
      mix(backend::product(launch->cluster) << 3U | (launch->root_sync ? 4U : 0U) |
          (launch->overlaps ? 2U : 0U) | (launch->concurrent ? 1U : 0U));
    }
  }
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
  arguments_.clear();
  waiting_.clear();
  memory_.clear();
}

}  // namespace kerjit::runtime
