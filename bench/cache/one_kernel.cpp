// One kernel that no cache has, from its lambda to its result, beside a bare NVRTC compile, load and launch.
#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <kerjit/kerjit.hpp>

#include "bench/support/process.hpp"
#include "bench/support/report.hpp"
#include "jit/cache/directory.hpp"

namespace {

namespace bench = kerjit::bench;
namespace kj = kerjit;

constexpr int items = 4096;

void check(int status) {
  if (status != 0) throw std::runtime_error{fmt::format("CUDA or NVRTC failed with code {}", status)};
}

/// Looks up a function of the driver, which the program does not link, so that it starts without one.
#define KJ_DRIVER(name) \
  reinterpret_cast<decltype(&(name))>(::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), #name))

/// Makes device 0 current, and returns NVRTC's option for it.
std::string open_device() {
  CUcontext context = nullptr;
  check(KJ_DRIVER(cuInit)(0));
  check(KJ_DRIVER(cuDevicePrimaryCtxRetain)(&context, 0));
  check(KJ_DRIVER(cuCtxSetCurrent)(context));
  int major = 0;
  int minor = 0;
  check(KJ_DRIVER(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  check(KJ_DRIVER(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  return fmt::format("--gpu-architecture=sm_{}{}", major, minor);
}

CUfunction compile_and_load(const std::string& source, const std::string& symbol,
                            const std::vector<const char*>& options) {
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "axpy.cu", 0, nullptr, nullptr));
  check(nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()));
  std::size_t size = 0;
  check(nvrtcGetCUBINSize(program, &size));
  std::vector<char> cubin(size);
  check(nvrtcGetCUBIN(program, cubin.data()));
  check(nvrtcDestroyProgram(&program));

  CUmodule module = nullptr;
  CUfunction function = nullptr;
  check(KJ_DRIVER(cuModuleLoadData)(&module, cubin.data()));
  check(KJ_DRIVER(cuModuleGetFunction)(&function, module, symbol.c_str()));
  return function;
}

void run_hand_written(const std::vector<const char*>& options, int factor, float* y, float* x) {
  const std::string source =
      fmt::format(R"(extern "C" __global__ void axpy(float* out, const float* in, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = {}.0f * in[i] + out[i];
  }})",
                  factor);
  CUfunction function = compile_and_load(source, "axpy", options);
  int n = items;
  std::array<void*, 3> arguments{static_cast<void*>(&y), static_cast<void*>(&x), &n};
  check(KJ_DRIVER(cuLaunchKernel)(function, items / 256, 1, 1, 256, 1, 1, 0, nullptr, arguments.data(),
                                  nullptr));
  check(KJ_DRIVER(cuStreamSynchronize)(nullptr));
}

void measure(bench::report& report) {
  bench::scratch folders;
  const std::string cache_folder = folders.new_folder();
  bench::set_variable("KERJIT_CACHE_DIR", cache_folder);
  kj::queue q{report.open("cuda")};
  kj::buffer<float> x{q, std::vector<float>(items, 1.0F)};
  kj::buffer<float> y{q, std::vector<float>(items, 0.0F)};
  q.wait();
  const std::string architecture = open_device();

  int factor = 1;  // A new one each time makes a new kernel.
  const bench::trial ours = bench::timed([&] {
    const auto a = static_cast<float>(++factor);
    const kj::kernel axpy{"axpy", [a](kj::item<1> i, kj::span<float> out, kj::span<const float> in) {
                            out[i] = a * in[i] + out[i];
                          }};
    q.launch(axpy, kj::range{items}, y, x);
    q.wait();
  });
  const auto bare = [&](const std::vector<const char*>& options) {
    return bench::timed([&, options] { run_hand_written(options, ++factor, y.data(), x.data()); });
  };
  const std::vector defaults{architecture.c_str(), "--no-cache"};
  ours();
  const kj::jit::cache::directory cache{cache_folder};
  const kj::jit::cache::entry generated = cache.read(cache.scan().at(0).keys.at(0)).value().entries.at(0);
  const bench::trial same_source =
      bench::timed([&] { compile_and_load(generated.code.generated_source, generated.symbol, defaults); });

  const auto seconds = bench::median_seconds(
      {ours, same_source, bare(defaults), bare({architecture.c_str(), "--no-cache", "--minimal"})});
  if (q.read(y) != std::vector<float>(items, static_cast<float>(factor * (factor + 1) - 2) / 2))
    throw std::runtime_error{"a wrong result"};
  report.add({"beside the source that kerjit generates", "NVRTC", seconds[0], seconds[1], 1 / 1.1});
  report.add({"beside a hand-written scalar kernel", "NVRTC", seconds[0], seconds[2], 1 / 1.1});
  report.add({"beside a hand-written scalar kernel", "NVRTC --minimal", seconds[0], seconds[3]});
}

}  // namespace

int main(int argc, char** argv) { return bench::run("One cold kernel", argc, argv, measure); }
