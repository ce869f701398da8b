#include "runtime/cuda/driver.hpp"

#include <kerjit/error.hpp>

#include <dlfcn.h>
#include <fmt/core.h>

#include <atomic>
#include <limits>

#include "jit/cuda/nvrtc_search.hpp"

namespace kerjit::backend::cuda {
namespace {

/// CUDA 12.3 has conditional nodes too, but they cannot hold copies and fills.
constexpr int first_with_loops = 12040;

errc classify(CUresult result) {
  // CUDA_ERROR_CONTAINED and CUDA_ERROR_TENSOR_MEMORY_LEAK, which a driver may know though the headers do
  // not.
  if (const int code = result; code == 226 || code == 721) return errc::device_fault;
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return errc::memory_allocation;
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE: return errc::device_fault;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return errc::kernel_not_supported;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE: return errc::nd_range;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_NOT_SUPPORTED: return errc::feature_not_supported;
    default: return errc::invalid;
  }
}

/// What the driver's own words leave out.
std::string advice_on(CUresult result, const driver& api) {
  if (classify(result) == errc::device_fault)
    return ". A kernel has faulted and the CUDA context is lost: this process cannot use the device again";
  if (result == CUDA_ERROR_NOT_INITIALIZED)
    return ". A child that is made by fork after CUDA started cannot use it";
  if (result == CUDA_ERROR_DEINITIALIZED)
    return ". The process is exiting, and the driver has already shut down";
  int version = 0;
  if (classify(result) != errc::kernel_not_supported || api.driver_get_version(&version) != CUDA_SUCCESS)
    return "";
  return fmt::format("; {}, which may be older than the NVRTC that made this code",
                     jit::cuda::describe_driver(version));
}

error too_old(std::string_view library, std::string_view function) {
  return {errc::feature_not_supported,
          fmt::format("the CUDA driver {} lacks {}: kerjit needs one for CUDA 12.2 (R535) or later", library,
                      function)};
}

/// Null if the driver lacks it, which it may report as success.
void* look_up(driver::finder find, const char* name, int version) {
  void* address = nullptr;
  return find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) == CUDA_SUCCESS ? address
                                                                                                   : nullptr;
}

/// Before CUDA 12.3, a graph's edges have no kinds. These stand in for the functions that take them, and make
/// every edge a full one, so launches in a graph do not overlap.
driver stand_ins_without_edge_kinds(driver::finder find) {
  static std::atomic<PFN_cuGraphAddDependencies_v10000> add;
  static std::atomic<PFN_cuStreamGetCaptureInfo_v11030> ask;
  add = reinterpret_cast<PFN_cuGraphAddDependencies_v10000>(look_up(find, "cuGraphAddDependencies", 10000));
  ask = reinterpret_cast<PFN_cuStreamGetCaptureInfo_v11030>(look_up(find, "cuStreamGetCaptureInfo", 11030));
  driver api;
  if (add == nullptr || ask == nullptr) return api;
  api.graph_add_dependencies = [](CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                  const CUgraphEdgeData* /*kinds*/,
                                  std::size_t count) { return add.load()(graph, from, to, count); };
  api.stream_get_capture_info = [](CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** ends, const CUgraphEdgeData** kinds,
                                   std::size_t* count) {
    if (kinds != nullptr) *kinds = nullptr;
    return ask.load()(stream, status, id, graph, ends, count);
  };
  return api;
}

}  // namespace

driver driver::open(const std::string& library) {
  // Never closed: the driver's threads run until the process ends.
  void* const opened = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (opened == nullptr) {
    throw error{errc::feature_not_supported,
                fmt::format("no CUDA driver: cannot open {} ({})", library,
                            dlerror())};  // NOLINT(concurrency-mt-unsafe): glibc's is per thread
  }
  const auto find = reinterpret_cast<finder>(dlsym(opened, "cuGetProcAddress_v2"));
  if (find == nullptr) throw too_old(library, "cuGetProcAddress_v2");
  return resolve(find, library);
}

driver driver::resolve(finder find, std::string_view library) {
  // Asked for a later signature than it has, a driver may give its own latest.
  const auto get_version =
      reinterpret_cast<PFN_cuDriverGetVersion_v2020>(look_up(find, "cuDriverGetVersion", 2020));
  int release = 0;
  if (get_version == nullptr) throw too_old(library, "cuDriverGetVersion");
  if (get_version(&release) != CUDA_SUCCESS) release = std::numeric_limits<int>::max();  // cuInit says why.
  driver api = release < 12030 ? stand_ins_without_edge_kinds(find) : driver{};
  const auto fill = [&]<class Function>(Function& member, const char* name, int version) {
    if (version <= release) member = reinterpret_cast<Function>(look_up(find, name, version));
    if (member == nullptr) throw too_old(library, name);
  };
#define KJ_DRIVER_FUNCTION(member, name, version) fill(api.member, #name, version);
#define KJ_LOOP_FUNCTION(member, name, version) \
  if (release >= first_with_loops) fill(api.member, #name, version);
#include "runtime/cuda/driver.def"
  return api;
}

void driver::fail(CUresult result, std::string_view action) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  get_error_name(result, &name);
  get_error_string(result, &meaning);
  throw error{classify(result),
              fmt::format("CUDA cannot {}: {} ({}){}", action, meaning != nullptr ? meaning : "unknown error",
                          name != nullptr ? name : std::to_string(result), advice_on(result, *this))};
}

}  // namespace kerjit::backend::cuda
