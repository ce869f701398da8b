#include "runtime/queue/replay.hpp"

#include <algorithm>
#include <utility>

namespace kerjit::runtime {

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

}  // namespace kerjit::runtime
