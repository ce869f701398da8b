#include "jit/cache/program.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "jit/cache/encoding.hpp"
#include "jit/cache/tuning.hpp"

namespace kerjit::jit::cache {
namespace {

constexpr std::uint32_t format_version = 1;

enum class file_kind : std::uint32_t { program = 1, bundle = 2, tuning = 3 };

struct file_header {
  // The last two bytes show a transfer that converted line endings.
  std::array<char, 8> magic{'K', 'E', 'R', 'J', 'I', 'T', '\r', '\n'};
  file_kind kind{};
  std::uint32_t version = format_version;
  std::uint64_t payload_bytes = 0;
  digest checksum;
};
static_assert(sizeof(file_header) == header_bytes && std::endian::native == std::endian::little);

template <record Contents>
std::vector<std::byte> seal(file_kind kind, const Contents& contents) {
  writer file;
  file.bytes.resize(header_bytes);
  file.put(contents);
  const auto payload = std::span{file.bytes}.subspan(header_bytes);
  const file_header header{.kind = kind, .payload_bytes = payload.size(), .checksum = digest::of(payload)};
  std::memcpy(file.bytes.data(), &header, header_bytes);
  return std::move(file.bytes);
}

template <record Contents>
Contents unseal(file_kind kind, std::string_view kind_name, std::span<const std::byte> file) {
  if (file.empty()) reader::malformed("it is empty");
  if (file.size() < header_bytes) reader::malformed(fmt::format("it is too short to be a {}", kind_name));
  file_header header;
  std::memcpy(&header, file.data(), header_bytes);
  if (header.magic != file_header{}.magic || header.kind != kind) {
    reader::malformed(fmt::format("it is not a kerjit {}", kind_name));
  }
  if (header.version > format_version) {
    reader::malformed(fmt::format("it has format version {}, and this kerjit reads up to version {}",
                                  header.version, format_version));
  }
  const auto payload = file.subspan(header_bytes);
  if (header.payload_bytes != payload.size()) {
    reader::malformed(
        fmt::format("it has {} bytes of data where it should have {}", payload.size(), header.payload_bytes));
  }
  if (header.version == 0 || header.checksum != digest::of(payload)) {
    reader::malformed("its checksum does not match");
  }
  Contents contents;
  reader{payload}.get(contents);
  return contents;
}

}  // namespace

std::vector<std::byte> encode(const program& compiled) { return seal(file_kind::program, compiled); }
std::vector<std::byte> encode(const bundle& shipped) { return seal(file_kind::bundle, shipped); }
std::vector<std::byte> encode(const tuning& result) { return seal(file_kind::tuning, result); }

program decode_program(std::span<const std::byte> file) {
  return unseal<program>(file_kind::program, "cache entry", file);
}

bundle decode_bundle(std::span<const std::byte> file) {
  return unseal<bundle>(file_kind::bundle, "bundle", file);
}

tuning decode_tuning(std::span<const std::byte> file) {
  return unseal<tuning>(file_kind::tuning, "tuning result", file);
}

}  // namespace kerjit::jit::cache
