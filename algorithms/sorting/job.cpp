#include "algorithms/sorting/job.hpp"

#include <kerjit/dsl/choice.hpp>

#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {
namespace {

/// The bits of the greatest magnitude that is no NaN.
std::uint64_t greatest_number(ir::type real) {
  switch (real) {
    case ir::type::e4m3: return 0x7e;
    case ir::type::e5m2: return 0x7c;
    case ir::type::f16: return 0x7c00;
    case ir::type::bf16: return 0x7f80;
    case ir::type::f64: return 0x7ff0'0000'0000'0000;
    default: return 0x7f80'0000;
  }
}

template <class Bits>
var<Bits> ascending(const value& key) {
  const ir::type type = key.types()[0];
  if (!ir::is_float(type) && !ir::is_signed(type)) return key.last<Bits>();
  const std::uint32_t size_bytes = ir::size_of(type);
  const var<Bits> bits{detail::convert(
      detail::type_of<Bits>,
      detail::emit(ir::opcode::bit_cast, ir::unsigned_of_size(size_bytes), {key.parts().handles[0]}))};
  const Bits sign = Bits{1} << ((8 * size_bytes) - 1);
  if (!ir::is_float(type)) return bits ^ sign;
  // Both zeros become `sign`, and every NaN the greatest.
  const var<Bits> magnitude = bits & (sign - 1);
  const value number = select(bits == magnitude, value{sign + magnitude}, value{sign - magnitude});
  return select(magnitude > static_cast<Bits>(greatest_number(type)), value{var<Bits>{sign + (sign - 1)}},
                number)
      .template last<Bits>();
}

}  // namespace

sorted_lines::sorted_lines(launcher& call, const sort_job& job, const iteration_space& arrays)
    : job_{job},
      all_{call, arrays, job.records},
      length_{call.pass_number(job.length())},
      flips_{call.pass_number(
          job.order.is_descending ? static_cast<std::int64_t>(UINT64_MAX >> (64 - job.order.bits)) : 0)} {
  call.specialize(job.stores_keys);
}

value sorted_lines::load(const index& line, const index& n) const {
  // Positions may become narrower.
  value record = value::zeros(record_types());
  record = all_.at({n, 0, line});
  return record;
}

std::vector<ir::type> sorted_lines::record_types() const {
  std::vector<ir::type> types = job_.payload != nullptr ? types_of(*job_.payload) : std::vector<ir::type>{};
  types.insert(types.begin(), job_.order.type->number);
  return types;
}

void sorted_lines::store(const index& line, const index& n, const value& record) const {
  all_.store({n, 0, line}, {job_.stores_keys ? record : record.slice(1, record.size() - 1)});
}

word sorted_lines::rank_of(const value& record) const {
  const value key = record.slice(0, 1);
  if (ir::size_of(key.types()[0]) == 8) return ascending<std::uint64_t>(key) ^ cast<std::uint64_t>(*flips_);
  return ascending<std::uint32_t>(key) ^ cast<std::uint32_t>(*flips_);
}

}  // namespace kerjit::algorithms
