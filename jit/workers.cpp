#include "jit/workers.hpp"

#include <pthread.h>
#include <sched.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <vector>

#include "jit/default_arithmetic.hpp"

namespace kerjit::jit {
namespace {

constexpr std::size_t worker_stack_bytes = 128UL << 20;  // Address space: only what is touched is memory.

struct work_list {
  void drain() {
    for (std::size_t n = next++; n < failures.size(); n = next++) {
      try {
        (*work)(n);
      } catch (...) {
        failures[n] = std::current_exception();
      }
    }
  }

  const std::function<void(std::size_t)>* work;
  std::vector<std::exception_ptr> failures;
  std::atomic<std::size_t> next{0};
  std::size_t helpers = 0;  ///< Guarded by the crew's mutex.
};

/// Keeps up to one idle thread for each core, because NVRTC leaks on every thread that has used it.
class crew {
 public:
  /// It is never destroyed. A forked child has none of its threads, and gets a new one.
  static crew& of_this_process() {
    static crew* current = [] {
      pthread_atfork(nullptr, nullptr, [] { current = new crew{current}; });
      return new crew{nullptr};
    }();
    return *current;
  }

  void run(work_list& list, std::size_t threads) {
    std::unique_lock lock{mutex_};
    list.helpers = std::min(threads, idle_);
    idle_ -= list.helpers;
    for (; list.helpers < threads; ++list.helpers) {
      const int refusal = start_thread();
      if (refusal == 0) continue;
      if (list.helpers > 0) break;
      throw error{errc::build,
                  "cannot start a thread to compile on: " + std::generic_category().message(refusal)};
    }
    calls_.insert(calls_.end(), list.helpers, &list);
    for (std::size_t n = 0; n < list.helpers; ++n) called_.notify_one();
    finished_.wait(lock, [&] { return list.helpers == 0; });
  }

 private:
  explicit crew(const crew* parents) : parents_{parents} {}

  int start_thread() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, worker_stack_bytes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    const auto body = [](void* self) -> void* {
      static_cast<crew*>(self)->serve();
      return nullptr;
    };
    pthread_t thread{};
    const int refusal = pthread_create(&thread, &attributes, body, this);
    pthread_attr_destroy(&attributes);
    return refusal;
  }

  void serve() {
    // The application's handlers stay on its own threads, and a write past RLIMIT_FSIZE merely fails.
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    pthread_setname_np(pthread_self(), "kerjit-compile");
    const default_arithmetic folding;

    for (std::unique_lock lock{mutex_};; ++idle_) {
      called_.wait(lock, [this] { return !calls_.empty(); });
      work_list& list = *calls_.front();
      calls_.pop_front();
      lock.unlock();
      list.drain();
      lock.lock();
      if (--list.helpers == 0) finished_.notify_all();
      if (idle_ >= usable_cores()) return;
    }
  }

  [[maybe_unused]] const crew* parents_;  ///< Its locks may be held, so it is kept as it is.
  std::mutex mutex_;
  std::condition_variable called_;
  std::condition_variable finished_;
  std::deque<work_list*> calls_;  ///< One for each thread that is wanted.
  std::size_t idle_ = 0;          ///< Less those that have been called.
};

}  // namespace

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

void run_on_workers(std::size_t count, const std::function<void(std::size_t)>& work) {
  work_list list{&work, std::vector<std::exception_ptr>(count)};
  crew::of_this_process().run(list, std::min(count, usable_cores()));
  for (const std::exception_ptr& failure : list.failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace kerjit::jit
