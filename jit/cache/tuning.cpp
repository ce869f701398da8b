#include "jit/cache/tuning.hpp"

#include <fcntl.h>

#include <kerjit/error.hpp>

#include <algorithm>

#include "jit/cache/file.hpp"

namespace kerjit::jit::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view suffix = ".kjt";
constexpr std::size_t max_file_bytes = 16UL << 20;

/// Leaves the newest files of ours, counting those that a dead writer left.
void trim(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const fs::directory_entry& item : fs::directory_iterator{folder}) {
    const std::string name = item.path().filename();
    if (!digest::from_hex(name.substr(0, digest::digits)) || !name.substr(digest::digits).starts_with(suffix))
      continue;
    std::error_code is_gone;
    files.emplace_back(item.last_write_time(is_gone), item.path());
  }
  std::ranges::sort(files, std::greater{});
  for (std::size_t n = tuning_directory::max_results - 1; n < files.size(); ++n) fs::remove(files[n].second);
}

}  // namespace

fs::path tuning_directory::path_of(const digest& key) const { return path_ / key.hex().append(suffix); }

std::optional<tuning> tuning_directory::read(const digest& key) const {
  if (!fs::exists(path_of(key))) return std::nullopt;
  tuning found = decode_tuning(file{path_of(key), O_RDONLY | O_NONBLOCK}.read(max_file_bytes));
  if (found.winner >= found.candidates.size()) throw error{errc::invalid, "its winner is not a candidate"};
  if (std::ranges::any_of(found.size_class, [](std::uint32_t bits) { return bits > 63; }))
    throw error{errc::invalid, "its sizes are out of range"};
  return found;
}

void tuning_directory::write(const digest& key, const tuning& result) const {
  create_private_directories(path_);
  trim(path_);
  const temporary name{path_of(key)};
  name.write(encode(result), 0600);
  name.publish();
}

void tuning_directory::remove(const digest& key) const { fs::remove(path_of(key)); }

std::vector<digest> tuning_directory::keys() const {
  if (!fs::exists(path_)) return {};
  std::vector<digest> found;
  for (const fs::directory_entry& item : fs::directory_iterator{path_}) {
    const std::optional<digest> key = digest::from_hex(item.path().stem().string());
    if (key && item.path().extension() == suffix) found.push_back(*key);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace kerjit::jit::cache
