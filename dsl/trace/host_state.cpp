#include "dsl/trace/host_state.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_set>
#include <utility>

#include "dsl/trace/culprit.hpp"

namespace kerjit::trace {
namespace {

/// The runs are bounded by the calls that they make, in all: so many before the real trace, and after it so
/// many or that many times its own.
constexpr std::size_t calls_before = 10'000;
constexpr std::size_t calls_after = 400'000;
constexpr std::size_t traces_after = 4;
/// What a run costs besides its calls.
constexpr std::size_t calls_per_run = 30;
constexpr int most_passes = 4;
/// Some milliseconds, for a loop that a plain counter may be meant to end.
constexpr std::size_t calls_for_a_counter = 100'000;

using names = std::unordered_set<std::uint64_t>;

/// Runs one part and those around it, and no other that C++ could skip.
route towards(const std::vector<part>& parts, std::uint32_t goal, bool takes_an_arm) {
  names around;
  for (; goal != part::none; goal = parts[goal].parent) around.insert(parts[goal].name);
  return {[around = std::move(around)](const part& p) { return int{around.contains(p.name)}; }, takes_an_arm};
}

class examiner {
 public:
  explicit examiner(const subject& lambda) : lambda_{lambda}, takes_an_arm_{!lambda.traits.has_captures} {}

  std::unique_ptr<tracer> run() && {
    explore();
    for (const call_log& earlier : earlier_) require_same(earlier, part::none, takes_an_arm_);
    spent_ = 0;
    budget_ = std::max(calls_after, traces_after * real_->log.size());
    exempt_ = first_arm();
    repeat_parts();
    if (!has_explored_all_) skip_parts();
    // Only now: more passes with a host index that has not shown yet could leave its array.
    repeat_loops(most_passes);
    outlast_host_counters();
    return_natively();
    return std::move(real_);
  }

 private:
  /// Runs each part alone, the last first, and then the real trace. An object outside the lambda keeps what a
  /// run did to it, so its readers must have run before its writers ever do.
  void explore() {
    names seen;
    std::vector<route> waiting;
    route next{[](const part&) { return 0; }, takes_an_arm_};
    for (;;) {
      std::unique_ptr<tracer> t = attempt(std::move(next));
      if (!t->log.has_skipped()) {
        has_explored_all_ = true;
        return accept(std::move(t));
      }
      const std::vector<part>& parts = t->log.parts();
      for (std::uint32_t n = 0; n < parts.size(); ++n) {
        // A run costs at least as much as this one, so not all of many parts will have theirs.
        const bool is_affordable = (parts.size() - n) * calls_per_run <= calls_before;
        if (seen.insert(parts[n].name).second && !parts[n].ran && is_affordable)
          waiting.push_back(towards(parts, n, takes_an_arm_));
      }
      earlier_.push_back(std::move(t->log));
      if (t->failure || waiting.empty() || spent_ >= calls_before) return accept(attempt({}));
      next = std::move(waiting.back());
      waiting.pop_back();
      // The last part runs with all the others. If it holds none, that run is the real trace and its first.
      if (waiting.empty()) next.passes = [&seen](const part& p) { return int{seen.contains(p.name)}; };
    }
  }

  void accept(std::unique_ptr<tracer> real) {
    real->finish();
    real_ = std::move(real);
  }

  /// The arm that ends first follows no other part. What it draws from outside the lambda may change from run
  /// to run without harm, since the real trace drew first or was compared with a run that did.
  [[nodiscard]] std::uint32_t first_arm() const {
    const std::vector<part>& parts = real_->log.parts();
    std::uint32_t n = 0;
    while (n + 1 < parts.size() && parts[n + 1].parent == n) ++n;
    const bool is_exempt =
        !lambda_.traits.is_called_often && n < parts.size() && parts[n].is != part::kind::loop;
    return is_exempt ? n : part::none;
  }

  [[nodiscard]] bool has(part::kind is) const {
    return std::ranges::count(real_->log.parts(), is, &part::is) > 0;
  }

  void repeat_loops(int passes) {
    if (has(part::kind::loop)) follow({[=](const part&) { return passes; }, false, budget_});
  }

  void repeat_parts() {
    if (lambda_.traits.is_called_often) follow({});
    repeat_loops(2);
    // A second arm may undo what the first did.
    if (has(part::kind::first_arm))
      follow({[](const part& p) { return p.is == part::kind::second_arm ? 0 : 2; }, false, budget_});
  }

  /// `$while (error > tolerance && ++steps < 100)` shows nothing until its plain counter gets there.
  void outlast_host_counters() {
    for (const part& loop : real_->log.parts()) {
      if (!loop.may_count_on_the_host) continue;
      const std::uint64_t name = loop.name;
      follow({[name](const part& p) { return p.name == name ? std::numeric_limits<int>::max() : 1; }, false,
              real_->log.size() + calls_for_a_counter});
    }
  }

  /// For each depth, all of its parts; then those whose number among their siblings lacks one bit, which
  /// leaves out an earlier sibling and keeps a later one for every pair of them.
  void skip_parts() {
    std::vector<std::uint32_t> last_sibling;
    for (const part& each : real_->log.parts()) {
      last_sibling.resize(std::max<std::size_t>(last_sibling.size(), each.depth + 1));
      last_sibling[each.depth] = std::max(last_sibling[each.depth], each.sibling);
    }
    const auto keep = [&](std::uint32_t depth, std::uint32_t mask) {
      follow(
          {[=](const part& p) { return int{p.depth != depth || (p.sibling & mask) != 0}; }, takes_an_arm_});
    };
    for (std::uint32_t depth = 1; depth < last_sibling.size(); ++depth) keep(depth, 0);
    for (std::uint32_t depth = 0; depth < last_sibling.size(); ++depth) {
      for (std::uint32_t mask = 1; mask <= last_sibling[depth]; mask *= 2) keep(depth, mask);
    }
  }

  /// A `$return` ends the kernel or function. C++'s ends only a helper, and runs destructors; so after it
  /// nothing may be traced. Each line has its turn before any has a second.
  void return_natively() {
    spent_ = 0;
    for (const bool wants_first : {true, false}) {
      std::set<std::pair<const char*, int>> lines;
      for (const call_log::early_return& each : real_->log.returns()) {
        if (lines.emplace(each.where.file, each.where.line).second != wants_first || spent_ >= budget_)
          continue;
        route way = towards(real_->log.parts(), each.part, true);
        way.native_return = each.name;
        attempt(std::move(way))->refuse_overrun();
      }
    }
  }

  void follow(route way) {
    const bool takes_an_arm = way.takes_an_arm;
    if (spent_ < budget_) require_same(attempt(std::move(way))->log, exempt_, takes_an_arm);
  }

  void require_same(const call_log& other, std::uint32_t exempt, bool takes_an_arm) {
    const std::optional<call_log::difference> found = real_->log.compare(other, exempt);
    if (!found) return;
    refuse_difference(*real_, *found, [&](route way) {
      way.takes_an_arm = takes_an_arm;
      return real_->log.compare(attempt(std::move(way))->log, exempt);
    });
  }

  std::unique_ptr<tracer> attempt(route way) {
    auto t = std::make_unique<tracer>(lambda_.kernel, std::move(way), &checked_functions_, most_nodes_);
    t->run(lambda_.run);
    most_nodes_ = std::max(most_nodes_, t->graph.nodes.size());
    spent_ += t->log.size() + calls_per_run;
    return t;
  }

  const subject& lambda_;
  /// Only a run that skips both arms of a branch comes before all that either does to a captured object. It
  /// is a way that C++ never takes, so it is not taken without need.
  bool takes_an_arm_;
  std::unique_ptr<tracer> real_;
  std::vector<call_log> earlier_;
  names checked_functions_;
  bool has_explored_all_ = false;
  std::uint32_t exempt_ = part::none;
  std::size_t most_nodes_ = 256;
  std::size_t spent_ = 0;
  std::size_t budget_ = 0;
};

}  // namespace

std::unique_ptr<tracer> trace_faithfully(const subject& lambda) {
  tracer* const outer = lambda.kernel == nullptr ? tracer::current_or_null() : nullptr;
  if (!lambda.traits.is_traced_once && (outer == nullptr || outer->meets_new_function()))
    return examiner{lambda}.run();
  auto real = std::make_unique<tracer>(lambda.kernel, route{}, nullptr);
  real->run(lambda.run);
  real->finish();
  return real;
}

}  // namespace kerjit::trace
