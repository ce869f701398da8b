#include "algorithms/machinery/chunk.hpp"

#include <kerjit/dsl/math.hpp>

#include <algorithm>

namespace kerjit::algorithms {

chunk_layout chunk_layout::fitting(int run, std::int64_t element_bytes, int budget_bytes) {
  // Even a byte takes a register.
  const std::int64_t items = budget_bytes / std::max<std::int64_t>(element_bytes, 4);
  return {run, std::max(static_cast<int>(items) / run, 1)};
}

std::int64_t stretch_for_lanes(const chunk_layout& layout, std::int64_t element_bytes) {
  constexpr std::int64_t stretch_bytes = 64 << 10;
  return round_up(divide_up(stretch_bytes, element_bytes), layout.size());
}

chunk::chunk(const chunk_layout& layout, const index& first, const index& end)
    : layout_{layout},
      first_{min(first, end)},
      own_offset_{layout.lanes == 1 ? var<int>{0} : own_lane() / (warp_size / layout.lanes) * layout.run},
      own_first_{first + own_offset_},
      remaining_{min(end - first_, layout.size())},
      is_full_{remaining_ == layout.size()} {}

chunk::chunk(const chunk_layout& layout, const index& first) : chunk{layout, first, first} {
  remaining_ = layout.size();
  is_full_ = true;
}

std::vector<value> chunk::read(const elements& all, const index& outer_index) const {
  const auto load = [&](const index& i, int count) { return all.load_all({i, 0, outer_index}, count); };
  std::vector<value> items(layout_.items(), value::zeros(load(first_, 1).front().types()));
  KJ_IF (is_full_) {
    std::vector<value> loaded;
    for (int k = 0; k < layout_.items(); k += layout_.run) {
      for (value& each : load(index_of(k), layout_.run)) loaded.push_back(std::move(each));
    }
    std::ranges::copy(loaded, items.begin());
  } else {
    const value last = load(first_ + (remaining_ - 1), 1).front();
    for (int k = 0; k < layout_.items(); ++k) {
      items[k] = last;
      KJ_IF (has(k)) items[k] = load(index_of(k), 1).front();
    }
  }
  std::vector<value> results;
  for (const value& loaded : items) results.push_back(all.evaluate(loaded));
  return results;
}

void chunk::blank(std::vector<value>& items, const value& filler) const {
  KJ_IF (!is_full_) {
    for (int k = 0; k < layout_.items(); ++k) items[k] = select(has(k), items[k], filler);
  }
}

}  // namespace kerjit::algorithms
