// Compiles variants in the background, and holds them until they are needed. Only then do they reach the
// caches and the statistics, which so stay as they would be without it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "jit/engine/compile_log.hpp"
#include "jit/engine/compile_together.hpp"

namespace kerjit::jit {

/// Thread-safe. It keeps no kernel alive, except while it compiles it.
class compile_ahead {
 public:
  /// No more are guessed while so many guesses have not been needed, and their kernels live.
  static constexpr std::size_t max_open_guesses = 128;

  struct progress {
    bool is_finished = false;
    std::exception_ptr failure;
  };

  compile_ahead(const toolchain& compilers, const support::settings& configuration, const compile_log& log)
      : compilers_{compilers}, configuration_{configuration}, log_{log} {}
  compile_ahead(const compile_ahead&) = delete;
  compile_ahead& operator=(const compile_ahead&) = delete;
  /// Gives up its work, and waits for that to stop.
  ~compile_ahead();

  /// The likeliest first. Their compiler must have been prepared, here and in `order`.
  void guess(std::span<const compile_job> jobs);
  /// Compiles it by itself and before any guess, unless it is known already.
  void order(const compile_job& job);

  /// Nothing if it is not known.
  std::optional<progress> progress_of(const cache::digest& key);

  /// For a job that is needed now. If it is all that the caller needs, waits while it is being compiled by
  /// itself, as starting again could not be sooner. Returns how much the caller should want to compile it:
  /// not at all, once `take` would succeed.
  demand_query need(const compile_job& job, bool is_only_need);
  /// Its program, if that is ready, with the entries that have been taken so far. This one is the last.
  std::optional<cache::program> take(const compile_job& job);
  /// Drops this job, and the other guesses about its kernel, which have turned out wrong.
  void forget(const compile_job& job);

 private:
  enum class stage : std::uint8_t { queued, in_company, alone, compiled, failed };

  struct finished_program {
    cache::program taken;
    std::vector<cache::entry> untaken;
  };

  struct task {
    std::weak_ptr<const canonical_kernel> kernel;
    compile_job job;  ///< Without its kernel.
    bool is_guess;
    bool goes_alone;
    std::atomic<compile_ahead::stage> stage = stage::queued;
    std::atomic<jit::demand> demand = demand::later;
    std::shared_ptr<finished_program> program = nullptr;
    std::exception_ptr failure = nullptr;
  };
  using task_pointer = std::shared_ptr<task>;

  void work() noexcept;
  void finish(cache::program compiled);
  void fail(const compile_job& job, std::exception_ptr failure);

  // These need the lock.
  task_pointer add(const compile_job& job, bool is_guess, bool goes_alone);
  [[nodiscard]] task_pointer find(const cache::digest& key) const;
  void drop_if(const auto& is_useless);
  void call_workers();
  std::vector<compile_job> next_program();

  const toolchain& compilers_;
  const support::settings& configuration_;
  const compile_log& log_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<cache::digest, task_pointer> tasks_;
  std::deque<task_pointer> queue_;
  std::size_t workers_ = 0;
  bool is_overtaken_ = false;  ///< Since the last program began, a guess was needed before it was ready.
};

}  // namespace kerjit::jit
