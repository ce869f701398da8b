#include "runtime/cpu/checks/touches.hpp"

#include <algorithm>

namespace kerjit::backend::cpu {
namespace {

using range_list = std::vector<ir::byte_range>;

constexpr std::size_t most_ranges = std::size_t{1} << 20U;

bool extend(range_list& list, ir::byte_range bytes) {
  if (list.empty() || bytes.begin > list.back().end || bytes.end < list.back().begin) return false;
  list.back() = {std::min(list.back().begin, bytes.begin), std::max(list.back().end, bytes.end)};
  return true;
}

std::optional<std::uint64_t> first_common_byte(const range_list& left, const range_list& right) {
  for (auto a = left.begin(), b = right.begin(); a != left.end() && b != right.end();
       ++(a->end < b->end ? a : b)) {
    if (a->meets(*b)) return std::max(a->begin, b->begin);
  }
  return std::nullopt;
}

}  // namespace

void touches::add(origin from, ir::byte_range bytes) {
  range_list& list = of_[from];
  if (!extend(list, bytes) && list.size() < most_ranges) list.push_back(bytes);
}

void touches::take(touches& other) {
  for (const auto& [from, list] : other.of_) of_[from].insert(of_[from].end(), list.begin(), list.end());
  other.of_.clear();
}

void touches::sort() {
  for (auto& [from, list] : of_) {
    std::ranges::sort(list, {}, &ir::byte_range::begin);
    range_list joined;
    for (const ir::byte_range& each : list) {
      if (!extend(joined, each)) joined.push_back(each);
    }
    list = std::move(joined);
  }
}

std::optional<touches::clash> touches::clash_with(const touches& other) const {
  for (const auto& [own, own_list] : of_) {
    for (const auto& [theirs, their_list] : other.of_) {
      if (!(own.writes || theirs.writes) || (own.is_atomic && theirs.is_atomic)) continue;
      if (const auto address = first_common_byte(own_list, their_list)) return clash{*address, own, theirs};
    }
  }
  return std::nullopt;
}

bool touches::covers(ir::byte_range bytes) const {
  return std::ranges::any_of(of_, [&](const auto& each) {
    const auto first = std::ranges::upper_bound(each.second, bytes.begin, {}, &ir::byte_range::end);
    return first != each.second.end() && first->begin <= bytes.begin && bytes.end <= first->end;
  });
}

void touches::forget(ir::byte_range bytes) {
  for (auto& [from, list] : of_) {
    const auto first = std::ranges::upper_bound(list, bytes.begin, {}, &ir::byte_range::end);
    list.erase(first, std::ranges::lower_bound(first, list.end(), bytes.end, {}, &ir::byte_range::begin));
  }
}

std::vector<std::uint32_t> touches::texts() const {
  std::vector<std::uint32_t> all;
  all.reserve(of_.size());
  for (const auto& [from, list] : of_) all.push_back(from.text);
  return all;
}

std::size_t touches::ranges() const {
  std::size_t count = 0;
  for (const auto& [from, list] : of_) count += list.size();
  return count;
}

}  // namespace kerjit::backend::cpu
