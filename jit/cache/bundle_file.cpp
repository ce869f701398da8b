#include "jit/cache/bundle_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <kerjit/error.hpp>

#include <system_error>

#include "jit/cache/file.hpp"

namespace kerjit::jit::cache {
namespace {

constexpr std::size_t max_bundle_bytes = 2UL << 30;

/// Runs `action`, and words its failure as "cannot VERB the bundle PATH: cause".
auto explaining(std::string_view verb, const std::filesystem::path& path, const auto& action) {
  std::string cause;
  try {
    return action();
  } catch (const std::system_error& failure) {
    cause = failure.code().message();
  } catch (const error& failure) {
    cause = failure.what();
  }
  throw error{errc::invalid, fmt::format("cannot {} the bundle {}: {}", verb, path.string(), cause)};
}

void check_bundle_size(std::size_t size_bytes) {
  if (size_bytes > max_bundle_bytes) throw error{errc::invalid, "it is larger than 2 GiB"};
}

}  // namespace

bundle read_bundle(const std::filesystem::path& path) {
  return explaining("read", path, [&] {
    const file in{path, O_RDONLY};
    check_bundle_size(static_cast<std::size_t>(in.status().st_size));
    return decode_bundle(in.read(max_bundle_bytes));
  });
}

void write_bundle(const std::filesystem::path& path, const bundle& shipped) {
  explaining("write", path, [&] {
    if (exists(path) && !is_regular_file(path)) throw error{errc::invalid, "it is not a regular file"};
    const std::vector<std::byte> bytes = encode(shipped);
    check_bundle_size(bytes.size());
    const temporary out{path};
    out.write(bytes, 0644);
    out.publish();
  });
}

}  // namespace kerjit::jit::cache
