// Times several pieces of work in turns.
#pragma once

#include <functional>
#include <vector>

namespace kerjit::bench {

/// Does the work once and returns how long it took, in seconds.
using trial = std::function<double()>;

/// A trial by the host's clock. `work` must wait for the device itself.
trial timed(std::function<void()> work);

/// Likewise, but it makes so many calls in a row and gives the time of one.
trial mean_of(int calls, const std::function<void()>& call);

/// For sides that each keep a pool of threads. The other side's idle threads spin on the cores that this one
/// is about to need, OpenBLAS's for over 100 ms. So this waits until they sleep, and then warms up.
trial after_a_rest(trial work);

/// Each trial's median. The trials take turns, after one round to warm up, so that drift affects all alike.
std::vector<double> median_seconds(const std::vector<trial>& trials, int rounds = 15);

/// Likewise each trial's least time, for the CPU: other work on its cores only adds time.
std::vector<double> least_seconds(const std::vector<trial>& trials, int rounds);

}  // namespace kerjit::bench
