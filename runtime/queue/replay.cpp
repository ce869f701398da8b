#include "runtime/queue/replay.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <utility>

#include "runtime/queue/batch_origin.hpp"
#include "support/bounded_cache.hpp"

namespace kerjit::runtime {
namespace {

constexpr std::size_t cached_batches = 128;
/// How many batches back a structure still counts as recent.
constexpr std::size_t memory_span = 1024;

bool try_exchange(replay& cached, command_list& planned, device_state& device) {
  try {
    cached.exchange(planned, device.backend());
    return true;
  } catch (const error&) {
    return false;  // The graph was only to save time.
  }
}

void run_with_memory_of(command_list& collected, replay& cached, ordered_stream& stream) {
  cached.work().take_memory_of(collected);
  try {
    cached.run(stream);
  } catch (...) {
    cached.work().release_memory();
    throw;
  }
  cached.work().release_memory();
}

}  // namespace

void replay::rebuild(const command_list& planned, backend::device& device) {
  // While there is no graph, the work is still run command by command.
  graph_.reset();
  if (planned.size() >= fewest_commands_) graph_ = device.make_graph(planned.commands(), planned.edges());
  built_from_ = graph_ ? planned.variants() : std::vector<variant_pointer>{};
}

void replay::exchange(command_list& planned, backend::device& device) {
  std::unique_ptr<backend::graph> patched = std::move(graph_);
  if (patched && work_.size() == planned.size() && std::ranges::equal(work_.edges(), planned.edges()) &&
      patched->update(work_.commands(), planned.commands())) {
    graph_ = std::move(patched);
  } else {
    patched.reset();
    rebuild(planned, device);
  }
  std::swap(work_, planned);
}

void replay::refresh(std::span<const std::uint32_t> changed, backend::device& device) {
  if (!graph_ || changed.empty()) return;
  std::unique_ptr<backend::graph> patched = std::move(graph_);
  if (patched->refresh(work_.commands(), changed)) {
    graph_ = std::move(patched);
  } else {
    patched.reset();
    rebuild(work_, device);
  }
}

void replay::run(ordered_stream& stream) {
  if (!work_.suits(stream)) {
    command_list moved;
    moved.append(work_);
    moved.plan(stream);
    exchange(moved, stream.device().backend());
  }
  work_.run(stream, graph_.get());
}

struct batch_cache::history {
  struct entry {
    std::uint64_t last_use = 0;
    replay graph{2};
    batch_origin origin;  ///< Of the graph's work, unless that could still be improved.
  };

  /// Null unless a graph is likely to pay.
  entry* find(std::uint64_t structure, bool needs_graph) {
    entry* known = graphs.find(structure);
    if (known == nullptr) {
      const bool is_recent = seen.find(structure) != nullptr;
      seen.add(structure);
      // Evicting graphs that are still in use would make a long cycle of structures build one every time.
      if (!needs_graph &&
          (!is_recent || (graphs.is_full() && batches - graphs.stalest().last_use < memory_span)))
        return nullptr;
      graphs.add(structure);
      known = graphs.find(structure);
    }
    known->last_use = batches;
    return known;
  }

  /// The entry that was last made from a collected list with this structure, or null.
  entry* find_successor(std::uint64_t collected) {
    const std::uint64_t* const planned = successors.find(collected);
    entry* const known = planned != nullptr ? graphs.find(*planned) : nullptr;
    if (known != nullptr) known->last_use = batches;
    return known;
  }

  void note_successor(std::uint64_t collected, std::uint64_t planned) {
    successors.add(collected);
    *successors.find(collected) = planned;
  }

  support::bounded_cache<std::uint64_t, entry> graphs{{cached_batches}};
  support::bounded_cache<std::uint64_t> seen{{memory_span}};
  support::bounded_cache<std::uint64_t, std::uint64_t> successors{{memory_span}};
  std::uint64_t batches = 0;
};

batch_cache::batch_cache() : history_{std::make_unique<history>()} {}

batch_cache::~batch_cache() = default;

void batch_cache::run(command_list& collected, std::size_t piece, ordered_stream& stream,
                      device_state& device, patience how) {
  ++history_->batches;
  if (collected.size() == 1) {
    collected.plan(stream);
    return collected.run(stream, nullptr);
  }
  const bool is_captured = stream.is_captured();
  std::vector<ir::byte_range> abandoned = abandoned_memory(collected);
  const std::uint64_t collected_structure = collected.structure() + piece;
  if (history::entry* const known = is_captured ? nullptr : history_->find_successor(collected_structure);
      known != nullptr && known->origin.matches(collected, abandoned)) {
    try {
      known->graph.refresh(known->origin.update(collected, known->graph.work()), device.backend());
    } catch (const error&) {
      known->origin.forget();  // The graph was only to save time.
    }
    return run_with_memory_of(collected, known->graph, stream);
  }

  fusion_result fused = fuse(collected, abandoned, device, how);
  fused.work.plan(stream);
  const std::uint64_t structure = fused.work.structure() + piece;
  // Without a graph, the host would have to follow a loop.
  const bool needs_graph = fused.work.has_loops();
  history::entry* const cached = is_captured ? nullptr : history_->find(structure, needs_graph);
  // Building one can wait for the whole GPU, and a kernel there may be waiting for this thread's next work.
  const auto may_build = [&] {
    return needs_graph || std::ranges::none_of(device.streams().all(), &ordered_stream::may_be_spinning);
  };
  if (cached != nullptr) cached->origin.forget();
  if (cached == nullptr || !(cached->graph.has_graph() || may_build()) ||
      !try_exchange(cached->graph, fused.work, device)) {
    fused.work.take_memory_of(collected);
    return fused.work.run(stream, nullptr);
  }
  run_with_memory_of(collected, cached->graph, stream);
  if (!fused.is_final) return;
  cached->origin.remember(collected, std::move(abandoned), cached->graph.work(), fused.deciding_words);
  history_->note_successor(collected_structure, structure);
}

}  // namespace kerjit::runtime
