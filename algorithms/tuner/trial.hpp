// Timing a kernel's candidates on the user's own data, and leaving that data as it was.
#pragma once

#include <kerjit/algorithms/tuner.hpp>
#include <kerjit/error.hpp>

#include <span>
#include <vector>

#include "jit/cache/tuning.hpp"

namespace kerjit::algorithms {

/// Compiles the candidates together, times those that can run, and fills in `result`'s candidates and winner.
/// Blocks. If none can run, throws the first one's error.
void hold_trial(queue& q, const std::vector<candidate>& candidates, detail::tuned_work work,
                jit::cache::tuning& result);

/// Among the positions in `order`, or the first of them if all launch nothing. Runs nothing. Throws likewise.
std::size_t first_that_can_run(queue& q, const std::vector<candidate>& candidates,
                               std::span<const std::size_t> order, detail::tuned_work work);

/// Whether it rules out one candidate, and not all further work.
bool is_refusal(const error& failure);

}  // namespace kerjit::algorithms
