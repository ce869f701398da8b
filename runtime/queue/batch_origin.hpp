// What a piece of a batch was as it was collected. When the next one differs only in values that decide
// nothing, those go straight into the work that was planned for this one.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/fusion/fuse.hpp"

namespace kerjit::runtime {

class batch_origin {
 public:
  /// Exchanges lists with `collected`, which holds no memory. `planned` was made from it by `fuse`.
  void remember(command_list& collected, std::vector<ir::byte_range> abandoned, const command_list& planned,
                std::span<const std::uint32_t> deciding_words);
  void forget() { collected_.clear(); }

  [[nodiscard]] bool matches(const command_list& next, std::span<const ir::byte_range> abandoned) const;
  /// For a list that matches. Returns the commands that a graph has to refresh.
  std::span<const std::uint32_t> update(const command_list& next, command_list& planned);

 private:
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
