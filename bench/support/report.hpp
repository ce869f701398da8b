// A benchmark's `main`: its command line, its device, and its rows as a table and as JSON.
#pragma once

#include <kerjit/runtime/device.hpp>

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "bench/support/timing.hpp"

namespace kerjit::bench {

struct row {
  std::string name;
  std::string peer;
  double seconds = 0;  ///< kerjit's.
  double peer_seconds = 0;
  double target = 0;  ///< The speed-up to reach; 0 for none.
  double bytes = 0;   ///< Moved in `seconds`; adds a bandwidth.
  /// The other side does less work, as a kernel without checks does, so only the target judges this row.
  bool is_yardstick = false;
};

/// Thrown when a benchmark cannot run on this machine at all.
struct absent : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool agree, const std::string& name) {
  if (!agree) throw std::runtime_error{name + ": kerjit and its peer disagree"};
}

class report {
 public:
  report(std::string title, std::string filter) : title_{std::move(title)}, filter_{std::move(filter)} {}

  /// Opens the device, or for no selector the default one, and names it as the hardware. Throws `absent` if
  /// it is missing, unless KERJIT_DEVICE asks for it.
  device open(std::string_view selector = {});

  /// Whether the filter selects this case. A `|` separates its alternatives.
  [[nodiscard]] bool wants(std::string_view name) const;

  /// Prints it at once.
  void add(row measured);

  /// Notes that some cases are left out.
  void skip(std::string reason);

  [[nodiscard]] std::string json() const;

 private:
  void introduce();

  std::string title_;
  std::string filter_;
  std::string hardware_ = "this host";
  std::vector<row> rows_;
  std::vector<std::string> skipped_;
};

struct cuda_times {
  double launches;
  double graph;
};

/// `seconds` has kerjit's direct launches, its batch and its graph, and then, for each form of the CUDA peer,
/// its launches and its graph.
cuda_times best_of_cuda(std::span<const double> seconds);
/// Adds the rows that compare like with like, from the same `seconds`.
void add_best_of_cuda(report& results, const std::string& name, std::span<const double> seconds,
                      double bytes = 0);

/// Reads `--json FILE`, `--filter TEXT` and `--no-heading`, calls `measure`, and gives the exit status: 1
/// after an exception, 2 for a wrong command line, 77 after `absent`. A missed target does not change it.
int run(std::string title, int argc, char** argv, const std::function<void(report&)>& measure);

}  // namespace kerjit::bench
