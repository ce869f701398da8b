#include "jit/cache/key.hpp"

#include "jit/build_id.hpp"
#include "jit/cache/encoding.hpp"
#include "jit/cache/ir_encoding.hpp"

namespace kerjit::jit::cache {

digest key_of(const ir::function& canonical, const variant& wanted, const target& for_target,
              const support::compile_options& options) {
  writer parts;
  parts.put(build_id());
  parts.put(options.shows_lines() ? digest::of(encode_ir(canonical)) : digest_of(canonical));
  parts.put(wanted);
  parts.put(for_target);
  parts.put(options);
  return digest::of(parts.bytes);
}

}  // namespace kerjit::jit::cache
