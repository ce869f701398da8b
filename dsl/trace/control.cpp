#include <kerjit/dsl/control.hpp>

#include <algorithm>
#include <utility>

#include "dsl/trace/tracer.hpp"

namespace kerjit {

using ir::opcode;
using trace::node_id;
using trace::role;
using trace::tracer;

namespace {

void leave(tracer& t, node_id target) {
  if (std::ranges::count(t.regions, target, &tracer::open_region::opener) == 0 || target == trace::no_node) {
    t.refuse("this leaves a loop that it is not inside");
  }
  t.add(role::statement, opcode::leave, ir::type::none, {target});
}

tracer::open_loop& innermost_loop(tracer& t, detail::site where) {
  t.locate(where);
  if (t.loops.empty())
    t.refuse("$break, $continue and this_loop need a traced loop around them: $for, $while or loop()");
  return t.loops.back();
}

void leave_named(detail::handle target, detail::site where) {
  tracer& t = tracer::current();
  t.locate(where);
  leave(t, target.trace == t.serial() ? target.node : trace::no_node);
}

}  // namespace

namespace detail {

region::region(site where)
    : where_{where},
      trace_{tracer::current().serial()},
      depth_{static_cast<std::uint32_t>(tracer::current().regions.size())} {
  locate(where);
}

region::~region() {
  if (tracer* t = tracer::current_if(trace_); t != nullptr && !finished_) t->abandon(depth_, where_);
}

branch::branch(const condition& test) : region{test.at} {
  tracer& t = tracer::current();
  const node_id value = t.value(test.value);
  statements_ = t.epoch();
  // A refusal here is not the user's native control flow.
  finished_ = true;
  t.open(opcode::if_, {value});
  finished_ = false;
}

bool branch::next_pass() {
  tracer& t = tracer::current();
  if (++passes_ == 2) t.open(opcode::else_);
  if (passes_ <= 2) return true;
  t.close();
  finished_ = true;
  // A native `continue` only ends the pass, so all that shows of one is a branch that did nothing, in a loop.
  if (t.epoch() == statements_ + 3 &&
      (!t.loops.empty() || !t.empty_branches.emplace(t.regions.back().id, where_.file, where_.line).second)) {
    t.locate(where_);
    t.refuse(
        "this $if in a loop traced nothing; replace a native continue by $continue, or put a plain if around "
        "it");
  }
  return false;
}

loop_region::loop_region(site where) : region{where} {
  tracer& t = tracer::current();
  const std::optional<handle> count = std::exchange(t.next_unroll, std::nullopt);
  finished_ = true;
  t.loops.push_back({count ? t.open(opcode::loop, {t.value(*count)}) : t.open(opcode::loop)});
  finished_ = false;
}

void loop_region::repeat_while(const condition& test) const {
  tracer& t = tracer::current();
  t.locate(where_);
  t.open(opcode::if_, {t.value((!var<bool>{test.value}).node)});
  leave(t, t.loops.back().loop);
  t.close();
}

bool loop_region::open_body() {
  tracer& t = tracer::current();
  t.loops.back().body = t.open(opcode::block);
  return true;
}

void loop_region::close_body() const {
  tracer::current().close();
  locate(where_);
}

void loop_region::close() {
  tracer& t = tracer::current();
  t.close();
  t.loops.pop_back();
  finished_ = true;
}

void leave_loop(bool whole_loop, site where, int use) {
  tracer& t = tracer::current();
  tracer::open_loop& loop = innermost_loop(t, where);
  if (!loop.exits.emplace(where.file, where.line, use).second) {
    t.refuse(
        "this $break or $continue is inside a plain loop, which it cannot leave; to leave the traced loop "
        "around that, use this_loop");
  }
  leave(t, whole_loop ? loop.loop : loop.body);
}

void leave_function(site where) { leave_function({}, where); }

void leave_function(const snapshot& result, site where) {
  tracer& t = tracer::current();
  t.locate(where);
  if (result.handles.size() != t.function_result.size()) {
    t.refuse(t.kernel != nullptr ? "$return_value needs a function around it; a kernel returns nothing"
                                 : "this returns something else than the plain return at the function's end");
  }
  for (std::size_t n = 0; n < result.handles.size(); ++n) assign(t.function_result[n], result.handles[n]);
  if (t.kernel != nullptr) {
    t.add(role::statement, opcode::return_, ir::type::none);
  } else {
    leave(t, t.function_block);
  }
}

}  // namespace detail

void unroll(const var<int>& count) {
  tracer::current().next_unroll =
      detail::compute(opcode::max, ir::type::i32, {count.node, detail::literal(1)});
}
void unroll() { tracer::current().next_unroll = detail::literal(0); }

this_loop::this_loop(detail::site where) {
  tracer& t = tracer::current();
  const tracer::open_loop& loop = innermost_loop(t, where);
  loop_ = t.handle_for(loop.loop);
  body_ = t.handle_for(loop.body);
}

void this_loop::break_loop(detail::site where) const { leave_named(loop_, where); }
void this_loop::continue_loop(detail::site where) const { leave_named(body_, where); }

}  // namespace kerjit
