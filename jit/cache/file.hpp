// Files, through the system calls. Every failure throws std::system_error, naming the path.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace kerjit::jit::cache {

class file {
 public:
  /// `flags` and `permissions` are open(2)'s.
  file(std::filesystem::path path, int flags, mode_t permissions = 0600);
  file(const file&) = delete;
  file& operator=(const file&) = delete;
  ~file();

  [[nodiscard]] struct stat status() const;
  /// To the end of the file, or `limit_bytes` if that comes first.
  [[nodiscard]] std::vector<std::byte> read(std::size_t limit_bytes) const;
  void write(std::span<const std::byte> bytes) const;
  void resize(std::size_t size_bytes) const;
  /// A network file system may report a failed write only now.
  void close();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Sets the modification time from the precise clock, if this user may.
void touch(const std::filesystem::path& path) noexcept;

/// A name that stands beside its destination until it is published, and is removed if it never is.
class temporary {
 public:
  /// The destination's name, a dot, 16 random digits and this.
  static constexpr std::string_view suffix = ".tmp";

  explicit temporary(std::filesystem::path destination);
  temporary(const temporary&) = delete;
  temporary& operator=(const temporary&) = delete;
  ~temporary();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void write(std::span<const std::byte> bytes, mode_t permissions) const;
  /// Replaces the destination in one step.
  void publish() const;

 private:
  std::filesystem::path destination_;
  std::filesystem::path path_;
};

/// Those that it makes are for this user alone.
void create_private_directories(const std::filesystem::path& path);

}  // namespace kerjit::jit::cache
