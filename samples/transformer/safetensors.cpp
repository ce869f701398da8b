#include "safetensors.hpp"

#include <fmt/ranges.h>

#include <array>
#include <numeric>
#include <set>

#include "files.hpp"

namespace transformer {
namespace {

using nlohmann::json;

template <class... Values>
void expect(bool holds, fmt::format_string<const Values&...> problem, const Values&... values) {
  if (!holds) throw std::runtime_error{fmt::format(problem, values...)};
}

template <class T>
std::vector<T> next(std::ifstream& file, std::uint64_t count) {
  std::vector<T> all(count);
  file.read(reinterpret_cast<char*>(all.data()), static_cast<std::streamsize>(count * sizeof(T)));
  expect(file.good(), "it is cut short");
  return all;
}

std::set<std::string> shards_in(const json& index) {
  const json& files = index.at("weight_map");
  return {files.begin(), files.end()};
}

}  // namespace

safetensors::safetensors(const std::filesystem::path& folder) {
  const auto whole = folder / "model.safetensors";
  const auto index = folder / "model.safetensors.index.json";
  if (exists(whole) || !exists(index)) {
    add_file(whole);
    return;
  }
  for (const std::string& shard : read_json(index, shards_in)) add_file(folder / shard);
}

// A file is the length of its header, the header, and the tensors' bytes.
void safetensors::add_file(const std::filesystem::path& path) {
  read_file(path, [&](std::ifstream& file) {
    constexpr std::uint64_t longest_header_bytes = 100'000'000;
    const std::uint64_t header_bytes = next<std::uint64_t>(file, 1)[0];
    expect(header_bytes <= longest_header_bytes,
           "it is not a safetensors file; after a clone, has Git LFS fetched it?");
    const json header = json::parse(next<char>(file, header_bytes));
    const std::uint64_t start = sizeof header_bytes + header_bytes;
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const auto [first, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
      expect(first <= end && end <= file_size(path) - start, "it is cut short: {} lies outside it", name);
      places_[name] = {path, entry.at("dtype"), entry.at("shape"), start + first, end - first};
    }
  });
}

safetensors::elements safetensors::read(const std::string& name, const shape& expected) {
  expect(places_.contains(name), "the checkpoint has no tensor {}", name);
  place& found = places_.at(name);
  found.was_read = true;
  return read_file(found.file, [&](std::ifstream& file) -> elements {
    expect(found.type == "F32" || found.type == "F16" || found.type == "BF16",
           "{} has the type {}, but must have F32, F16 or BF16", name, found.type);
    expect(found.extents == expected, "{} has the shape {}, but config.json implies {}", name, found.extents,
           expected);
    const std::uint64_t count =
        std::reduce(expected.begin(), expected.end(), std::int64_t{1}, std::multiplies{});
    expect(found.size_bytes == count * (found.type == "F32" ? 4 : 2), "{} has {} bytes for {} elements", name,
           found.size_bytes, count);
    file.seekg(static_cast<std::streamoff>(found.first_byte));
    if (found.type == "F32") return next<float>(file, count);
    if (found.type == "F16") return next<kerjit::half>(file, count);
    return next<kerjit::bfloat16>(file, count);
  });
}

void safetensors::check_all_read() const {
  for (const auto& [name, found] : places_) {
    // Old checkpoints also keep the frequencies, which follow from config.json.
    expect(found.was_read || !name.starts_with("model.layers.") || name.ends_with(".inv_freq"),
           "the checkpoint has {}, for which config.json's model has no place", name);
  }
}

}  // namespace transformer
