// Bundles as files.
#pragma once

#include <filesystem>

#include "jit/cache/program.hpp"

namespace kerjit::jit::cache {

/// Throws errc::invalid, naming the path and the cause.
bundle read_bundle(const std::filesystem::path& path);

/// Replaces the file in one step. Throws errc::invalid, naming the path and the cause.
void write_bundle(const std::filesystem::path& path, const bundle& shipped);

}  // namespace kerjit::jit::cache
