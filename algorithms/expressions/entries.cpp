// Where the templates enter each algorithm. Derived operands end here.
#include <kerjit/algorithms.hpp>

#include "algorithms/expressions/evaluation.hpp"
#include "algorithms/machinery/known_calls.hpp"
#include "algorithms/sorting/scatter.hpp"
#include "algorithms/sorting/sort.hpp"

namespace kerjit::detail {

using algorithms::algorithm_call, algorithms::evaluation;

void assign_arrays(queue& q, list<const operand> to, const formula& from) {
  run_or_repeat(q, algorithm_call{algorithm_call::kind::assign, to, from}, [&] {
    const algorithms::assignment job{to, from};
    algorithms::has_derived(from) ? evaluation{q}.assign(job) : algorithms::assign(q, job);
  });
}

void reduce_arrays(queue& q, const operand& to, const formula& from, const combiner& op, const along* axis) {
  run_or_repeat(q, algorithm_call{algorithm_call::kind::reduce, {&to, 1}, from, &op, axis},
                [&] { algorithms::reduce(q, to, evaluation{q}.settled(from), op, axis); });
}

void scan_arrays(queue& q, const operand& to, const formula& from, const combiner& op, const void* first,
                 const along* axis) {
  run_or_repeat(q, algorithm_call{algorithm_call::kind::scan, {&to, 1}, from, &op, axis, first},
                [&] { algorithms::scan(q, to, evaluation{q}.settled(from), op, first, axis); });
}

void select_elements(queue& q, const operand& to, const view<std::int64_t>& count, const formula& from) {
  algorithms::copy_if(q, to, count, evaluation{q}.settled(from));
}

void count_bins(queue& q, const operand& counts, const formula& from, const bin_range* range) {
  algorithms::histogram(q, counts, evaluation{q}.settled(from), range);
}

void scatter_arrays(queue& q, const operand& to, const formula& indices, const formula& from,
                    const combiner* op, along axis) {
  evaluation parts{q};
  const formula chosen = parts.settled(indices);
  algorithms::scatter(q, to, chosen, parts.settled(from), op, axis);
}

void sort_arrays(queue& q, const sort_request& request) {
  evaluation parts{q};
  sort_request settled = request;
  settled.keys = parts.settled(request.keys);
  const formula values = request.values != nullptr ? parts.settled(*request.values) : formula{};
  if (request.values != nullptr) settled.values = &values;
  algorithms::sort(q, settled);
}

}  // namespace kerjit::detail
