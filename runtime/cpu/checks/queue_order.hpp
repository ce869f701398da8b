// One checked stream's part in finding races between queues.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dsl/ir/metadata.hpp"
#include "runtime/backend/command.hpp"
#include "runtime/cpu/checks/traffic.hpp"

namespace kerjit::backend::cpu {

class queue_order {
 public:
  /// What is known of a command when it is submitted.
  struct ticket {
    traffic::clock host;
    std::vector<ir::byte_range> signalled;
    std::vector<ir::byte_range> heard;
    std::uint64_t number = 0;      ///< From `traffic::watch_pinned`.
    bool is_seen_by_host = false;  ///< It writes pinned memory, which shows that all before it has finished.
    bool is_shared = false;  ///< Another queue or the host may use its memory, so accesses are recorded.
  };

  explicit queue_order(std::shared_ptr<traffic> all) : all_{std::move(all)}, id_{all_->open_stream()} {}
  queue_order(const queue_order&) = delete;
  queue_order& operator=(const queue_order&) = delete;
  ~queue_order() { all_->close_stream(id_); }

  [[nodiscard]] const std::shared_ptr<traffic>& all() const { return all_; }
  [[nodiscard]] traffic::stream_id id() const { return id_; }

  [[nodiscard]] ticket submit(const launch_command& launch, const ir::metadata& kernel) const;
  /// A copy, or with nothing read a fill. Returns a check to run just before it, unless it needs none.
  [[nodiscard]] std::function<void()> submit(ir::byte_range written, ir::byte_range read,
                                             bool checks_races) const;

  void begin(const ticket& submitted) const;
  /// Throws errc::device_fault for a race. `describe` names an address, as the command knows it.
  void end(const ticket& submitted, std::optional<traffic::command> done,
           const std::function<std::string(std::uint64_t)>& describe) const;
  /// Throws errc::device_fault, once, if the host has changed pinned memory that unfinished work reads.
  void report_changed_source() const;

 private:
  std::shared_ptr<traffic> all_;
  traffic::stream_id id_;
};

}  // namespace kerjit::backend::cpu
