// Words what the checker finds, and leaves the first finding in the launch's fault record.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "jit/artifact.hpp"
#include "runtime/backend/command.hpp"
#include "runtime/cpu/checks/group_numbering.hpp"
#include "runtime/cpu/checks/stamp.hpp"

namespace kerjit::backend::cpu {

/// An item at one `notify`.
struct whereabouts {
  const jit::checks::notice* notice = nullptr;
  std::uint64_t group = 0;
  std::uint32_t position = 0;
};

/// A byte that was accessed.
struct memory_place {
  std::uint64_t address;
  bool is_local;
};

/// Thread-safe during a launch. It must outlive the fault record's report.
class reporter {
 public:
  void begin_launch(const launch_command& launch, const jit::artifact& kernel,
                    const group_numbering& numbering);
  /// Keeps what `false_promise` needs to know in the next launch.
  void end_launch();

  void fault(const whereabouts& item, std::int64_t first, std::int64_t second);
  void race(const whereabouts& item, memory_place place, stamp other, std::uint64_t other_group);
  void false_promise(const whereabouts& item, memory_place place, stamp other);
  void unwritten_read(const whereabouts& item);
  void missed_by(const whereabouts& item);
  void absent_peer(const whereabouts& barrier, std::uint64_t peer, bool has_returned);
  void late_visit(const whereabouts& item, std::uint64_t peer);
  void endless_spin(const whereabouts& item, memory_place place);
  void give_up(const std::string& cause);

  [[nodiscard]] std::string describe(memory_place place) const;

 private:
  /// Null if the record holds an earlier finding.
  ir::fault_record* claim(const whereabouts& item);
  template <class Compose>
  void report(const whereabouts& item, Compose compose);

  [[nodiscard]] extents global_id(const whereabouts& item) const;
  [[nodiscard]] std::string describe_group(std::uint64_t group) const;

  const launch_command* launch_ = nullptr;
  const jit::artifact* kernel_ = nullptr;
  group_numbering numbering_;
  std::string text_;
  std::uint32_t previous_token_ = 0;
  std::string previous_name_;
  std::vector<std::string> previous_lines_;
};

}  // namespace kerjit::backend::cpu
