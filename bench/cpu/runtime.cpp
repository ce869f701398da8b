// Chains of launches in each of the ways to submit them, copies, fills and allocation, on the CPU.
#include <fmt/core.h>
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <memory>
#include <numeric>

#include "bench/cpu/openmp_runtime.hpp"
#include "bench/support/cpu_race.hpp"

namespace kerjit::bench {
namespace {

namespace peer = openmp_runtime;

class comparison {
 public:
  comparison(queue& q, report& results, std::size_t count) : q_{q}, results_{results}, count_{count} {
    std::iota(host_.begin(), host_.end(), 0.0F);
    q_.copy(host_, a_);
    q_.copy(host_, b_);
  }

  /// Each step reads what the one before it wrote.
  void chains() {
    static const kernel step{"step", [](item<1> i, span<float> to, span<const float> from, var<float> scale) {
                               to[i] = from[i] * scale + 1.0F;
                             }};
    const int steps = count_ < 10'000'000 ? 100 : 2;
    const auto chain = [&](const auto& one_step) {
      for (int n = 0; n < steps; ++n) n % 2 == 0 ? one_step(b_, a_) : one_step(a_, b_);
    };
    const auto launches = [&] {
      chain([&](auto& to, auto& from) { q_.launch(step, range{count_}, to, from, 0.5F); });
    };
    const auto expressions = [&] { chain([&](auto& to, auto& from) { q_.assign(to, from * 0.5F + 1.0F); }); };
    const auto loops = [&](bool all) {
      chain([&](auto& to, auto& from) { peer::step(all, to.data(), from.data(), 0.5F, count_); });
    };
    const graph recorded = q_.record(launches);
    const auto time_chain = [&](std::string_view way, const std::function<void()>& ours) {
      time({fmt::format("a step of a chain, {}", way), 2.0 * steps, ours, loops, "a plain loop", true, steps},
           a_);
    };
    time_chain("direct", launches);
    time_chain("batch", [&] { q_.batch(launches); });
    time_chain("graph", [&] { q_.launch(recorded); });
    time_chain("array expression", expressions);
  }

  void transfers() {
    const auto copying = [&](float* to, const float* from) {
      return [=, this](bool all) { peer::copy(all, to, from, count_); };
    };
    time({"copy between buffers", 2, [&] { q_.copy(a_, b_); }, copying(b_.data(), a_.data()), "memcpy"}, b_);
    time({"copy from a vector", 2, [&] { q_.copy(host_, b_); }, copying(b_.data(), host_.data()), "memcpy"},
         b_);
    std::vector<float> copied(count_);
    time({"copy to a vector", 2, [&] { q_.copy(a_, copied); }, copying(copied.data(), a_.data()), "memcpy"},
         {copied.data(), count_});
    time({"read into a new vector", 2, [&] { copied = q_.read(a_); },
          [&](bool /*all*/) { copied = std::vector(a_.data(), a_.data() + count_); }, "std::vector", false});
    time({"fill", 1, [&] { q_.fill(b_, 1.5F); }, [&](bool all) { peer::fill(all, b_.data(), 1.5F, count_); },
          "std::fill"},
         b_);
  }

  void allocation() {
    const auto allocate = [&] { return std::make_unique_for_overwrite<float[]>(count_); };
    time({"allocate and free", 0, [&] { const buffer<float> unused{q_, count_}; },
          [&](bool /*all*/) { peer::fill(false, allocate().get(), 0, 0); }, "new and delete", false});
    time({"allocate, fill and free", 1, [&] { q_.fill(buffer<float>{q_, count_}, 1.5F); },
          [&](bool all) { peer::fill(all, allocate().get(), 1.5F, count_); }, "new and std::fill"});
  }

 private:
  /// Here `pair.bytes` counts arrays, and `pair.ours` need not wait. Both sides must leave the same
  /// `written`.
  void time(cpu_race pair, const view<float>& written = {}) {
    pair.name = fmt::format("{}, {} floats", pair.name, count_);
    if (!results_.wants(pair.name)) return;
    pair.bytes *= static_cast<double>(a_.size_bytes());
    pair.ours = [this, work = pair.ours] {
      work();
      q_.wait();
    };
    const auto result_of = [&](const std::function<void()>& work) {
      q_.fill(written, -1e30F);
      q_.wait();
      work();
      return q_.read(written);
    };
    require(result_of(pair.ours) == result_of([&] { pair.theirs(true); }), pair.name);
    race(results_, pair);
  }

  queue& q_;
  report& results_;
  std::size_t count_;
  std::vector<float> host_ = std::vector<float>(count_);
  buffer<float> a_{q_, count_};
  buffer<float> b_{q_, count_};
};

void measure(report& results) {
  queue q{results.open("cpu")};
  for (const std::size_t count : {3001, 50'021, 700'001, 40'000'003}) {
    comparison each{q, results, count};
    each.transfers();
    each.allocation();
    each.chains();
  }
}

}  // namespace
}  // namespace kerjit::bench

int main(int argc, char** argv) {
  return kerjit::bench::run("Launches, copies and allocation", argc, argv, kerjit::bench::measure);
}
