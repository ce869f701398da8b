// A bitonic network, which sorts short lines in one launch. It orders pairs of a key's rank and its position,
// so it is stable, and then fetches each record by that position.
#pragma once

#include "algorithms/sorting/job.hpp"

namespace kerjit::algorithms {

/// The most elements of a line that the network takes.
std::int64_t network_capacity(const sort_job& job);

/// Limits a line to some of its blocks of 2^`size_bits` neighbours.
struct chosen_blocks {
  operand numbers;  ///< `count` int64_t for each line.
  std::int64_t count;
  int size_bits;
};

void sort_by_network(queue& q, const sort_job& job, const chosen_blocks* among = nullptr);

}  // namespace kerjit::algorithms
