// What a piece of a batch was as it was collected. When the next one differs only in values that decide
// nothing, those go straight into the work that was planned for this one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/fusion/fuse.hpp"

namespace kerjit::runtime {

/// As `queue::launch_untyped` gets it.
struct unplanned_launch {
  kernel_state& kernel;
  const launch_options& options;
  std::byte* block;
  std::span<detail::counted* const> owners;
};

class batch_origin {
 public:
  /// Exchanges lists with `collected`, which holds no memory. `planned` was made from it by `fuse`.
  void remember(command_list& collected, std::vector<ir::byte_range> abandoned, const command_list& planned,
                std::span<const std::uint32_t> deciding_words);
  void forget() { collected_.clear(); }

  [[nodiscard]] const command_list& collected() const { return collected_; }
  [[nodiscard]] bool had_abandoned(std::span<const ir::byte_range> memory) const {
    return std::ranges::equal(memory, abandoned_);
  }

  /// Each takes the new values and returns true, if the list or the launch is otherwise the same as this one,
  /// or as its nth.
  bool take(const command_list& next);
  bool take(std::size_t n, const unplanned_launch& next, const device_state& device);

  /// Passes the values on. Returns the commands that a graph has to refresh.
  std::span<const std::uint32_t> update(command_list& planned);

 private:
  bool take_words(std::size_t first, std::span<const std::uint64_t> next);

  /// Of one word that may change. They are in the order of their commands.
  struct route {
    std::uint32_t from;
    std::uint32_t to;
    std::uint32_t command;
  };

  command_list collected_;
  std::vector<ir::byte_range> abandoned_;
  std::vector<std::uint64_t> fixed_bits_;  ///< For each word.
  std::vector<route> routes_;
  std::vector<std::uint32_t> changed_;  ///< It starts with every copy and fill.
  std::size_t transfers_ = 0;
};

}  // namespace kerjit::runtime
