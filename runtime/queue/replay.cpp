#include "runtime/queue/replay.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <utility>

#include "support/bounded_cache.hpp"

namespace kerjit::runtime {
namespace {

constexpr std::size_t cached_batches = 128;
/// How many batches back a structure still counts as recent.
constexpr std::size_t memory_span = 1024;

}  // namespace

void replay::exchange(command_list& planned, backend::device& device) {
  // While there is no graph, the old work is still run command by command.
  std::unique_ptr<backend::graph> patched = std::move(graph_);
  if (patched && work_.size() == planned.size() && patched->update(work_.commands(), planned.commands())) {
    graph_ = std::move(patched);
  } else {
    patched.reset();
    if (planned.size() > 0) graph_ = device.make_graph(planned.commands());
    built_from_ = graph_ ? planned.variants() : std::vector<variant_pointer>{};
  }
  std::swap(work_, planned);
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
    replay graph;
  };

  /// Null unless a graph is likely to pay.
  replay* find(std::uint64_t structure) {
    entry* known = graphs.find(structure);
    if (known == nullptr) {
      const bool is_recent = seen.find(structure) != nullptr;
      seen.add(structure);
      // Evicting graphs that are still in use would make a long cycle of structures build one every time.
      if (!is_recent || (graphs.is_full() && batches - graphs.stalest().last_use < memory_span))
        return nullptr;
      graphs.add(structure);
      known = graphs.find(structure);
    }
    known->last_use = batches;
    return &known->graph;
  }

  support::bounded_cache<std::uint64_t, entry> graphs{{cached_batches}};
  support::bounded_cache<std::uint64_t> seen{{memory_span}};
  std::uint64_t batches = 0;
};

batch_cache::batch_cache() : history_{std::make_unique<history>()} {}

batch_cache::~batch_cache() = default;

void batch_cache::run(command_list& planned, std::size_t piece, ordered_stream& stream,
                      stream_set& neighbours) {
  ++history_->batches;
  const bool can_gain = planned.size() > 1 && stream.device().has().graphs && !stream.is_captured();
  replay* const cached = can_gain ? history_->find(planned.structure() + piece) : nullptr;
  if (cached == nullptr) return planned.run(stream, nullptr);
  // Building one can wait for the whole GPU, and a kernel there may be waiting for this thread's next work.
  if (!cached->has_graph() && std::ranges::any_of(neighbours.all(), &ordered_stream::may_be_spinning))
    return planned.run(stream, nullptr);
  try {
    cached->exchange(planned, stream.device().backend());
  } catch (const error&) {
    return planned.run(stream, nullptr);  // The graph was only to save time.
  }
  try {
    cached->run(stream);
  } catch (...) {
    cached->work().release_memory();
    throw;
  }
  cached->work().release_memory();
}

}  // namespace kerjit::runtime
