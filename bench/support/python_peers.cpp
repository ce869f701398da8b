#include "bench/support/python_peers.hpp"

#include <sstream>

#include "bench/support/process.hpp"

namespace kerjit::bench {

python_times run_python_peers(report& results, std::string_view script, std::string_view modules) {
  if (!has_python_modules(modules)) {
    results.skip("the Python peers need " + std::string{modules});
    return {};
  }
  std::istringstream lines{output_of("python3 -B " + beside_program(script))};
  python_times times;
  for (std::string name, peer, seconds;
       getline(lines, name, '\t') && getline(lines, peer, '\t') && getline(lines, seconds);)
    times.insert({name, {peer, std::stod(seconds)}});
  return times;
}

}  // namespace kerjit::bench
