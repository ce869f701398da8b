#include "jit/cuda/nvrtc_search.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>

#include <array>
#include <memory>
#include <vector>

#include "jit/cache/digest.hpp"
#include "jit/cache/file.hpp"
#include "support/settings.hpp"

namespace kerjit::jit::cuda {
namespace {

namespace fs = std::filesystem;

/// In order of preference.
std::vector<std::string> library_names(int driver_version) {
  std::vector<std::string> names;
  for (const int release : {13, 12}) {
    if (can_load(driver_version, release)) names.push_back(fmt::format("libnvrtc.so.{}", release));
  }
  return names;
}

/// Where the dynamic loader looks: LD_LIBRARY_PATH, the program's run path and the system's folders.
std::vector<std::string> loader_folders() {
  const std::unique_ptr<void, int (*)(void*)> program{::dlopen(nullptr, RTLD_LAZY), ::dlclose};
  Dl_serinfo size{};
  ::dlinfo(program.get(), RTLD_DI_SERINFOSIZE, &size);
  std::vector<Dl_serinfo> storage(size.dls_size / sizeof size + 1, size);
  ::dlinfo(program.get(), RTLD_DI_SERINFO, storage.data());
  std::vector<std::string> folders;
  for (const Dl_serpath& path : std::span{&storage[0].dls_serpath[0], size.dls_cnt}) {
    folders.emplace_back(path.dls_name);
  }
  return folders;
}

/// In order of preference. They may hold wildcards.
std::vector<std::string> usual_folders() {
  std::vector<std::string> folders;
  const auto add_prefix = [&](const std::string& prefix, std::initializer_list<const char*> below) {
    if (prefix.empty()) return;
    for (const char* folder : below) folders.push_back(prefix + '/' + folder);
  };
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    add_prefix(support::environment_variable(variable), {"lib64", "lib"});
  }
  for (std::string& folder : loader_folders()) folders.push_back(std::move(folder));
  add_prefix(KJ_CUDA_ROOT, {"lib64", "lib"});
  add_prefix(support::environment_variable("CONDA_PREFIX"), {"lib"});
  for (const char* toolkit : {"/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*"})
    add_prefix(toolkit, {"lib64"});
  // Where pip puts NVIDIA's wheels.
  const std::string home = support::environment_variable("HOME");
  for (const std::string& prefix :
       {support::environment_variable("VIRTUAL_ENV"), support::environment_variable("CONDA_PREFIX"),
        home.empty() ? home : home + "/.local", std::string{"/usr/local"}}) {
    add_prefix(prefix, {"lib/python3*/*-packages/nvidia/*/lib"});
  }
  return folders;
}

fs::path find_library(const std::vector<std::string>& names, const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      glob_t matches{};
      const std::unique_ptr<glob_t, void (*)(glob_t*)> owner{&matches, ::globfree};
      // NOLINTNEXTLINE(concurrency-mt-unsafe): only tilde expansion is, which is not asked for.
      if (::glob(fmt::format("{}/{}", folder, name).c_str(), 0, nullptr, &matches) != 0) continue;
      return matches.gl_pathv[matches.gl_pathc - 1];
    }
  }
  return {};
}

/// The first pages hold the addresses of the exported functions, which differ between any two releases.
std::string identity_of(const fs::path& library) {
  const cache::file in{library, O_RDONLY | O_NONBLOCK};
  const std::string fingerprint = cache::digest::of(in.read(16UL << 10)).hex().substr(0, 12);
  return fmt::format("NVRTC {} ({} bytes)", fingerprint, in.status().st_size);
}

}  // namespace

std::string describe_driver(int driver_version) {
  return fmt::format("the driver is for CUDA {}.{}", driver_version / 1000, driver_version % 1000 / 10);
}

std::string how_to_install_nvrtc(int driver_version) {
  const std::string_view suffix = can_load(driver_version, 13) ? "" : "-cu12";
  return fmt::format("run `pip install nvidia-cuda-nvrtc{}`{}", suffix,
                     driver_version == 0 ? " (nvidia-cuda-nvrtc-cu12 for a driver before R580)" : "");
}

nvrtc_location find_nvrtc(const fs::path& given, int driver_version) {
  std::error_code unreadable;
  nvrtc_location found;
  found.remedy = how_to_install_nvrtc(driver_version);
  if (given.empty() || fs::is_directory(given, unreadable)) {
    const std::vector<std::string> folders = given.empty() ? usual_folders() : std::vector{given.string()};
    const std::vector<std::string> names = library_names(driver_version);
    found.library = find_library(names, folders);
    found.looked_for = fmt::format("{} in {}", fmt::join(names, " and "), fmt::join(folders, ", "));
    if (names != library_names(0)) {
      found.looked_for +=
          fmt::format(" ({}, and cannot load the code of a later NVRTC)", describe_driver(driver_version));
    }
  } else {
    found.library = given;
    found.looked_for = given.string();
  }
  if (!given.empty()) found.looked_for += ", as KERJIT_NVRTC says";
  try {
    if (!found.library.empty()) found.identity = identity_of(found.library);
  } catch (const std::system_error& failure) {
    found.looked_for += fmt::format(" ({})", failure.what());
    found.library.clear();
  }
  return found;
}

}  // namespace kerjit::jit::cuda
