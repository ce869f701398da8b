// DLPack's header, and the part of its version 1 that the headers of Debian and Ubuntu predate.
#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>

#ifndef DLPACK_MAJOR_VERSION
// NOLINTBEGIN(readability-identifier-naming): the names are DLPack's.
struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
// NOLINTEND(readability-identifier-naming)
#endif

static_assert(offsetof(DLManagedTensorVersioned, flags) == 24 &&
              offsetof(DLManagedTensorVersioned, dl_tensor) == 32 && sizeof(DLManagedTensorVersioned) == 80);

namespace kerjit::runtime {

/// The oldest that describes all of kerjit's tensors.
inline constexpr DLPackVersion dlpack_version{1, 0};
inline constexpr std::uint64_t dlpack_read_only = 1;

}  // namespace kerjit::runtime
