// What the rest of the library knows of CUDA. This file is part of every build.
#include <algorithm>
#include <charconv>

#include "jit/cuda/compiler.hpp"
#include "support/words.hpp"

namespace kerjit::jit::cuda {
namespace {

std::uint32_t extensions_of(int arch) {
  using enum ir::extension;
  std::uint32_t set = 0;
  for (const auto each : {permute_bytes, dot_u8_u8, dot_u8_i8, dot_i8_u8, dot_i8_i8, add_f16, subtract_f16,
                          multiply_f16, fma_f16, match, prefetch, mask_and_flip})
    set |= bit_of(each);
  if (arch >= 80) set |= bit_of(fma_bf16) | bit_of(round_f16) | bit_of(round_bf16);
  if (arch >= 89) set |= bit_of(round_e4m3) | bit_of(round_e5m2);
  if (arch >= 90) set |= bit_of(add_bf16) | bit_of(subtract_bf16) | bit_of(multiply_bf16);
  return set;
}

tile_hardware tile_hardware_of(int arch) {
  using enum ir::type;
  const auto bits = [](auto... types) { return (0U | ... | (1U << static_cast<unsigned>(types))); };
  const int kibibytes = arch < 75                  ? 96
                        : arch < 80                ? 64
                        : arch == 80 || arch == 87 ? 163
                        : arch >= 90 && arch < 120 ? 227
                                                   : 99;
  return {.local_memory_bytes = std::int64_t{kibibytes} << 10,
          .product_types = (arch >= 75 ? bits(f16) : 0) | (arch >= 80 ? bits(bf16, tf32, i8, u8) : 0) |
                           (arch >= 89 ? bits(e4m3, e5m2) : 0),
          .group_products = arch == 90,
          .async_copies = arch >= 80,
          .tensor_copies = arch >= 90};
}

capabilities capabilities_of(const target& gpu) {
  static constexpr std::array warp{32U};
  const bool is_from_hopper_on = gpu.cuda_arch >= 90;
  return {.sub_group_sizes = warp,
          .item_threads = true,
          .limited_grid = true,
          .overlap = is_from_hopper_on,
          .graphs = true,
          .clusters = is_from_hopper_on,
          .split_cluster_barriers = is_from_hopper_on,
          .inline_ptx = true,
          .register_counts = true,
          .pieces = true,
          .extensions = extensions_of(gpu.cuda_arch),
          .unroll_budget = 768,
          .tiles = tile_hardware_of(gpu.cuda_arch)};
}

/// Reads "sm_90", "sm90", "90" or "9.0". "sm_90a" is the same target: all its code is for that one
/// architecture.
std::optional<target> cross_target(std::string_view name) {
  std::string digits = support::normalized(name);
  if (digits.starts_with("sm")) digits.erase(0, 2);
  std::erase_if(digits, [](char c) { return c == '_' || c == '-' || c == '.' || c == ' '; });
  if (digits == "90a") digits.pop_back();
  int arch = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, arch).ptr != end || arch < 10 || arch > 999) return std::nullopt;
  return target::cuda(arch);
}

}  // namespace

// NVRTC serialises part of its fixed cost, so one more program pays only if it takes over about eight small
// kernels.
const back_end_traits traits{.title = "CUDA",
                             .source_file = "kernel.cu",
                             .least_work_per_program = 1000,
                             .capabilities_of = capabilities_of,
                             .cross_target = cross_target};

void add_optional_passes(std::vector<std::string_view>& /*unused*/) {}

std::unique_ptr<compiler> installed_compiler([[maybe_unused]] const support::settings& configuration,
                                             [[maybe_unused]] const driver_query& driver_version) {
#if KJ_WITH_CUDA
  return make_compiler(configuration.nvrtc_library, driver_version);
#else
  return nullptr;
#endif
}

}  // namespace kerjit::jit::cuda
