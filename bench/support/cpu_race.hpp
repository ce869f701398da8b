// Times a call on the CPU device beside a plain loop, which runs on one thread and then on all.
#pragma once

#include <functional>
#include <string>

#include "bench/support/report.hpp"

namespace kerjit::bench {

struct cpu_race {
  std::string name;
  double bytes;                ///< That one call moves.
  std::function<void()> ours;  ///< It must wait for the device.
  std::function<void(bool on_all_threads)> theirs;
  std::string serial_peer = "a plain loop";
  bool has_parallel_peer = true;
  int steps = 1;  ///< The row gives the time of one.
};

/// Adds a row against the peer's faster way. Each time is the least of several runs of many calls.
void race(report& results, const cpu_race& pair);

}  // namespace kerjit::bench
