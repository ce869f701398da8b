#include "runtime/profiling/profiled_device.hpp"

#include <fmt/core.h>

#include <optional>

#include "runtime/profiling/nvtx_range.hpp"
#include "runtime/profiling/stopwatch.hpp"

namespace kerjit::backend::profiling {
namespace {

using clock = support::event_log::clock;

/// What a device's streams, modules and graphs share.
struct observer {
  /// Shows the host's part in something as an NVTX range and in the trace.
  template <class Action>
  void on_host(const description& what, Action action) const {
    std::optional<nvtx_range> range;
    if (marks_ranges) range.emplace(what.name);
    const clock::time_point start = clock::now();
    action();
    out.trace({"host", what.name, start, clock::now(), what.details});
  }

  const clock_origin& origin() {
    std::call_once(synchronised, [this] { origin_.emplace(real); });
    return *origin_;
  }

  device& real;
  const support::event_log& out;
  bool marks_ranges;
  command_log words;
  std::once_flag synchronised{};
  std::optional<clock_origin> origin_{};
};

struct profiled_graph final : graph {
  profiled_graph(observer& by, std::unique_ptr<graph> wrapped, std::span<const command> commands)
      : watcher{by}, real{std::move(wrapped)} {
    describe(commands);
  }

  bool update(std::span<const command> before, std::span<const command> after) override {
    describe(after);
    return real->update(before, after);
  }

  bool refresh(std::span<const command> commands, std::span<const std::uint32_t> changed) override {
    return real->refresh(commands, changed);
  }

  void describe(std::span<const command> commands) { what = watcher.words.describe("graph", commands); }

  observer& watcher;
  std::unique_ptr<graph> real;
  description what;
};

class profiled_stream final : public stream {
 public:
  profiled_stream(observer& by, std::unique_ptr<stream> real) : watcher_{by}, real_{std::move(real)} {
    if (by.out.traces()) times_.emplace(by.out, by.origin());
  }

  void run(const launch_command& launch) override { pass_on(launch); }
  void run(const copy_command& copy) override {
    pass_on(copy);
    // Such a copy is the queue's wait, and may be its last.
    if (times_ && copy.borrows_host_memory) times_->collect_all();
  }
  void run(const fill_command& fill) override { pass_on(fill); }
  void run_loop(std::span<const command> loop) override {
    submit(watcher_.words.describe("repeat_while", loop), [&] { real_->run_loop(loop); });
  }
  void replay(graph& made, std::span<const command> commands) override {
    auto& wrapped = static_cast<profiled_graph&>(made);
    submit(wrapped.what, [&] { real_->replay(*wrapped.real, commands); });
  }

  void wait() override {
    watcher_.on_host({"host", "wait", ""}, [&] { real_->wait(); });
    if (times_) times_->collect();
  }

  void report_failure() override { real_->report_failure(); }
  void* allocate(std::size_t size_bytes) override { return real_->allocate(size_bytes); }
  void free(void* memory, std::size_t size_bytes) override { real_->free(memory, size_bytes); }
  std::shared_ptr<event> mark(bool timed) override { return real_->mark(timed); }
  void wait_for(std::shared_ptr<const event> other) override { real_->wait_for(std::move(other)); }
  [[nodiscard]] void* native() const override { return real_->native(); }
  [[nodiscard]] bool is_captured() const override { return real_->is_captured(); }
  std::shared_ptr<event> mark_end_of_captured_graph() override { return real_->mark_end_of_captured_graph(); }

 private:
  template <class Command>
  void pass_on(const Command& work) {
    submit(watcher_.words.describe(work), [&] { real_->run(work); });
  }

  template <class Action>
  void submit(description what, Action action) {
    if (!times_ || real_->is_captured()) return watcher_.on_host(what, action);
    std::shared_ptr<event> start = real_->mark(true);
    std::shared_ptr<event> end;
    watcher_.on_host(what, [&] {
      action();
      end = real_->mark(true);
    });
    times_->add(std::move(what), std::move(start), std::move(end));
    times_->collect();
  }

  observer& watcher_;
  std::unique_ptr<stream> real_;
  std::optional<stopwatch> times_;
};

class profiled_module final : public module {
 public:
  profiled_module(command_log& words, std::unique_ptr<module> real) : words_{words}, real_{std::move(real)} {}

  std::unique_ptr<function> find(const jit::artifact& variant) override {
    std::unique_ptr<function> code = real_->find(variant);
    words_.introduce(*code, variant);
    return code;
  }

 private:
  command_log& words_;
  std::unique_ptr<module> real_;
};

class profiled_device final : public device {
 public:
  profiled_device(std::unique_ptr<device> real, const support::settings& configuration,
                  const support::event_log& out)
      : real_{std::move(real)},
        watcher_{*real_, out, configuration.nvtx, {real_->limits(), configuration, out}} {}

  [[nodiscard]] const device_limits& limits() const override { return real_->limits(); }
  [[nodiscard]] bool was_reset() const noexcept override { return real_->was_reset(); }
  /// A read is to be reported as a copy.
  [[nodiscard]] bool is_directly_readable() const override { return false; }
  [[nodiscard]] bool is_on_host(std::uint64_t address) override { return real_->is_on_host(address); }
  [[nodiscard]] void* native() override { return real_->native(); }
  void prepare(std::span<const command> commands) override { real_->prepare(commands); }
  std::unique_ptr<stream> make_stream() override { return observe(real_->make_stream()); }
  std::unique_ptr<stream> adopt_stream(void* native) override { return observe(real_->adopt_stream(native)); }

  std::unique_ptr<module> load(const jit::image& image) override {
    std::unique_ptr<module> loaded;
    watcher_.on_host({"host", "load", fmt::format("{} bytes of code", image.bytes.size())},
                     [&] { loaded = real_->load(image); });
    return std::make_unique<profiled_module>(watcher_.words, std::move(loaded));
  }

  std::unique_ptr<graph> make_graph(std::span<const command> commands, std::span<const edge> edges) override {
    std::unique_ptr<graph> made = real_->make_graph(commands, edges);
    return made ? std::make_unique<profiled_graph>(watcher_, std::move(made), commands) : nullptr;
  }

  void* allocate_pinned(std::size_t size_bytes) override { return real_->allocate_pinned(size_bytes); }
  void free_pinned(void* memory) noexcept override { real_->free_pinned(memory); }

 private:
  std::unique_ptr<stream> observe(std::unique_ptr<stream> real) {
    return real ? std::make_unique<profiled_stream>(watcher_, std::move(real)) : nullptr;
  }

  std::unique_ptr<device> real_;
  observer watcher_;
};

}  // namespace

std::unique_ptr<device> wrap(std::unique_ptr<device> real, const support::settings& configuration,
                             const support::event_log& out) {
  if (!out.logs() && !out.traces() && !configuration.nvtx) return real;
  return std::make_unique<profiled_device>(std::move(real), configuration, out);
}

}  // namespace kerjit::backend::profiling
