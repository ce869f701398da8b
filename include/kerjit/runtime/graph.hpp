// Recorded work that can be launched many times.
#pragma once

#include <kerjit/runtime/shared.hpp>

#include <cstddef>

namespace kerjit {

/// From `queue::record`. It keeps its kernels and buffers alive, and runs on any queue of its device.
/// Copies name the same graph. Thread-safe.
class graph {
 public:
  graph() = default;

  /// Replaces the work by what `body` gives to the queue that recorded the graph. Anything may change; it
  /// is fastest when only arguments, ranges and kernels do. Earlier launches are not affected. If it throws,
  /// the graph keeps its old work.
  void update(detail::callback body);

  /// The commands that were recorded, whether or not they were then fused. An empty launch, copy or fill
  /// makes none, and `repeat_while` adds two to those of its body.
  [[nodiscard]] std::size_t size() const;

 private:
  friend detail::access;
  explicit graph(detail::shared<runtime::graph_state> state) : state_{std::move(state)} {}

  detail::shared<runtime::graph_state> state_;
};

}  // namespace kerjit
