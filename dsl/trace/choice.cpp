#include <kerjit/dsl/choice.hpp>

#include "dsl/trace/tracer.hpp"

namespace kerjit {
namespace detail {
namespace {

using ir::opcode;
using trace::node_id;
using trace::role;
using trace::tracer;

std::vector<node_id> values_of(tracer& t, list<const handle> handles) {
  std::vector<node_id> values;
  for (const handle h : handles) values.push_back(t.value(h));
  return values;
}

/// Returns the choice. `arms_begin` is the first node that may have been made inside an arm, or `no_node`.
node_id add_choice(tracer& t, node_id test, std::span<const node_id> if_true,
                   std::span<const node_id> if_false, node_id arms_begin, list<handle> results) {
  std::vector<node_id> operands{test};
  for (std::size_t n = 0; n < results.size; ++n) operands.push_back(t.cast(t[if_false[n]].type, if_true[n]));
  operands.insert(operands.end(), if_false.begin(), if_false.end());
  const std::size_t inside = arms_begin == trace::no_node ? 0 : t.graph.nodes.size() - arms_begin;
  const node_id choice = t.add(role::choice, opcode::select, ir::type::none, operands, inside);
  for (std::size_t n = 0; n < results.size; ++n) {
    results.first[n] =
        t.handle_for(t.add(role::expression, opcode::extract, t[if_false[n]].type, {choice}, n));
  }
  return choice;
}

/// Makes `value` the last thing that an arm gives to each variable. The writes hang from the arm's closing
/// marker.
void end_arm_with(tracer& t, node_id marker, std::span<const node_id> variables,
                  std::span<const node_id> values) {
  const auto first_new = static_cast<node_id>(t.graph.nodes.size());
  std::vector<node_id> writes;
  for (std::size_t n = 0; n < variables.size(); ++n) {
    const node_id value = t.cast(t[variables[n]].type, values[n]);
    writes.push_back(t.add(role::expression, opcode::write, ir::type::none, {variables[n], value}));
  }
  for (node_id n = first_new; n < t.graph.nodes.size(); ++n) t[n].epoch = t[marker].epoch;
  t.graph.set_operands(marker, writes);
}

/// An arm of the user's that this run skips is traced with stand-ins, which are not logged.
void enter_arm(tracer& t, tracer::open_guard& open, trace::part::kind is) {
  open.arm_runs = !open.is_users || t.log.enter(is);
  if (!open.arm_runs) t.log.pause();
}

void leave_arm(tracer& t, const tracer::open_guard& open) {
  if (!open.arm_runs) {
    t.log.resume();
  } else if (open.is_users) {
    t.log.leave();
  }
}

}  // namespace

void snapshot::add(handle value, ir::type type) {
  handles.push_back(convert(type, value));
  types.push_back(type);
}

handle host_test(bool holds, site where) {
  tracer* const t = tracer::current_or_null();
  if (t == nullptr) return {.node = holds ? 1U : 0U};
  if (t->locate(where)) t->host_test_epoch = t->epoch();
  return literal(holds);
}

guard::guard(const condition& test) {
  tracer& t = tracer::current();
  index_ = static_cast<std::uint32_t>(t.guards.size());
  t.guards.push_back({t.open(opcode::if_, {t.value(test.value)})});
}

bool begin_conditional(const condition& test) {
  tracer& t = tracer::current();
  const guard opened{test};
  t.guards.back().is_users = t.locate(test.at);
  t.guards.back().where = test.at;
  enter_arm(t, t.guards.back(), trace::part::kind::first_arm);
  return arm_runs();
}

bool arm_runs() { return tracer::current().guards.back().arm_runs; }

guard::guard() : index_{static_cast<std::uint32_t>(tracer::current().guards.size() - 1)} {}

void guard::end_first(list<const handle> values) const {
  tracer& t = tracer::current();
  tracer::open_guard& open = t.guards.at(index_);
  open.first_values = values_of(t, values);
  leave_arm(t, open);
  open.second_arm = t.open(opcode::else_);
  if (open.is_users) t.locate(open.where);
  enter_arm(t, open, trace::part::kind::second_arm);
}

void guard::end_second(list<handle> values) const {
  tracer& t = tracer::current();
  const tracer::open_guard open = std::move(t.guards.at(index_));
  t.guards.resize(index_, {trace::no_node});
  const std::vector<node_id> second_values = values_of(t, {values.first, values.size});
  leave_arm(t, open);
  const node_id end = t.close();
  const bool is_pure = t[end].epoch == t[open.opener].epoch + 2;
  if (is_pure) t.retract(open.opener);
  if (t.host_test_epoch >= t[open.opener].epoch) t.host_test_epoch = t.epoch();
  if (is_pure) {
    add_choice(t, t.graph.operands(open.opener)[0], open.first_values, second_values, open.opener, values);
    return;
  }
  std::vector<node_id> variables;
  for (const node_id value : second_values) {
    variables.push_back(t.add(role::expression, opcode::variable, t[value].type));
    t[variables.back()].epoch = t[open.opener].epoch;
  }
  end_arm_with(t, open.second_arm, variables, open.first_values);
  end_arm_with(t, end, variables, second_values);
  for (std::size_t n = 0; n < values.size; ++n) values.first[n] = t.handle_for(t.read(variables[n]));
}

void choose(handle test, list<const handle> if_true, list<handle> if_false, site where) {
  tracer& t = tracer::current();
  const node_id condition = t.value(test);
  const std::vector<node_id> first = values_of(t, if_true);
  const std::vector<node_id> second = values_of(t, {if_false.first, if_false.size});
  const bool is_users = t.locate(where);
  const node_id choice = add_choice(t, condition, first, second, trace::no_node, if_false);
  t[choice].is_users = is_users;
}

}  // namespace detail

var<bool> operator&&(detail::short_circuit<true> a, const detail::condition& b) {
  a.arms.end_first({&b.value, 1});
  detail::handle result = detail::literal(false);
  a.arms.end_second({&result, 1});
  return var<bool>{result};
}

var<bool> operator||(detail::short_circuit<false> a, const detail::condition& b) {
  detail::handle result = b.value;
  a.arms.end_second({&result, 1});
  return var<bool>{result};
}

}  // namespace kerjit
