#include "tests/debugging/checked.hpp"

#include <list>

#include "jit/checks/checks.hpp"
#include "jit/engine/engine.hpp"
#include "runtime/device/context.hpp"

namespace kerjit::test {
namespace {

device checked_device() {
  static const device one = [] {
    support::settings configuration = jit::read_settings();
    configuration.compile.checks = jit::checks::all;
    return open_device(configuration);
  }();
  return one;
}

}  // namespace

device open_device(const support::settings& configuration) {
  static auto* const contexts = new std::list<runtime::context>;
  return detail::access::make<device>(&contexts->emplace_back(configuration).select(configuration.device));
}

checked::checked() : q{checked_device()} {}

testing::AssertionResult checked::reports(std::string_view problem, std::string_view second,
                                          std::string_view third) {
  return fails_with(errc::device_fault, {planted + ": " + std::string{problem}, second, third},
                    [&] { q.wait(); });
}

testing::AssertionResult checked::reports_race(std::string_view place, std::string_view also) {
  return fails_with(errc::device_fault, {"data race on " + std::string{place}, planted, rival, also},
                    [&] { q.wait(); });
}

testing::AssertionResult checked::reports_nothing() {
  try {
    q.wait();
    return testing::AssertionSuccess();
  } catch (const error& finding) {
    return testing::AssertionFailure() << finding.what();
  }
}

buffer<int> checked::zeros(std::size_t count) { return {q, std::vector<int>(count)}; }

void checked_cpu::SetUp() {
  if (q.get_device().kind() != device_kind::cpu) GTEST_SKIP() << "only the CPU makes this check";
}

}  // namespace kerjit::test
