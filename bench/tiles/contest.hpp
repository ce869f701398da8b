// Times tile kernels on the GPU. Every side runs as a graph of about 2 ms, after 6 ms of rest, since a GPU
// that multiplies without a pause lowers its clock.
#pragma once

#include <kerjit/kerjit.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/support/cuda_stream.hpp"
#include "bench/support/python_peers.hpp"

namespace kerjit::bench::tiled {

/// One of several ways to do the work, of which the fastest counts. It is given the number of the call.
struct way {
  std::string name;
  std::function<void(int)> launch;
};

/// A side's fastest way.
struct entrant {
  std::string name;
  trial seconds_of_a_call;
};

class contest {
 public:
  /// `peers` is the script of the Python peers.
  contest(report& rows, std::string peers);

  entrant best_of(const std::vector<way>& ways);
  /// These launch on `stream`.
  entrant best_peer_of(const std::vector<way>& ways);

  /// Adds a row for each Python peer of the case.
  void add_python_rows(const std::string& name, const entrant& ours, double seconds, double target);

  report& results;
  queue q;
  cuda_stream stream;

 private:
  std::string script_;
  std::optional<python_times> python_;
};

void products(contest& run);
void epilogues(contest& run);
void four_bits(contest& run);
void attention(contest& run);
void paged_decode(contest& run);
void rows(contest& run);
void cold_compiles(contest& run);

}  // namespace kerjit::bench::tiled
