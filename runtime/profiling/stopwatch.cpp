#include "runtime/profiling/stopwatch.hpp"

#include <algorithm>

namespace kerjit::backend::profiling {
namespace {

using clock = support::event_log::clock;

clock::duration between(const event& start, const event& end) {
  return std::chrono::duration_cast<clock::duration>(std::chrono::duration<double>{end.seconds_since(start)});
}

}  // namespace

clock_origin::clock_origin(device& on) {
  const std::unique_ptr<stream> idle = on.make_stream();
  mark = idle->mark(true);
  idle->wait();
  time = clock::now();
}

void stopwatch::add(description what, std::shared_ptr<event> start, std::shared_ptr<event> end) {
  const std::scoped_lock lock{mutex_};
  laps_.push_back({std::move(what), std::move(start), std::move(end)});
}

void stopwatch::collect_all() {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<event> last = laps_.empty() ? nullptr : laps_.back().end;
  lock.unlock();
  if (last) last->wait();
  collect();
}

void stopwatch::collect() {
  const std::scoped_lock lock{mutex_};
  for (; !laps_.empty() && laps_.front().end->is_complete(); laps_.pop_front()) {
    const lap& done = laps_.front();
    if (!track_) track_ = out_.add_track("queue");
    // CUDA's times are floats, whose rounding must not make two commands overlap.
    const clock::time_point start = std::max(last_end_, origin_.time + between(*origin_.mark, *done.start));
    last_end_ = start + between(*done.start, *done.end);
    out_.trace({done.what.category, done.what.name, start, last_end_, done.what.details}, *track_);
  }
}

}  // namespace kerjit::backend::profiling
