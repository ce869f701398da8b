// Follows this process's memory, and its GPU's, through a long run.
#pragma once

#include <kerjit/runtime/device.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace kerjit::bench {

class gauge {
 public:
  /// Prints a heading. `unit` names what `read` counts.
  gauge(const device& on, std::string unit);

  /// Prints a checkpoint. Call it when no work is running.
  void read(std::size_t progress);

  /// Prints the growth since the first checkpoint at or after `settled`, and judges it.
  [[nodiscard]] bool is_flat_from(std::size_t settled) const;

 private:
  struct reading {
    std::size_t progress;
    double heap_mib;      ///< What malloc has handed out.
    double resident_mib;  ///< After malloc has returned its free pages.
    double device_mib;    ///< In use on the whole GPU, by any process.
  };

  device device_;
  std::string unit_;
  std::vector<reading> readings_;
};

}  // namespace kerjit::bench
