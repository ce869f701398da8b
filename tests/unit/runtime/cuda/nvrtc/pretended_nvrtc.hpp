// A library that stands in for NVRTC. Its code is the source, so a compilation costs nothing.
#pragma once

#include <nvrtc.h>

#include <atomic>

namespace kerjit::test {

struct pretended_nvrtc {
  int major = 13;
  std::atomic<int> live_programs = 0;
  std::atomic<int> calls_until_failure = 0;  ///< If positive, that call fails.
  nvrtcResult failure = NVRTC_ERROR_INTERNAL_ERROR;
  const char* failed_call = "";
};

}  // namespace kerjit::test

extern "C" kerjit::test::pretended_nvrtc kerjit_pretended_nvrtc;
