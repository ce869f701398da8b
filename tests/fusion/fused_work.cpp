#include "tests/fusion/fused_work.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "runtime/queue/queue_state.hpp"

namespace kerjit::test {
namespace {

runtime::command_list compiled(queue& q, detail::callback body) {
  runtime::queue_state& state = *detail::access::state(q);
  runtime::command_list work = state.collect(body, runtime::collected_for::graph);
  EXPECT_FALSE(work.compile(state.device()));
  return work;
}

runtime::fusion_result fuse(queue& q, const runtime::command_list& work, runtime::patience how) {
  return runtime::fuse(work, runtime::abandoned_memory(work), detail::access::state(q)->device(), how);
}

}  // namespace

fused_work fusing(queue& q, detail::callback body) {
  runtime::command_list work = compiled(q, body);
  const std::vector<ir::byte_range> abandoned = runtime::abandoned_memory(work);
  runtime::command_list fused = fuse(q, work, runtime::patience::waits_for_compiler).work;
  fused.take_memory_of(work);
  runtime::release_untouched(fused, abandoned);
  return {work.size(), fused.size(), fused.memory().size()};
}

void batch_until_fused(queue& q, detail::callback body, detail::callback after_each) {
  const auto run = [&] {
    q.batch(body);
    after_each();
  };
  run();
  for (run(); !fuse(q, compiled(q, body), runtime::patience::none).is_final; run())
    std::this_thread::sleep_for(std::chrono::milliseconds{3});
  std::this_thread::sleep_for(runtime::batch_cache::time_between_looks);
  for (int n = 0; n < 3; ++n) run();
}

}  // namespace kerjit::test
