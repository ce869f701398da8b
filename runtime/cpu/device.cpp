#include "runtime/cpu/device.hpp"

#include <dlpack/dlpack.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "dsl/ir/limits.hpp"
#include "jit/cpu/compiler.hpp"
#include "jit/cpu/llvm_module.hpp"
#include "runtime/cpu/launch.hpp"
#include "runtime/cpu/stream.hpp"
#include "support/compiler_threads.hpp"

namespace kerjit::backend::cpu {
namespace {

std::string processor_name() {
  std::ifstream description{"/proc/cpuinfo"};
  for (std::string line; std::getline(description, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "CPU";
}

device_limits find_limits(const support::settings& configuration) {
  device_limits limits;
  limits.kind = device_kind::cpu;
  limits.name = processor_name();
  limits.target = jit::cpu::host_target(configuration.cpu_isa);
  limits.has = limits.target.has();
  limits.compute_units = static_cast<std::uint32_t>(support::usable_cores());
  limits.global_memory_bytes =
      static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  limits.local_memory_bytes = std::uint64_t{1} << 20;
  limits.max_work_group_size = ir::limits::work_group_items;
  limits.max_cluster_size = 16;
  limits.root_sync = true;
  // A group costs next to nothing, and small ones spread a short range of slow items over the cores.
  limits.range_work_group_size = 64;
  limits.dlpack = {kDLCPU, kDLCPU, {kDLCUDAHost, kDLCUDAManaged}};
  return limits;
}

class object_module final : public module {
 public:
  object_module(const jit::image& image, bool announce)
      : object_{jit::cpu::llvm_module::open().load(image.bytes, announce)} {}

  std::unique_ptr<function> find(const jit::artifact& variant) override {
    return std::make_unique<kernel_function>(object_->find(variant.symbol), variant);
  }

 private:
  std::unique_ptr<jit::cpu::loaded_object> object_;
};

class cpu_device final : public device {
 public:
  explicit cpu_device(const support::settings& configuration)
      : options_{configuration.compile}, limits_{find_limits(configuration)}, pool_{limits_.compute_units} {}

  [[nodiscard]] const device_limits& limits() const override { return limits_; }
  /// A read that is a command is checked like one.
  [[nodiscard]] bool is_directly_readable() const override { return options_.checks == 0; }
  std::unique_ptr<stream> make_stream() override {
    return cpu::make_stream(pool_, options_.checks, traffic_);
  }
  std::unique_ptr<module> load(const jit::image& image) override {
    return std::make_unique<object_module>(image, options_.line_info);
  }
  void* allocate_pinned(std::size_t size_bytes) override {
    void* const memory = allocate_memory(size_bytes);
    if (options_.checks != 0) traffic_->add_pinned(ir::byte_range::of(memory, size_bytes));
    return memory;
  }
  void free_pinned(void* memory) noexcept override {
    if (options_.checks != 0) traffic_->remove_pinned(memory);
    free_memory(memory);
  }

 private:
  support::compile_options options_;
  device_limits limits_;
  std::shared_ptr<traffic> traffic_ = std::make_shared<traffic>();
  pool pool_;
};

}  // namespace

device_list find_devices(const support::settings& configuration) {
  device_list one;
  one.push_back(std::make_unique<cpu_device>(configuration));
  return one;
}

}  // namespace kerjit::backend::cpu
