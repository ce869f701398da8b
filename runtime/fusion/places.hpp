// The memory that the items of a chain's launches touch, and whether one item may run them all in turn.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dsl/ir/byte_range.hpp"
#include "jit/fusion/joining.hpp"

namespace kerjit::runtime {

/// One scalar for each item; or, without a form, anything in its bytes.
struct place {
  std::optional<jit::fusion::affine> form;
  ir::type type;
  ir::byte_range bytes;
  std::size_t first_link;
  std::size_t last_link = first_link;
  bool is_written = false;
  /// It may be written through another place or by another item, so only one link may touch it.
  bool is_tangled = false;

  [[nodiscard]] bool is_cell() const {
    return form && !is_tangled && (is_written || first_link != last_link);
  }
};

class chain_places {
 public:
  enum class verdict : std::uint8_t { added, hazard, full };

  explicit chain_places(const jit::fusion::extents& items) : items_{items} {}

  /// Once it has refused a link, only `first_link` and `last_link` of the places mean anything.
  verdict add(const jit::fusion::link& next, std::span<const std::byte> arguments);

  [[nodiscard]] std::span<const place> places() const { return places_; }
  /// As in `jit::fusion::chain`. A cell has the number of its place.
  [[nodiscard]] std::vector<std::uint8_t> cells() const;
  /// The end of the links from this one on that are tied together by the elements that they share.
  [[nodiscard]] std::size_t end_of_sharing(std::size_t first) const;

 private:
  [[nodiscard]] place place_of(const ir::parameter& parameter, const std::optional<jit::fusion::affine>& form,
                               ir::type type, std::span<const std::byte> arguments) const;
  /// Whether so many bytes from each item's address are the item's alone.
  [[nodiscard]] bool are_own(const jit::fusion::affine& form, std::uint64_t size_bytes) const;
  [[nodiscard]] bool may_share_bytes(const place& a, const place& b) const;
  bool untangle(place& own);

  jit::fusion::extents items_;
  std::size_t links_ = 0;
  std::vector<place> places_;
  std::vector<std::uint8_t> place_of_access_;
  std::vector<std::optional<jit::fusion::affine>> forms_;
};

}  // namespace kerjit::runtime
