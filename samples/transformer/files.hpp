// Reads the files of a checkpoint, with errors that name them.
#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace transformer {

/// Calls `read` with the open file, and puts the path before the message of whatever it throws.
template <class Read>
auto read_file(const std::filesystem::path& path, Read read) try {
  std::ifstream file{path, std::ios::binary};
  if (!file || !is_regular_file(path)) throw std::runtime_error{"it is missing, or cannot be read"};
  return read(file);
} catch (const std::exception& problem) {
  throw std::runtime_error{path.string() + ": " + problem.what()};
}

template <class Read>
auto read_json(const std::filesystem::path& path, Read read) {
  return read_file(path, [&](std::ifstream& file) { return read(nlohmann::json::parse(file)); });
}

}  // namespace transformer
