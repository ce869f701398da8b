#include "runtime/cpu/checks/traffic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace kerjit::backend::cpu {
namespace {

constexpr std::size_t kept_commands = 256;
constexpr std::size_t kept_ranges = std::size_t{1} << 22U;

void join(traffic::clock& into, const traffic::clock& other) {
  into.resize(std::max(into.size(), other.size()));
  for (std::size_t n = 0; n < other.size(); ++n) into[n] = std::max(into[n], other[n]);
}

bool covers(const traffic::clock& later, const traffic::clock& earlier, traffic::stream_id of) {
  return of < later.size() && later[of] >= earlier[of];
}

}  // namespace

traffic::stream_id traffic::open_stream() {
  const std::scoped_lock lock{mutex_};
  const auto id =
      static_cast<stream_id>(std::ranges::find(streams_, false, &stream_state::is_open) - streams_.begin());
  streams_.resize(std::max(streams_.size(), id + 1));
  streams_[id].is_open = true;
  streams_[id].now.resize(id + 1);
  return id;
}

void traffic::close_stream(stream_id stream) {
  const std::scoped_lock lock{mutex_};
  // Its events are complete from now on, without being asked.
  inform_host(std::exchange(streams_[stream], {}).now);
  pinned_.take_finding(stream);
  streams_[stream].is_open = false;
}

void traffic::allocate(stream_id home, ir::byte_range memory) {
  const std::scoped_lock lock{mutex_};
  allocations_.insert_or_assign(memory.begin, allocation{memory.end, home});
}

void traffic::free(stream_id stream, ir::byte_range memory) {
  const std::scoped_lock lock{mutex_};
  allocations_.erase(memory.begin);
  for (past_command& each : streams_[stream].past) {
    streams_[stream].past_ranges -= each.touched.ranges();
    each.touched.forget(memory);
    streams_[stream].past_ranges += each.touched.ranges();
  }
}

void traffic::add_pinned(ir::byte_range memory) {
  const std::scoped_lock lock{mutex_};
  pinned_.add(memory);
}

void traffic::remove_pinned(const void* memory) {
  const std::scoped_lock lock{mutex_};
  pinned_.remove(reinterpret_cast<std::uintptr_t>(memory));
}

traffic::watch traffic::watch_pinned(stream_id stream, places written, places read) {
  const std::scoped_lock lock{mutex_};
  const auto may_be_pinned = [&](ir::byte_range each) { return pinned_.may_be_pinned(each); };
  if (std::ranges::none_of(read, may_be_pinned) && std::ranges::none_of(written, may_be_pinned)) return {};
  const pinned_watch::command by{stream, ++watched_commands_};
  for (const ir::byte_range& each : written) pinned_.note_write(by, each);
  for (const ir::byte_range& each : read) pinned_.note_read(by, each);
  return {by.number, pinned_.watches_reads_of(by.number)};
}

std::optional<std::string> traffic::take_changed_source(stream_id stream) {
  const std::scoped_lock lock{mutex_};
  return pinned_.take_finding(stream);
}

std::size_t traffic::queue_number(stream_id stream) {
  const std::scoped_lock lock{mutex_};
  return streams_[stream].queue_number;
}

std::string traffic::describe(std::uint64_t address) {
  const std::scoped_lock lock{mutex_};
  if (find(ir::byte_range::of(address, 1)) == nullptr) return "";
  const auto& [begin, whole] = *std::prev(allocations_.upper_bound(address));
  return fmt::format("byte {} of a buffer of {} bytes", address - begin, whole.end - begin);
}

void traffic::inform_host(const clock& finished) {
  join(host_, finished);
  pinned_.release(host_);
}

traffic::allocation* traffic::find(ir::byte_range memory) {
  const auto next = allocations_.upper_bound(memory.begin);
  return next != allocations_.begin() && memory.end <= std::prev(next)->second.end ? &std::prev(next)->second
                                                                                   : nullptr;
}

/// A stream's first use of another's allocation comes after all that the other has been given.
bool traffic::is_shared(stream_id stream, const allocation* memory) const {
  return std::ranges::any_of(streams_, [&](const stream_state& other) {
    return other.is_open && &other != &streams_[stream] &&
           (memory == nullptr || memory->has_guests || other.has_roamed);
  });
}

bool traffic::submit(stream_id stream, places memory) {
  const std::scoped_lock lock{mutex_};
  if (streams_[stream].queue_number == 0) streams_[stream].queue_number = ++queues_;
  bool is_any_shared = false;
  for (const ir::byte_range& each : memory) {
    allocation* const whole = find(each);
    if (whole != nullptr) whole->has_guests |= whole->home != stream;
    streams_[stream].has_roamed |= each.begin == 0;
    is_any_shared |= is_shared(stream, whole);
  }
  return is_any_shared;
}

bool traffic::is_exposed(stream_id stream, std::uint64_t address) {
  const std::scoped_lock lock{mutex_};
  const allocation* const whole = find(ir::byte_range::of(address, 1));
  return whole == nullptr || whole->has_guests || is_shared(stream, whole);
}

traffic::clock traffic::of_host() {
  const std::scoped_lock lock{mutex_};
  return host_;
}

traffic::clock traffic::of(stream_id stream) {
  const std::scoped_lock lock{mutex_};
  return streams_[stream].now;
}

void traffic::tell_host(const clock& finished) {
  const std::scoped_lock lock{mutex_};
  inform_host(finished);
}

void traffic::tell(stream_id stream, const clock& finished) {
  const std::scoped_lock lock{mutex_};
  join(streams_[stream].now, finished);
}

void traffic::begin(stream_id stream, places signalled) {
  const std::scoped_lock lock{mutex_};
  clock& now = streams_[stream].now;
  now[stream] = ++time_;
  for (const ir::byte_range& each : signalled) {
    allocation* const whole = find(each);
    whole != nullptr ? join(whole->signalled, now) : inform_host(now);
    if (each.begin == 0) join(signalled_unseen_, now);
    join(signalled_anywhere_, now);
  }
}

std::optional<traffic::race> traffic::end(stream_id stream, std::uint64_t number, places heard,
                                          std::optional<command> done) {
  const std::scoped_lock lock{mutex_};
  stream_state& own = streams_[stream];
  if (number != 0) {
    const command unknown;
    const command& ended = done ? *done : unknown;
    pinned_.note_end({stream, number}, own.now[stream], ended.name, ended.touched);
  }
  for (const ir::byte_range& each : heard) {
    const allocation* const whole = find(each);
    join(own.now, whole != nullptr ? whole->signalled : signalled_anywhere_);
    if (whole == nullptr) join(own.now, host_);
    if (whole != nullptr) join(own.now, signalled_unseen_);
  }
  if (!done) return std::nullopt;
  std::optional<race> found = find_race(stream, *done);
  own.past_ranges += done->touched.ranges();
  own.past.push_back({std::move(*done), own.now});
  for (; own.past.size() > kept_commands || own.past_ranges > kept_ranges; own.past.pop_front())
    own.past_ranges -= own.past.front().touched.ranges();
  return found;
}

std::optional<traffic::race> traffic::find_race(stream_id stream, const command& done) const {
  const clock& now = streams_[stream].now;
  for (stream_id other = 0; other < streams_.size(); ++other) {
    for (const past_command& each : std::views::reverse(streams_[other].past)) {
      if (covers(now, each.time, other)) break;
      if (covers(each.time, now, stream)) continue;  // It heard this one's signal, and ended first.
      if (const auto clash = done.touched.clash_with(each.touched)) {
        const auto line = each.lines.find(clash->other.text);
        return race{*clash, each.name, line != each.lines.end() ? line->second : "",
                    streams_[other].queue_number};
      }
    }
  }
  return std::nullopt;
}

}  // namespace kerjit::backend::cpu
