#include "tests/system/random_work.hpp"

#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <numeric>
#include <random>

namespace kerjit::test {
namespace {

using word = std::uint32_t;
constexpr int words = 1 << 14;
constexpr int slack = 256;  ///< A program is run again this much further on, or less.

enum class action { blend, in_place, reverse, slow, raw, tally, copy, fill, event };

struct step {
  action what;
  int to;
  int from;  ///< Apart from `to`.
  int count;
};

/// Each slow launch first spends tens of microseconds squaring its salt.
constexpr int delay_rounds = 4000;

class device_side {
 public:
  explicit device_side(const device& on) : q{on}, memory{q, words + slack} {}

  void run(const step& s, int shift, word salt) {
    const view<word> to = memory.subspan(s.to + shift, s.count);
    const view<word> from = memory.subspan(s.from + shift, s.count);
    switch (s.what) {
      case action::blend: return q.launch(blend_, range{s.count}, to, from, salt);
      case action::in_place: return q.launch(blend_, range{s.count}, to, to, salt);
      case action::reverse: return q.launch(reverse_, nd_range{s.count / 16 * 16, 16}, to, from, salt);
      case action::slow: return q.launch(slow_, range{s.count}, to, from, salt, delay_rounds);
      case action::raw: return q.launch(raw_, range{s.count}, to.data(), from.data());
      case action::tally: return q.launch(tally_, range{s.count}, to.subspan(0, 4), from);
      case action::copy: return q.copy(from, to);
      case action::fill: return q.fill(to.subspan(0, 3), salt);
      case action::event: return q.wait_for(q.record_event());
    }
  }

  queue q;
  buffer<word> memory;

 private:
  kernel<void(item<1>, span<word>, span<const word>, var<word>)> blend_{
      "blend", [](item<1> i, span<word> to, span<const word> from, var<word> salt) {
        to[i] = to[i] * 4U + from[i] + salt;
      }};
  kernel<void(nd_item<1>, span<word>, span<const word>, var<word>)> reverse_{
      "reverse", [](nd_item<1> it, span<word> to, span<const word> from, var<word> salt) {
        to[it.get_global_id(0)] = from[from.size() - 1 - it.get_global_id(0)] ^ salt;
      }};
  kernel<void(item<1>, span<word>, span<const word>, var<word>, var<int>)> slow_{
      "slow", [](item<1> i, span<word> to, span<const word> from, var<word> salt, var<int> rounds) {
        var<word> x = salt;
        for ([[maybe_unused]] const auto round : loop(0, rounds)) x = x * x + 12345U;
        to[i] += from[(i + x) % from.size()];
      }};
  kernel<void(item<1>, ptr<word>, ptr<const word>)> raw_{
      "raw", [](item<1> i, ptr<word> to, ptr<const word> from) { to[i] -= from[i]; }};
  kernel<void(item<1>, span<word>, span<const word>)> tally_{
      "tally",
      [](item<1> i, span<word> to, span<const word> from) { atomic_ref{to[i % 4]}.fetch_add(from[i]); }};
};

void run_on_host(std::vector<word>& memory, const step& s, int shift, word salt) {
  word* const to = &memory[s.to + shift];
  const word* const from = s.what == action::in_place ? to : &memory[s.from + shift];
  word x = salt;
  for (int round = 0; s.what == action::slow && round < delay_rounds; ++round) x = x * x + 12345U;
  for (int i = 0; i < s.count; ++i) {
    switch (s.what) {
      case action::blend:
      case action::in_place: to[i] = to[i] * 4U + from[i] + salt; break;
      case action::reverse: to[i] = i < s.count / 16 * 16 ? from[s.count - 1 - i] ^ salt : to[i]; break;
      case action::slow: to[i] += from[(std::int64_t{i} + x) % s.count]; break;
      case action::raw: to[i] -= from[i]; break;
      case action::tally: to[i % 4] += from[i]; break;
      case action::copy: to[i] = from[i]; break;
      case action::fill: to[i] = i < 3 ? salt : to[i]; break;
      case action::event: break;
    }
  }
}

/// Views are small beside the memory, so that launches with and without hazards are both common.
std::vector<step> random_program(std::mt19937& random, bool with_events) {
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  std::discrete_distribution<int> pick{{30, 10, 15, 15, 2, 5, 3, 2, with_events ? 2.0 : 0.0}};
  std::vector<step> program;
  while (program.size() < 60) {
    if (below(60) == 0) {
      // Enough independent launches for a graph to run them side by side.
      const int start = below(words / 2);
      for (int n = 0, count = 16 + below(20); n < count; ++n) {
        program.push_back(
            {below(4) == 0 ? action::slow : action::blend, start + 200 * n, start + 200 * n + 100, 100});
      }
    }
    step s{static_cast<action>(pick(random)), 0, 0, 16 + below(below(2) == 0 ? 100 : 2000)};
    while (std::abs(s.to - s.from) < s.count) {
      s.to = below(words - s.count);
      s.from = below(words - s.count);
    }
    program.push_back(s);
  }
  return program;
}

}  // namespace

int count_wrong_results(const device& on, submission how, int launches) {
  std::mt19937 random{static_cast<unsigned>(how)};
  device_side side{on};
  std::vector<word> expected(words + slack);
  std::generate(expected.begin(), expected.end(), std::ref(random));
  side.q.copy(expected, side.memory);
  graph recorded = side.q.record([] {});
  int wrong = 0;
  for (int programs = 1; launches > 0; ++programs) {
    // A queue makes graphs of only so many recent batches.
    if (how == submission::batched && programs % 16 == 0) side.q = queue{on};
    const std::vector<step> program = random_program(random, how != submission::recorded);
    // A batch is run as it comes, then built, then patched.
    for (int repeat = 0; repeat < 4; ++repeat) {
      const int shift = repeat * slack / 4;
      const word salt = random();
      const auto work = [&] {
        for (const step& s : program) side.run(s, shift, salt);
      };
      switch (how) {
        case submission::direct: work(); break;
        case submission::batched: side.q.batch(work); break;
        case submission::recorded:
          recorded.update(work);
          side.q.launch(recorded);
          break;
      }
      for (const step& s : program) run_on_host(expected, s, shift, salt);
      launches -= static_cast<int>(
          std::ranges::count_if(program, [](const step& s) { return s.what < action::copy; }));
      if (repeat % 2 == 0) continue;
      std::vector<word> found = side.q.read(side.memory);
      wrong += found != expected ? 1 : 0;
      expected = std::move(found);
    }
  }
  return wrong;
}

}  // namespace kerjit::test
