#include "jit/cache/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <system_error>
#include <utility>

namespace kerjit::jit::cache {
namespace {

void check_call(bool succeeded, const std::filesystem::path& path) {
  if (!succeeded) throw std::system_error{errno, std::generic_category(), path.string()};
}

}  // namespace

file::file(std::filesystem::path path, int flags, mode_t permissions)
    : path_{std::move(path)}, descriptor_{::open(path_.c_str(), flags | O_CLOEXEC, permissions)} {
  check(descriptor_ >= 0);
}

file::~file() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void file::close() { check(::close(std::exchange(descriptor_, -1)) == 0); }

void file::check(bool succeeded) const { check_call(succeeded, path_); }

struct stat file::status() const {
  struct stat result{};
  check(::fstat(descriptor_, &result) == 0);
  return result;
}

std::vector<std::byte> file::read(std::size_t limit_bytes) const {
  // One byte more than the size, so that a regular file's end shows without growing. A pipe has no size.
  std::vector<std::byte> bytes(std::min(limit_bytes, static_cast<std::size_t>(status().st_size) + 1));
  std::size_t filled = 0;
  while (filled < limit_bytes) {
    if (filled == bytes.size()) bytes.resize(std::min(limit_bytes, 2 * filled));
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, &bytes[filled], bytes.size() - filled));
    check(count >= 0);
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  bytes.resize(filled);
  return bytes;
}

void file::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    check(count >= 0);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void file::resize(std::size_t size_bytes) const {
  check(::ftruncate(descriptor_, static_cast<off_t>(size_bytes)) == 0);
}

void touch(const std::filesystem::path& path) noexcept {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  ::utimensat(AT_FDCWD, path.c_str(), std::array{now, now}.data(), 0);
}

temporary::temporary(std::filesystem::path destination)
    : destination_{std::move(destination)}, path_{destination_} {
  std::uint64_t unique = 0;
  check_call(::getentropy(&unique, sizeof unique) == 0, path_);
  path_ += fmt::format(".{:016x}{}", unique, suffix);
}

temporary::~temporary() { ::unlink(path_.c_str()); }

void temporary::write(std::span<const std::byte> bytes, mode_t permissions) const {
  file out{path_, O_WRONLY | O_CREAT | O_EXCL, permissions};
  out.write(bytes);
  out.close();
  touch(path_);
}

void temporary::publish() const {
  check_call(::rename(path_.c_str(), destination_.c_str()) == 0, destination_);
}

void create_private_directories(const std::filesystem::path& path) {
  if (path.empty() || std::filesystem::is_directory(path)) return;
  create_private_directories(path.parent_path());
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    throw std::system_error{errno, std::generic_category(), path.string()};
  }
}

}  // namespace kerjit::jit::cache
