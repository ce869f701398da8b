#include "support/compiler_threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "support/default_arithmetic.hpp"
#include "support/process.hpp"

namespace kerjit::support {
namespace {

constexpr std::size_t worker_stack_bytes = 128UL << 20;  // Address space: only what is touched is memory.

void join(const std::vector<pthread_t>& threads) {
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
}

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
  // Guarded by the crew's mutex.
  std::size_t helpers = 0;
  std::vector<pthread_t> leavers = {};  ///< Helpers that end after this work, for its caller to join.
};

/// Keeps up to one idle thread for each core, because NVRTC leaks on every thread that has used it.
class crew {
 public:
  /// It is never destroyed. A forked child has none of its threads, and gets a new one.
  static crew& of_this_process() {
    static std::atomic<crew*> current = nullptr;
    crew* seen = current;
    if (seen != nullptr && seen->generation_ == process_generation()) return *seen;
    std::unique_ptr<crew> fresh{new crew{seen}};
    if (!current.compare_exchange_strong(seen, fresh.get())) return *seen;
    watch_for_exit();
    return *fresh.release();
  }

  void run(work_list& list, std::size_t threads) {
    std::unique_lock lock{mutex_};
    list.helpers = is_disbanded_ ? 0 : std::min(threads, idle_);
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
    lock.unlock();
    join(list.leavers);
  }

  bool post(std::function<void()> work) {
    const std::scoped_lock lock{mutex_};
    if (is_disbanded_ || (idle_ == 0 && start_thread() != 0)) return false;
    posts_.push_back(std::move(work));
    if (idle_ != 0) --idle_;
    called_.notify_one();
    return true;
  }

  void disband() {
    std::unique_lock lock{mutex_};
    is_disbanded_ = true;
    idle_ = 0;
    const std::vector<pthread_t> all = std::exchange(threads_, {});
    called_.notify_all();
    lock.unlock();
    join(all);
  }

 private:
  explicit crew(const crew* parents) : parents_{parents} {}

  int start_thread() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, worker_stack_bytes);
    const auto body = [](void* self) -> void* {
      static_cast<crew*>(self)->serve();
      return nullptr;
    };
    pthread_t thread{};
    const int refusal = pthread_create(&thread, &attributes, body, this);
    pthread_attr_destroy(&attributes);
    if (refusal == 0) threads_.push_back(thread);
    return refusal;
  }

  void run_post(std::unique_lock<std::mutex>& lock) {
    const std::function<void()> work = std::move(posts_.front());
    posts_.pop_front();
    lock.unlock();
    work();
    lock.lock();
  }

  void serve() {
    // The application's handlers stay on its own threads, and a write past RLIMIT_FSIZE merely fails.
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    pthread_setname_np(pthread_self(), "kerjit-compile");
    const default_arithmetic folding;
    mark_thread_as_awaited();

    for (std::unique_lock lock{mutex_};; ++idle_) {
      called_.wait(lock, [this] { return !calls_.empty() || !posts_.empty() || is_disbanded_; });
      if (calls_.empty()) {
        if (posts_.empty()) return;
        // Nobody would join this thread if it ended afterwards, so it stays.
        run_post(lock);
        continue;
      }
      work_list& list = *calls_.front();
      calls_.pop_front();
      lock.unlock();
      list.drain();
      lock.lock();
      if (--list.helpers == 0) finished_.notify_all();
      if (!is_disbanded_ && idle_ < usable_cores()) continue;
      if (std::erase(threads_, pthread_self()) != 0) list.leavers.push_back(pthread_self());
      return;
    }
  }

  [[maybe_unused]] const crew* parents_;  ///< Its locks may be held, so it is kept as it is.
  const unsigned generation_ = process_generation();
  std::mutex mutex_;
  std::condition_variable called_;
  std::condition_variable finished_;
  std::deque<work_list*> calls_;             ///< One for each thread that is wanted.
  std::deque<std::function<void()>> posts_;  ///< Likewise.
  std::size_t idle_ = 0;                     ///< Less those that have been called.
  std::vector<pthread_t> threads_;           ///< Those that nobody is joining yet.
  bool is_disbanded_ = false;
};

/// Exit waits for the work that has been given out, and ends the threads. Later work gets threads for itself
/// alone.
[[gnu::constructor]] void disband_at_exit() {
  join_at_exit([] { crew::of_this_process().disband(); });
}

}  // namespace

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

void run_on_compiler_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  work_list list{&work, std::vector<std::exception_ptr>(count)};
  crew::of_this_process().run(list, std::min(count, usable_cores()));
  for (const std::exception_ptr& failure : list.failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

bool post_to_compiler_thread(std::function<void()> work) {
  return crew::of_this_process().post(std::move(work));
}

}  // namespace kerjit::support
