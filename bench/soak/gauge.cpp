#include "bench/soak/gauge.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace kerjit::bench {
namespace {

constexpr double mib = 1 << 20;

constexpr double tolerated_heap_mib = 1;
constexpr double tolerated_resident_mib = 8;
constexpr double tolerated_device_mib = 2;

double resident_bytes() {
  ::malloc_trim(0);
  double mapped = 0;
  double resident = 0;
  std::ifstream{"/proc/self/statm"} >> mapped >> resident;
  return resident * ::getpagesize();
}

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* const function = ::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), name);
  if (function == nullptr || reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) != 0)
    throw std::runtime_error{fmt::format("{} failed", name)};
}

double device_bytes(const device& on) {
  if (on.kind() != device_kind::cuda) return 0;
  void* context = nullptr;
  std::size_t free = 0;
  std::size_t total = 0;
  call_driver("cuDevicePrimaryCtxRetain", &context, on.ordinal());
  call_driver("cuCtxPushCurrent_v2", context);
  call_driver("cuMemGetInfo_v2", &free, &total);
  call_driver("cuCtxPopCurrent_v2", &context);
  return static_cast<double>(total - free);
}

}  // namespace

gauge::gauge(const device& on, std::string unit) : device_{on}, unit_{std::move(unit)} {
  // By default the threshold grows, and each thread's arena keeps free pages that malloc_trim does not
  // return.
  ::mallopt(M_TRIM_THRESHOLD, 128 << 10);  // NOLINT(concurrency-mt-unsafe): no work is running
  fmt::print("\n{:>12} {:>12} {:>14} {:>12}\n", unit_, "heap MiB", "resident MiB", "GPU MiB");
}

void gauge::read(std::size_t progress) {
  const struct mallinfo2 heap = ::mallinfo2();
  const reading& now =
      readings_.emplace_back(reading{progress, static_cast<double>(heap.uordblks + heap.hblkhd) / mib,
                                     resident_bytes() / mib, device_bytes(device_) / mib});
  fmt::print("{:>12} {:>12.2f} {:>14.1f} {:>12.0f}\n", progress, now.heap_mib, now.resident_mib,
             now.device_mib);
  static_cast<void>(std::fflush(stdout));
}

bool gauge::is_flat_from(std::size_t settled) const {
  const reading& first = *std::ranges::lower_bound(readings_, settled, {}, &reading::progress);
  const reading& last = readings_.back();
  const double heap = last.heap_mib - first.heap_mib;
  // Now and then a compiler thread's arena is caught holding 10 or 20 MiB of free pages.
  const double resident =
      std::min(last.resident_mib, readings_.rbegin()[1].resident_mib) - first.resident_mib;
  const double on_device = last.device_mib - first.device_mib;
  const bool is_flat =
      heap <= tolerated_heap_mib && resident <= tolerated_resident_mib && on_device <= tolerated_device_mib;
  fmt::print("{} from {} to {} {}: heap {:+.2f} MiB, resident {:+.1f} MiB, GPU {:+.0f} MiB\n",
             is_flat ? "Flat" : "GREW", first.progress, last.progress, unit_, heap, resident, on_device);
  return is_flat;
}

}  // namespace kerjit::bench
