// What the kinds of fusion share: the fused kernels of a device, and the way from a proposal to a command.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/fusion/result.hpp"

namespace kerjit::runtime {

struct fused_kernel {
  detail::shared<kernel_state> kernel;  ///< Null if its pattern makes none.
  std::atomic<bool> has_failed = false;
};

/// In a fused kernel's block. Every driver takes so many as fast as a few.
inline constexpr std::size_t most_argument_bytes = 4096;

/// All that a fused kernel depends on.
class pattern_key {
 public:
  explicit pattern_key(char kind) : bytes_{kind} {}

  template <class T>
  pattern_key& add(std::span<const T> numbers) {
    bytes_.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
    return *this;
  }
  pattern_key& add(std::uint64_t number) { return add(std::span<const std::uint64_t>{&number, 1}); }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// One launch in place of several.
struct proposal {
  std::vector<std::size_t> members;  ///< In order. It takes the place of the first.
  std::shared_ptr<fused_kernel> source;
  traced_block arguments;
  jit::launch_facts facts{};
  std::span<const std::byte> constants{};  ///< A block that has them where the kernel's parameters say.
  /// Gives the command, or throws if the variant cannot run it. It may replace the variant.
  std::function<backend::launch_command(variant_pointer&)> bind{};
  launch_options promises{};  ///< For later kinds of fusion.

  /// Fills in `facts`, `constants` and `bind` for a launch of the source with these arguments.
  void plan(device_state& device, const launch_options& options);
};

/// Of the kernel that joins a reduction and its neighbour: the reduction's block, and then the neighbour's
/// arguments.
std::size_t joined_argument_bytes(const command_list& work, std::size_t reduction, std::size_t neighbour);
/// A launch of that kernel in the reduction's own groups, which so keeps its order of sums.
proposal join_to_reduction(device_state& device, const command_list& work, std::size_t reduction,
                           std::size_t neighbour, std::shared_ptr<fused_kernel> source);

/// Counts accesses to each allocation that was abandoned.
class abandoned_reads {
 public:
  explicit abandoned_reads(std::span<const ir::byte_range> abandoned)
      : abandoned_{abandoned}, counts_(abandoned.size()) {}

  void add(const memory_access& access);
  /// How many of the accesses meet the allocation around this address; or SIZE_MAX, if that is not abandoned.
  [[nodiscard]] std::size_t count_at(std::uint64_t address) const;

 private:
  std::span<const ir::byte_range> abandoned_;
  std::vector<std::size_t> counts_;
};

/// One call of `fuse`.
class fusion_job {
 public:
  fusion_job(device_state& on, std::span<const ir::byte_range> abandoned_memory, patience how,
             fusion_result& result)
      : device{on}, abandoned{abandoned_memory}, patience_{how}, result_{result} {}

  using kernel_maker = std::function<detail::shared<kernel_state>()>;
  /// Null if the pattern makes no kernel, or has not recurred yet although it `must_recur`.
  std::shared_ptr<fused_kernel> kernel_for(const pattern_key& key, const kernel_maker& make,
                                           bool must_recur = true);

  /// Says that the result depends on these arguments of the nth command.
  void depend_on(const command_list& work, std::size_t n, std::span<const std::uint32_t> offsets);

  [[nodiscard]] bool logs() const { return device.engine().events().logs(); }
  /// Unless it has been logged before.
  void log(std::string_view kernel, const std::string& news) const;

  /// Logs why the nth command stays apart from the reduction, and gives no proposal.
  std::nullopt_t keep_from_reduction(const command_list& work, std::size_t n, std::string_view cause) const;

  /// Makes `result` the work with those proposals whose variants can be had. `work` may be that list itself.
  /// Returns false, having done nothing, if there are none.
  bool apply(const command_list& work, std::vector<proposal> proposals);

  device_state& device;
  std::span<const ir::byte_range> abandoned;

 private:
  std::vector<variant_pointer> variants_for(std::span<const proposal> proposals);
  variant_pointer accept(const proposal& wanted, const jit::outcome& compiled);
  void give_up(const proposal& wanted, std::string_view cause) const;

  patience patience_;
  fusion_result& result_;
};

/// What is loaded from memory once these chains have been fused. One that ends up apart loads more, but only
/// what it has itself stored.
abandoned_reads remaining_reads(const command_list& work, std::span<proposal> chains, const fusion_job& job);

/// Null for a function that no device could run.
detail::shared<kernel_state> kernel_from(ir::function joined);

/// The range of a launch that has been planned.
launch_options range_of(std::span<const std::byte> arguments);

// The kinds of fusion, in the order in which they are tried.

/// Neighbouring range kernels over one range, each of which touches what another writes only at its own item.
std::vector<proposal> find_chains(const command_list& work, fusion_job& job);
/// An element-wise kernel, and the reduction after it that alone reads its result.
std::vector<proposal> find_producers(const command_list& work, fusion_job& job);
/// A reduction to one value, and the kernel of one item after it that uses the value.
std::vector<proposal> find_tails(const command_list& work, fusion_job& job);
/// Many small launches of one variant that have no hazards.
std::vector<proposal> find_tables(const command_list& work, fusion_job& job);

/// Drops each reduction whose result the next one replaces before anything has read it, as when a solver's
/// two sweeps share a reducer. Returns false if there is none.
bool drop_unread_results(const command_list& work, command_list& result);

/// Why the nth command can be no link of a chain, as in "because ..."; or empty.
std::string_view obstacle_to_linking(const command_list& work, std::size_t n);

}  // namespace kerjit::runtime
