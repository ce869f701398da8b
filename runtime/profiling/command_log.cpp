#include "runtime/profiling/command_log.hpp"

#include <fmt/core.h>

#include "runtime/backend/argument_block.hpp"
#include "runtime/backend/loops.hpp"
#include "runtime/backend/messages.hpp"

namespace kerjit::backend::profiling {
namespace {

std::string_view who_chose_the_group(const ir::metadata& kernel) {
  if (kernel.index == ir::index_kind::nd_range) return "as launched";
  if (kernel.index == ir::index_kind::tiles) return "chosen for its tiles";
  return kernel.declared.work_group_size[0] != 0 ? "as declared" : "chosen for the device and the range";
}

}  // namespace

void command_log::introduce(const function& code, const jit::artifact& variant) {
  const std::scoped_lock lock{mutex_};
  variants_[&code] = &variant;
}

description command_log::describe(const launch_command& launch) {
  const std::scoped_lock lock{mutex_};
  const jit::artifact& variant = *variants_.at(launch.code);
  const ir::metadata& kernel = variant.metadata;
  const extents& sizes = launch.arguments.values().global_size;
  std::string details = fmt::format(
      "{} in {} groups of {} ({}), variant ({}){}",
      kernel.table_entry_bytes != 0 ? fmt::format("{} ranges", sizes[0])
                                    : runtime::describe(sizes, kernel.rank) + " items",
      runtime::describe(launch.groups, kernel.rank), runtime::describe(launch.local_size, kernel.rank),
      who_chose_the_group(kernel), jit::describe(variant.facts), describe_overlap(launch, kernel));
  if (out_.logs()) {
    std::string line = variant.symbol + details;
    if (logged_.find(line) == nullptr) out_.log(kernel.name, "launching " + details);
    logged_.add(std::move(line));
  }
  return {"launch", kernel.name, std::move(details)};
}

description command_log::describe(const copy_command& copy) {
  return {"copy", "copy", fmt::format("{} bytes", copy.size_bytes)};
}

description command_log::describe(const fill_command& fill) {
  return {"copy", "fill", fmt::format("{} bytes", fill.count * fill.pattern_bytes)};
}

description command_log::describe(std::string name, std::span<const command> commands) {
  constexpr std::size_t most_named = 16;
  description whole{"launch", std::move(name), fmt::format("{} commands:", commands.size())};
  std::size_t named = 0;
  const auto add = [&](const auto& each) {
    const description part = describe(each);
    if (named++ < most_named) whole.details += ' ' + part.name;
  };
  follow_loops(commands, add, [](const loop_end& /*end*/) { return false; });
  return whole;
}

std::string command_log::describe_overlap(const launch_command& launch, const ir::metadata& kernel) const {
  if (!device_.has.item_threads) return "";
  const auto refusal = [](std::string_view cause) {
    return fmt::format("; not overlapped, because {}", cause);
  };
  if (!device_.has.overlap) return refusal("that needs sm_90");
  if (!configuration_.overlap) return refusal("KERJIT_OVERLAP is off");
  if (launch.root_sync) return refusal("it has use_root_sync");
  if (!launch.overlaps)
    return refusal("it follows no launch directly, or too much memory is in flight to track");

  const std::uint32_t mask = launch.arguments.values().wait_mask;
  if (mask == ~0U) return refusal("other code shares the stream");
  if (mask == 0) return "; overlapped with the launch before";
  std::string hazards;
  for (std::size_t n = 0; n < kernel.parameters.size(); ++n) {
    if ((mask & ir::wait_bit(n)) != 0)
      hazards += fmt::format("{} {}", hazards.empty() ? "argument" : " or", n + 1);
  }
  return fmt::format("; overlapped only until it touches {}, which a launch in flight uses",
                     hazards.empty() ? "memory of unknown extent" : hazards);
}

}  // namespace kerjit::backend::profiling
