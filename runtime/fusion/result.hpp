// What fusion gives, and how long it may take.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/commands/command_list.hpp"

namespace kerjit::runtime {

enum class patience : bool {
  /// A fused kernel is compiled in the background once its pattern has recurred, and is used when it is
  /// ready.
  none,
  waits_for_compiler,
};

struct fusion_result {
  command_list work;  ///< It has yet to be planned, and holds no memory and no kernels.
  /// The words among the collected values on which the result depends.
  std::vector<std::uint32_t> deciding_words;
  bool is_final = true;  ///< A later call could do no better.
};

}  // namespace kerjit::runtime
