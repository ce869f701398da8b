// Peers that are Python libraries. python_peers.py is the other half.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "bench/support/report.hpp"

namespace kerjit::bench {

/// By case, each peer and its seconds.
using python_times = std::multimap<std::string, std::pair<std::string, double>>;

/// Runs a script that lies beside the program. Without the modules, it notes a skip and gives no times.
python_times run_python_peers(report& results, std::string_view script, std::string_view modules);

}  // namespace kerjit::bench
