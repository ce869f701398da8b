#include "bench/cpu/peer_process.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>
#include <stdexcept>
#include <utility>

namespace kerjit::bench {

peer_process::peer_process(std::string label, const std::filesystem::path& prefix) : name{std::move(label)} {
  // Each runtime pins its threads, as is best for it, and keeps no cache of compiled kernels.
  std::vector<std::string> words{"env",
                                 "OCL_ICD_VENDORS=" + (prefix / "etc/OpenCL/vendors").string(),
                                 "POCL_AFFINITY=1",
                                 "POCL_KERNEL_CACHE=0",
                                 "SYCL_CPU_PLACES=cores",
                                 "SYCL_CPU_CU_AFFINITY=close",
                                 KJ_PEER_PROGRAM};
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  const int status = ::posix_spawnp(&child_, "env", &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (status != 0) throw std::runtime_error{"cannot start " KJ_PEER_PROGRAM};
  channel_ = ::fdopen(ends[0], "r");
}

peer_process::~peer_process() {
  static_cast<void>(std::fclose(channel_));
  ::waitpid(child_, nullptr, 0);
}

peer_process::first_run peer_process::ask(const std::string& request) {
  ::send(::fileno(channel_), (request + '\n').c_str(), request.size() + 1, MSG_NOSIGNAL);
  std::array<char, 128> line{};
  first_run answer{};
  if (std::fgets(line.data(), line.size(), channel_) == nullptr ||
      !(std::istringstream{line.data()} >> answer.seconds >> answer.checksum)) {
    throw std::runtime_error{name + " did not answer: " + request};
  }
  return answer;
}

peer_process::first_run peer_process::build(std::string_view file, const suite_case& each,
                                            std::size_t sub_group) {
  // Softmax gives each row to one sub-group.
  const auto scaled = [&](std::size_t items) {
    return each.kernel == "softmax" ? items / 32 * sub_group : items;
  };
  return ask(fmt::format("build {} {} {} {} {} {} {} {} {}", file, each.kernel, sub_group, each.n,
                         scaled(each.global[0]), each.global[1], scaled(each.local[0]), each.local[1],
                         each.elements));
}

}  // namespace kerjit::bench
