// Drivers for CUDA 12, which lack some functions and cannot load the code of NVRTC 13.
#include <map>
#include <string>

#include "jit/cuda/nvrtc.hpp"
#include "runtime/cuda/driver.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using backend::cuda::driver;

int release = 0;
std::map<std::string, int> latest_asked;
std::size_t plain_edges = 0;

CUresult find(const char* name, void** address, int version, cuuint64_t /*flags*/,
              CUdriverProcAddressQueryResult* /*status*/) {
  const std::map<std::pair<std::string, int>, void*> known{
      {{"cuDriverGetVersion", 2020}, reinterpret_cast<void*>(+[](int* out) {
         *out = release;
         return CUDA_SUCCESS;
       })},
      {{"cuGraphAddDependencies", 10000},
       reinterpret_cast<void*>(+[](CUgraph, const CUgraphNode*, const CUgraphNode*, std::size_t count) {
         plain_edges += count;
         return CUDA_SUCCESS;
       })},
      {{"cuStreamGetCaptureInfo", 11030},
       reinterpret_cast<void*>(+[](CUstream, CUstreamCaptureStatus*, cuuint64_t* id, CUgraph*,
                                   const CUgraphNode**, std::size_t* count) {
         *id = 7;
         *count = 3;
         return CUDA_SUCCESS;
       })}};
  latest_asked[name] = std::max(latest_asked[name], version);
  const auto found = known.find({name, version});
  *address = found != known.end() ? found->second : &release;
  return CUDA_SUCCESS;
}

driver driver_of(int version) {
  release = version;
  latest_asked.clear();
  return driver::resolve(find, "libcuda.so.1");
}

TEST(old_drivers, r535_is_asked_for_nothing_later_and_gets_plain_edges) {
  plain_edges = 0;
  const driver api = driver_of(12020);
  EXPECT_FALSE(api.has_loops());
  for (const auto& [name, version] : latest_asked) EXPECT_LE(version, 12020) << name;
  const CUgraphEdgeData kind{};
  EXPECT_EQ(api.graph_add_dependencies(nullptr, nullptr, nullptr, &kind, 1), CUDA_SUCCESS);
  EXPECT_EQ(plain_edges, 1U);
  cuuint64_t id = 0;
  std::size_t count = 0;
  EXPECT_EQ(api.stream_get_capture_info(nullptr, nullptr, &id, nullptr, nullptr, nullptr, &count),
            CUDA_SUCCESS);
  EXPECT_TRUE(id == 7 && count == 3);

  EXPECT_TRUE(driver_of(12040).has_loops());
  EXPECT_FALSE(driver_of(12030).has_loops());
  EXPECT_EQ(latest_asked.at("cuGraphAddDependencies"), 12030);
  KJ_EXPECT_ERROR(feature_not_supported, "needs one for CUDA 12.2", driver_of(11080));
}

TEST(old_drivers, are_told_the_pip_package_that_suits_them) {
  const auto open_missing = [](int version) {
    jit::cuda::nvrtc{jit::cuda::find_nvrtc("/no/such/libnvrtc.so", version)};
  };
  KJ_EXPECT_ERROR(feature_not_supported, "`pip install nvidia-cuda-nvrtc-cu12`,", open_missing(12020));
  KJ_EXPECT_ERROR(feature_not_supported, "`pip install nvidia-cuda-nvrtc`,", open_missing(13000));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
