#include "dsl/trace/tracer.hpp"

#include <fmt/core.h>
#include <kerjit/error.hpp>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "dsl/ir/limits.hpp"
#include "support/words.hpp"

namespace kerjit::trace {
namespace {

thread_local tracer* innermost = nullptr;

constexpr std::string_view recursion_advice =
    "a recursion runs while tracing, so only a plain if can end it; write it as a loop";

std::uint32_t next_serial() {
  static std::atomic<std::uint32_t> serial{0};
  return ++serial;
}

bool is_users_file(std::string_view file) {
  constexpr std::string_view self = __FILE__;
  constexpr std::string_view own_folder = self.substr(0, self.rfind("trace/"));
  const auto holds = [&](std::string_view folder) { return file.find(folder) != std::string_view::npos; };
  return !file.starts_with(own_folder) && !holds("kerjit/dsl/") && !holds("/include/c++/") &&
         !holds("boost/hana/");
}

}  // namespace

tracer::tracer(const ir::metadata* traced_kernel, route way,
               std::unordered_set<std::uint64_t>* checked_functions, std::size_t expected_nodes)
    : log{std::move(way)},
      regions{{no_node, 0}},
      serial_{next_serial()},
      checked_functions_{checked_functions},
      // A kernel within the limit must not pass it merely by a loop's second pass.
      node_limit_{ir::limits::traced_nodes * (log.repeats_loops() ? 3 : 1)},
      region_is_open_{true} {
  if (traced_kernel != nullptr) kernel = *traced_kernel;
  graph.nodes.reserve(expected_nodes);
  graph.operand_pool.reserve(expected_nodes);
}

void tracer::run(const std::function<void()>& lambda) {
  outer_ = std::exchange(innermost, this);
  stack_.start_here();
  try {
    lambda();
  } catch (...) {
    failure = std::current_exception();
    log.break_off();
  }
  innermost = outer_;
}

tracer* tracer::current_or_null() { return innermost; }

bool tracer::meets_new_function() {
  return checked_functions_ != nullptr && checked_functions_->insert(log.name_function()).second;
}

void tracer::note(ir::opcode op, ir::type type, std::uint64_t immediate) {
  log.note(static_cast<std::uint64_t>(op) << 8 | static_cast<std::uint64_t>(type));
  log.note(immediate);
}

tracer& tracer::current() {
  if (innermost == nullptr) {
    throw error{errc::invalid,
                "a var, a work_group_static or another part of a kernel was used outside a kernel's lambda"};
  }
  return *innermost;
}

tracer* tracer::current_if(std::uint32_t serial) {
  return innermost != nullptr && innermost->serial_ == serial ? innermost : nullptr;
}

node_id tracer::add(role as, ir::opcode op, ir::type type, std::span<const node_id> operands,
                    std::uint64_t immediate) {
  if (graph.nodes.size() >= node_limit_) {
    refuse(fmt::format(
        "it has more than {} nodes, a few for each operator; trace long loops with $for or loop()",
        ir::limits::traced_nodes));
  }
  if (stack_.is_nearly_full()) refuse(fmt::format("it has filled the thread's stack; {}", recursion_advice));
  if (as == role::statement && jump_ && op != ir::opcode::else_ && op != ir::opcode::end) overrun();
  const node_id id = graph.add({.role = as,
                                .op = op,
                                .type = type,
                                .immediate = immediate,
                                .epoch = epoch(),
                                .region = regions.back().id,
                                .location = location_},
                               operands);
  if (as == role::statement) graph.statements.push_back(id);
  return id;
}

node_id tracer::add_formal(ir::type type, std::optional<handle> captured) {
  const node_id id = add(role::formal, ir::opcode::variable, type);
  graph.nodes[id].region = 0;
  formals.push_back({id, captured});
  return id;
}

node_id tracer::storage(const handle& h) {
  const bool is_element = h.trace == serial_ && graph.nodes[h.node].role == role::place;
  if (!is_element && stack_.is_static(&h)) {
    refuse(
        "a var is static or global, but it can only be a local of one item; drop the static, and keep what "
        "lasts in a buffer");
  }
  log.note(h.identity);
  return h.trace == serial_ ? own_storage(h) : capture(h);
}

node_id tracer::own_storage(const handle& h) {
  if (!region_is_open_[graph.nodes[h.node].region])
    refuse(
        "a value is used outside the block that made it; declare it before the block, and keep several in a "
        "std::array, whose assignment makes no new ones");
  return h.node;
}

node_id tracer::capture(const handle& h) {
  const auto [known, is_new] = captures_.try_emplace({h.trace, h.node});
  if (!is_new) return known->second;
  tracer* owner = this;
  while (owner->serial_ != h.trace) {
    if (owner->kernel || owner->outer_ == nullptr) {
      refuse(
          "a value from another kernel or function is used, or from an earlier run of this lambda; keep no "
          "var in an object outside it");
    }
    owner = owner->outer_;
  }
  node& original = (*owner)[owner->own_storage(h)];
  original.is_shared = true;
  return known->second = add_formal(original.type, h);
}

bool tracer::is_fresh(node_id n) const {
  const node& held = graph.nodes[n];
  const bool has_result = held.role != role::place && held.role != role::formal;
  return has_result && held.region == regions.back().id && !held.is_written && !held.is_addressed;
}

node_id tracer::value(const handle& h) {
  const node_id n = storage(h);
  return is_fresh(n) ? n : read(n);
}

bool tracer::is_recent_element(node_id n) const {
  const node& held = graph.nodes[n];
  return held.role == role::place && held.epoch == epoch() &&
         graph.nodes[graph.operands(n)[0]].op != ir::opcode::local_memory;
}

node_id tracer::read(node_id from) {
  const node_id id = add(role::expression, ir::opcode::read, graph.nodes[from].type, {from});
  if (is_recent_element(from)) graph.nodes[id].location = graph.nodes[from].location;
  return id;
}

node_id tracer::cast(ir::type type, node_id n) {
  return graph.nodes[n].type == type ? n : add(role::expression, ir::opcode::cast, type, {n});
}

node_id tracer::open(ir::opcode op, std::initializer_list<node_id> operands) {
  if (op == ir::opcode::else_) {
    region_is_open_[regions.back().id] = false;
    regions.pop_back();
  }
  if (regions.size() > ir::limits::nesting)
    refuse(fmt::format("its blocks nest more than {} deep; {}", ir::limits::nesting, recursion_advice));
  const bool tests_host_value = op == ir::opcode::if_ && host_test_epoch >= epoch();
  const node_id opener = add(role::statement, op, ir::type::none, operands);
  regions.push_back({opener, static_cast<std::uint32_t>(region_is_open_.size()), tests_host_value});
  region_is_open_.push_back(true);
  return opener;
}

node_id tracer::close() {
  region_is_open_[regions.back().id] = false;
  regions.pop_back();
  return add(role::statement, ir::opcode::end, ir::type::none);
}

void tracer::note_exit() {
  if (regions.back().tests_host_value) log.doubt_loop();
}

void tracer::leave(node_id target) {
  if (loops.empty() || target != loops.back().body) note_exit();
  const auto left = std::ranges::find(regions, target, &open_region::opener);
  if (left == regions.end() || target == no_node) refuse("this leaves a loop that it is not inside");
  note(ir::opcode::leave, ir::type::none, static_cast<std::uint64_t>(left - regions.begin()));
  log.end_call();
  add(role::statement, ir::opcode::leave, ir::type::none, {target});
}

void tracer::retract(node_id opener) {
  graph.statements.resize(graph.nodes[opener].epoch);
  for (node& later : std::span{graph.nodes}.subspan(opener)) later.epoch = epoch();
}

void tracer::abandon(std::size_t depth, detail::site where) noexcept {
  if (!abandoned_ && !is_jumping(jump::return_)) abandoned_ = where;
  while (regions.size() > depth) regions.pop_back();
  std::erase_if(loops, [&](const open_loop& each) {
    return std::ranges::count(regions, each.loop, &open_region::opener) == 0;
  });
}

void tracer::finish() {
  if (failure) std::rethrow_exception(failure);
  refuse_overrun();
  if (abandoned_ || regions.size() != 1) refuse("a conditional expression was left unfinished");
}

void tracer::start_jump(jump kind) { jump_ = {kind, log.here}; }

void tracer::overrun() {
  if (jump_ && !overrun_) overrun_ = {jump_->kind, jump_->from, log.here};
  jump_.reset();
}

void tracer::refuse_overrun() {
  if (!overrun_) return;
  abandoned_.reset();
  locate(overrun_->from);
  if (overrun_->kind == jump::return_) {
    refuse(
        fmt::format("this $return would also skip {}:{}, which runs after a return in C++. To leave only a "
                    "helper, make that a kerjit::function; to end the item, write $exit",
                    overrun_->to.file, overrun_->to.line));
  }
  refuse(misplaced_exit);
}

bool tracer::locate(detail::site where) {
  if (where.file != last_file_.first) {
    const auto [known, is_new] = users_files_.try_emplace(where.file);
    if (is_new) known->second = is_users_file(where.file);
    last_file_ = *known;
  }
  if (!last_file_.second) return false;
  if (where.file == log.here.file && where.line == log.here.line) return true;
  const auto [known, is_new] = site_indices_.try_emplace({where.file, where.line});
  if (is_new) known->second = location_index({where.file, static_cast<std::uint32_t>(where.line)});
  location_ = known->second;
  log.here = where;
  return true;
}

std::uint32_t tracer::location_index(const ir::location& place) {
  if (place.file.empty()) return location_;
  const auto next = static_cast<std::uint32_t>(graph.locations.size());
  const auto [known, is_new] = location_indices_.try_emplace({place.file, place.line}, next);
  if (is_new) graph.locations.push_back(place);
  return known->second;
}

std::uint32_t tracer::text_index(std::string_view text) {
  if (const auto known = text_indices_.find(text); known != text_indices_.end()) return known->second;
  const std::string& stored = graph.strings.emplace_back(text);
  return text_indices_[stored] = static_cast<std::uint32_t>(graph.strings.size());
}

void tracer::refuse_at(std::uint32_t location, std::string_view problem) const {
  ir::location place = graph.locations[location];
  if (abandoned_) {
    place = {abandoned_->file, static_cast<std::uint32_t>(abandoned_->line)};
    problem = "a native return, break or goto leaves this traced block; use $return, $break or $continue";
  }
  throw error{
      errc::invalid,
      fmt::format("{}{}: {}", kernel ? "kernel " + support::quote(kernel->name) : "a function",
                  place.file.empty() ? "" : fmt::format(" at {}:{}", place.file, place.line), problem)};
}

}  // namespace kerjit::trace
