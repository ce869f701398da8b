#include "runtime/cuda/tensor_map.hpp"

#include <array>
#include <bit>
#include <cstring>

namespace kerjit::backend::cuda {

CUtensorMap encode(const driver& api, const ir::metadata& kernel, const ir::tensor_map& wanted,
                   std::span<const std::byte> arguments) {
  CUtensorMap map;
  if (wanted.copied_from != 0) {
    std::memcpy(&map, &arguments[wanted.copied_from], sizeof map);
    return map;
  }
  const ir::parameter& array = kernel.parameters.at(wanted.parameter);
  const auto word_at = [&](std::size_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, &arguments[offset], sizeof word);
    return word;
  };
  constexpr std::size_t most_dimensions = 5;
  const std::size_t rank = wanted.dimensions.size();
  std::array<cuuint64_t, most_dimensions> extents{};
  std::array<cuuint64_t, most_dimensions> strides{};
  for (std::size_t n = 0; n < rank; ++n) {
    const std::size_t stride = ir::strides_offset(array) + (8UL * wanted.dimensions[n]);
    extents.at(n) = word_at(stride - (8 * rank));
    // Nothing is known of a stride that is never taken.
    strides.at(n) = extents.at(n) == 1 ? 16 : word_at(stride) * array.element_bytes;
  }
  const std::array<cuuint32_t, most_dimensions> box{wanted.box_bytes / array.element_bytes, wanted.box_rows,
                                                    1, 1, 1};
  constexpr std::array<cuuint32_t, most_dimensions> steps{1, 1, 1, 1, 1};
  constexpr std::array by_size{CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                               CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  constexpr std::array by_width{CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_SWIZZLE_64B,
                                CU_TENSOR_MAP_SWIZZLE_128B};
  // Rows of 256 bytes, as attention has, are read whole.
  const auto promotion =
      strides[1] == 256 ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
  api.check(api.tensor_map_encode_tiled(
                &map, by_size.at(std::countr_zero(array.element_bytes)), static_cast<cuuint32_t>(rank),
                std::bit_cast<void*>(word_at(array.offset)), extents.data(), &strides[1], box.data(),
                steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                wanted.box_rows == 1 ? CU_TENSOR_MAP_SWIZZLE_NONE : by_width.at(wanted.box_bytes / 64),
                promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
            "describe an array to the copy engine");
  return map;
}

}  // namespace kerjit::backend::cuda
