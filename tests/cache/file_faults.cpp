#include "tests/cache/file_faults.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <string>

namespace kerjit::cache_test {
namespace {

std::atomic<std::uint32_t> failure_period{0};
std::atomic<std::uint32_t> failure_state{0};
std::atomic<std::int64_t> free_disk_bytes{0};
std::atomic<int> full_disk_code{0};
std::atomic<int> calls_until_failure{0};
std::string_view failed_function;
std::string_view unreliable_part;

struct {
  std::string_view function;
  int code = 0;
  std::string_view part;
} lasting_failure;

/// What a call works on.
struct subject {
  subject(const char* name) : path{name} {}
  subject(int open) : descriptor{open} {}
  subject() = default;

  /// A call on nothing in particular concerns every path.
  [[nodiscard]] bool has(std::string_view part) const {
    if (part.empty() || (path == nullptr && descriptor < 0)) return true;
    std::array<char, 4096> target{};
    if (path == nullptr && ::readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), target.data(),
                                      target.size() - 1) < 0)
      return false;
    return std::string_view{path != nullptr ? path : target.data()}.find(part) != std::string_view::npos;
  }

  const char* path = nullptr;
  int descriptor = -1;
};

/// Sets errno if this call is to fail.
bool fails(std::string_view function, subject file = {}) {
  const std::uint32_t random = (failure_state++ * 2654435761U) >> 8;
  if (function == lasting_failure.function && file.has(lasting_failure.part)) {
    errno = lasting_failure.code;
  } else if (calls_until_failure-- == 1) {
    failed_function = function;
    errno = EIO;
  } else if (failure_period != 0 && random % failure_period == 0 && file.has(unreliable_part)) {
    errno = std::array{EBUSY, ESTALE, ENOENT}.at(random / failure_period % 3);
  } else {
    return false;
  }
  return true;
}

template <class... Arguments>
int call_unless(bool has_failed, long number, Arguments... arguments) {
  return has_failed ? -1 : static_cast<int>(::syscall(number, arguments...));
}

}  // namespace

void fail_file_calls(std::uint32_t period, std::uint32_t seed, std::string_view part) {
  unreliable_part = part;
  failure_period = period;
  failure_state = seed;
}

void fill_disk_after(std::int64_t bytes, int code) {
  free_disk_bytes = bytes;
  full_disk_code = code;
}

void always_fail(std::string_view function, int code, std::string_view part) {
  lasting_failure = {function, code, part};
}

std::set<std::string_view> fail_each_file_call(const std::function<void()>& action,
                                               const std::function<void(std::string_view)>& check) {
  std::set<std::string_view> failed;
  for (int nth = 1;; ++nth) {
    calls_until_failure = nth;
    action();
    if (calls_until_failure.exchange(0) > 0) return failed;
    failed.insert(failed_function);
    check(failed_function);
  }
}

// kerjit and the C++ library find these before the C library's.
int faulty_open(const char* path, int flags, ...) __asm__("open");
int faulty_openat(int folder, const char* path, int flags, ...) __asm__("openat");
int faulty_close(int descriptor) __asm__("close");
ssize_t faulty_read(int descriptor, void* bytes, std::size_t count) __asm__("read");
ssize_t faulty_write(int descriptor, const void* bytes, std::size_t count) __asm__("write");
int faulty_ftruncate(int descriptor, off_t size) __asm__("ftruncate");
int faulty_fstat(int descriptor, struct stat* status) __asm__("fstat");
int faulty_stat(const char* path, struct stat* status) __asm__("stat");
int faulty_lstat(const char* path, struct stat* status) __asm__("lstat");
int faulty_access(const char* path, int mode) __asm__("access");
int faulty_utimensat(int folder, const char* path, const timespec* times, int flags) __asm__("utimensat");
int faulty_mkdir(const char* path, mode_t permissions) __asm__("mkdir");
int faulty_link(const char* from, const char* to) __asm__("link");
int faulty_rename(const char* from, const char* to) __asm__("rename");
int faulty_unlink(const char* path) __asm__("unlink");
int faulty_remove(const char* path) __asm__("remove");
int faulty_getentropy(void* bytes, std::size_t count) __asm__("getentropy");
dirent* faulty_readdir(DIR* folder) __asm__("readdir");

int faulty_open(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const mode_t permissions = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return call_unless(fails("open", path), SYS_openat, AT_FDCWD, path, flags, permissions);
}

/// The C++ library opens only folders with it, which need no permissions.
int faulty_openat(int folder, const char* path, int flags, ...) {
  return call_unless(fails("openat", path), SYS_openat, folder, path, flags, 0600);
}

/// As in Linux, the descriptor goes even if it fails.
int faulty_close(int descriptor) {
  const bool has_failed = fails("close", descriptor);
  return call_unless(false, SYS_close, descriptor) != 0 || has_failed ? -1 : 0;
}

ssize_t faulty_read(int descriptor, void* bytes, std::size_t count) {
  return call_unless(fails("read", descriptor), SYS_read, descriptor, bytes, count);
}

ssize_t faulty_write(int descriptor, const void* bytes, std::size_t count) {
  if (full_disk_code != 0 && subject{descriptor}.has("/kernels/")) {
    errno = full_disk_code;
    if (free_disk_bytes <= 0) return -1;
    count = std::min(count, static_cast<std::size_t>(free_disk_bytes));
    free_disk_bytes -= static_cast<std::int64_t>(count);
  }
  return call_unless(fails("write", descriptor), SYS_write, descriptor, bytes, count);
}

int faulty_ftruncate(int descriptor, off_t size) {
  return call_unless(fails("ftruncate", descriptor), SYS_ftruncate, descriptor, size);
}

int faulty_fstat(int descriptor, struct stat* status) {
  return call_unless(fails("fstat", descriptor), SYS_fstat, descriptor, status);
}

int faulty_stat(const char* path, struct stat* status) {
  return call_unless(fails("stat", path), SYS_newfstatat, AT_FDCWD, path, status, 0);
}

int faulty_lstat(const char* path, struct stat* status) {
  return call_unless(fails("lstat", path), SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int faulty_access(const char* path, int mode) {
  return call_unless(fails("access", path), SYS_faccessat, AT_FDCWD, path, mode);
}

int faulty_utimensat(int folder, const char* path, const timespec* times, int flags) {
  return call_unless(fails("utimensat", path), SYS_utimensat, folder, path, times, flags);
}

int faulty_mkdir(const char* path, mode_t permissions) {
  return call_unless(fails("mkdir", path), SYS_mkdirat, AT_FDCWD, path, permissions);
}

int faulty_link(const char* from, const char* to) {
  return call_unless(fails("link", to), SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int faulty_rename(const char* from, const char* to) {
  return call_unless(fails("rename", to), SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int faulty_unlink(const char* path) {
  return call_unless(fails("unlink", path), SYS_unlinkat, AT_FDCWD, path, 0);
}

int faulty_remove(const char* path) {
  const int result = call_unless(fails("remove", path), SYS_unlinkat, AT_FDCWD, path, 0);
  return result != 0 && errno == EISDIR ? call_unless(false, SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR)
                                        : result;
}

int faulty_getentropy(void* bytes, std::size_t count) {
  return std::min(0, call_unless(fails("getentropy"), SYS_getrandom, bytes, count, 0));
}

dirent* faulty_readdir(DIR* folder) {
  return fails("readdir") ? nullptr
                          : reinterpret_cast<dirent* (*)(DIR*)>(::dlsym(RTLD_NEXT, "readdir"))(folder);
}

}  // namespace kerjit::cache_test
