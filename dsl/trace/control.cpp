#include <kerjit/dsl/control.hpp>

#include <cstring>
#include <exception>
#include <utility>

#include "dsl/trace/tracer.hpp"

namespace kerjit {

using ir::opcode;
using trace::jump;
using trace::node_id;
using trace::part;
using trace::role;
using trace::tracer;

namespace {

tracer::open_loop& innermost_loop(tracer& t, detail::site where) {
  t.locate(where);
  if (t.loops.empty())
    t.refuse("$break, $continue and this_loop need a traced loop around them: $for, $while or loop()");
  return t.loops.back();
}

bool holds_on_host(const detail::condition& test) { return test.value.node != 0; }

void leave_named(detail::handle target, detail::site where) {
  tracer& t = tracer::current();
  t.locate(where);
  t.leave(target.trace == t.serial() ? target.node : trace::no_node);
}

}  // namespace

namespace detail {

region::region(site where) : where_{where} {
  tracer* const t = tracer::current_or_null();
  if (t == nullptr) return;
  trace_ = t->serial();
  depth_ = static_cast<std::uint32_t>(t->regions.size());
  is_users_ = t->locate(where);
}

region::~region() {
  if (tracer* t = tracer::current_if(trace_); t != nullptr && !finished_) t->abandon(depth_, where_);
}

void region::end_body() {
  is_in_body_ = false;
  if (is_on_host()) return;
  tracer& t = tracer::current();
  if (t.is_jumping(jump::continue_)) t.land();
  // C++'s `break` would not come here, so something else has caught it.
  if (t.is_jumping(jump::break_)) t.overrun();
}

void region::catch_break() {
  if (!std::exchange(is_in_body_, false)) return;
  if (is_on_host())
    throw error{errc::invalid, "a native break cannot leave a $if or a traced loop, even on the host"};
  tracer& t = tracer::current();
  if (!t.is_jumping(jump::break_)) {
    t.abandon(depth_, where_);
    t.finish();
  }
  t.land();
}

branch::branch(const condition& test) : region{test.at} {
  if (is_on_host()) {
    arm_ = holds_on_host(test) ? 0 : 1;
    return;
  }
  tracer& t = tracer::current();
  const node_id value = t.value(test.value);
  statements_ = t.epoch();
  // A refusal here is not the user's native control flow.
  finished_ = true;
  t.open(opcode::if_, {value});
  finished_ = false;
}

bool branch::next_arm() {
  catch_break();
  if (is_on_host()) {
    ++arm_;
    return is_in_body_ = !std::exchange(finished_, true);
  }
  tracer& t = tracer::current();
  if (arm_ > 0 && is_users_) t.log.leave();
  while (++arm_ <= 2) {
    if (arm_ == 2) t.open(opcode::else_);
    if (is_users_) t.locate(where_);
    if (!is_users_ || t.log.enter(arm_ == 1 ? part::kind::first_arm : part::kind::second_arm))
      return is_in_body_ = true;
  }
  t.close();
  finished_ = true;
  // A native `continue` only ends the arm, so all that shows of one is a branch that did nothing, in a loop.
  if (!t.log.has_skipped() && t.epoch() == statements_ + 3 &&
      (!t.loops.empty() || !t.empty_branches.emplace(t.regions.back().id, where_.file, where_.line).second)) {
    t.locate(where_);
    t.refuse(
        "this $if in a loop traced nothing; replace a native continue by $continue, make what it changes a "
        "var, or put a plain if around it");
  }
  return false;
}

loop_region::loop_region(site where) : region{where} {
  if (is_on_host()) return;
  tracer& t = tracer::current();
  const std::optional<handle> count = std::exchange(t.next_unroll, std::nullopt);
  finished_ = true;
  if (is_users_ && !t.log.enter(part::kind::loop)) return;
  // The loop that `unroll` was meant for may have been skipped, so its count is no part of the log.
  t.log.pause();
  const bool is_real = !t.log.has_skipped() && !t.log.repeats_loops();
  t.loops.push_back({count && is_real ? t.open(opcode::loop, {t.value(*count)}) : t.open(opcode::loop)});
  t.log.resume();
  finished_ = false;
}

void loop_region::repeat_while(const condition& test, const char* text) {
  if (is_on_host()) {
    finished_ = !holds_on_host(test);
    return;
  }
  tracer& t = tracer::current();
  t.locate(where_);
  if (test.is_hosts) {
    if (std::strpbrk(text, "<>=") != nullptr)
      t.refuse("this loop's test compares plain C++ values; a counter must be a var, not a plain int");
    const bool is_literal = std::strspn(text, "()01 true false") == std::strlen(text);
    if (is_literal) t.host_test_epoch.reset();
  }
  t.open(opcode::if_, {t.value((!var<bool>{test.value}).node)});
  t.leave(t.loops.back().loop);
  t.close();
}

bool loop_region::open_body() {
  if (is_on_host()) return is_in_body_ = !finished_;
  tracer& t = tracer::current();
  t.loops.back().body = t.open(opcode::block);
  return is_in_body_ = true;
}

void loop_region::close_body() {
  catch_break();
  if (is_on_host()) return;
  tracer& t = tracer::current();
  t.close();
  t.locate(where_);
  t.overrun();  // After a helper's return, the loop goes on.
}

void loop_region::close(bool may_repeat) {
  if (is_on_host()) return;
  tracer& t = tracer::current();
  if (is_users_ && t.log.leave(may_repeat)) {
    t.loops.back().exits.clear();
    return;
  }
  t.close();
  t.loops.pop_back();
  finished_ = true;
}

bool loop_region::was_left_by_break() const {
  const tracer* t = tracer::current_if(trace_);
  return t != nullptr && is_in_body_ && t->is_jumping(jump::break_) && std::uncaught_exceptions() == 0;
}

void leave_loop(bool whole_loop, site where, int use) {
  tracer& t = tracer::current();
  tracer::open_loop& loop = innermost_loop(t, where);
  if (!loop.exits.emplace(where.file, where.line, use).second) t.refuse(trace::misplaced_exit);
  t.leave(whole_loop ? loop.loop : loop.body);
  t.start_jump(whole_loop ? jump::break_ : jump::continue_);
}

int require_plain_test(bool is_plain, site where) {
  if (is_plain) return 0;
  locate(where);
  refuse(
      "$for takes one initialiser, a test and steps, and this one's second part is no comparison; put "
      "several initialisers or steps in parentheses, as in $for ((j = 0, sum = 0), j < n, ++j)");
}

void end_item(site where) {
  tracer& t = tracer::current();
  t.locate(where);
  if (t.is_jumping(jump::return_) && t.kernel) t.land();
  t.note_exit();
  t.note(opcode::return_, ir::type::none);
  t.log.end_call();
  t.add(role::statement, opcode::return_, ir::type::none);
}

bool return_early(site where) {
  if (tracer::current_or_null() == nullptr) return true;
  tracer& t = tracer::current();
  t.locate(where);
  if (!t.function_result.empty())
    t.refuse("this returns something else than the plain return at the function's end");
  if (t.kernel) {
    end_item(where);
  } else {
    if (t.is_jumping(jump::return_)) t.land();
    t.leave(t.function_block);
  }
  if (!t.log.reach_return()) return false;
  t.start_jump(jump::return_);
  return true;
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
