// The tensors of a checkpoint, from model.safetensors or from the shards that its index names.
#pragma once

#include <kerjit/kerjit.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace transformer {

class safetensors {
 public:
  using shape = std::vector<std::int64_t>;
  using elements = std::variant<std::vector<float>, std::vector<kerjit::half>, std::vector<kerjit::bfloat16>>;

  /// Reads only the headers. Throws if one is damaged, or its file is cut short.
  explicit safetensors(const std::filesystem::path& folder);

  /// Throws if the tensor is missing, has another shape, or does not hold floats.
  elements read(const std::string& name, const shape& expected);

  /// Throws if a layer has a tensor that was not read, such as a bias: the model must then be another.
  void check_all_read() const;

 private:
  struct place {
    std::filesystem::path file;
    std::string type;
    shape extents;
    std::uint64_t first_byte;
    std::uint64_t size_bytes;
    bool was_read = false;
  };

  void add_file(const std::filesystem::path& path);

  std::map<std::string, place> places_;
};

}  // namespace transformer
