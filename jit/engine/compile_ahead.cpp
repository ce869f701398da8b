#include "jit/engine/compile_ahead.hpp"

#include <algorithm>
#include <utility>

#include "support/background_work.hpp"
#include "support/compiler_threads.hpp"

namespace kerjit::jit {

void compile_ahead::drop_if(const auto& is_useless) {
  const auto dropped = std::erase_if(tasks_, [&](const auto& each) {
    task& candidate = *each.second;
    if (!is_useless(candidate)) return false;
    candidate.demand = demand::none;
    return true;
  });
  if (dropped == 0) return;
  std::erase_if(queue_, [](const task_pointer& each) { return each->demand == demand::none; });
  changed_.notify_all();
}

compile_ahead::~compile_ahead() {
  std::unique_lock lock{mutex_};
  drop_if([](const task&) { return true; });
  changed_.wait(lock, [this] { return workers_ == 0; });
}

compile_ahead::task_pointer compile_ahead::find(const cache::digest& key) const {
  const auto found = tasks_.find(key);
  return found != tasks_.end() ? found->second : nullptr;
}

compile_ahead::task_pointer compile_ahead::add(const compile_job& job, bool is_guess, bool goes_alone) {
  const auto added = std::make_shared<task>(job.wanted.kernel, job, is_guess, goes_alone);
  added->job.wanted.kernel = nullptr;
  return tasks_[job.key] = added;
}

void compile_ahead::guess(std::span<const compile_job> jobs) {
  const std::scoped_lock lock{mutex_};
  drop_if([](const task& each) { return each.kernel.expired(); });
  for (const compile_job& job : jobs) {
    // The likeliest is needed soonest, and company would delay it.
    if (tasks_.size() < max_open_guesses && !find(job.key))
      queue_.push_back(add(job, true, &job == jobs.data()));
  }
  call_workers();
}

void compile_ahead::order(const compile_job& job) {
  const std::scoped_lock lock{mutex_};
  drop_if([](const task& each) { return each.kernel.expired(); });
  if (!find(job.key)) queue_.push_front(add(job, false, true));
  call_workers();
}

std::optional<compile_ahead::progress> compile_ahead::progress_of(const cache::digest& key) {
  const std::scoped_lock lock{mutex_};
  const task_pointer known = find(key);
  if (!known) return std::nullopt;
  // A fork sends the workers away.
  if (known->stage == stage::queued) call_workers();
  return progress{known->stage >= stage::compiled, known->failure};
}

demand_query compile_ahead::need(const compile_job& job, bool is_only_need) {
  std::unique_lock lock{mutex_};
  const task_pointer known = find(job.key);
  if (!known) return needed_now;
  // From here on only the caller drops it, as the caller may give up its own attempt in favour of it.
  known->is_guess = false;
  known->kernel = job.wanted.kernel;
  is_overtaken_ |= known->stage < stage::compiled;
  if (known->stage == stage::queued) drop_if([&](const task& each) { return &each == known.get(); });
  if (is_only_need && known->stage == stage::alone) {
    known->demand = demand::now;
    changed_.wait(lock, [&] { return known->stage != stage::alone || known->demand == demand::none; });
  }
  return [known] { return known->stage == stage::compiled ? demand::none : demand::now; };
}

std::optional<cache::program> compile_ahead::take(const compile_job& job) {
  const std::scoped_lock lock{mutex_};
  const task_pointer known = find(job.key);
  if (!known || known->stage != stage::compiled) return std::nullopt;
  auto& [taken, untaken] = *known->program;
  taken.entries.push_back(*std::ranges::find(untaken, job.key, &cache::entry::key));
  taken.entries.back().replaced_compiler = job.replaced_compiler;
  tasks_.erase(job.key);
  return taken;
}

void compile_ahead::forget(const compile_job& job) {
  const std::scoped_lock lock{mutex_};
  drop_if([&](const task& each) {
    return each.job.key == job.key || (each.is_guess && each.kernel.lock() == job.wanted.kernel);
  });
}

/// Each worker calls the next, so no more start than there are programs.
void compile_ahead::call_workers() {
  // The program, and the compilations that it waits for, keep the other half.
  const auto is_staffed = [this] {
    return workers_ >= std::max<std::size_t>(support::usable_cores() / 2, 1);
  };
  if (queue_.empty() || is_staffed() || support::background_must_stop()) return;
  if (support::start_in_background([this] { work(); })) ++workers_;
}

/// As small as is worth a run of the compiler, so that it is soon ready and soon given up.
std::vector<compile_job> compile_ahead::next_program() {
  // The launches will compile about so many themselves before a program can end, so those go last.
  constexpr std::ptrdiff_t lead = 3;
  if (std::exchange(is_overtaken_, false) && std::ssize(queue_) > lead && queue_.front()->is_guess)
    std::ranges::rotate(queue_, queue_.begin() + lead);

  std::vector<compile_job> jobs;
  std::size_t total_work = 0;
  while (!queue_.empty()) {
    const task_pointer next = queue_.front();
    const target& for_target = next->job.wanted.target;
    if (!jobs.empty() && (next->goes_alone || for_target != jobs.front().wanted.target)) break;
    queue_.pop_front();
    compile_job job = next->job;
    job.wanted.kernel = next->kernel.lock();
    if (!job.wanted.kernel) {
      tasks_.erase(job.key);
      continue;
    }
    job.demand = [next] { return support::background_must_stop() ? demand::none : next->demand.load(); };
    next->stage = stage::in_company;
    total_work += work_of(job);
    jobs.push_back(std::move(job));
    if (next->goes_alone || total_work >= traits_of(for_target.backend).least_work_per_program) break;
  }
  if (jobs.size() == 1) find(jobs.front().key)->stage = stage::alone;
  return jobs;
}

void compile_ahead::finish(cache::program compiled) {
  const std::scoped_lock lock{mutex_};
  log_.trace_compile(compiled, "compile ahead");
  const auto program = std::make_shared<finished_program>();
  program->untaken = std::exchange(compiled.entries, {});
  program->taken = std::move(compiled);
  for (const cache::entry& each : program->untaken) {
    const task_pointer known = find(each.key);
    if (!known || known->stage == stage::queued) continue;
    known->program = program;
    known->failure = nullptr;
    known->stage = stage::compiled;
  }
  changed_.notify_all();
}

void compile_ahead::fail(const compile_job& job, std::exception_ptr failure) {
  const std::scoped_lock lock{mutex_};
  // Being given up says nothing about the kernel.
  if (job.demand() == demand::none) {
    drop_if([&](const task& each) { return each.job.key == job.key && each.stage != stage::compiled; });
  } else if (const task_pointer known = find(job.key); known && known->stage != stage::compiled) {
    known->failure = std::move(failure);
    known->stage = stage::failed;
    changed_.notify_all();
  }
}

void compile_ahead::work() noexcept {
  std::unique_lock lock{mutex_};
  try {
    const compile_listener listener{
        .compiled = [this](cache::program compiled) { finish(std::move(compiled)); },
        .failed = [this](const compile_job& job, std::exception_ptr cause) { fail(job, std::move(cause)); }};
    while (!queue_.empty() && !support::background_must_stop()) {
      const std::vector<compile_job> jobs = next_program();
      call_workers();
      lock.unlock();
      compile_here(jobs, compilers_, configuration_, listener);
      lock.lock();
    }
  } catch (...) {
    // Memory has run out. Whoever needs one of the variants will compile it.
    if (!lock) lock.lock();
    drop_if([](const task& each) { return each.stage != stage::compiled; });
  }
  --workers_;
  changed_.notify_all();
}

}  // namespace kerjit::jit
