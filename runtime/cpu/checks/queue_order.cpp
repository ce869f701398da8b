#include "runtime/cpu/checks/queue_order.hpp"

#include <fmt/core.h>
#include <kerjit/error.hpp>

#include "runtime/backend/argument_block.hpp"
#include "runtime/backend/footprint.hpp"

namespace kerjit::backend::cpu {
namespace {

std::string_view kind_of(touches::origin access) {
  if (access.is_atomic) return "atomic";
  return access.writes ? "write" : "read";
}

}  // namespace

queue_order::ticket queue_order::submit(const launch_command& launch, const ir::metadata& kernel) const {
  std::vector<runtime::memory_access> accesses;
  runtime::list_accesses(kernel, launch.arguments, accesses);
  ticket result;
  result.host = all_->of_host();
  std::vector<ir::byte_range> memory(accesses.begin(), accesses.end());
  for (const runtime::memory_access& each : accesses) {
    if ((each.wait_bit & launch.signal_mask) == 0) continue;
    if ((each.wait_bit & kernel.signals.sent) != 0) result.signalled.push_back(each);
    if ((each.wait_bit & kernel.signals.received) != 0) result.heard.push_back(each);
    result.is_seen_by_host |=
        each.writes && (each.wait_bit & (kernel.signals.sent | kernel.signals.received)) == 0;
  }
  // Even an argument that is not used counts as the queue's first use of its memory.
  for (const ir::parameter& each : kernel.parameters) {
    if (!each.is_global_memory() || each.read || each.written) continue;
    const std::uint64_t address = runtime::read_argument<ir::span_argument>(launch.arguments, each).address;
    if (address != 0) all_->submit(id_, std::array{ir::byte_range::of(address, 1)});
  }
  result.is_shared = all_->submit(id_, memory);
  std::vector<ir::byte_range> written;
  std::vector<ir::byte_range> read;
  for (const runtime::memory_access& each : accesses) (each.writes ? written : read).push_back(each);
  // The host may write what it likes before it sends the signal that later work waits for.
  if (!result.heard.empty()) written.push_back({0, UINT64_MAX});
  const traffic::watch watched = all_->watch_pinned(id_, written, read);
  result.number = watched.number;
  result.is_shared |= watched.needs_touches;
  return result;
}

std::function<void()> queue_order::submit(ir::byte_range written, ir::byte_range read,
                                          bool checks_races) const {
  const std::array both{written, read};
  const bool is_copy = read.begin != read.end;
  ticket submitted;
  submitted.is_shared = all_->submit(id_, std::span{both}.first(is_copy ? 2 : 1));
  if (!checks_races) return nullptr;
  submitted.number =
      all_->watch_pinned(id_, std::span{both}.first(1), std::span{both}.subspan(1, is_copy ? 1 : 0)).number;
  if (!submitted.is_shared && submitted.number == 0) return nullptr;
  submitted.host = all_->of_host();
  return [this, submitted, written, read, is_copy] {
    traffic::command done{
        fmt::format("a {} of {} bytes", is_copy ? "copy" : "fill", written.end - written.begin), {}, {}};
    done.touched.add({.writes = true}, written);
    if (is_copy) done.touched.add({}, read);
    begin(submitted);
    end(submitted, std::move(done), [&](std::uint64_t address) {
      const bool is_written = written.meets(ir::byte_range::of(address, 1));
      return fmt::format("byte {} of its {}", address - (is_written ? written : read).begin,
                         is_written ? "destination" : "source");
    });
  };
}

void queue_order::begin(const ticket& submitted) const {
  all_->tell(id_, submitted.host);
  if (submitted.is_seen_by_host) all_->tell_host(all_->of(id_));
  all_->begin(id_, submitted.signalled);
}

void queue_order::end(const ticket& submitted, std::optional<traffic::command> done,
                      const std::function<std::string(std::uint64_t)>& describe) const {
  const traffic::command named =
      done ? traffic::command{done->name, done->lines, {}, done->is_algorithm} : traffic::command{};
  const std::optional<traffic::race> race =
      all_->end(id_, submitted.number, submitted.heard, std::move(done));
  if (!race) return;
  const auto line = named.lines.find(race->at.own.text);
  const bool has_line = line != named.lines.end();
  // An algorithm's arguments are not the user's.
  std::string place = has_line || !named.is_algorithm ? describe(race->at.address) : "";
  if (const std::string byte = all_->describe(race->at.address); !byte.empty())
    place += (place.empty() ? "" : ", which is ") + byte;
  throw error{errc::device_fault,
              fmt::format("{} on queue {}: {}data race on {}: nothing orders this {} and the {}{} by {}, on "
                          "another queue, number {}",
                          named.name, all_->queue_number(id_), has_line ? line->second + ": " : "",
                          place.empty() ? fmt::format("address {:#x}", race->at.address) : place,
                          kind_of(race->at.own), kind_of(race->at.other),
                          race->other_line.empty() ? "" : " at " + race->other_line, race->other_name,
                          race->other_queue)};
}

void queue_order::report_changed_source() const {
  const std::optional<std::string> reader = all_->take_changed_source(id_);
  if (!reader) return;
  throw error{errc::device_fault,
              fmt::format("{} on queue {}: data race on pinned memory that it reads: the host changed that "
                          "before it had waited for this work",
                          *reader, all_->queue_number(id_))};
}

}  // namespace kerjit::backend::cpu
