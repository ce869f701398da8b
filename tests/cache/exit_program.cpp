// A program that ends while kerjit is busy, in the way that its argument names. An alarm ends it if it hangs.
#include <kerjit/kerjit.hpp>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace kj = kerjit;

// NOLINTBEGIN(concurrency-mt-unsafe): exit is the subject
namespace {

auto make_slow(unsigned salt) {
  return kj::kernel{"slow", [salt](kj::item<1> i, kj::span<unsigned> x) {
                      for ([[maybe_unused]] const auto n : kj::loop(0, 3'000'000)) x[i] = x[i] * x[i] + salt;
                    }};
}

auto make_setter(unsigned value) {
  return kj::kernel{"set", [value](kj::item<1> i, kj::span<unsigned> x) { x[i] = value; }};
}

/// Prints what the kernel stored, or why it could not.
void try_setter(kj::queue& q, unsigned value) {
  try {
    const kj::buffer<unsigned> x{q, 1};
    q.launch(make_setter(value), kj::range{1}, x);
    std::printf("%u\n", q.read(x)[0]);
  } catch (const kj::error& failure) {
    std::puts(failure.what());
  }
}

int compiler_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::ifstream{task.path() / "comm"} >> name;
    count += name == "kerjit-compile" ? 1 : 0;
  }
  return count;
}

struct late_user {
  late_user() = default;
  late_user(const late_user&) = delete;
  late_user& operator=(const late_user&) = delete;
  ~late_user() {
    if (!q) return;
    for (const unsigned value : {1, 2, 3}) try_setter(*q, value);
    // The system lists a thread for a moment after it has been joined.
    while (compiler_threads() != 0) std::this_thread::yield();
  }

  std::optional<kj::queue> q;
};

// Constructed before the library's first use, so destroyed after everything that it set up.
late_user last_words;
kj::buffer<unsigned> global_buffer;
std::optional<decltype(make_slow(0))> global_kernel;
kj::graph global_graph;
kj::compilation global_compilation;

void start_work(kj::queue& q) {
  global_buffer = kj::buffer<unsigned>{q, {1}};
  global_kernel = make_slow(1);
  global_graph = q.record([&] { q.launch(*global_kernel, kj::range{1}, global_buffer); });
  for (int n = 0; n < 20; ++n) q.launch(global_graph);
}

void exit_on_thread(int delay_ms) {
  std::thread{[delay_ms] {
    std::this_thread::sleep_for(std::chrono::milliseconds{delay_ms});
    std::exit(0);
  }}.join();
}

}  // namespace

int main(int argc, char** argv) {
  alarm(120);
  const std::string way = argc > 1 ? argv[1] : "";
  std::vector<kj::untyped_kernel> guessed;
  for (unsigned n = 0; n < 60 && way.ends_with("-while-guessing"); ++n) guessed.push_back(make_slow(n));
  kj::queue q;
  if (way == "exit-while-guessing") exit_on_thread(std::stoi(argv[2]));
  if (way == "return-while-guessing") {
    try_setter(q, 1);
    return 0;
  }
  if (way == "exit-while-compiling") {
    global_compilation = q.precompile({make_slow(1), make_slow(2), make_slow(3)});
    exit_on_thread(std::stoi(argv[2]));
  }
  if (way == "set") {
    try_setter(q, std::stoi(argv[2]));
    return 0;
  }
  if (way.starts_with("set-late")) {
    if (argc > 2 && dlopen(argv[2], RTLD_NOW) == nullptr) return 2;
    // A GPU's driver shuts down among the static objects that are older than its first use.
    static late_user younger;
    (q.get_device().kind() == kj::device_kind::cpu ? last_words : younger).q = q;
    try_setter(q, 1);
    if (way == "set-late-on-thread") exit_on_thread(0);
    return 0;
  }
  start_work(q);
  if (way == "exit") std::exit(0);
  if (way == "exit-on-thread") exit_on_thread(0);
  if (way != "exit-in-child") return 0;
  if (fork() == 0) {
    alarm(120);
    std::exit(0);
  }
  int status = -1;
  wait(&status);
  q.wait();
  return status == 0 ? 0 : 1;
}
// NOLINTEND(concurrency-mt-unsafe)
