#include "runtime/backend/footprint.hpp"

#include <algorithm>
#include <limits>

#include "dsl/ir/argument_table.hpp"
#include "runtime/backend/argument_block.hpp"

namespace kerjit::runtime {

namespace {

constexpr ir::byte_range anywhere{0, std::numeric_limits<std::uint64_t>::max()};

void add_parameters(const ir::metadata& kernel, std::span<const std::byte> arguments,
                    std::vector<memory_access>& accesses, reach_rule reach) {
  for (std::size_t n = 0; n < kernel.parameters.size(); ++n) {
    const ir::parameter& parameter = kernel.parameters[n];
    if (!parameter.is_global_memory() || !(parameter.read || parameter.written)) continue;
    const ir::byte_range reached =
        reach(read_argument<ir::span_argument>(arguments, parameter), parameter.element_bytes)
            .value_or(anywhere);
    if (reached.begin < reached.end)
      accesses.push_back({reached, ir::wait_bit(n), parameter.written, parameter.read});
  }
}

}  // namespace

void list_accesses(const ir::metadata& kernel, std::span<const std::byte> arguments,
                   std::vector<memory_access>& accesses, reach_rule reach) {
  accesses.clear();
  if (kernel.table_entry_bytes == 0) {
    add_parameters(kernel, arguments, accesses, reach);
  } else {
    const ir::argument_table table{kernel};
    const auto launches = read_argument<std::size_t>(arguments, {.offset = 0});
    for (std::size_t n = 0; n < launches; ++n)
      add_parameters(kernel, arguments.subspan(table.block_at(n)), accesses, reach);
  }
  const bool writes_unknown = kernel.uses.writes_unknown || kernel.uses.print;
  if (writes_unknown || kernel.uses.reads_unknown) {
    accesses.push_back({anywhere, ir::unknown_memory_wait_bit, writes_unknown, true});
  }
}

footprint::footprint(std::size_t capacity) : capacity_{capacity} {
  read_.reserve(capacity);
  written_.reserve(capacity);
}

bool footprint::meets(const intervals& set, const memory_access& access) {
  const auto first =
      std::partition_point(set.begin(), set.end(), [&](ir::byte_range i) { return i.end <= access.begin; });
  return first != set.end() && first->begin < access.end;
}

void footprint::insert(intervals& set, const memory_access& access) {
  const auto first =
      std::partition_point(set.begin(), set.end(), [&](ir::byte_range i) { return i.end < access.begin; });
  const auto last = std::find_if(first, set.end(), [&](ir::byte_range i) { return i.begin > access.end; });
  if (first == last) {
    set.insert(first, {access.begin, access.end});
  } else {
    *first = {std::min(first->begin, access.begin), std::max((last - 1)->end, access.end)};
    set.erase(first + 1, last);
  }
}

std::uint32_t footprint::hazards(std::span<const memory_access> accesses) const {
  std::uint32_t mask = 0;
  for (const memory_access& access : accesses) {
    if (meets(written_, access) || (access.writes && meets(read_, access))) mask |= access.wait_bit;
  }
  return mask;
}

void footprint::add(std::span<const memory_access> accesses) {
  for (const memory_access& access : accesses) insert(access.writes ? written_ : read_, access);
}

void footprint::clear() {
  read_.clear();
  written_.clear();
}

}  // namespace kerjit::runtime
