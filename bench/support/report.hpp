// Times kerjit beside a peer, and reports the pairs as a table and as JSON.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kerjit::bench {

/// Does the work once and returns how long it took, in seconds.
using trial = std::function<double()>;

/// A trial by the host's clock. `work` must wait for the device itself.
trial timed(std::function<void()> work);

/// Each trial's median. The trials take turns, after one round to warm up, so that drift affects all alike.
std::vector<double> median_seconds(const std::vector<trial>& trials, int rounds = 15);

struct row {
  std::string name;
  std::string peer;
  double seconds = 0;  ///< kerjit's.
  double peer_seconds = 0;
  double target = 0;  ///< The speed-up to reach; 0 for none.
  double bytes = 0;   ///< Moved in `seconds`; adds a bandwidth.
};

class report {
 public:
  /// Reads `--json FILE` and `--filter TEXT`. Throws std::invalid_argument for anything else.
  report(std::string title, std::string hardware, int argc, char** argv);

  /// Whether the filter selects this case.
  [[nodiscard]] bool wants(std::string_view name) const;

  /// Prints it at once.
  void add(row measured);

  /// Writes the JSON and returns the exit status, which a missed target does not change.
  [[nodiscard]] int finish() const;

 private:
  std::string title_;
  std::string hardware_;
  std::string json_path_;
  std::string filter_;
  std::vector<row> rows_;
};

}  // namespace kerjit::bench
