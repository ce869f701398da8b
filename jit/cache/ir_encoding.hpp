// The IR as bytes. Operations and types are stored by name, so that a later release can read them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/cache/digest.hpp"

namespace kerjit::jit::cache {

std::vector<std::byte> encode_ir(const ir::function& f);

/// Safe on any bytes. The result has passed the verifier; otherwise it throws errc::invalid.
ir::function decode_ir(std::span<const std::byte> bytes);

/// Covers the instructions and the metadata, name included, but not source locations.
digest digest_of(const ir::function& f);

}  // namespace kerjit::jit::cache
