// The one mechanism behind graphs and batches: a command list, and the device's graph of it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/fusion/fuse.hpp"

namespace kerjit::runtime {

/// Not thread-safe.
class replay {
 public:
  /// Shorter work gets no graph.
  explicit replay(std::size_t fewest_commands = 1) : fewest_commands_{fewest_commands} {}

  /// Exchanges its work for `planned`, patching the device's graph where it can and rebuilding it otherwise.
  /// If that throws, both keep their work.
  void exchange(command_list& planned, backend::device& device);

  /// After the arguments of these commands have been changed in `work`.
  void refresh(std::span<const std::uint32_t> changed, backend::device& device);

  void run(ordered_stream& stream);

  command_list& work() { return work_; }
  [[nodiscard]] bool has_graph() const { return graph_ != nullptr; }

 private:
  void rebuild(const command_list& planned, backend::device& device);

  std::size_t fewest_commands_;
  command_list work_;
  /// A patched graph still names the code that it was built from, which must stay loaded.
  std::vector<variant_pointer> built_from_;
  std::unique_ptr<backend::graph> graph_;
};

/// The replays of a queue's recent batches, found by their structure. It owns no memory between runs.
class batch_cache {
 public:
  batch_cache();
  batch_cache(const batch_cache&) = delete;
  batch_cache& operator=(const batch_cache&) = delete;
  ~batch_cache();

  /// Fuses, plans and runs the compiled list, leaving in its place one that is fit only to be cleared.
  /// Each `piece` of a batch gets a graph of its own, even if their structures are equal.
  void run(command_list& collected, std::size_t piece, ordered_stream& stream, device_state& device,
           patience how);

 private:
  struct history;
  std::unique_ptr<history> history_;
};

}  // namespace kerjit::runtime
