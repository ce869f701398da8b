// What the checked streams of one device know together: which of their commands are ordered, and which memory
// they share.
//
// Each stream has a vector clock. All host threads share one, as they may have told each other anything. A
// launch's atomics order the whole of it, by allocation. Both may hide a race, but never invent one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/cpu/checks/pinned_watch.hpp"
#include "runtime/cpu/checks/touches.hpp"

namespace kerjit::backend::cpu {

/// Thread-safe.
class traffic {
 public:
  using stream_id = std::size_t;
  /// For each stream, the time of its latest command that is known to come first.
  using clock = std::vector<std::uint64_t>;
  using places = std::span<const ir::byte_range>;

  struct command {
    std::string name;                            ///< Such as "a copy of 4 bytes".
    std::map<std::uint32_t, std::string> lines;  ///< The user's, by `touches::origin::text`.
    touches touched;                             ///< Sorted.
    bool is_algorithm = false;
  };

  struct race {
    touches::clash at;
    std::string other_name;
    std::string other_line;  ///< Empty unless it is the user's.
    std::size_t other_queue;
  };

  stream_id open_stream();
  void close_stream(stream_id stream);

  void allocate(stream_id home, ir::byte_range memory);
  /// In the stream's order, before the memory can be used again.
  void free(stream_id stream, ir::byte_range memory);

  void add_pinned(ir::byte_range memory);
  void remove_pinned(const void* memory);
  struct watch {
    std::uint64_t number = 0;    ///< For `end`; 0 if no pinned memory is concerned.
    bool needs_touches = false;  ///< Whether `end` must be told what it has touched.
  };
  /// For a command that is being submitted.
  watch watch_pinned(stream_id stream, places written, places read);
  /// As `pinned_watch::take_finding`.
  std::optional<std::string> take_changed_source(stream_id stream);

  /// Counts from 1, in the order in which the streams were first given work.
  std::size_t queue_number(stream_id stream);
  /// Such as "byte 8 of a buffer of 64 bytes"; empty for other memory.
  std::string describe(std::uint64_t address);

  /// Notes that the stream is being given work on this memory. Returns whether another may use some of it.
  bool submit(stream_id stream, places memory);
  /// Whether the host or another stream may write there while the stream is running.
  bool is_exposed(stream_id stream, std::uint64_t address);

  clock of_host();
  clock of(stream_id stream);
  void tell_host(const clock& finished);
  void tell(stream_id stream, const clock& finished);

  /// These two are called in the stream's order, around each command. It may write to `signalled` by atomics,
  /// and learn something from those on `heard`.
  void begin(stream_id stream, places signalled);
  std::optional<race> end(stream_id stream, std::uint64_t number, places heard, std::optional<command> done);

 private:
  struct past_command : command {
    clock time;
  };

  struct stream_state {
    bool is_open = true;
    bool has_roamed = false;  ///< It has been given memory of unknown extent.
    std::size_t queue_number = 0;
    clock now;
    std::deque<past_command> past;
    std::size_t past_ranges = 0;
  };

  struct allocation {
    std::uint64_t end;
    stream_id home;
    bool has_guests = false;
    clock signalled{};
  };

  void inform_host(const clock& finished);
  allocation* find(ir::byte_range memory);
  bool is_shared(stream_id stream, const allocation* memory) const;
  [[nodiscard]] std::optional<race> find_race(stream_id stream, const command& done) const;

  std::mutex mutex_;
  std::uint64_t time_ = 0;
  std::uint64_t watched_commands_ = 0;
  std::size_t queues_ = 0;
  pinned_watch pinned_;
  clock host_;
  clock signalled_anywhere_;
  clock signalled_unseen_;  ///< Through pointers that may lead into any allocation.
  std::vector<stream_state> streams_;
  std::map<std::uint64_t, allocation> allocations_;
};

}  // namespace kerjit::backend::cpu
