#include "runtime/queue/replay.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <utility>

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

batch_cache::entry* batch_cache::find(std::uint64_t structure) {
  if (const auto known = std::ranges::find(entries_, structure, &entry::structure); known != entries_.end())
    return &*known;
  if (std::ranges::find(seen_, structure) == seen_.end()) {
    seen_.push_front(structure);
    if (seen_.size() > memory_span) seen_.pop_back();
    return nullptr;
  }
  if (entries_.size() < cached_batches) return &entries_.emplace_back(entry{structure, 0, {}});
  // Evicting graphs that are still in use would make a long cycle of shapes build one every time.
  entry& stalest = *std::ranges::min_element(entries_, {}, &entry::last_use);
  if (batches_ - stalest.last_use < memory_span) return nullptr;
  std::exchange(stalest, {structure, 0, {}});  // Destroys the old graph before its code.
  return &stalest;
}

void batch_cache::run(command_list& planned, std::size_t piece, ordered_stream& stream,
                      stream_set& neighbours) {
  ++batches_;
  const bool can_gain = planned.size() > 1 && stream.device().has().graphs && !stream.is_captured();
  entry* const cached = can_gain ? find(planned.structure() + piece) : nullptr;
  if (cached == nullptr) return planned.run(stream, nullptr);
  cached->last_use = batches_;
  // Building one can wait for the whole GPU, and a kernel there may be waiting for this thread's next work.
  if (!cached->replay.has_graph() && std::ranges::any_of(neighbours.all(), &ordered_stream::may_be_spinning))
    return planned.run(stream, nullptr);
  try {
    cached->replay.exchange(planned, stream.device().backend());
  } catch (const error&) {
    return planned.run(stream, nullptr);  // The graph was only to save time.
  }
  try {
    cached->replay.run(stream);
  } catch (...) {
    cached->replay.work().release_memory();
    throw;
  }
  cached->replay.work().release_memory();
}

}  // namespace kerjit::runtime
