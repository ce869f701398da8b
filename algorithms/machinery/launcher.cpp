#include "algorithms/machinery/launcher.hpp"

#include <fmt/core.h>
#include <kerjit/algorithms/terms.hpp>
#include <kerjit/error.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <utility>

#include "algorithms/machinery/kernel_table.hpp"
#include "dsl/ir/rounding.hpp"
#include "dsl/trace/transcript.hpp"
#include "jit/cache/digest.hpp"
#include "runtime/queue/queue_state.hpp"
#include "support/words.hpp"

namespace kerjit::algorithms {
namespace {

/// With up to this many, a kernel is over before the CPU's other cores could join in.
constexpr std::int64_t most_brief_elements = 1 << 14;
/// A GPU streams this many in some tens of microseconds, though its look-back has loops that nothing counts.
constexpr std::int64_t most_brief_gpu_elements = 1 << 25;

struct layout_choice {
  bool is_a_gpus = false;
};

thread_local launch_log* latest_log = nullptr;

detail::kernel_recipe recipe_of(const detail::kernel_outline& outline, const detail::callback& trace,
                                bool checks_host_state = false) {
  return {outline,
          [](const void* erased) { (*static_cast<const detail::callback*>(erased))(); },
          &trace,
          {.is_traced_once = !checks_host_state, .is_called_often = true}};
}

/// Gives `use` a kernel of the user's functions alone, and the nodes that its run leaves their results in.
/// What those trace is all that their captures and globals can change. Only here do they stand alone, so this
/// is where they are checked for host state.
template <class Use>
auto with_users_functions(const formula& from, const detail::combiner* op, bool checks_host_state,
                          const Use& use) {
  boost::container::small_vector<std::uint64_t, 8> results;
  std::int64_t offset = 0;
  const auto unknown = [&](const element_type& type) {
    offset = round_up(offset, ir::max_alignment) + type.size_bytes;
    const detail::initializer place{.from = detail::initializer::kind::argument,
                                    .offset = offset - type.size_bytes};
    if (!type.is_long) return type.load(place);
    // An argument would be copied scalar by scalar, on every call.
    const detail::handle address = detail::bind(place, ir::type::pointer);
    return pinned(value{type.load(detail::memory_initializer(address, type.alignment))}).parts();
  };
  const auto keep = [&](const detail::snapshot& made) {
    for (const detail::handle& each : made.handles) results.push_back(each.node);
  };
  const auto trace = [&] {
    offset = sizeof(ir::launch_values);
    results.clear();
    std::vector<detail::snapshot> elements;
    for (const operand& each : from.operands) elements.push_back(unknown(*each.type));
    keep(from.evaluate(from.expression, elements.data()));
    if (op == nullptr) return;
    const detail::snapshot earlier = unknown(*op->type);
    keep(op->apply(op->op, earlier, unknown(*op->type)));
  };
  const detail::kernel_outline outline{
      "elementwise", ir::index_kind::nd_range, 1, nullptr, 0, sizeof(ir::launch_values), {}};
  return use(recipe_of(outline, trace, checks_host_state), results);
}

jit::cache::digest digest_of_users(const formula& from, const detail::combiner* op) {
  return with_users_functions(from, op, false, [](const detail::kernel_recipe& recipe, const auto& results) {
    std::vector<std::uint64_t> words = trace::transcript_of(recipe);
    words.insert(words.end(), results.begin(), results.end());
    return jit::cache::digest::of(std::as_bytes(std::span{words}));
  });
}

ir::function checked_users(const formula& from, const detail::combiner* op) {
  return with_users_functions(from, op, true,
                              [](const detail::kernel_recipe& recipe, const auto& /*results*/) {
                                return detail::trace_kernel(recipe);
                              });
}

/// An item that the user's function ended would leave its other elements undone, and other groups waiting.
void refuse_ending_items(std::string_view algorithm, const ir::function& users, bool allows_assertions) {
  for (const ir::value v : users.values()) {
    const bool returns = users[v].op == ir::opcode::return_;
    if (!returns && (allows_assertions || users[v].op != ir::opcode::fault)) continue;
    const char* const problem =
        returns ? "this would end the kernel, and not this element's function; make that a kerjit::function, "
                  "and use $return_value"
                : "a failed $assert, or a $return_value that is too wide for an int, would end an item that "
                  "others wait for; among the array algorithms, only assign can assert";
    throw error{errc::invalid,
                fmt::format("kernel {} at {}: {}", support::quote(algorithm), users.where(v), problem)};
  }
}

}  // namespace

std::uint64_t numbered(std::uint64_t& serial) {
  static std::atomic<std::uint64_t> last{0};
  const std::atomic_ref shared{serial};
  std::uint64_t known = shared.load();
  if (known == 0) shared.compare_exchange_strong(known, ++last);
  return shared.load();
}

launch_log::launch_log() : earlier{std::exchange(latest_log, this)} {}
launch_log::~launch_log() { latest_log = earlier; }

bool has_lane_items(const queue& q) {
  runtime::queue_state& state = *detail::access::state(q);
  return !state.device().has().item_threads && !state.attached().get<layout_choice>().is_a_gpus;
}

void lay_out_as_on_a_gpu(const queue& q) {
  detail::access::state(q)->attached().get<layout_choice>().is_a_gpus = true;
}

typed_memory memory_argument::operator*() const {
  const span<std::byte> whole = as<std::byte>();
  return {*type, whole.data().node, whole.size().node};
}

launcher::launcher(queue& q, std::string_view name, const formula& from, const detail::combiner* op)
    : q_{q},
      name_{name},
      lane_items_{has_lane_items(q)},
      key_(name.begin(), name.end()),
      block_(sizeof(ir::launch_values) / 8) {
  specialize(lane_items());
  include(from, op);
}

void launcher::include(const formula& from, const detail::combiner* op) {
  // The first run of a function must be a checked one, before it changes what it captures.
  bool is_new = false;
  const auto tell_apart = [&](const formula& each) {
    is_new |= std::atomic_ref{*each.serial}.load() == 0;
    specialize(numbered(*each.serial));
  };
  tell_apart(from);
  for (const formula& part : from.parts) tell_apart(part);
  if (op != nullptr) specialize(numbered(*op->serial));
  latest_is_users_ = from.has_user_code || (op != nullptr && op->has_user_code);
  if (!latest_is_users_) return;
  users_.push_back({from, op});
  if (is_new) checked_users(from, op);
  specialize(digest_of_users(from, op));
}

void launcher::allow_assertions() {
  if (latest_is_users_) users_.back().may_assert = true;
}

void launcher::specialize_on(const element_type& type) { specialize(numbered(*type.serial)); }

std::size_t launcher::pass(ir::parameter described, const void* bytes, const operand* memory) {
  const std::size_t words = ir::divide_up(described.size_bytes, 8);
  if (block_.size() + words > block_.capacity()) {
    throw error{errc::invalid,
                "the numbers and strides of an array expression take more than 4096 bytes; pass large values "
                "in a buffer of one element"};
  }
  described.offset = static_cast<std::uint32_t>(8 * block_.size());
  block_.resize(block_.size() + words, boost::container::default_init);
  block_.back() = 0;  // For its padding.
  std::memcpy(&block_[block_.size() - words], bytes, described.size_bytes);
  parameters_.push_back(described);
  owners_.push_back(memory != nullptr ? memory->owner : nullptr);
  sources_.push_back(memory != nullptr ? argument_source{memory->data, memory->size}
                                       : argument_source{bytes});
  return parameters_.size() - 1;
}

number_argument launcher::pass_number(std::int64_t number) {
  return {pass_value(detail::element_type_of<std::int64_t>, &number).parameter};
}

value_argument launcher::pass_value(const element_type& type, const void* bytes) {
  return {
      pass({ir::parameter_kind::value, 0, type.size_bytes, type.size_bytes, type.alignment}, bytes, nullptr),
      &type};
}

memory_argument launcher::pass_memory(const operand& memory) {
  const ir::span_argument whole{reinterpret_cast<std::uintptr_t>(memory.data), memory.size};
  const element_type& type = *memory.type;
  return {pass({ir::parameter_kind::span, 0, sizeof whole, type.size_bytes, type.alignment}, &whole, &memory),
          &type};
}

std::size_t launcher::pass_strided(const operand& memory, const std::array<std::int64_t, 4>& extents,
                                   const std::array<std::int64_t, 4>& strides) {
  const element_type& type = *memory.type;
  const ir::span_argument whole{reinterpret_cast<std::uintptr_t>(memory.data), memory.size};
  const ir::mdspan_argument<4> array{
      memory.first == 0 ? whole : detail::starting_at(whole, memory.first, type.size_bytes), extents,
      strides};
  return pass({ir::parameter_kind::mdspan, 0, sizeof array, type.size_bytes, type.alignment}, &array,
              &memory);
}

const workspace::loan& launcher::borrow(std::int64_t counters, std::int64_t words, bool polls) {
  runtime::queue_state& state = *detail::access::state(q_);
  loan_ = workspace::of(q_).borrow(q_, static_cast<std::size_t>(counters), static_cast<std::size_t>(words),
                                   polls);
  // A failed check ends its item, so an earlier launch may not have put the counters back to zero.
  if (counters > 0 && state.device().settings().compile.checks != 0) q_.fill(loan_.counters, 0);
  return loan_;
}

void launcher::launch_range(std::uint32_t rank, const std::array<std::int64_t, 3>& items,
                            detail::callback trace) {
  detail::kernel_outline outline{name_, ir::index_kind::range, rank, nullptr, 0, 0, {}};
  launch_options options{.global_size = items};
  launch(outline, options, trace);
}

void launcher::launch_groups(std::uint32_t rank, const std::array<std::int64_t, 3>& groups, int warps,
                             detail::callback trace, launch_options options) {
  const auto items = static_cast<std::uint32_t>(warps * warp_size);
  options.local_size = {items, 1, 1};
  options.global_size = {groups[0] * items, groups[1], groups[2]};
  options.single_pass_size = is_single_pass_ ? elements_ : 0;
  options.only_replaces_first = only_replaces_ && users_.empty();
  // The user's function may loop for any time.
  options.is_brief =
      users_.empty() && elements_ <= (lane_items_ ? most_brief_elements : most_brief_gpu_elements);
  detail::kernel_outline outline{name_,
                                 ir::index_kind::nd_range,
                                 rank,
                                 nullptr,
                                 0,
                                 0,
                                 {.sub_group_size = warp_size, .work_group_size = {items, 1, 1}}};
  launch(outline, options, trace);
}

void launcher::launch_tasks(std::int64_t count, detail::callback trace) {
  detail::kernel_outline outline{name_, ir::index_kind::nd_range,      1, nullptr, 0,
                                 0,     {.work_group_size = {1, 1, 1}}};
  launch_options options{.global_size = {count, 1, 1}, .is_brief = elements_ <= most_brief_elements};
  launch(outline, options, trace);
}

void launcher::launch_programs(const std::array<std::int64_t, 3>& programs, detail::callback trace) {
  detail::kernel_outline outline{name_, ir::index_kind::tiles, 3, nullptr, 0, 0, {}};
  launch_options options{.global_size = programs,

                         .is_brief = users_.empty() && lane_items_ && elements_ <= most_brief_elements};
  launch(outline, options, trace);
}

void launcher::launch(detail::kernel_outline& outline, launch_options& options, detail::callback trace) {
  specialize(outline.rank);
  specialize(outline.declared.work_group_size[0]);
  const std::string_view key{key_.data(), key_.size()};
  kernel_table& table = detail::access::state(q_)->device().attached().get<kernel_table>();
  std::optional<untyped_kernel> k = table.find(key);
  if (!k) {
    for (const users_code& each : users_)
      refuse_ending_items(name_, checked_users(each.from, each.op), each.may_assert);
    // A part that an expression names twice must have one value, so each operation rounds.
    outline.declared.contraction = false;
    outline.declared.min_work_groups_per_unit = resident_groups_;
    outline.parameters = parameters_.data();
    outline.parameter_count = parameters_.size();
    outline.argument_bytes = static_cast<std::uint32_t>(8 * block_.size());
    table.add(key, k.emplace(recipe_of(outline, trace)));
  }
  auto* const block = reinterpret_cast<std::byte*>(block_.data());
  if (fewest_clusters_ > 0) {
    runtime::kernel_state& kernel = *detail::access::state(*k);
    const runtime::launch_plan plan{detail::access::state(q_)->device(), kernel, options, block,
                                    owners_.data()};
    const auto resident = static_cast<std::int64_t>(
        kernel.get(plan.query())
            ->code->max_resident_groups(backend::narrow(options.local_size),
                                        backend::narrow(options.cluster_size),
                                        static_cast<std::uint32_t>(options.scratch_bytes)));
    options.global_size[1] =
        std::min(options.global_size[1], std::max(resident / options.cluster_size[0], fewest_clusters_));
  }
  if (latest_log != nullptr) {
    latest_log->launches.push_back({*k,
                                    options,
                                    {block_.begin(), block_.end()},
                                    {parameters_.begin(), parameters_.end()},
                                    {owners_.begin(), owners_.end()},
                                    {sources_.begin(), sources_.end()}});
  }
  q_.launch_untyped(*k, options, block, owners_.data());
}

}  // namespace kerjit::algorithms
