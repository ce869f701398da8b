// Which build of kerjit this is.
#pragma once

#include <string_view>

namespace kerjit::jit {

/// The version and a hash of the sources that shape generated code, such as "0.2.0+3fa9c2d17b04e6a8".
std::string_view build_id();

}  // namespace kerjit::jit
