#include "runtime/launch/likely_variants.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <tuple>

#include "jit/variants/choose_variant.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/launch/group_size.hpp"
#include "runtime/launch/typical_launch.hpp"

namespace kerjit::runtime {
namespace {

constexpr std::size_t most_guesses_at_once = 64;

bool have_like_parameters(const ir::metadata& a, const ir::metadata& b) {
  const auto layout = [](const ir::parameter& p) {
    return std::tuple{p.kind, p.offset, p.size_bytes, p.element_bytes};
  };
  return std::ranges::equal(a.parameters, b.parameters, {}, layout, layout);
}

backend::extents range_of(const example_launch& example) {
  ir::launch_values values;
  std::memcpy(&values, example.arguments.data(), sizeof values);
  return values.global_size;
}

/// `example` is null unless it has this kernel's kind of range.
std::optional<jit::launch_facts> likely_facts(const jit::canonical_kernel& kernel,
                                              const example_launch* example,
                                              const backend::device_limits& device) {
  const ir::metadata& metadata = kernel.function.metadata;
  launch_options options = typical_options(metadata, device);
  if (example != nullptr) options.global_size = range_of(*example);

  backend::shape group = metadata.declared.work_group_size;
  if (metadata.index == ir::index_kind::range) {
    group = shape_group(options.global_size, device.range_work_group_size, metadata, device);
  } else if (group[0] == 0 && device.has.fixed_local_size) {
    if (example == nullptr) return std::nullopt;
    std::ranges::copy(example->facts.local_size, group.begin());
  }
  const jit::launch_facts general = general_facts(group, device);
  if (options.root_sync) return general;

  jit::launch_facts facts;
  if (example != nullptr && have_like_parameters(metadata, example->kernel)) {
    facts = jit::choose_facts(kernel, device.target, example->arguments).facts;
  } else {
    std::vector<std::byte> block = typical_arguments(kernel, options);
    argument_block{block}.start(options.global_size, {}, 0);
    facts = jit::choose_facts(kernel, device.target, block).facts;
  }
  facts.local_size = general.local_size;
  return facts;
}

std::vector<jit::request> guess_each(const std::vector<kernel_pointer>& kernels,
                                     const example_launch* example, const backend::device_limits& device) {
  std::vector<jit::request> likely;
  for (const kernel_pointer& kernel : kernels) {
    const ir::metadata& metadata = kernel->function.metadata;
    const bool is_alike = example != nullptr && metadata.index == example->kernel.index &&
                          metadata.rank == example->kernel.rank;
    if (const auto facts = likely_facts(*kernel, is_alike ? example : nullptr, device))
      likely.push_back({kernel, {*facts, {}}, device.target});
  }
  return likely;
}

}  // namespace

std::vector<jit::request> likely_variants(const new_kernel& launched, const example_launch& example,
                                          const backend::device_limits& device) {
  const bool is_launch = backend::product(range_of(example)) != 0;
  return guess_each(launched.neighbours(most_guesses_at_once), is_launch ? &example : nullptr, device);
}

device_state& start_first_run(device_state& device) {
  struct first_queue {
    std::atomic_flag is_made;
  };
  if (device.attached().get<first_queue>().is_made.test_and_set()) return device;
  const backend::device_limits& limits = device.limits();
  const std::uint64_t kernels = fingerprint_of_new_kernels();
  if (kernels != 0 && device.engine().is_first_run(limits.target.name, kernels))
    device.engine().guess(guess_each(oldest_new_kernels(most_guesses_at_once), nullptr, limits));
  return device;
}

}  // namespace kerjit::runtime
