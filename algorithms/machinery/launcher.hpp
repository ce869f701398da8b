// One launch of an algorithm's kernel, which is traced only the first time that it is needed.
#pragma once

#include <kerjit/dsl/span.hpp>
#include <kerjit/runtime/queue.hpp>

#include <boost/container/small_vector.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

#include "algorithms/machinery/iteration_space.hpp"
#include "algorithms/machinery/value.hpp"
#include "algorithms/machinery/workspace.hpp"

namespace kerjit::algorithms {

/// Arguments are passed on every launch, and opened with `*` while tracing.
template <class T>
struct typed_argument {
  var<T> operator*() const { return var<T>{detail::parameter_initializer(parameter)}; }
  std::size_t parameter;
};
using number_argument = typed_argument<std::int64_t>;

struct value_argument {
  value operator*() const { return value{type->load(detail::parameter_initializer(parameter))}; }
  std::size_t parameter;
  const element_type* type;
};

struct memory_argument {
  typed_memory operator*() const;
  template <class T>
  [[nodiscard]] span<T> as() const {
    return span<T>{detail::parameter_initializer(parameter)};
  }
  std::size_t parameter;
  const element_type* type;
};

/// Whether the items of a group are the vector lanes of one thread, as on the CPU, and not threads
/// themselves. The algorithms choose their layouts by this.
bool has_lane_items(const queue& q);
/// Makes this queue's algorithms take a GPU's layouts on any device, so that those can be tested without one.
void lay_out_as_on_a_gpu(const queue& q);

/// The number of a `serial_of`, which it gets on first use.
std::uint64_t numbered(std::uint64_t& serial);

inline constexpr std::size_t max_block_bytes = 4096;
template <class T>
using per_parameter = boost::container::static_vector<T, max_block_bytes / 8>;

/// Where a value's bytes were, or the whole of the memory that an argument is a part of.
struct argument_source {
  const void* data;
  std::int64_t size = 0;
};

/// It owns only its kernel.
struct logged_launch {
  untyped_kernel kernel;
  launch_options options;
  std::vector<std::uint64_t> block;
  std::vector<ir::parameter> parameters;
  std::vector<detail::counted*> owners;
  std::vector<argument_source> sources;
};

/// While it is this thread's latest, it notes what launchers launch.
struct launch_log {
  launch_log();
  launch_log(const launch_log&) = delete;
  launch_log& operator=(const launch_log&) = delete;
  ~launch_log();

  launch_log* earlier;
  std::vector<logged_launch> launches;
};

/// The kernel is found by the formula's type, its name and what `specialize` was given. So the code that
/// traces it, and which arguments are passed, must depend on nothing else. Only a first launch allocates.
class launcher {
 public:
  launcher(queue& q, std::string_view name, const formula& from, const detail::combiner* op = nullptr);

  [[nodiscard]] bool lane_items() const { return lane_items_; }

  /// For a kernel that traces a further formula. Both must outlive the launch.
  void include(const formula& from, const detail::combiner* op = nullptr);

  template <class Fact>
  void specialize(const Fact& fact) {
    static_assert(std::has_unique_object_representations_v<Fact>);
    key_.resize(key_.size() + sizeof fact, boost::container::default_init);
    std::memcpy(&key_[key_.size() - sizeof fact], &fact, sizeof fact);
  }

  /// For a type that no formula's serial covers.
  void specialize_on(const element_type& type);

  number_argument pass_number(std::int64_t number);
  template <class T>
  typed_argument<T> pass_as(const std::type_identity_t<T>& x) {
    return {pass_value(detail::element_type_of<T>, &x).parameter};
  }
  value_argument pass_value(const element_type& type, const void* bytes);
  memory_argument pass_memory(const operand& memory);
  /// As an mdspan. Returns the number of its parameter.
  std::size_t pass_strided(const operand& memory, const std::array<std::int64_t, 4>& extents,
                           const std::array<std::int64_t, 4>& strides);

  /// Memory from the queue, which lasts until the launch.
  const workspace::loan& borrow(std::int64_t counters, std::int64_t words, bool polls);

  /// For a launch with one cluster along the first axis: shortens the second to the clusters that the device
  /// can run at once, but not below `fewest`.
  void keep_to_one_wave(std::int64_t fewest) { fewest_clusters_ = fewest; }

  /// Rations a GPU's registers so that this many work-groups fit one multiprocessor.
  void keep_resident(std::uint32_t groups) { resident_groups_ = groups; }

  /// Lets the latest formula assert, where no other item depends on one that fails.
  void allow_assertions();

  /// Says how many elements the kernel walks.
  void count_elements(std::int64_t count) { elements_ = count; }

  /// Says that it loads each of those once from an array that has as many.
  void promise_single_pass() { is_single_pass_ = true; }

  /// Says that it only overwrites the whole of the first memory that was passed.
  void promise_only_to_replace() { only_replaces_ = true; }

  /// `trace` runs inside the kernel, where it can make an item or an nd_item of this rank.
  void launch_range(std::uint32_t rank, const std::array<std::int64_t, 3>& items, detail::callback trace);
  /// Sizes are by axis. `warps` lie along the first one.
  void launch_groups(std::uint32_t rank, const std::array<std::int64_t, 3>& groups, int warps,
                     detail::callback trace, launch_options options = {});

  /// Each task is a group of one item, for plain loops on the CPU.
  void launch_tasks(std::int64_t count, detail::callback trace);
  /// Over a tile_item of rank 3.
  void launch_programs(const std::array<std::int64_t, 3>& programs, detail::callback trace);

 private:
  std::size_t pass(ir::parameter described, const void* bytes, const operand* memory);
  void launch(detail::kernel_outline& outline, launch_options& options, detail::callback trace);

  queue& q_;
  std::string_view name_;
  bool lane_items_;
  struct users_code {
    formula from;
    const detail::combiner* op;
    bool may_assert = false;
  };
  boost::container::small_vector<users_code, 2> users_;
  bool latest_is_users_ = false;
  bool is_single_pass_ = false;
  bool only_replaces_ = false;
  std::int64_t elements_ = INT64_MAX;
  std::int64_t fewest_clusters_ = 0;
  std::uint32_t resident_groups_ = 0;
  workspace::loan loan_;
  boost::container::static_vector<char, max_block_bytes> key_;
  per_parameter<ir::parameter> parameters_;
  per_parameter<detail::counted*> owners_;
  per_parameter<argument_source> sources_;
  per_parameter<std::uint64_t> block_;
};

}  // namespace kerjit::algorithms
