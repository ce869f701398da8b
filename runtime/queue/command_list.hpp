// Commands that were collected to run later, with everything that they need until then.
#pragma once

#include <kerjit/runtime/view.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "runtime/device/ordered_stream.hpp"
#include "runtime/launch/launch_plan.hpp"

namespace kerjit::runtime {

/// Collect, `compile`, `plan`, `run`. Not thread-safe.
class command_list {
 public:
  /// Makes at once the checks that a loaded variant allows; `compile` makes them for the rest.
  void add_launch(launch_plan& launch);
  /// A copy or a fill.
  void add(const backend::command& command);
  /// One that has been compiled.
  void append(const command_list& other);
  /// Keeps the memory, which may be null, alive.
  void hold(detail::counted* memory);

  /// One for each launch whose variant was not loaded.
  std::vector<jit::request> missing_variants();

  /// Compiles the missing variants together, and loads them. Returns the first failure, if any; what was
  /// collected before the launch that failed remains, and the rest is dropped.
  [[nodiscard]] std::exception_ptr compile(device_state& device);

  /// Settles what the commands need to know about each other and about the stream that they will run on.
  /// The first waits for all earlier work, and the last releases nothing early.
  void plan(ordered_stream& stream);
  /// Whether the last `plan` serves this stream too.
  [[nodiscard]] bool suits(ordered_stream& stream) const;

  /// `replayable` may be null, or must hold `commands()`.
  void run(ordered_stream& stream, backend::graph* replayable) const;

  /// Equal for planned command lists that differ only in their arguments and sizes.
  [[nodiscard]] std::uint64_t structure() const;
  [[nodiscard]] std::span<const backend::command> commands() const { return commands_; }
  [[nodiscard]] std::size_t size() const { return commands_.size(); }
  /// Of the nth command, which is a launch that has been compiled.
  [[nodiscard]] const ir::metadata& kernel_of(std::size_t n) const { return notes_[n].variant->metadata(); }

  [[nodiscard]] std::vector<variant_pointer> variants() const;
  [[nodiscard]] bool is_compiled() const { return waiting_.empty(); }

  [[nodiscard]] std::span<const detail::allocation_handle> memory() const { return memory_; }
  void release_memory() { memory_.clear(); }
  /// Keeps its capacity.
  void clear();

 private:
  struct launch_note {
    variant_pointer variant;  ///< Null for a copy or a fill, and until compiled.
    std::size_t arguments_offset = 0;
    bool independent = false;
  };

  struct waiting_launch {
    std::size_t position;
    detail::shared<kernel_state> kernel;
    launch_plan plan;
  };

  argument_block arguments_of(std::size_t position, std::size_t size_bytes);
  void plan_overlap(const backend::device_limits& device);
  void mark_concurrent_runs();

  std::vector<backend::command> commands_;
  std::vector<launch_note> notes_;  ///< One for each command.
  std::vector<std::byte> arguments_;
  std::vector<waiting_launch> waiting_;
  std::vector<detail::allocation_handle> memory_;
  std::uint64_t fault_record_ = 0;
  bool may_spin_ = false;
};

/// Tells each allocation, which may be null, that the stream is about to use it.
void note_uses(ordered_stream& stream, std::span<detail::counted* const> memory);

}  // namespace kerjit::runtime
