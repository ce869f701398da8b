// `$return_value`. A function's result has the type of its last `return`, which C++ has fixed by now; so an
// early result must fit that type.
#include <fmt/core.h>
#include <kerjit/dsl/control.hpp>

#include <boost/core/demangle.hpp>

#include <optional>
#include <string>

#include "dsl/ir/evaluate.hpp"
#include "dsl/trace/tracer.hpp"

namespace kerjit::detail {
namespace {

using ir::opcode;
using ir::type;
using trace::tracer;

/// Whether a type is local to the call operator of `callable`, and not to a function that this calls.
bool is_local_to(const char* callable, const char* local) {
  constexpr std::string_view call = "::operator()";
  const std::string prefix = boost::core::demangle(callable).append(call);
  const std::string name = boost::core::demangle(local);
  if (name == local) return true;  // It is too long for the demangler.
  if (!name.starts_with(prefix)) return false;
  int parentheses = 0;
  for (std::string_view rest = std::string_view{name}.substr(prefix.size()); !rest.empty();
       rest.remove_prefix(1)) {
    if (parentheses == 0 && rest.starts_with(call)) return false;
    parentheses += int{rest.front() == '('} - int{rest.front() == ')'};
  }
  return true;
}

/// Whether C++ would compute in `to` with one operand of each type, or `to` holds every value.
bool widens(type from, type to) {
  if (from == to || (from == type::boolean && to != type::pointer)) return true;
  const bool is_larger = ir::size_of(to) > ir::size_of(from);
  if (ir::is_float(to)) return ir::is_float(from) ? is_larger : ir::is_integer(from) && ir::size_of(to) >= 4;
  if (!ir::is_integer(from) || !ir::is_integer(to)) return false;
  if (ir::size_of(to) < 4) return is_larger && (ir::is_signed(to) || !ir::is_signed(from));
  return is_larger || (ir::size_of(to) == ir::size_of(from) && !ir::is_signed(to));
}

/// As in braces, a literal may be narrowed if it keeps its value, or only loses digits as a float.
bool is_literal_that_fits(tracer& t, const handle& value, type to) {
  trace::node_id n = value.node;
  while (t.is_fresh(n) && t[n].op == opcode::read) n = t.graph.operands(n)[0];
  if (!t.is_fresh(n) || t[n].op != opcode::constant || t[n].type == type::pointer || to == type::pointer)
    return false;
  return (ir::is_float(t[n].type) && ir::is_float(to)) ||
         ir::convert(ir::convert(t[n].immediate, t[n].type, to), to, t[n].type) == t[n].immediate;
}

void require_fit(tracer& t, const handle& value, type from, type to, site where) {
  if (widens(from, to) || is_literal_that_fits(t, value, to)) return;
  if (from != type::i64 || to != type::i32) {
    t.refuse(fmt::format(
        "this $return_value gives {}, which the {} of the function's last return would cut; give that return "
        "the wider type, or cast this value",
        ir::name_of(from), ir::name_of(to)));
  }
  // An index, beside `return -1`. It nearly always fits, and the device says so if it does not.
  const var<std::int64_t> wide{convert(from, value)};
  KJ_IF (cast<int>(wide) != wide) {
    emit_with_text(opcode::fault, type::none, {},
                   fmt::format("{}:{}: this $return_value does not fit the int of the function's last return",
                               where.file, where.line));
  }
}

}  // namespace

void return_value(const snapshot& result, site where, const char* scope) {
  tracer& t = tracer::current();
  t.locate(where);
  if (t.kernel) t.refuse("$return_value needs a kerjit::function around it; a kernel returns nothing");
  if (scope != nullptr && t.function_type != nullptr && !is_local_to(t.function_type, scope)) {
    t.refuse(
        "this $return_value is in a plain helper, but would leave the function that calls it; make the "
        "helper a kerjit::function");
  }
  if (result.handles.size() != t.function_result.size())
    t.refuse("this returns something else than the plain return at the function's end");
  for (std::size_t n = 0; n < result.handles.size(); ++n) {
    // Whether a value is still a literal depends on the parts that ran.
    t.log.pause();
    require_fit(t, result.handles[n], result.types[n], type_held(t.function_result[n]), where);
    t.log.resume();
    assign(t.function_result[n], result.handles[n]);
  }
  t.leave(t.function_block);
}

}  // namespace kerjit::detail
