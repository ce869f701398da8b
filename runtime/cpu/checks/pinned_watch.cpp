#include "runtime/cpu/checks/pinned_watch.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <string_view>

namespace kerjit::backend::cpu {
namespace {

constexpr std::size_t most_sources = 256;
constexpr std::size_t most_writes = 256;

std::size_t hash_of(ir::byte_range memory) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(memory.begin), memory.end - memory.begin});
}

}  // namespace

void pinned_watch::remove(std::uint64_t address) {
  const auto block = pinned_.extract(address);
  std::erase_if(sources_, [&](const use& each) { return each.memory.meets({address, block.mapped()}); });
}

bool pinned_watch::may_be_pinned(ir::byte_range memory) const {
  const auto next = pinned_.lower_bound(memory.end);
  return next != pinned_.begin() && memory.begin < std::prev(next)->second;
}

template <class Predicate>
void pinned_watch::verify_sources(Predicate is_due) {
  std::erase_if(sources_, [&](const use& each) {
    if (!is_due(each)) return false;
    if (!each.name.empty() && hash_of(each.memory) != each.hash) findings_.emplace(each.by.stream, each.name);
    return true;
  });
}

void pinned_watch::note_write(command by, ir::byte_range memory) {
  if (!may_be_pinned(memory)) return;
  verify_sources([&](const use& each) { return each.memory.meets(memory); });
  // A later write of the stream stands for those that it covers.
  if (writes_.size() >= most_writes) memory = {0, UINT64_MAX};
  std::erase_if(writes_, [&](const use& each) {
    return each.by.stream == by.stream && memory.begin <= each.memory.begin && each.memory.end <= memory.end;
  });
  writes_.push_back({by, memory});
}

void pinned_watch::note_read(command by, ir::byte_range source) {
  const auto next = pinned_.upper_bound(source.begin);
  const bool is_pinned = next != pinned_.begin() && source.end <= std::prev(next)->second;
  if (sources_.size() < most_sources && is_pinned &&
      std::ranges::none_of(writes_, [&](const use& each) { return each.memory.meets(source); }))
    sources_.push_back({by, source, UINT64_MAX, hash_of(source)});
}

void pinned_watch::note_end(command of, std::uint64_t time, const std::string& name, const touches& touched) {
  const auto is_own = [&](const use& each) { return each.by.number == of.number; };
  std::erase_if(sources_, [&](const use& each) { return is_own(each) && !touched.covers(each.memory); });
  for (use& each : writes_ | std::views::filter(is_own)) each.time = time;
  for (use& each : sources_ | std::views::filter(is_own)) {
    each.time = time;
    each.name = name;
  }
}

void pinned_watch::release(std::span<const std::uint64_t> times) {
  const auto has_ended = [&](const use& each) {
    return each.by.stream < times.size() && each.time <= times[each.by.stream];
  };
  verify_sources(has_ended);
  std::erase_if(writes_, has_ended);
}

std::optional<std::string> pinned_watch::take_finding(std::size_t stream) {
  const auto found = findings_.extract(stream);
  return found ? std::optional{found.mapped()} : std::nullopt;
}

}  // namespace kerjit::backend::cpu
