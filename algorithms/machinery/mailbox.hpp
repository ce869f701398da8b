// How the work-groups of one launch tell each other things: through counters, and through posted values.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/machinery/launcher.hpp"

namespace kerjit::algorithms {

/// The constructor borrows the queue's workspace and passes it to the kernel; everything else traces.
class mailbox {
 public:
  /// A kernel `polls` if it asks whether a value has been posted.
  mailbox(launcher& call, std::int64_t counters, std::int64_t words, bool polls = false);

  /// They start as zeros, and must end so.
  [[nodiscard]] span<std::uint64_t> counters() const { return counters_.as<std::uint64_t>(); }

  /// How many of the `expected` work-groups came to this counter earlier. All of a group's items call it.
  /// With `publishes`, the last to come sees what each group wrote before.
  [[nodiscard]] index arrive(const index& counter, const index& expected, bool publishes) const;

  /// Each word of a posted value carries the launch's tag, so a reader needs no fence to know that it is
  /// whole. All values of one launch have the same types.
  void post(const index& slot, const value& x) const;

  struct reading {
    value found;
    var<bool> is_posted;
  };
  [[nodiscard]] reading read(const index& slot, const std::vector<ir::type>& types) const;

 private:
  mailbox(launcher& call, const workspace::loan& memory);

  memory_argument counters_;
  memory_argument words_;
  number_argument tag_;
};

}  // namespace kerjit::algorithms
