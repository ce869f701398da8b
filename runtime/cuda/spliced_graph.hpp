// Commands as CUDA graphs, and between them those that no graph can hold.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/cuda/graph.hpp"

namespace kerjit::backend::cuda {

/// Most are one piece.
class spliced_graph final : public backend::graph {
 public:
  struct piece {
    std::size_t first;
    std::size_t size;
    std::unique_ptr<cuda::graph> native;  ///< If null, the commands are given to a stream as they are.
  };

  spliced_graph(const gpu& on, std::span<const command> commands, std::span<const edge> edges);

  bool update(std::span<const command> before, std::span<const command> after) override;
  bool refresh(std::span<const command> commands, std::span<const std::uint32_t> changed) override;

  [[nodiscard]] std::span<const piece> pieces() const { return pieces_; }

 private:
  [[nodiscard]] bool can_be_nodes(std::span<const command> commands) const;

  const gpu& gpu_;
  std::vector<piece> pieces_;
};

}  // namespace kerjit::backend::cuda
