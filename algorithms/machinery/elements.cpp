#include "algorithms/machinery/elements.hpp"

#include <kerjit/dsl/ptx.hpp>

#include <algorithm>
#include <bit>
#include <ranges>
#include <span>
#include <tuple>

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t access_bytes = 16;
/// The CPU needs no gather for a step up to this, if it is compiled in.
constexpr std::int64_t longest_cpu_step = 8;

bool starts_part(const iteration_space& arrays, std::size_t d) {
  return std::find(arrays.parts.begin(), arrays.parts.begin() + d, arrays.parts[d]) ==
         arrays.parts.begin() + d;
}

}  // namespace

int longest_run(const iteration_space& arrays) {
  const std::size_t d = arrays.fastest(inner);
  if (d == arrays.rank()) return 1;
  std::int64_t widest = 1;
  for (const array& each : arrays.arrays) {
    if (each.strides[d] == 0) continue;
    if (each.strides[d] != 1 || !each.is_direct() || !std::has_single_bit(each.given.type->size_bytes))
      return 1;
    widest = std::max(widest, each.element_bytes());
  }
  std::int64_t run = std::max<std::int64_t>(access_bytes / widest, 1);
  // A run must not pass from one row to the next.
  while (!starts_part(arrays, d) && arrays.extents[d] % run != 0) run /= 2;
  return static_cast<int>(run);
}

bool has_aligned_runs(const iteration_space& arrays, const array& one, int run) {
  const std::size_t along = arrays.fastest(inner);
  if (run == 1 || !one.is_memory() || one.strides[along] == 0) return true;
  std::uint64_t bits = one.address();
  for (std::size_t d = 0; d < arrays.rank(); ++d)
    bits |= d == along ? 0 : one.strides[d] * one.element_bytes();
  return (bits & ((run * one.element_bytes()) - 1)) == 0;
}

value evaluated(const formula& from, const std::uint8_t* inputs, const std::vector<value>& of_array) {
  std::vector<detail::snapshot> operands;
  for (const std::uint8_t n : std::span{inputs, from.operands.size}) operands.push_back(of_array[n].parts());
  return value{from.evaluate(from.expression, operands.data())};
}

elements::elements(launcher& call, const iteration_space& arrays, const formula& from, int run)
    : space_{arrays}, formula_{from}, longest_fixed_stride_{call.lane_items() ? longest_cpu_step : 1} {
  // Memory goes first, where each parameter has a bit of its own in the launch's wait mask.
  for (const array& each : arrays.arrays) {
    arrays_.emplace_back(each.is_memory() ? call.pass_memory(each.given).parameter : 0,
                         has_aligned_runs(arrays, each, run));
  }
  call.count_elements(product(arrays.extents));
  call.specialize(run);
  call.specialize(static_cast<std::uint8_t>(arrays.rank()));
  for (const std::uint8_t n : arrays.inputs) call.specialize(n);
  for (std::size_t n = 0; n < arrays_.size(); ++n) {
    const array& each = arrays.arrays[n];
    call.specialize(each.given.kind);
    if (each.is_written) call.specialize_on(*each.given.type);
    if (each.is_derived()) continue;
    if (each.given.kind == operand_kind::number) {
      arrays_[n].parameter = call.pass_value(*each.given.type, each.given.data).parameter;
      continue;
    }
    // A digit for each stride, after these three flags.
    std::uint64_t layout =
        (arrays_[n].is_aligned ? 1 : 0) + (each.given.first != 0 ? 2 : 0) + (each.is_direct() ? 0 : 4);
    if (each.given.first != 0) arrays_[n].first = call.pass_number(each.given.first);
    for (const std::int64_t stride : each.strides) {
      layout = (16 * layout) + static_cast<std::uint64_t>(is_fixed(stride) ? stride + 2 : 0);
      arrays_[n].strides.push_back(is_fixed(stride) ? number_argument{} : call.pass_number(stride));
    }
    call.specialize(layout);
    if (!each.is_direct()) pass_layouts_beneath(call, n);
  }
  // Worth a kernel of its own where there are many divisions.
  const bool narrow = !beneath_.empty() && has_few_elements(arrays.extents);
  if (!beneath_.empty()) call.specialize(narrow);
  for (std::size_t d = 0; d < arrays.rank(); ++d) {
    call.specialize(arrays.parts[d]);
    divisors_.push_back(starts_part(arrays, d) ? divisor{}
                                               : divisor::passed(call, arrays.extents[d], narrow));
  }
}

void elements::pass_layouts_beneath(launcher& call, std::size_t n) {
  for (const detail::layout& each : std::views::reverse(*space_.arrays[n].given.beneath)) {
    passed_layout& passed = beneath_.emplace_back(passed_layout{n, call.pass_number(each.first), {}, {}});
    const bool narrow = has_few_elements(shape_of(each));
    std::int64_t highest = each.first;
    for (std::size_t d = 0; d < each.rank; ++d)
      highest += (each.extents.at(d) - 1) * std::max<std::int64_t>(each.strides.at(d), 0);
    passed.gives_small_numbers = highest <= UINT32_MAX;
    call.specialize(
        static_cast<std::uint8_t>((4 * each.rank) + (passed.gives_small_numbers ? 2 : 0) + (narrow ? 1 : 0)));
    for (std::size_t d = 0; d < each.rank; ++d) {
      passed.divisors.push_back(d == 0 ? divisor{} : divisor::passed(call, each.extents.at(d), narrow));
      passed.strides.push_back(call.pass_number(each.strides.at(d)));
    }
  }
  call.specialize(std::uint8_t{0});
}

index elements::offset(std::size_t n, const position& at) const {
  position rest = at;
  index sum = space_.arrays[n].given.first != 0 ? *arrays_[n].first : index{0};
  for (std::size_t d = space_.rank(); d-- > 0;) {
    index& left = rest[space_.parts[d]];
    const index coordinate = starts_part(space_, d) ? left : divisors_[d].take_remainder(left);
    const std::int64_t stride = space_.arrays[n].strides[d];
    if (stride != 0)
      sum +=
          stride == 1 ? coordinate : coordinate * (is_fixed(stride) ? index{stride} : *arrays_[n].strides[d]);
  }
  for (const passed_layout& each : beneath_) {
    if (each.array != n) continue;
    index left = sum;
    sum = *each.first;
    for (std::size_t d = each.strides.size(); d-- > 0;) {
      const index coordinate = d == 0 ? left : each.divisors[d].take_remainder(left);
      if (each.gives_small_numbers) {
        using word = std::uint32_t;
        sum = cast<word>(sum) + (cast<word>(coordinate) * cast<word>(*each.strides[d]));
      } else {
        sum += coordinate * *each.strides[d];
      }
    }
  }
  return sum;
}

typed_memory elements::memory(std::size_t n) const {
  return *memory_argument{arrays_[n].parameter, space_.arrays[n].given.type};
}

std::vector<detail::initializer> elements::places(std::size_t n, const position& at, int count) const {
  const array& one = space_.arrays[n];
  const std::int64_t step_bytes = count == 1 ? 0 : one.strides[space_.fastest(inner)] * one.element_bytes();
  const std::int64_t alignment =
      std::max<std::int64_t>(one.given.type->alignment, arrays_[n].is_aligned ? count * step_bytes : 1);
  const detail::initializer first = memory(n).place(offset(n, at), static_cast<std::size_t>(alignment));
  std::vector<detail::initializer> run;
  for (int k = 0; k < count; ++k) run.push_back(first.at(static_cast<std::size_t>(k * step_bytes)));
  return run;
}

value elements::load(std::size_t n, const position& at) const {
  return space_.arrays[n].is_memory() ? memory(n).load(offset(n, at)) : value{offset(n, at)};
}

std::vector<value> elements::load_run(std::size_t n, const position& at, int count) const {
  std::vector<value> run;
  if (space_.arrays[n].is_memory()) {
    for (const detail::initializer& from : places(n, at, count)) run.push_back(memory(n).load(from));
  } else {
    for (int k = 0; k < count; ++k) run.push_back(load(n, {at[inner] + k, at[middle], at[outer]}));
  }
  return run;
}

std::vector<value> elements::load_all(const position& at, int count) const {
  std::vector<value> run(count);
  for (std::size_t n = 0; n < arrays_.size(); ++n) {
    if (!is_loaded(space_.arrays[n])) continue;
    auto next = run.begin();
    for (const value& each : load_run(n, at, count)) next++->append(each);
  }
  return run;
}

void elements::prefetch(std::size_t n, const position& at) const {
  kerjit::prefetch(ptr<const void>{places(n, at, 1).front().address});
}

value elements::number(std::size_t n) const {
  return *value_argument{arrays_[n].parameter, space_.arrays[n].given.type};
}

void elements::read_numbers() const {
  for (std::size_t n = 0; n < arrays_.size(); ++n) {
    if (space_.arrays[n].given.kind == operand_kind::number) std::ignore = number(n);
  }
}

value elements::evaluate(const value& loaded, const value& derived) const {
  std::vector<value> of_array;
  std::size_t used = 0;
  std::size_t derived_used = 0;
  for (std::size_t n = 0; n < arrays_.size(); ++n) {
    const array& one = space_.arrays[n];
    const std::size_t count = is_loaded(one) || one.is_derived() ? types_of(*one.given.type).size() : 0;
    of_array.push_back(one.given.kind == operand_kind::number ? number(n)
                       : one.is_derived()                     ? derived.slice(derived_used, count)
                                                              : loaded.slice(used, count));
    (one.is_derived() ? derived_used : used) += count;
  }
  return evaluated(formula_, space_.inputs.data(), of_array);
}

value elements::at(const position& place, const value& derived) const {
  return evaluate(pinned(load_all(place).front()), derived);
}

std::vector<value> elements::at(const position& place, int count) const {
  std::vector<value> run;
  for (const value& loaded : load_all(place, count)) run.push_back(evaluate(pinned(loaded)));
  return run;
}

void elements::store(const position& at, const std::vector<value>& results) const {
  std::size_t used = 0;
  for (std::size_t n = 0; n < arrays_.size() && space_.arrays[n].is_written; ++n) {
    const std::size_t count = types_of(*space_.arrays[n].given.type).size();
    const std::vector<detail::initializer> to = places(n, at, static_cast<int>(results.size()));
    for (std::size_t k = 0; k < results.size(); ++k) memory(n).store(to[k], results[k].slice(used, count));
    used += count;
  }
}

}  // namespace kerjit::algorithms
