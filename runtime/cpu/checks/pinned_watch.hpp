// Finds a host that writes to pinned memory which a copy or a kernel may still be reading.
//
// The source is hashed when the command is submitted, and again at the last moment before the host can know
// that it has finished. So the finding does not depend on which of the two was quicker.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/cpu/checks/touches.hpp"

namespace kerjit::backend::cpu {

/// Not thread-safe. A command is named by its stream and a number that rises with each submission.
class pinned_watch {
 public:
  struct command {
    std::size_t stream;
    std::uint64_t number;
  };

  void add(ir::byte_range memory) { pinned_[memory.begin] = memory.end; }
  void remove(std::uint64_t address);
  [[nodiscard]] bool may_be_pinned(ir::byte_range memory) const;

  /// At submission: the writes first.
  void note_write(command by, ir::byte_range memory);
  void note_read(command by, ir::byte_range source);
  [[nodiscard]] bool watches_reads_of(std::uint64_t number) const {
    return !sources_.empty() && sources_.back().by.number == number;
  }
  /// The command has ended once its stream's clock has come this far. Only a source that it has wholly
  /// read is watched from now on, as the host may be filling the rest.
  void note_end(command of, std::uint64_t time, const std::string& name, const touches& touched);
  /// The host is about to learn that each stream has come this far.
  void release(std::span<const std::uint64_t> times);

  /// The name of a command whose source was changed too early. It is given once.
  std::optional<std::string> take_finding(std::size_t stream);

 private:
  struct use {
    command by;
    ir::byte_range memory;
    std::uint64_t time = UINT64_MAX;
    // The rest is of a source.
    std::size_t hash = 0;
    std::string name{};
  };

  template <class Predicate>
  void verify_sources(Predicate is_due);

  std::map<std::uint64_t, std::uint64_t> pinned_;  ///< From each block's start to its end.
  std::vector<use> sources_;
  std::vector<use> writes_;
  std::map<std::size_t, std::string> findings_;
};

}  // namespace kerjit::backend::cpu
