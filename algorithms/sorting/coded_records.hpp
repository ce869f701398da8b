// A sort's records as integers that hold the rank of a 4-byte key and its position.
#pragma once

#include "algorithms/sorting/job.hpp"

namespace kerjit::algorithms {

/// No two codes of a line are equal, so any sort of them is stable. A record is read again when it is stored,
/// so no destination may overlap a source. The constructor passes the lines; everything else traces.
class coded_records {
 public:
  using code = std::int64_t;
  static constexpr bool has_ties = false;

  coded_records(launcher& call, const sort_job& job, const iteration_space& arrays)
      : lines_{call, job, arrays} {}

  void begin() const { lines_.begin(); }
  [[nodiscard]] index length() const { return lines_.length(); }

  [[nodiscard]] var<code> load(const index& line, const index& n) const {
    return (cast<code>(lines_.rank_of(lines_.load(line, n)) << 32) ^ INT64_MIN) | n;
  }
  void store(const index& line, const index& n, const var<code>& sorted) const {
    lines_.store(line, n, lines_.load(line, sorted & UINT32_MAX));
  }

 private:
  sorted_lines lines_;
};

}  // namespace kerjit::algorithms
