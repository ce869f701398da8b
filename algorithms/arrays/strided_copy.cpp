// queue::copy and queue::fill of strided views. They move words, so they need nothing of the elements' type.
#include <kerjit/algorithms/rearranged.hpp>
#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <bit>

#include "algorithms/machinery/aliasing.hpp"
#include "dsl/ir/byte_range.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit::algorithms {
namespace {

using detail::strided_bytes;

/// The widest that the elements of both are made of.
const detail::element_type& word_for(const strided_bytes& a, const strided_bytes& b) {
  static constexpr std::array words{
      &detail::element_type_of<std::uint8_t>, &detail::element_type_of<std::uint16_t>,
      &detail::element_type_of<std::uint32_t>, &detail::element_type_of<std::uint64_t>};
  const auto address = [](const strided_bytes& one) {
    return reinterpret_cast<std::uintptr_t>(one.memory.data);
  };
  return *words.at(std::countr_zero(a.element_bytes | address(a) | address(b) | 8U));
}

/// An array whose last dimension, if an element has several words, goes through those.
class word_array {
 public:
  word_array(const strided_bytes& given, const detail::element_type& word)
      : memory_{given.memory}, word_{&word} {
    const auto words = static_cast<std::int64_t>(given.element_bytes / word.size_bytes);
    if (given.extents == nullptr) add(static_cast<std::int64_t>(given.count), words);
    for (std::size_t d = 0; d < given.rank; ++d) {
      if (given.extents[d] != 1) add(given.extents[d], given.strides[d] * words);
    }
    if (words != 1) add(words, 1);
  }

  /// It borrows from this.
  [[nodiscard]] operand described() const {
    return {operand_kind::memory,
            word_,
            memory_.owner,
            memory_.data,
            static_cast<std::int64_t>(memory_.size / word_->size_bytes),
            extents_.size(),
            extents_.data(),
            strides_.data(),
            detail::elements_before(extents_.data(), strides_.data(), extents_.size())};
  }

 private:
  void add(std::int64_t extent, std::int64_t stride) {
    if (extents_.size() == detail::max_array_rank) {
      throw error{errc::invalid,
                  "a strided copy or fill takes at most 8 dimensions longer than 1, and 7 if an "
                  "element is not one aligned word of up to 8 bytes"};
    }
    extents_.push_back(extent);
    strides_.push_back(stride);
  }

  detail::bytes memory_;
  const detail::element_type* word_;
  sizes extents_;
  sizes strides_;
};

/// Both are in the device's reach, and have as many elements.
void copy_words(queue& q, const strided_bytes& from, const strided_bytes& to) {
  const detail::element_type& word = word_for(from, to);
  const word_array source_words{from, word};
  const word_array target_words{to, word};
  operand source = source_words.described();
  operand target = target_words.described();
  // A dense destination can take any shape, and a source can always be read in another.
  operand& bent = to.is_dense() ? target : source;
  const operand& model = to.is_dense() ? source : target;
  detail::placement placed;
  detail::reshape_operands({&bent, 1}, {model.extents, model.rank}, &placed);
  detail::apply_placement(placed, bent);
  copy_array(q, target, source);
}

/// New memory on the device, for so many elements of the same size.
struct dense_twin {
  dense_twin(queue& q, const strided_bytes& model, std::size_t count) {
    void* const data = detail::allocate(q, detail::memory_kind::device, count, model.element_bytes, owner);
    elements = {{owner.erased(), data, count * model.element_bytes, false}, model.element_bytes, count};
  }

  detail::allocation_handle owner;
  strided_bytes elements{};
};

bool is_in_reach(queue& q, const detail::bytes& memory) {
  const runtime::allocation* const owner = runtime::as_allocation(memory.owner);
  return !memory.is_host_range &&
         (owner == nullptr || owner->is_reachable_from(detail::access::state(q)->device()));
}

}  // namespace
}  // namespace kerjit::algorithms

void kerjit::queue::copy_strided(const detail::strided_bytes& from, const detail::strided_bytes& to) {
  using algorithms::copy_words, algorithms::dense_twin, algorithms::is_in_reach;
  if (from.count != to.count) {
    throw error{errc::invalid, fmt::format("a copy has a source of {} elements, and a destination of {}",
                                           from.count, to.count)};
  }
  if (to.count == 0) return;
  const bool overlap = ir::byte_range::of(from.memory.data, from.memory.size)
                           .meets(ir::byte_range::of(to.memory.data, to.memory.size));
  const bool has_host_side = from.memory.is_host_range || to.memory.is_host_range;
  if (from.is_dense() && to.is_dense() && (!overlap || has_host_side)) {
    copy_bytes(from.memory, to.memory);
  } else if (from.is_dense() && !is_in_reach(*this, from.memory)) {
    const dense_twin nearer{*this, from, from.count};
    copy_bytes(from.memory, nearer.elements.memory);
    copy_words(*this, nearer.elements, to);
  } else if (to.is_dense() && !is_in_reach(*this, to.memory)) {
    const dense_twin gathered{*this, to, to.count};
    copy_words(*this, from, gathered.elements);
    copy_bytes(gathered.elements.memory, to.memory);
  } else {
    copy_words(*this, from, to);
  }
}

void kerjit::queue::fill_strided(const detail::strided_bytes& to, const void* pattern) {
  using algorithms::dense_twin, algorithms::word_array;
  if (to.is_dense()) return fill_bytes(to.memory, pattern, to.element_bytes);
  const detail::element_type& word = algorithms::word_for(to, to);
  const word_array target{to, word};
  if (word.size_bytes == to.element_bytes)
    return algorithms::copy_array(
        *this, target.described(),
        {detail::operand_kind::number, &word, nullptr, pattern, 1, 0, nullptr, nullptr});
  const dense_twin one{*this, to, 1};
  fill_bytes(one.elements.memory, pattern, to.element_bytes);
  algorithms::copy_array(*this, target.described(), word_array{one.elements, word}.described());
}
