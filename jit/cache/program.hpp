// The files of programs and bundles.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "jit/cache/records.hpp"

namespace kerjit::jit::cache {

/// A program's file and a bundle's file: a versioned, checksummed header, then the fields by name.
std::vector<std::byte> encode(const program& compiled);
std::vector<std::byte> encode(const bundle& shipped);

/// Safe on any bytes, with memory in proportion to their number. They throw errc::invalid, saying what is
/// wrong.
program decode_program(std::span<const std::byte> file);
bundle decode_bundle(std::span<const std::byte> file);

/// Where the checksummed part of a file begins.
inline constexpr std::size_t header_bytes = 40;

}  // namespace kerjit::jit::cache
