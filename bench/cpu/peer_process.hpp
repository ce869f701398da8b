// An OpenCL runtime in a child process (see opencl_peer.cpp).
#pragma once

#include <sys/types.h>

#include <cstdio>
#include <filesystem>
#include <string>

#include "bench/cpu/cases.hpp"

namespace kerjit::bench {

class peer_process {
 public:
  /// `prefix` is where the runtime's conda package is installed.
  peer_process(std::string label, const std::filesystem::path& prefix);
  peer_process(const peer_process&) = delete;
  peer_process& operator=(const peer_process&) = delete;
  ~peer_process();

  struct first_run {
    double seconds;  ///< From source to result; 0 if the runtime refused the kernel.
    double checksum;
  };

  /// Builds and runs a case, which `time` then launches.
  first_run build(std::string_view file, const suite_case& each, std::size_t sub_group = 32);
  double time() { return ask("time").seconds; }

  std::string name;

 private:
  first_run ask(const std::string& request);

  pid_t child_ = 0;
  std::FILE* channel_ = nullptr;
};

}  // namespace kerjit::bench
