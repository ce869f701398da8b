// From a launch as the user wrote it to a command, in two steps with the compiler between them.
#pragma once

#include <kerjit/runtime/launch_properties.hpp>

#include <cstddef>

#include "runtime/device/device_state.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace kerjit::runtime {

/// Borrows its kernel and its argument block. Neither step allocates once the variant is loaded.
class launch_plan {
 public:
  /// Makes every check that needs no compiled code, fills in the block and chooses a variant.
  launch_plan(device_state& device, kernel_state& kernel, const launch_options& options, std::byte* block,
              detail::counted* const* owners);

  /// For a kernel that was made of others, with arguments that have been through their plans. The caller says
  /// how the command signals.
  launch_plan(device_state& device, kernel_state& kernel, const launch_options& options, std::byte* block);

  [[nodiscard]] const launch_options& options() const { return options_; }
  [[nodiscard]] bool is_empty() const { return backend::product(options_.global_size) == 0; }
  [[nodiscard]] bool is_independent() const { return options_.independent; }
  void drop_promise() { options_.independent = false; }
  [[nodiscard]] kernel_state& kernel() const { return *kernel_; }
  [[nodiscard]] variant_query query() const { return {*device_, facts_, command_.arguments}; }
  [[nodiscard]] const argument_block& arguments() const { return command_.arguments; }
  /// Until `bind`, its groups are a guess.
  [[nodiscard]] const backend::launch_command& command() const { return command_; }
  void move_arguments_to(argument_block copy) { command_.arguments = copy; }

  /// Makes the checks that need the variant which `query` named. In the rare case that they call for another,
  /// compiles that and replaces `variant`.
  backend::launch_command& bind(variant_pointer& variant);

 private:
  [[nodiscard]] bool is_foreign_host_memory(const ir::parameter& parameter) const;
  void choose_variant();
  void survey_memory(const ir::metadata& metadata, detail::counted* const* owners);
  bool adopt_declarations(const ir::metadata& variant);
  bool fit_groups_to(const loaded_variant& variant);
  bool adopt_coarsening(const jit::artifact& compiled);
  void find_signals(const ir::metadata& variant);
  void lay_out_programs(const ir::metadata& metadata);
  void lay_out_groups(const ir::metadata& metadata);

  device_state* device_;
  kernel_state* kernel_;
  launch_options options_;
  jit::launch_facts facts_;
  std::uint32_t range_group_size_;
  std::uint32_t private_mask_ = 0;   ///< The wait bits of the arguments that only this queue can see.
  std::uint32_t unshared_mask_ = 0;  ///< Those that no other queue has used so far, if it has atomics.
  std::uint32_t pinned_mask_ = 0;    ///< Those of pinned memory, which the host may be watching.
  backend::launch_command command_;
};

}  // namespace kerjit::runtime
