#include "dsl/ir/row_rules.hpp"

namespace kerjit::ir {

#define KJ_ROW(name, ...)                                                  \
  static_assert(broken_row_rule(describe(opcode::name)) == row_rule::none, \
                "the row of " #name " breaks a row_rule");
#define KJ_SCALAR KJ_ROW
#define KJ_SPECIAL KJ_ROW
#define KJ_ABSTRACT KJ_ROW
#define KJ_PLANNED KJ_ROW
#include <kerjit/dsl/operations.def>
#undef KJ_ROW

}  // namespace kerjit::ir
