#include "runtime/queue/batch_cache.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "runtime/queue/replay.hpp"
#include "support/bounded_cache.hpp"

namespace kerjit::runtime {
namespace {

/// A long batch runs in pieces, so that the device works while the host collects. The first are short.
constexpr std::size_t shortest_piece = 32;
constexpr std::size_t longest_piece = 256;
/// While kernels are missing it pays to see more of them, up to this.
constexpr std::size_t longest_cold_piece = 8192;
/// Later pieces share their graphs.
constexpr std::size_t distinct_pieces = 16;

constexpr std::size_t cached_batches = 128;
/// How many batches back a structure still counts as recent.
constexpr std::size_t memory_span = 1024;

/// A piece that keeps changing, and gained little from a close look, gets the next one only after so many
/// runs.
constexpr int runs_between_looks = 32;

/// Fusing and branching take the host about as long as half of the launches would. That does not matter if
/// the device takes longer.
bool repays_a_look(const command_list& collected, const command_list& planned) {
  constexpr std::uint64_t threads_of_a_long_launch = 1 << 17;
  if (2 * planned.size() <= collected.size()) return true;
  if (planned.size() == collected.size() && planned.is_chain()) return false;
  std::uint64_t threads = 0;
  for (std::size_t n = 0; n < collected.size(); ++n) {
    if (const auto* launch = collected.launch_at(n))
      threads += backend::product(launch->groups) * backend::product(launch->local_size);
  }
  return planned.has_loops() || threads >= threads_of_a_long_launch * collected.size();
}

void run_and_release(replay& cached, ordered_stream& stream) {
  try {
    cached.run(stream);
  } catch (...) {
    cached.work().release_memory();
    throw;
  }
  cached.work().release_memory();
}

/// A graph only saves time, so its failure is none of the user's.
bool succeeds(detail::callback change_graph) {
  try {
    change_graph();
    return true;
  } catch (const error&) {
    return false;
  }
}

}  // namespace

struct batch_cache::entry {
  std::uint64_t structure = 0;
  std::uint64_t last_use = 0;
  int plain_runs_left = 0;
  replay graph{2};
  batch_origin origin;  ///< Of the graph's work.
  /// Set while fusion could still improve the work.
  std::optional<std::chrono::steady_clock::time_point> next_look;
};

struct batch_cache::history {
  /// By the structure of its plan. Null unless a graph is likely to pay.
  entry* find(std::uint64_t structure, bool needs_graph) {
    entry* known = graphs.find(structure);
    if (known == nullptr) {
      const bool is_recent = seen.find(structure) != nullptr;
      seen.add(structure);
      // Evicting graphs that are still in use would make a long cycle of structures build one every time.
      const bool has_room = !graphs.is_full() || batches - graphs.stalest().last_use >= memory_span;
      if (!needs_graph && !(is_recent && has_room)) return nullptr;
      graphs.add(structure);
      known = graphs.find(structure);
      known->structure = structure;
    }
    known->last_use = batches;
    return known;
  }

  /// A hint is a hash of something about a collected piece. Null if it has led to no entry.
  entry* find_by(std::uint64_t hint) {
    const std::uint64_t* const structure = hints.find(hint);
    return structure != nullptr ? graphs.find(*structure) : nullptr;
  }

  void note(std::uint64_t hint, std::uint64_t structure) {
    hints.add(hint);
    *hints.find(hint) = structure;
  }

  support::bounded_cache<std::uint64_t, entry> graphs{{cached_batches}};
  support::bounded_cache<std::uint64_t> seen{{memory_span}};
  support::bounded_cache<std::uint64_t, std::uint64_t> hints{{memory_span}};
  std::uint64_t batches = 0;
};

batch_cache::batch_cache(device_state& device, ordered_stream& stream)
    : device_{device}, stream_{stream}, history_{std::make_unique<history>()} {}

batch_cache::~batch_cache() = default;

std::uint64_t batch_cache::opening_with(const void* kernel) const {
  return (reinterpret_cast<std::uintptr_t>(kernel) * (distinct_pieces + 1)) + piece_;
}

batch_cache::entry* batch_cache::find_current(std::uint64_t hint) {
  entry* const known = history_->find_by(hint);
  if (known == nullptr || !known->next_look) return known;
  return patience_ == patience::none && std::chrono::steady_clock::now() < *known->next_look ? known
                                                                                             : nullptr;
}

batch_origin* batch_cache::leader(const void* kernel) {
  if (collected_.size() != 0) return nullptr;
  if (followed_ == 0) leader_ = find_current(opening_with(kernel));
  return leader_ != nullptr && followed_ < leader_->origin.collected().size() ? &leader_->origin : nullptr;
}

void batch_cache::advance(std::span<detail::counted* const> memory) {
  ++followed_;
  for (detail::counted* const each : memory) collected_.hold(each);
}

bool batch_cache::follow(const unplanned_launch& launch) {
  batch_origin* const earlier = leader(static_cast<const detail::counted*>(&launch.kernel));
  if (earlier == nullptr || !earlier->take(followed_, launch, device_)) return false;
  advance(launch.owners);
  return true;
}

bool batch_cache::follow(const backend::command& transfer, std::span<detail::counted* const> memory) {
  const batch_origin* const earlier = leader(nullptr);
  if (earlier == nullptr || earlier->collected().commands()[followed_] != transfer) return false;
  advance(memory);
  return true;
}

command_list& batch_cache::collect() {
  if (followed_ > 0) collected_.append_first(leader_->origin.collected(), std::exchange(followed_, 0));
  return collected_;
}

bool batch_cache::is_full() const {
  return followed_ + collected_.size() >=
         (collected_.is_compiled() ? std::min(shortest_piece << piece_, longest_piece) : longest_cold_piece);
}

std::exception_ptr batch_cache::run() {
  std::exception_ptr failure = collected_.compile(device_);
  if (followed_ + collected_.size() > 0) {
    try {
      run_compiled();
    } catch (...) {
      failure = std::current_exception();
    }
    piece_ = std::min(piece_ + 1, distinct_pieces);
  }
  collected_.clear();
  followed_ = 0;
  patience_ = patience::none;
  return failure;
}

void batch_cache::run_compiled() {
  ++history_->batches;
  const bool is_captured = stream_.is_captured();
  std::vector<ir::byte_range> abandoned = abandoned_memory(collected_);
  if (followed_ > 0 && followed_ == leader_->origin.collected().size() &&
      leader_->origin.had_abandoned(abandoned) && !is_captured)
    return repeat(*leader_);
  if (collect().size() == 1) {
    collected_.plan(stream_, ordering::chain);
    return collected_.run(stream_, nullptr);
  }
  const std::uint64_t structure = collected_.structure() + piece_;
  entry* const known = is_captured ? nullptr : find_current(structure);
  if (known != nullptr && known->origin.had_abandoned(abandoned) && known->origin.take(collected_))
    return repeat(*known);
  if (known == nullptr || known->plain_runs_left == 0)
    return run_anew(std::move(abandoned), structure, known != nullptr);
  --known->plain_runs_left;
  collected_.plan(stream_, ordering::chain);
  collected_.release_kernels();
  run_planned(collected_);
}

batch_cache::entry* batch_cache::run_planned(command_list& planned) {
  // Without a graph, the host would have to follow a loop.
  const bool needs_graph = planned.has_loops();
  entry* const cached =
      stream_.is_captured() ? nullptr : history_->find(planned.structure() + piece_, needs_graph);
  // Building one can wait for the whole GPU, and a kernel there may be waiting for this thread's next work.
  const auto may_build = [&] {
    return needs_graph || std::ranges::none_of(device_.streams().all(), &ordered_stream::may_be_spinning);
  };
  if (cached != nullptr) cached->origin.forget();
  if (cached == nullptr || !(cached->graph.has_graph() || may_build()) ||
      !succeeds([&] { cached->graph.exchange(planned, device_.backend()); })) {
    planned.run(stream_, nullptr);
    return nullptr;
  }
  run_and_release(cached->graph, stream_);
  return cached;
}

void batch_cache::run_anew(std::vector<ir::byte_range> abandoned, std::uint64_t collected_structure,
                           bool has_changed) {
  fusion_result fused = fuse(collected_, abandoned, device_, patience_);
  fused.work.take_memory_of(collected_);
  fused.work.plan(stream_);
  const bool is_plain = !repays_a_look(collected_, fused.work);
  entry* const cached = run_planned(fused.work);
  if (cached == nullptr) return;
  cached->next_look = std::nullopt;
  if (!fused.is_final) cached->next_look = std::chrono::steady_clock::now() + time_between_looks;
  cached->plain_runs_left = has_changed && is_plain ? runs_between_looks : 0;
  history_->note(collected_structure, cached->structure);
  history_->note(opening_with(collected_.note_of(0).kernel.erased()), cached->structure);
  cached->origin.remember(collected_, std::move(abandoned), cached->graph.work(), fused.deciding_words);
}

void batch_cache::repeat(entry& known) {
  known.last_use = history_->batches;
  if (!succeeds([&] { known.graph.refresh(known.origin.update(known.graph.work()), device_.backend()); }))
    known.origin.forget();
  known.graph.work().take_memory_of(collected_);
  run_and_release(known.graph, stream_);
}

}  // namespace kerjit::runtime
