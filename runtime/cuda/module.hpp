// Loaded cubins and their kernels.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/cuda/gpu.hpp"

namespace kerjit::backend::cuda {

class function final : public backend::function {
 public:
  function(const gpu& on, CUmodule module, const jit::artifact& variant);

  [[nodiscard]] CUfunction handle() const { return handle_; }
  [[nodiscard]] const ir::metadata& metadata() const { return metadata_; }
  [[nodiscard]] std::uint32_t dynamic_bytes(std::uint32_t local_bytes) const {
    return launcher_bytes_ + local_bytes;
  }

  /// For each item.
  [[nodiscard]] std::uint32_t stack_bytes() const { return stack_bytes_; }

  [[nodiscard]] std::uint32_t max_work_group_size() const override { return max_threads_; }
  [[nodiscard]] std::uint64_t static_local_bytes() const override { return static_bytes_ + launcher_bytes_; }
  [[nodiscard]] occupancy best_occupancy(std::uint32_t limit, std::uint32_t local_bytes) const override;
  [[nodiscard]] std::uint64_t max_resident_groups(shape local_size, shape cluster,
                                                  std::uint32_t local_bytes) const override;

 private:
  const gpu& gpu_;
  const ir::metadata& metadata_;
  CUfunction handle_ = nullptr;
  std::uint32_t launcher_bytes_;
  std::uint32_t static_bytes_ = 0;
  std::uint32_t stack_bytes_ = 0;
  std::uint32_t max_threads_ = 0;
};

std::unique_ptr<backend::module> load_module(const gpu& on, const jit::image& image);

}  // namespace kerjit::backend::cuda
