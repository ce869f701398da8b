#include "algorithms/expressions/evaluation.hpp"

#include <algorithm>

#include "algorithms/expressions/gather.hpp"
#include "algorithms/expressions/product.hpp"
#include "algorithms/expressions/vector_product.hpp"
#include "algorithms/machinery/aliasing.hpp"

namespace kerjit::algorithms {
namespace {

using detail::derivation;

/// Without leading extents of 1.
sizes trimmed(const sizes& shape) {
  return {std::ranges::find_if(shape, [](std::int64_t extent) { return extent != 1; }), shape.end()};
}

/// Whether each element of the shape takes the derivation's element with the same row-major position.
bool lies_in_order(const operand& use, const sizes& shape) {
  sizes strides;
  return use.first == 0 && use.beneath == nullptr &&
         product(shape_of(derivation_of(use).result)) == product(shape) &&
         array{use, shape.size()}.strides == array{reshaped(use, shape, strides), shape.size()}.strides;
}

/// Whether the operand is, for each row of the shape, a reduction of that row.
bool shares_rows(const operand& use, sizes shape) {
  const derivation& made = derivation_of(use);
  if (!reduces_rows(made) || trimmed(shape_of(made.first)) != trimmed(shape) ||
      (use.rank > 0 && array{use, use.rank}.strides.back() != 0))
    return false;
  shape.back() = 1;
  return lies_in_order(use, shape);
}

bool can_finish(const assignment& job, const derivation& made) {
  const auto is_in_order = [&](const operand& each) {
    return each.kind != operand_kind::derived || each.data != &made || lies_in_order(each, job.shape);
  };
  if (!std::ranges::all_of(job.from.operands, is_in_order)) return false;
  if (made.what == derivation::kind::reduction) return !made.op.type->is_long;
  return trimmed(shape_of(made.result)) == trimmed(job.shape) &&
         (made.what == derivation::kind::gather || suits_tiles(job));
}

/// Whether two products can share one loop over their depth.
bool are_twins(const derivation& a, const derivation& b) {
  return a.what == derivation::kind::product && b.what == a.what && a.first_type == b.first_type &&
         a.second_type == b.second_type && shape_of(a.first) == shape_of(b.first) &&
         shape_of(a.second) == shape_of(b.second) &&
         a.first.operands.size + a.second.operands.size + b.first.operands.size + b.second.operands.size <=
             detail::max_operands;
}

}  // namespace

const temporary* evaluation::find(const derivation& made) const {
  const auto found = std::ranges::find_if(results_, [&](const auto& each) { return each.first == &made; });
  return found != results_.end() ? &found->second : nullptr;
}

void evaluation::settle(const derivation& made) {
  if (find(made) != nullptr) return;
  temporary result{q_, *made.type, shape_of(made.result)};
  const operand to = result.shaped();
  const operand whole = made.whole();
  if (made.what == derivation::kind::reduction && made.op.type->is_long) {
    const along axis{static_cast<int>(made.axis)};
    reduce(q_, result.flat(), settled(made.first), made.op, made.has_axis ? &axis : nullptr);
  } else if (const assignment job{{&to, 1}, copy_of(whole)}; to.size != 0 && !assign_with_rows(job)) {
    assign_with(job, made, nullptr);
  }
  results_.emplace_back(&made, std::move(result));
}

formula evaluation::with_results(const formula& from) {
  if (!has_derived(from)) return from;
  std::vector<operand>& operands = operands_.emplace_back(from.operands.begin(), from.operands.end());
  for (operand& each : operands) {
    const temporary* const result = each.kind == operand_kind::derived ? find(derivation_of(each)) : nullptr;
    if (result == nullptr) continue;
    each.kind = operand_kind::memory;
    each.owner = result->flat().owner;
    each.data = result->flat().data;
    each.size = result->flat().size;
  }
  formula known = from;
  known.operands.first = operands.data();
  return known;
}

formula evaluation::settled(const formula& from) {
  for (const operand& each : from.operands) {
    if (each.kind == operand_kind::derived) settle(derivation_of(each));
  }
  return with_results(from);
}

void evaluation::collect_rows(const formula& from, const sizes& shape,
                              std::vector<const derivation*>& found) {
  for (const operand& each : from.operands) {
    if (each.kind != operand_kind::derived || find(derivation_of(each)) != nullptr) continue;
    const derivation& made = derivation_of(each);
    if (!shares_rows(each, shape)) {
      settle(made);
    } else if (std::ranges::find(found, &made) == found.end()) {
      collect_rows(made.first, shape, found);
      found.push_back(&made);
    }
  }
}

bool evaluation::assign_with_rows(const assignment& job) {
  const formula from = with_results(job.from);
  sizes shape = job.shape.empty() ? sizes{1} : job.shape;
  const bool keeps_columns = shape.back() != 1;
  const auto* const first = std::ranges::find_if(from.operands, [&](const operand& each) {
    if (each.kind != operand_kind::derived || !reduces_rows(derivation_of(each))) return false;
    if (!keeps_columns) shape.back() = shape_of(derivation_of(each).first).back();
    return shares_rows(each, shape);
  });
  if (first == from.operands.end() || shape.back() < 2) return false;
  // Whatever is settled on the way may settle a reduction that was found before it.
  std::vector<const derivation*> found;
  for (std::size_t known = SIZE_MAX; known != results_.size();) {
    known = results_.size();
    found.clear();
    collect_rows(from, shape, found);
  }
  // A reduction by itself has a kernel of its own, for any number and length of rows.
  if (found.size() < (keeps_columns ? 1U : 2U)) return false;
  std::vector<row_reduction> reductions;
  for (const derivation* each : found) reductions.push_back({each, with_results(each->first)});
  return assign_rows(q_, {job.to, with_results(from)}, reductions);
}

void evaluation::assign(const assignment& job) {
  if (product(job.shape) == 0 || assign_with_rows(job)) return;
  // The kernel of one derivation finishes the assignment: a product's if there is one, and else the last
  // one's.
  const derivation* chosen = nullptr;
  const derivation* twin = nullptr;
  for (const operand& each : with_results(job.from).operands) {
    if (each.kind != operand_kind::derived) continue;
    const derivation& made = derivation_of(each);
    if (&made == chosen || &made == twin || !can_finish(job, made)) continue;
    if (chosen != nullptr && chosen->what == derivation::kind::product && made.what != chosen->what) continue;
    twin = chosen != nullptr && are_twins(*chosen, made) ? chosen : nullptr;
    chosen = &made;
  }
  for (const operand& each : job.from.operands) {
    if (each.kind == operand_kind::derived && each.data != chosen && each.data != twin)
      settle(derivation_of(each));
  }
  if (twin != nullptr && prefers_vector_product(q_, *twin) != prefers_vector_product(q_, *chosen))
    settle(*twin);
  if (twin != nullptr && find(*twin) != nullptr) twin = nullptr;
  if (chosen != nullptr && find(*chosen) != nullptr) chosen = std::exchange(twin, nullptr);
  const assignment rest{job.to, with_results(job.from)};
  chosen != nullptr ? assign_with(rest, *chosen, twin) : algorithms::assign(q_, rest);
}

operand evaluation::in_memory(const formula& factor, const detail::element_type& type,
                              std::size_t depth_axis) {
  if (factor.is_copy) {
    const operand& one = *settled(factor).operands.first;
    if (one.kind == operand_kind::memory && one.beneath == nullptr) return one;
  }
  const operand copy = factors_.emplace_back(packed(q_, type, shape_of(factor), depth_axis)).shaped();
  assign({{&copy, 1}, factor});
  return copy;
}

void evaluation::assign_with(const assignment& job, const derivation& made, const derivation* twin) {
  if (made.what == derivation::kind::reduction) {
    const along axis{static_cast<int>(made.axis)};
    return reduce(q_, job, settled(made.first), made.op, made.has_axis ? &axis : nullptr);
  }
  assignment epilogue = job;
  epilogue.shape = shape_of(made.result);
  if (made.what == derivation::kind::gather) {
    const formula from = settled(made.first);
    return gather(q_, epilogue, from, settled(made.second), made.axis);
  }
  if (prefers_vector_product(q_, made)) {
    boost::container::static_vector<formula, 4> sides;
    const bool is_first =
        std::ranges::find(job.from.operands, operand_kind::derived, &operand::kind)->data == &made;
    for (const derivation* each : {is_first ? &made : twin, is_first ? twin : &made}) {
      if (each != nullptr) sides.insert(sides.end(), {settled(each->first), settled(each->second)});
    }
    if (multiply_by_vector(q_, epilogue, made, {sides.data(), sides.size()})) return;
    settle(*twin);
    return assign(job);
  }
  boost::container::static_vector<factors, 2> products;
  for (const derivation* each : {twin, &made}) {
    if (each == nullptr) continue;
    const operand left = in_memory(each->first, *each->first_type, shape_of(each->first).size() - 1);
    products.push_back(
        {each, left,
         in_memory(each->second, *each->second_type, depth_axis_of_right(shape_of(each->second).size()))});
  }
  multiply(q_, epilogue, {products.data(), products.size()});
}

}  // namespace kerjit::algorithms
