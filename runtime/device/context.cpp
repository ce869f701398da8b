#include "runtime/device/context.hpp"

#include <kerjit/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <optional>

#include "jit/engine/engine.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/profiling/profiled_device.hpp"
#include "support/words.hpp"
#if KJ_WITH_CPU
#include "runtime/cpu/device.hpp"
#endif
#if KJ_WITH_CUDA
#include "runtime/cuda/device.hpp"
#endif

namespace kerjit::runtime {
namespace {

using device_list = std::vector<std::unique_ptr<backend::device>>;

[[maybe_unused]] error left_out(std::string_view name) {
  return {errc::feature_not_supported, fmt::format("kerjit was built with KERJIT_{}=OFF", name)};
}

device_list find_cuda_devices() {
#if KJ_WITH_CUDA
  return backend::cuda::open_all("libcuda.so.1", "/dev/nvidiactl");
#else
  throw left_out("CUDA");
#endif
}

device_list find_cpu([[maybe_unused]] const support::settings& settings) {
#if KJ_WITH_CPU
  device_list one;
  one.push_back(backend::cpu::open(settings));
  return one;
#else
  throw left_out("CPU");
#endif
}

struct selection {
  device_kind kind;
  std::optional<std::size_t> ordinal{};  ///< Without one, the first that is usable.
};

selection parse_selector(std::string_view selector) {
  std::string text = support::normalized(selector);
  std::erase(text, ' ');
  if (text == "cpu") return {device_kind::cpu};
  if (text == "cuda" || text == "gpu") return {device_kind::cuda};
  if (text.starts_with("cuda:")) {
    const char* const end = text.data() + text.size();
    std::size_t ordinal = 0;
    const auto [stop, failure] = std::from_chars(text.data() + 5, end, ordinal);
    if (failure == std::errc{} && stop == end) return {device_kind::cuda, ordinal};
  }
  throw error{errc::invalid,
              fmt::format("'{}' names no device: KERJIT_DEVICE and kerjit::device take cpu, cuda or cuda:N",
                          selector)};
}

/// The user expects that GPU's speed, and would otherwise get the CPU's without a word.
void say_if_unusable(const std::exception_ptr& absence) {
  try {
    std::rethrow_exception(absence);
  } catch (const backend::unusable_devices& cause) {
    const std::string line = fmt::format(
        "kerjit: running on the CPU ({}). Set KERJIT_DEVICE=cpu to choose it without this message.\n",
        cause.what());
    static_cast<void>(std::fputs(line.c_str(), stderr));
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the machine has no GPU
  }
}

}  // namespace

context::context(support::settings configuration, device_finder find_gpus)
    : settings_{std::move(configuration)},
      engine_{settings_, jit::toolchain::installed(
                             settings_, [this](jit::backend) { return cuda_driver_version_.load(); })} {
  families_[static_cast<int>(device_kind::cuda)].find = find_gpus ? std::move(find_gpus) : find_cuda_devices;
  families_[static_cast<int>(device_kind::cpu)].find = [this] { return find_cpu(settings_); };
}

context::~context() = default;

context& context::shared() {
  static auto* const instance = new context{jit::read_settings()};
  return *instance;
}

std::unique_ptr<device_state> context::open(std::unique_ptr<backend::device> found, device_state* original) {
  return std::make_unique<device_state>(
      *this, backend::profiling::wrap(std::move(found), settings_, engine_.events()), original);
}

std::unique_ptr<device_state> context::reopen(device_state& gpu) {
  for (auto& each : families_[static_cast<int>(device_kind::cuda)].find()) {
    if (each->limits().ordinal == gpu.limits().ordinal) return open(std::move(each), &gpu);
  }
  throw error{errc::feature_not_supported,
              fmt::format("cuda:{} is gone since its reset", gpu.limits().ordinal)};
}

context::family& context::search(device_kind kind) {
  family& members = families_[static_cast<int>(kind)];
  std::call_once(members.searched, [&] {
    try {
      for (auto& each : members.find()) {
        if (kind == device_kind::cuda) cuda_driver_version_ = each->limits().driver_version;
        members.found.push_back(open(std::move(each), nullptr));
      }
    } catch (const error&) {
      members.absence = std::current_exception();
    }
  });
  return members;
}

device_state& context::select(std::string_view selector) {
  if (selector.empty()) {
    const family& gpus = search(device_kind::cuda);
    // Where the CPU is missing too, it is the GPU's absence that needs explaining.
    if (!gpus.found.empty() || !KJ_WITH_CPU) return select("cuda");
    std::call_once(fell_back_, say_if_unusable, gpus.absence);
    return select("cpu");
  }
  const auto [kind, ordinal] = parse_selector(selector);
  const family& members = search(kind);
  if (members.found.empty()) std::rethrow_exception(members.absence);
  std::vector<int> usable;
  for (const auto& each : members.found) {
    if (!ordinal || std::cmp_equal(each->limits().ordinal, *ordinal)) return *each;
    usable.push_back(each->limits().ordinal);
  }
  throw error{
      errc::feature_not_supported,
      fmt::format("there is no device cuda:{} that kerjit can use, which takes sm_75 or later: it can use "
                  "cuda:{}",
                  ordinal.value_or(0), fmt::join(usable, ", cuda:"))};
}

std::vector<device_state*> context::devices() {
  std::vector<device_state*> all;
  for (const device_kind kind : {device_kind::cuda, device_kind::cpu}) {
    for (const auto& each : search(kind).found) all.push_back(each.get());
  }
  return all;
}

}  // namespace kerjit::runtime
