#include "runtime/cpu/checks/reporter.hpp"

#include <fmt/core.h>

#include <utility>

#include "dsl/ir/reach.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/backend/messages.hpp"
#include "support/words.hpp"

namespace kerjit::backend::cpu {
namespace {

namespace checks = jit::checks;

std::string_view kind_of(stamp access) {
  if (access.has(checks::group_scope)) return "atomic of work-group scope";
  if (access.has(checks::atomic)) return "atomic";
  return access.has(checks::writes) ? "write" : "read";
}

std::string_view kind_of(const whereabouts& item) { return kind_of(stamp::of(0, 0, item.notice->event)); }

std::string describe_access(stamp access, const std::vector<std::string>& lines) {
  const bool is_known = access.text() != stamp::unknown_text && access.text() < lines.size();
  return fmt::format("the {} at {}", kind_of(access), is_known ? lines[access.text()] : "an unknown line");
}

}  // namespace

void reporter::begin_launch(const launch_command& launch, const jit::artifact& kernel,
                            const group_numbering& numbering) {
  launch_ = &launch;
  kernel_ = &kernel;
  numbering_ = numbering;
}

void reporter::end_launch() {
  const std::uint32_t token = launch_->arguments.values().kernel_token;
  if (std::exchange(previous_token_, token) == token) return;
  previous_name_ = kernel_->metadata.name;
  previous_lines_ = kernel_->messages;
}

extents reporter::global_id(const whereabouts& item) const {
  const shape& size = launch_->local_size;
  const std::uint32_t row_lanes = item.notice != nullptr ? item.notice->row_lanes : 1;
  const std::uint32_t row = item.position / row_lanes;
  const extents local{item.position % row_lanes, row % size[1], row / size[1]};
  extents id = numbering_.id_of(item.group);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (kernel_->metadata.index != ir::index_kind::tiles) id[axis] = (id[axis] * size[axis]) + local[axis];
    id[axis] += launch_->arguments.values().global_offset[axis];
  }
  return id;
}

std::string reporter::describe(memory_place place) const {
  if (place.is_local) return "work-group memory";
  const std::vector<ir::parameter>& parameters = kernel_->metadata.parameters;
  std::string text;
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    if (!parameters[n].is_global_memory()) continue;
    const auto argument = runtime::read_argument<ir::span_argument>(launch_->arguments, parameters[n]);
    const auto reached = ir::known_reach_of(argument, parameters[n].element_bytes);
    if (!reached || !reached->meets(ir::byte_range::of(place.address, 1))) continue;
    const auto index =
        static_cast<std::int64_t>((place.address - reached->begin) / parameters[n].element_bytes) -
        static_cast<std::int64_t>((argument.address - reached->begin) / parameters[n].element_bytes);
    text += fmt::format("{}index {} of argument {}", text.empty() ? "" : ", which is ", index, n + 1);
  }
  return text.empty() ? fmt::format("address {:#x}", place.address) : text;
}

ir::fault_record* reporter::claim(const whereabouts& item) {
  const ir::launch_values& values = launch_->arguments.values();
  auto* const record = reinterpret_cast<ir::fault_record*>(values.fault_record);
  const std::atomic_ref claimed{record->claimed};
  if (claimed.load(std::memory_order_relaxed) != 0 || claimed.exchange(1) != 0) return nullptr;
  record->kernel_token = values.kernel_token;
  record->global_id = global_id(item);
  return record;
}

template <class Compose>
void reporter::report(const whereabouts& item, Compose compose) {
  ir::fault_record* const record = claim(item);
  if (record == nullptr) return;
  text_ =
      item.notice != nullptr ? kernel_->messages.at(item.notice->event.text) + ": " + compose() : compose();
  record->message = runtime::composed_message;
  record->values[0] = reinterpret_cast<std::intptr_t>(text_.c_str());
}

void reporter::fault(const whereabouts& item, std::int64_t first, std::int64_t second) {
  if (ir::fault_record* const record = claim(item)) {
    record->message = item.notice->event.text;
    record->values = {first, second};
  }
}

void reporter::race(const whereabouts& item, memory_place place, stamp other, std::uint64_t other_group) {
  report(item, [&] {
    return fmt::format(
        "data race on {}: nothing orders this {} and {} by work-item {}{}", describe(place), kind_of(item),
        describe_access(other, kernel_->messages),
        runtime::describe(global_id({item.notice, other_group, other.position()}), kernel_->metadata.rank),
        other_group == item.group ? "" : ", in another work-group");
  });
}

void reporter::false_promise(const whereabouts& item, memory_place place, stamp other) {
  report(item, [&] {
    return fmt::format(
        "false opportunistic_queue_serialize: this {} of {} depends on {} in the launch before, of {}",
        kind_of(item), describe(place), describe_access(other, previous_lines_),
        support::quote(previous_name_));
  });
}

void reporter::unwritten_read(const whereabouts& item) {
  report(item, [&] { return fmt::format("{} of unwritten work-group memory", kind_of(item)); });
}

void reporter::missed_by(const whereabouts& item) {
  report(item, [&] {
    return fmt::format("skipped a {} that other items of its sub-group reached",
                       item.notice->event.what == checks::happening::barrier ? "barrier" : "shuffle or vote");
  });
}

std::string reporter::describe_group(std::uint64_t group) const {
  return "work-group " + runtime::describe(numbering_.id_of(group), kernel_->metadata.rank);
}

void reporter::absent_peer(const whereabouts& barrier, std::uint64_t peer, bool has_returned) {
  report(barrier, [&] {
    return describe_group(peer) + (has_returned ? " has returned before" : " has skipped") +
           " this collective over its cluster";
  });
}

void reporter::late_visit(const whereabouts& item, std::uint64_t peer) {
  report(item, [&] {
    return fmt::format("{} of the memory of {}, which may have finished: no barrier of the cluster follows",
                       kind_of(item), describe_group(peer));
  });
}

void reporter::endless_spin(const whereabouts& item, memory_place place) {
  report(item, [&] {
    return fmt::format(
        "this spin on {} can never end on the CPU, as nothing that could change it runs meanwhile. Either "
        "its write is missing, or the writer never gets its turn: a group's items take turns only at "
        "barriers, and at a lock that is released with no barrier, collective or end of a loop since it was "
        "taken",
        describe(place));
  });
}

void reporter::give_up(const std::string& cause) {
  report({}, [&] {
    return "the launch cannot be checked for races, as " + cause +
           "; try KERJIT_CHECK=bounds,alignment,arithmetic";
  });
}

}  // namespace kerjit::backend::cpu
