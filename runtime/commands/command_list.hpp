// Commands that were collected to run later, with everything that they need until then.
#pragma once

#include <kerjit/runtime/view.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "runtime/commands/branches.hpp"
#include "runtime/device/ordered_stream.hpp"
#include "runtime/launch/launch_plan.hpp"

namespace kerjit::runtime {

/// An argument block that knows which of its words are copies of the words that were collected.
struct traced_block {
  static constexpr std::uint32_t no_source = UINT32_MAX;

  explicit traced_block(std::size_t size_bytes) : words(size_bytes / 8), sources(size_bytes / 8, no_source) {}
  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span{words}); }

  std::vector<std::uint64_t> words;
  std::vector<std::uint32_t> sources;
};

/// What is known of a launch besides its command.
struct launch_note {
  variant_pointer variant;  ///< Null for any other command, and until compiled.
  /// Null if the launch is to stay as it is, even if its neighbours are fused.
  detail::shared<kernel_state> kernel;
  std::uint32_t first_word = 0;  ///< Of its arguments, among those of the whole list.
  std::uint32_t word_count = 0;
  launch_options options{};  ///< As it was launched, but its promise holds in this list.
  memory_survey survey{};
};

enum class ordering : bool { chain, by_hazards };

/// Collect, `compile`, `plan`, `run`. Not thread-safe.
class command_list {
 public:
  /// Makes at once the checks that a loaded variant allows; `compile` makes them for the rest.
  void add_launch(launch_plan& launch);
  /// Any other command. `plan` finds the lengths of loops.
  void add(const backend::command& command);
  /// One that has been compiled, with its memory.
  void append(const command_list& other);
  /// So many of its commands, without its memory.
  void append_first(const command_list& other, std::size_t count);
  /// Keeps the memory, which may be null, alive.
  void hold(detail::counted* memory);
  /// Drops the commands from this one on.
  void truncate(std::size_t count);

  /// These two make a list from a collected one, and note where each word of its arguments came from.
  void add_from(const command_list& other, std::size_t n, bool keeps_promise);
  void add_fused(backend::launch_command launch, launch_note note, const traced_block& arguments);
  /// Copies some of the nth command's arguments. All three numbers are multiples of 8.
  void copy_arguments(std::size_t n, std::size_t offset, std::size_t size_bytes, traced_block& to,
                      std::size_t to_offset) const;
  /// Which of the collected words this one is a copy of, or `traced_block::no_source`.
  [[nodiscard]] std::uint32_t source_of(std::uint32_t word) const {
    return sources_.empty() ? word : sources_[word];
  }
  /// Ends its share in the kernels. Their loaded variants stay.
  void release_kernels();

  /// One for each launch whose variant was not loaded.
  std::vector<jit::request> missing_variants();

  /// Compiles the missing variants together, and loads them. Returns the first failure, if any; what was
  /// collected before the launch that failed remains, and the rest is dropped.
  [[nodiscard]] std::exception_ptr compile(device_state& device);

  /// Settles what the commands need to know about each other and about the stream that they will run on.
  /// The first waits for all earlier work, and the last releases nothing early.
  void plan(ordered_stream& stream, ordering how = ordering::by_hazards);
  /// Whether its plan has no branches.
  [[nodiscard]] bool is_chain() const { return !has_branches_; }
  /// Whether the last `plan` serves this stream too.
  [[nodiscard]] bool suits(ordered_stream& stream) const;

  /// `replayable` may be null, or must hold `commands()`.
  void run(ordered_stream& stream, backend::graph* replayable) const;

  /// Equal for command lists that differ only in their arguments and sizes.
  [[nodiscard]] std::uint64_t structure() const;
  [[nodiscard]] std::span<const backend::command> commands() const { return commands_; }
  [[nodiscard]] std::size_t size() const { return commands_.size(); }
  [[nodiscard]] std::span<const backend::edge> edges() const { return edges_; }
  [[nodiscard]] bool has_loops() const;
  /// Null if the nth command is something else. Only `plan` gives it its `arguments`.
  [[nodiscard]] const backend::launch_command* launch_at(std::size_t n) const {
    return std::get_if<backend::launch_command>(&commands_[n]);
  }
  [[nodiscard]] const launch_note& note_of(std::size_t n) const { return notes_[n]; }
  [[nodiscard]] std::span<const std::byte> arguments_of(std::size_t n) const {
    return std::as_bytes(std::span{words_}.subspan(notes_[n].first_word, notes_[n].word_count));
  }
  /// The arguments of all launches. Changing a value that no plan depends on needs no new one.
  [[nodiscard]] std::span<std::uint64_t> words() { return words_; }
  [[nodiscard]] std::span<const std::uint64_t> words() const { return words_; }
  /// Of the nth command, which is a launch that has been compiled.
  [[nodiscard]] const ir::metadata& kernel_of(std::size_t n) const { return notes_[n].variant->metadata(); }
  /// Replaces `accesses` by those of the nth command, which has been compiled.
  void list_accesses(std::size_t n, std::vector<memory_access>& accesses,
                     reach_rule reach = ir::reach_of) const;

  [[nodiscard]] std::vector<variant_pointer> variants() const;
  [[nodiscard]] bool is_compiled() const { return waiting_.empty(); }

  [[nodiscard]] std::span<const detail::allocation_handle> memory() const { return memory_; }
  void release_memory() { memory_.clear(); }
  template <class Predicate>
  void release_memory_if(Predicate is_needless) {
    std::erase_if(memory_, is_needless);
  }
  /// In place of its own.
  void take_memory_of(command_list& other) {
    memory_.swap(other.memory_);
    other.release_memory();
  }
  /// Keeps its capacity.
  void clear();

 private:
  struct waiting_launch {
    std::size_t position;
    launch_plan plan;
  };

  argument_block block_of(std::size_t n);
  void add_note(launch_note note, std::span<const std::byte> arguments);
  void plan_loops(bool is_checked);
  [[nodiscard]] branching plan_branches(const backend::device_limits& device) const;
  void plan_overlap(const backend::device_limits& device, std::span<const std::uint8_t> branch_of);

  std::vector<backend::command> commands_;
  std::vector<launch_note> notes_;  ///< One for each command.
  std::vector<std::uint64_t> words_;
  std::vector<std::uint32_t> sources_;  ///< One for each word, unless these are the collected ones.
  std::vector<backend::edge> edges_;
  std::vector<waiting_launch> waiting_;
  std::vector<detail::allocation_handle> memory_;
  std::uint64_t holder_ = 0;  ///< Its number, while it holds any memory.
  std::uint64_t fault_record_ = 0;
  bool may_spin_ = false;
  bool has_branches_ = false;
};

/// Tells each allocation, which may be null, that the stream is about to use it.
void note_uses(ordered_stream& stream, std::span<detail::counted* const> memory);

}  // namespace kerjit::runtime
