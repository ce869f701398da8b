#include "dsl/trace/tracer.hpp"

#include <fmt/core.h>
#include <kerjit/error.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "dsl/ir/limits.hpp"
#include "dsl/ir/print.hpp"

namespace kerjit::trace {
namespace {

thread_local tracer* innermost = nullptr;

std::uint32_t next_serial() {
  static std::atomic<std::uint32_t> serial{0};
  return ++serial;
}

}  // namespace

tracer::tracer(ir::metadata* traced_kernel)
    : kernel{traced_kernel},
      regions{{no_node, 0}},
      serial_{next_serial()},
      outer_{innermost},
      region_is_open_{true} {
  innermost = this;
}

tracer::~tracer() { innermost = outer_; }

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
  if (graph.nodes.size() >= ir::limits::traced_nodes) {
    refuse(fmt::format(
        "it has more than {} nodes, a few for each operator; trace long loops with $for or loop()",
        ir::limits::traced_nodes));
  }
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

node_id tracer::storage(handle h) {
  if (h.trace != serial_) return capture(h);
  if (!region_is_open_[graph.nodes[h.node].region]) refuse("a value is used outside the block that made it");
  return h.node;
}

node_id tracer::capture(handle h) {
  const auto [known, is_new] = captures_.try_emplace({h.trace, h.node});
  if (!is_new) return known->second;
  tracer* owner = this;
  while (owner->serial_ != h.trace) {
    if (owner->kernel != nullptr || owner->outer_ == nullptr)
      refuse("a value from another kernel or function is used");
    owner = owner->outer_;
  }
  node& original = (*owner)[owner->storage(h)];
  original.is_shared = true;
  return known->second = add_formal(original.type, h);
}

bool tracer::is_fresh(node_id n) const {
  const node& held = graph.nodes[n];
  const bool has_result = held.role != role::place && held.role != role::formal;
  return has_result && held.region == regions.back().id && !held.is_written && !held.is_addressed;
}

node_id tracer::value(handle h) {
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
    refuse(fmt::format("its blocks nest more than {} deep", ir::limits::nesting));
  const node_id opener = add(role::statement, op, ir::type::none, operands);
  regions.push_back({opener, static_cast<std::uint32_t>(region_is_open_.size())});
  region_is_open_.push_back(true);
  return opener;
}

node_id tracer::close() {
  region_is_open_[regions.back().id] = false;
  regions.pop_back();
  return add(role::statement, ir::opcode::end, ir::type::none);
}

void tracer::retract(node_id opener) {
  graph.statements.resize(graph.nodes[opener].epoch);
  for (node& later : std::span{graph.nodes}.subspan(opener)) later.epoch = epoch();
}

void tracer::abandon(std::size_t depth, detail::site where) noexcept {
  if (!abandoned_) abandoned_ = where;
  while (regions.size() > depth) regions.pop_back();
  std::erase_if(loops, [&](const open_loop& each) {
    return std::ranges::count(regions, each.loop, &open_region::opener) == 0;
  });
}

void tracer::finish() const {
  if (abandoned_ || regions.size() != 1) refuse("a conditional expression was left unfinished");
}

void tracer::locate(detail::site where) {
  const auto [known, is_new] = site_indices_.try_emplace({where.file, where.line});
  if (is_new && std::strstr(where.file, "kerjit/dsl/") == nullptr &&
      std::strstr(where.file, "dsl/library/") == nullptr &&
      std::strstr(where.file, "/include/c++/") == nullptr &&
      std::strstr(where.file, "boost/hana/") == nullptr) {
    known->second = location_index({where.file, static_cast<std::uint32_t>(where.line)});
  }
  if (known->second != 0) location_ = known->second;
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

void tracer::refuse(std::string_view problem) const {
  ir::location place = graph.locations[location_];
  if (abandoned_) {
    place = {abandoned_->file, static_cast<std::uint32_t>(abandoned_->line)};
    problem = "a native return, break or goto leaves this traced block; use $return, $break or $continue";
  }
  throw error{
      errc::invalid,
      fmt::format("{}{}: {}", kernel != nullptr ? "kernel " + ir::quote(kernel->name) : "a function",
                  place.file.empty() ? "" : fmt::format(" at {}:{}", place.file, place.line), problem)};
}

}  // namespace kerjit::trace
