// Runs cases on the OpenCL runtime that OCL_ICD_VENDORS names, for the suite benchmark. It is a process of
// its own because the runtimes bring their own LLVM and C++ library.
//
// Each line of input is a request, answered by a line of two numbers, or of zeros if the runtime refuses:
//   build FILE KERNEL SUB_GROUP N GLOBAL_X GLOBAL_Y LOCAL_X LOCAL_Y ELEMENTS   seconds to a first result;
//   checksum time                                                                       seconds per launch; 0
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

#include "bench/cpu/cases.hpp"

namespace kerjit::bench {
namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error{"OpenCL error " + std::to_string(status)};
}

template <class Handle>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

template <class Handle>
owned<Handle> make(cl_int (*release)(Handle), auto create, auto... arguments) {
  cl_int status = CL_SUCCESS;
  owned<Handle> made{create(arguments..., &status), release};
  check(status);
  return made;
}

cl_device_id find_device() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
  return device;
}

class peer {
 public:
  std::array<double, 2> build(std::istream& request) {
    std::string file;
    std::string name;
    std::string sub_group;
    int n = 0;
    std::size_t elements = 0;
    request >> file >> name >> sub_group >> n >> global_[0] >> global_[1] >> local_[0] >> local_[1] >>
        elements;
    const std::string source =
        (std::ostringstream{} << std::ifstream{std::string{KJ_KERNEL_DIRECTORY "/"} + file}.rdbuf()).str();
    const std::string options = "-cl-std=CL3.0 -DWITH_" + name + " -DSUB_GROUP=" + sub_group;

    std::vector<float> out(elements);
    buffers_.clear();
    for (std::vector<float> contents : {out, random_input(elements, 1), random_input(elements, 2)}) {
      buffers_.push_back(make(clReleaseMemObject, clCreateBuffer, context_.get(), CL_MEM_COPY_HOST_PTR,
                              elements * sizeof(float), contents.data()));
    }
    const double seconds = seconds_of([&] {
      const char* text = source.c_str();
      const auto program =
          make(clReleaseProgram, clCreateProgramWithSource, context_.get(), 1, &text, nullptr);
      check(clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr));
      kernel_ = make(clReleaseKernel, clCreateKernel, program.get(), name.c_str());
      for (cl_uint index = 0; const auto& buffer : buffers_) {
        cl_mem handle = buffer.get();
        check(clSetKernelArg(kernel_.get(), index++, sizeof(void*), static_cast<const void*>(&handle)));
      }
      check(clSetKernelArg(kernel_.get(), 3, sizeof n, &n));
      launch_and_wait();
    });
    check(clEnqueueReadBuffer(queue_.get(), buffers_[0].get(), CL_TRUE, 0, elements * sizeof(float),
                              out.data(), 0, nullptr, nullptr));
    return {seconds, checksum(out)};
  }

  void launch_and_wait() const {
    check(clEnqueueNDRangeKernel(queue_.get(), kernel_.get(), global_[1] > 1 ? 2 : 1, nullptr, global_.data(),
                                 local_.data(), 0, nullptr, nullptr));
    check(clFinish(queue_.get()));
  }

 private:
  cl_device_id device_ = find_device();
  owned<cl_context> context_ =
      make(clReleaseContext, clCreateContext, nullptr, 1, &device_, nullptr, nullptr);
  owned<cl_command_queue> queue_ =
      make(clReleaseCommandQueue, clCreateCommandQueueWithProperties, context_.get(), device_, nullptr);
  owned<cl_kernel> kernel_{nullptr, clReleaseKernel};
  std::vector<owned<cl_mem>> buffers_;
  std::array<std::size_t, 2> global_{};
  std::array<std::size_t, 2> local_{};
};

void serve() {
  peer runtime;
  std::cout.precision(12);
  for (std::string request; std::cin >> request;) {
    std::array<double, 2> answer{};
    try {
      answer = request == "build" ? runtime.build(std::cin)
                                  : std::array{fastest_seconds([&] { runtime.launch_and_wait(); }), 0.0};
    } catch (const std::runtime_error&) {
      answer = {};
    }
    std::cout << answer[0] << ' ' << answer[1] << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace kerjit::bench

int main() try { kerjit::bench::serve(); } catch (const std::exception& e) {
  std::cerr << e.what() << '\n';
  return 1;
}
