#include "runtime/fusion/places.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/backend/argument_block.hpp"

namespace kerjit::runtime {
namespace {

using jit::fusion::affine;

std::uint64_t magnitude(std::int64_t x) {
  return std::min(static_cast<std::uint64_t>(x), -static_cast<std::uint64_t>(x));
}

bool is_same_place(const place& a, const place& b) {
  if (a.form || b.form) return a.form == b.form && a.type == b.type;
  return a.bytes == b.bytes;
}

}  // namespace

place chain_places::place_of(const ir::parameter& parameter, const std::optional<affine>& form, ir::type type,
                             std::span<const std::byte> arguments) const {
  const ir::byte_range reach =
      ir::reach_of(read_argument<ir::span_argument>(arguments, parameter), parameter.element_bytes)
          .value_or(ir::byte_range{0, UINT64_MAX});
  const auto bounds = form ? form->extremes(items_) : std::nullopt;
  if (!bounds || (*bounds)[0] < 0) return {std::nullopt, type, reach, links_};
  // A branch may keep some items from going outside.
  const ir::byte_range bytes{
      std::max<std::uint64_t>((*bounds)[0], reach.begin),
      std::min(static_cast<std::uint64_t>((*bounds)[1]) + ir::size_of(type), reach.end)};
  return {form, type, bytes, links_};
}

bool chain_places::are_own(const affine& form, std::uint64_t size_bytes) const {
  std::array<std::pair<std::uint64_t, std::uint64_t>, 3> axes;
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    axes.at(axis) = {magnitude(form.steps.at(axis)), items_.at(axis) - 1};
  std::ranges::sort(axes);
  for (const auto& [step, further_items] : axes) {
    if (further_items != 0 && step < size_bytes) return false;
    size_bytes += step * further_items;
  }
  return true;
}

bool chain_places::may_share_bytes(const place& a, const place& b) const {
  if (!a.bytes.meets(b.bytes)) return false;
  if (!a.form || !b.form || a.form->steps != b.form->steps) return true;
  // They may be members of one element.
  const std::uint64_t distance = magnitude(a.form->first - b.form->first);
  const auto [lower, upper] =
      a.form->first < b.form->first ? std::pair{a.type, b.type} : std::pair{b.type, a.type};
  return distance < ir::size_of(lower) || !are_own(*a.form, distance + ir::size_of(upper));
}

bool chain_places::untangle(place& own) {
  own.is_tangled |= own.is_written && !(own.form && are_own(*own.form, ir::size_of(own.type)));
  for (place& other : places_) {
    if (&other == &own || !(own.is_written || other.is_written) || !may_share_bytes(own, other)) continue;
    if (other.first_link != links_) return false;
    own.is_tangled = other.is_tangled = true;
  }
  return !own.is_tangled || own.first_link == links_;
}

chain_places::verdict chain_places::add(const jit::fusion::link& next, std::span<const std::byte> arguments) {
  forms_.clear();
  next.addresses.evaluate(arguments, forms_);
  auto form = forms_.begin();
  for (const jit::fusion::link::access& each : next.accesses) {
    const place wanted = place_of(next.f.metadata.parameters[each.parameter], *form++, each.type, arguments);
    const auto n = static_cast<std::size_t>(
        std::ranges::find_if(places_, [&](const place& known) { return is_same_place(known, wanted); }) -
        places_.begin());
    if (n == jit::fusion::most_cells) return verdict::full;
    place& own = n < places_.size() ? places_[n] : places_.emplace_back(wanted);
    own.bytes = {std::min(own.bytes.begin, wanted.bytes.begin), std::max(own.bytes.end, wanted.bytes.end)};
    own.is_written |= each.writes;
    if (!untangle(own)) return verdict::hazard;
    place_of_access_.push_back(static_cast<std::uint8_t>(n));
  }
  for (const std::uint8_t n : std::span{place_of_access_}.last(next.accesses.size()))
    places_[n].last_link = links_;
  ++links_;
  return verdict::added;
}

std::vector<std::uint8_t> chain_places::cells() const {
  std::vector<std::uint8_t> found;
  for (const std::uint8_t n : place_of_access_)
    found.push_back(places_[n].is_cell() ? n : jit::fusion::no_cell);
  return found;
}

std::size_t chain_places::end_of_sharing(std::size_t first) const {
  const bool has_one_item = items_ == jit::fusion::extents{1, 1, 1};
  std::size_t last = first;
  // They are in the order of their first links.
  for (const place& each : places_) {
    const bool is_for_each_item = each.form && (has_one_item || each.form->steps != jit::fusion::extents{});
    if (is_for_each_item && each.first_link <= last) last = std::max(last, each.last_link);
  }
  return last + 1;
}

}  // namespace kerjit::runtime
