// Sizes and ages, as people type them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace kerjit::support {

/// "2gb", "2 GiB", "1.5G" or "1e9". kB to TB are powers of 1000; KiB to TiB, and K to T, powers of 1024.
/// Between 0 and a million, a unit is required. Throws errc::invalid, saying what would do.
std::uint64_t parse_size(std::string_view text);

/// "30d", "2 weeks" or "1h30m". A unit is required, and an "m" that may mean months is refused. Throws
/// errc::invalid, saying what would do.
std::chrono::seconds parse_age(std::string_view text);

/// Such as "512 B" or "1.5 GiB".
std::string format_size(std::uint64_t bytes);

}  // namespace kerjit::support
