#include "jit/cpu/phases.hpp"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/cpu/group_control.hpp"
#include "jit/cpu/phase_placement.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::type;
using ir::value;

/// An item's status is one of these, or else names the region at whose end it waits.
constexpr std::int64_t running = 0;
constexpr std::int64_t returned = -1;
std::int64_t waiting_at(value region) { return std::int64_t{region} + 1; }

class phase_splitter : public ir::rewriter {
 public:
  phase_splitter(const ir::function& f, const packet_layout& packets)
      : rewriter{f}, control_{f}, placement_{f, control_}, packets_{packets}, kept_in_(f.size(), no_value) {}

  ir::function run() {
    if (std::ranges::any_of(original->values(), [this](value v) { return changes_status(v); })) {
      status_ = emit(opcode::item_status, type::i32);
      phase([this] { set_status(running); });
    }
    for (const value v : original->values()) {
      switch (placement_.place_of[v]) {
        case place::phase: pending_.push_back(v); break;
        case place::group: copy_for_group(v); break;
        case place::between:
          flush();
          copy_cut(v);
          break;
      }
    }
    flush();
    return std::move(result);
  }

 private:
  [[nodiscard]] opcode op_of(value v) const { return (*original)[v].op; }

  [[nodiscard]] bool changes_status(value v) const {
    return ir::is_exit(op_of(v)) && control_.varies[v] && v < placement_.last_cut;
  }

  void set_status(std::int64_t status) { write(status_, number(type::i32, status)); }
  value status_is(opcode comparison, std::int64_t status) {
    const value current = read(status_);
    return apply(comparison, number(type::i32, status), current);
  }

  template <class Body>
  void when(value condition, Body body) {
    open_if(condition);
    body();
    close();
  }

  template <class Body>
  void phase(Body body, std::optional<value> item_limit = {}) {
    phase_ = item_limit ? emit(opcode::phase, type::none, {*item_limit}) : emit(opcode::phase);
    body();
    close();
  }

  /// Runs a phase, and gives whether any item called the function that `body` is passed.
  template <class Body>
  value vote(Body body) {
    const value any = emit(opcode::group_variable, type::boolean);
    write(any, number(type::boolean, 0));
    phase([&] { body([&] { write(any, number(type::boolean, 1)); }); });
    return read(any);
  }

  /// Skips to the next place at which items may be waiting.
  void go_on_if(value any_running, value position) {
    when(logical_not(any_running), [&] {
      const value region = control_.parted_around[position];
      region == no_value ? void(emit(opcode::return_)) : leave(became[region]);
    });
  }

  void copy_for_group(value v) {
    if (op_of(v) == opcode::variable) {
      became[v] = emit(opcode::group_variable, (*original)[v].type);
    } else {
      copy(v);
    }
  }

  void copy_cut(value v) {
    if (op_of(v) == opcode::barrier) {
      if (control_.parted_around[v] != no_value) check_attendance(v);
      if (memory_scope((*original)[v].immediate) != memory_scope::work_group) copy(v);
      return;
    }
    copy(v);
    if (ir::opens_region(op_of(v))) open_regions_.push_back(v);
    if (op_of(v) != opcode::end) return;
    const value region = open_regions_.back();
    open_regions_.pop_back();
    if (control_.parted[region]) rejoin(region);
  }

  void rejoin(value region) {
    const value any_running = vote([&](auto count_item) {
      when(status_is(opcode::equal, waiting_at(region)), [&] { set_status(running); });
      when(status_is(opcode::equal, running), count_item);
    });
    go_on_if(any_running, region);
  }

  void check_attendance(value barrier) {
    location = (*original)[barrier].location;
    const std::string line = is_checked_ ? original->where(barrier) + ": " : "";
    const value any_missing = vote([&](auto count_item) {
      when(status_is(opcode::less, running), [&] {
        count_item();
        passes::report_fault(
            *this, result.add_string(line + "skipped a barrier that other items of its work-group reached"));
      });
    });
    when(any_missing, [&] { emit(opcode::return_); });
  }

  void flush() {
    if (pending_.empty()) return;
    for (const value v : pending_) {
      if (!placement_.is_kept[v]) continue;
      kept_in_[v] =
          emit(op_of(v) == opcode::variable ? opcode::variable : opcode::kept_result, (*original)[v].type);
    }
    if (std::ranges::any_of(pending_, [this](value v) { return changes_status(v); })) {
      const value any_running = vote([this](auto count_item) {
        copy_pending();
        if (!ir::is_exit(result.instructions.back().op)) count_item();
      });
      go_on_if(any_running, pending_.front());
    } else {
      phase([this] { copy_pending(); }, item_limit());
    }
    pending_.clear();
  }

  void copy_pending() {
    if (status_ != no_value) when(status_is(opcode::not_equal, running), [this] { stop_item(); });
    // What earlier phases left is fetched first, where the whole phase can see it.
    fetched_.clear();
    for (const value v : pending_) {
      for (const value used : original->operands(v)) {
        if (used < pending_.front()) fetch(used);
      }
    }
    for (const value v : pending_) copy_for_item(v);
  }

  /// Lanes that never come back need no care, so dropping out is cheaper than leaving.
  void stop_item() {
    control_.parted_around[pending_.front()] == no_value ? void(emit(opcode::drop_out)) : leave(phase_);
  }

  void fetch(value v) {
    if (placement_.place_of[v] != place::phase || op_of(v) == opcode::variable || !fetched_.insert(v).second)
      return;
    if (placement_.is_kept[v]) {
      became[v] = read(kept_in_[v]);
      return;
    }
    for (const value used : original->operands(v)) fetch(used);
    copy(v);
  }

  void copy_for_item(value v) {
    if (changes_status(v)) {
      set_status(op_of(v) == opcode::leave ? waiting_at(original->operand(v, 0)) : returned);
      op_of(v) == opcode::leave ? leave(phase_) : void(emit(opcode::drop_out));
    } else if (op_of(v) == opcode::return_) {
      emit(opcode::drop_out);
    } else if (op_of(v) == opcode::variable && placement_.is_kept[v]) {
      became[v] = kept_in_[v];
    } else if (op_of(v) != opcode::barrier) {
      copy(v);
      if (placement_.is_kept[v]) write(kept_in_[v], became[v]);
    }
  }

  /// A phase that is all under `if (local id < n)`, as in a tree reduction, needs only its first packets.
  std::optional<value> item_limit() {
    const auto matters = [this](value v) {
      return placement_.is_kept[v] || !ir::only_gives_result(op_of(v));
    };
    const auto guard = std::ranges::find_if(pending_, matters);
    if (packets_.rows() > 1 || guard == pending_.end() || op_of(*guard) != opcode::if_ ||
        control_.regions.else_of[*guard] != no_value ||
        std::any_of(std::ranges::find(pending_, control_.regions.end[*guard]) + 1, pending_.end(), matters)) {
      return std::nullopt;
    }
    const value test = original->operand(*guard, 0);
    if (op_of(test) != opcode::less && op_of(test) != opcode::equal) return std::nullopt;
    value id = original->operand(test, 0);
    const value bound = original->operand(test, 1);
    if (op_of(id) == opcode::cast && is_integer((*original)[id].type)) id = original->operand(id, 0);
    if (op_of(id) != opcode::local_id || (*original)[id].immediate != 0 ||
        (*original)[bound].type == type::u64 || placement_.place_of[bound] != place::group) {
      return std::nullopt;
    }
    if (op_of(test) == opcode::less) return cast(type::i64, became[bound]);
    return original->integer(bound) == 0 ? std::optional{number(type::i64, 1)} : std::nullopt;
  }

  group_control control_;
  phase_placement placement_;
  packet_layout packets_;
  std::vector<value> kept_in_;
  std::vector<value> pending_;  ///< The source instructions of the phase that is being gathered.
  std::vector<value> open_regions_;
  std::unordered_set<value> fetched_;
  /// Only then does its key cover its lines.
  bool is_checked_ = ir::contains(*original, opcode::notify);
  value status_ = no_value;
  value phase_ = no_value;
};

}  // namespace

ir::function split_into_phases(const ir::function& f, const packet_layout& packets) {
  return phase_splitter{f, packets}.run();
}

}  // namespace kerjit::jit::cpu
