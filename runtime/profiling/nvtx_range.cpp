#include "runtime/profiling/nvtx_range.hpp"

#if KJ_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace kerjit::backend::profiling {

#if KJ_WITH_CUDA
namespace {

nvtxDomainHandle_t domain() {
  static auto* const ours = nvtxDomainCreateA("kerjit");
  return ours;
}

}  // namespace

nvtx_range::nvtx_range(const std::string& name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name.c_str();
  nvtxDomainRangePushEx(domain(), &attributes);
}

nvtx_range::~nvtx_range() { nvtxDomainRangePop(domain()); }
#else
nvtx_range::nvtx_range(const std::string& /*name*/) {}
nvtx_range::~nvtx_range() = default;
#endif

}  // namespace kerjit::backend::profiling
