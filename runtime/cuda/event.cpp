#include "runtime/cuda/event.hpp"

#include <atomic>

namespace kerjit::backend::cuda {
namespace {

struct graph_end final : backend::event {
  std::atomic<bool> has_come{false};

  [[nodiscard]] bool is_complete() const override { return has_come; }
  void wait() const override {}
  [[nodiscard]] double seconds_since(const backend::event& /*start*/) const override { return 0; }
};

}  // namespace

event::event(const gpu& on, CUstream stream, bool timed) : gpu_{on}, handle_{nullptr, {&on}} {
  const driver& api = on.api();
  const context_scope scope{on};
  CUevent created = nullptr;
  api.check(api.event_create(&created, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING),
            "create an event");
  handle_.reset(created);
  api.check(api.event_record(created, stream), "record an event");
}

bool event::is_complete() const {
  const relaxed_scope scope{gpu_};
  const CUresult result = gpu_.api().event_query(handle());
  if (result == CUDA_ERROR_NOT_READY) return false;
  gpu_.api().check(result, "query an event");
  return true;
}

void event::wait() const {
  const relaxed_scope scope{gpu_};
  gpu_.api().check(gpu_.api().event_synchronize(handle()), "wait for an event");
}

double event::seconds_since(const backend::event& start) const {
  const relaxed_scope scope{gpu_};
  float milliseconds = 0;
  gpu_.api().check(
      gpu_.api().event_elapsed_time(&milliseconds, static_cast<const event&>(start).handle(), handle()),
      "time two events");
  return milliseconds / 1e3;
}

std::shared_ptr<backend::event> mark_end_of(const gpu& on, CUgraph graph) {
  using share = std::shared_ptr<graph_end>;
  const driver& api = on.api();
  const context_scope scope{on};
  auto end = std::make_shared<graph_end>();
  auto drivers_share = std::make_unique<share>(end);
  const auto finish = [](void* held) {
    (*std::unique_ptr<share>{static_cast<share*>(held)})->has_come = true;
  };
  CUuserObject object = nullptr;
  api.check(
      api.user_object_create(&object, drivers_share.get(), finish, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
      "follow a captured graph");
  static_cast<void>(drivers_share.release());  // NOLINT(bugprone-unused-return-value): `finish` deletes it
  const CUresult retained = api.graph_retain_user_object(graph, object, 1, 0);
  api.user_object_release(object, 1);
  api.check(retained, "follow a captured graph");
  return end;
}

}  // namespace kerjit::backend::cuda
