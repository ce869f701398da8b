#include "tests/cache/file_faults.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>

namespace kerjit::cache_test {
namespace {

std::atomic<std::uint32_t> failure_period{0};
std::atomic<std::uint32_t> failure_state{0};
std::atomic<std::int64_t> free_disk_bytes{0};
std::atomic<int> full_disk_code{0};
std::atomic<bool> has_hard_links{true};

int fail_with(int code) {
  errno = code;
  return -1;
}

template <class... Arguments>
long unreliable_call(long number, Arguments... arguments) {
  const std::uint32_t random = (failure_state++ * 2654435761U) >> 8;
  if (failure_period == 0 || random % failure_period != 0) return ::syscall(number, arguments...);
  return fail_with(std::array{EBUSY, ESTALE, ENOENT}.at(random / failure_period % 3));
}

}  // namespace

void fail_file_calls(std::uint32_t period, std::uint32_t seed) {
  failure_period = period;
  failure_state = seed;
}

void fill_disk_after(std::int64_t bytes, int code) {
  free_disk_bytes = bytes;
  full_disk_code = code;
}

void refuse_hard_links() { has_hard_links = false; }

// The library finds these before the C library's.
int faulty_open(const char* path, int flags, ...) __asm__("open");
ssize_t faulty_read(int descriptor, void* bytes, std::size_t count) __asm__("read");
ssize_t faulty_write(int descriptor, const void* bytes, std::size_t count) __asm__("write");
int faulty_link(const char* from, const char* to) __asm__("link");
int faulty_rename(const char* from, const char* to) __asm__("rename");

int faulty_open(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const mode_t permissions = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return static_cast<int>(unreliable_call(SYS_openat, AT_FDCWD, path, flags, permissions));
}

ssize_t faulty_read(int descriptor, void* bytes, std::size_t count) {
  return unreliable_call(SYS_read, descriptor, bytes, count);
}

ssize_t faulty_write(int descriptor, const void* bytes, std::size_t count) {
  if (full_disk_code != 0) {
    if (free_disk_bytes <= 0) return fail_with(full_disk_code);
    count = std::min(count, static_cast<std::size_t>(free_disk_bytes));
    free_disk_bytes -= static_cast<std::int64_t>(count);
  }
  return unreliable_call(SYS_write, descriptor, bytes, count);
}

int faulty_link(const char* from, const char* to) {
  if (!has_hard_links) return fail_with(EPERM);
  return static_cast<int>(unreliable_call(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0));
}

int faulty_rename(const char* from, const char* to) {
  return static_cast<int>(unreliable_call(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
}

}  // namespace kerjit::cache_test
