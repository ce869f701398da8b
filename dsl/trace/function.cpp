// A function is a graph of its own, which each call appends to the caller's.
#include <kerjit/dsl/function.hpp>

#include <atomic>
#include <bit>

#include "dsl/trace/host_state.hpp"

namespace kerjit::detail {

using ir::opcode;
using trace::node_id;
using trace::role;
using trace::tracer;

struct function_body {
  trace::graph graph;
  std::vector<tracer::formal> formals;
  std::vector<node_id> results;
  std::uint64_t digest;
  mutable std::atomic<std::size_t> owners{0};
};

shared_body::shared_body(const function_body* body) noexcept : body_{body} {
  if (body_ != nullptr) ++body_->owners;
}

shared_body::~shared_body() {
  if (body_ != nullptr && --body_->owners == 0) delete body_;
}

shared_body trace_function(void (*run)(void* lambda), void* lambda, lambda_traits traits) {
  traits.is_called_often = true;
  const std::unique_ptr<tracer> t = trace::trace_faithfully({[&] { run(lambda); }, nullptr, traits});
  std::vector<node_id> results;
  for (const handle result : t->function_result) results.push_back(result.node);
  return shared_body{
      new function_body{std::move(t->graph), std::move(t->formals), std::move(results), t->log.digest()}};
}

void begin_function(const snapshot& result, const char* lambda_type) {
  tracer& t = tracer::current();
  t.function_type = lambda_type;
  t.function_result = result.handles;
  t.function_block = t.open(opcode::block);
}

void end_function(const snapshot& result) {
  tracer& t = tracer::current();
  if (t.is_jumping(trace::jump::return_)) return;
  for (const handle part : result.handles) t.storage(part);
  t.log.end_call();
  t.log.pause();  // The rest depends on the parts that ran.
  // A function without statements leaves none in its caller, so the order of its calls does not matter.
  const bool is_pure = t.epoch() == t[t.function_block].epoch + 1;
  for (std::size_t n = 0; n < result.handles.size(); ++n) {
    if (is_pure) {
      t.function_result[n] = result.handles[n];
    } else {
      assign(t.function_result[n], result.handles[n]);
    }
  }
  t.close();
  if (is_pure) t.retract(t.function_block);
  t.log.resume();
}

namespace {

/// A function takes an array to be aligned for its elements. Takes that back in the call's nodes, from
/// `first` on, for an array in a packed struct.
void forget_alignment(tracer& t, node_id first) {
  for (node_id n = first; n < t.graph.nodes.size(); ++n) {
    trace::node& made = t[n];
    if (made.operand_count == 0 || !t[t.graph.operands(n)[0]].is_packed) continue;
    if (made.role == role::place) {
      auto how = std::bit_cast<ir::access>(made.immediate);
      how.alignment = 1;
      made.immediate = ir::encode(how);
    } else {
      made.is_packed =
          made.op == opcode::read || made.op == opcode::address || made.op == opcode::assume_aligned;
      if (made.op == opcode::assume_aligned) made.immediate = 1;
    }
  }
}

}  // namespace

snapshot call_function(const function_body* called, const std::vector<handle>& arguments) {
  tracer& t = tracer::current();
  if (called == nullptr)
    t.refuse("a function is inlined, so it cannot call itself; write the recursion as a loop");
  const function_body& body = *called;
  if (!body.graph.statements.empty()) t.overrun();
  const trace::graph& callee = body.graph;
  std::vector<node_id> became(callee.nodes.size(), trace::no_node);
  auto argument = arguments.begin();
  for (const tracer::formal& formal : body.formals) {
    const node_id actual = became[formal.node] = t.storage(formal.captured ? *formal.captured : *argument++);
    t[actual].is_written |= callee.nodes[formal.node].is_written;
    t[actual].is_addressed |= callee.nodes[formal.node].is_addressed;
  }

  t.log.note(body.digest);
  t.log.end_call();

  std::vector<std::uint32_t> locations;
  for (const ir::location& place : callee.locations) locations.push_back(t.location_index(place));
  std::vector<std::uint32_t> texts{0};
  for (const std::string& text : callee.strings) texts.push_back(t.text_index(text));

  // Formals keep their slots, so that distances between nodes stay as they are.
  const auto first = static_cast<node_id>(t.graph.nodes.size());
  for (node_id n = 0; n < became.size(); ++n) {
    if (became[n] == trace::no_node) became[n] = first + n;
  }
  for (node_id n = 0; n < became.size(); ++n) {
    const node_id slot = t.add(role::expression, opcode::constant, ir::type::none, callee.operands(n));
    for (node_id& operand : t.graph.operands(slot)) operand = became[operand];
    trace::node made = callee.nodes[n];
    made.first_operand = t[slot].first_operand;
    made.epoch += t[slot].epoch;
    made.region = t[slot].region;
    made.location = locations[made.location];
    made.text = texts[made.text];
    t[slot] = made;
  }
  forget_alignment(t, first);
  for (const node_id statement : callee.statements) t.graph.statements.push_back(became[statement]);

  snapshot result;
  for (const node_id n : body.results) result.add(t.handle_for(became[n]), callee.nodes[n].type);
  return result;
}

}  // namespace kerjit::detail
