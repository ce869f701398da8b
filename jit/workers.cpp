#include "jit/workers.hpp"

#include <pthread.h>
#include <sched.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <exception>
#include <system_error>
#include <vector>

#include "jit/default_arithmetic.hpp"

namespace kerjit::jit {
namespace {

constexpr std::size_t worker_stack_bytes = 128UL << 20;  // Address space: only what is touched is memory.

struct work_list {
  const std::function<void(std::size_t)>* work;
  std::vector<std::exception_ptr> failures;
  std::atomic<std::size_t> next{0};
};

void* drain(void* argument) {
  // The application's handlers stay on its own threads, and a write past RLIMIT_FSIZE merely fails.
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  pthread_setname_np(pthread_self(), "kerjit-compile");

  const default_arithmetic folding;
  work_list& list = *static_cast<work_list*>(argument);
  for (std::size_t n = list.next++; n < list.failures.size(); n = list.next++) {
    try {
      (*list.work)(n);
    } catch (...) {
      list.failures[n] = std::current_exception();
    }
  }
  return nullptr;
}

}  // namespace

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

void run_on_workers(std::size_t count, const std::function<void(std::size_t)>& work) {
  work_list list{&work, std::vector<std::exception_ptr>(count)};
  std::vector<pthread_t> threads(std::min(count, usable_cores()));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, worker_stack_bytes);
  std::size_t started = 0;
  int refusal = 0;
  while (started < threads.size() && refusal == 0) {
    refusal = pthread_create(&threads[started], &attributes, drain, &list);
    if (refusal == 0) ++started;
  }
  pthread_attr_destroy(&attributes);
  for (std::size_t n = 0; n < started; ++n) pthread_join(threads[n], nullptr);

  if (started == 0 && refusal != 0) {
    throw error{errc::build,
                "cannot start a thread to compile on: " + std::generic_category().message(refusal)};
  }
  for (const std::exception_ptr& failure : list.failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace kerjit::jit
