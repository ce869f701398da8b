// A launch's argument block: `ir::launch_values`, and then each parameter's argument.
//
// The caller packs the user's arguments. From then on only this class writes: the rest of the runtime
// decides, hands the decision to it, and sees the bytes as constant. In the order of a launch:
//
//   place_local_spans, start, state_reach   once the launch has passed its checks
//   set_skew, set_token                     once its variant is known
//   set_fault_record, set_ordering          once its stream and its predecessors are; again if a graph moves
#pragma once

#include <kerjit/dsl/parameter.hpp>

#include <array>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>

#include "dsl/ir/reach.hpp"

namespace kerjit::runtime {

template <class Argument>
Argument read_argument(std::span<const std::byte> block, const ir::parameter& parameter) {
  Argument argument;
  std::memcpy(&argument, block.data() + parameter.offset, sizeof argument);
  return argument;
}

/// How a launch is ordered among those that overlap it.
struct launch_ordering {
  std::uint32_t wait_mask = 0;
  std::uint16_t release_early = 0;  ///< An `ir::early_release`, or 0.
};

/// Borrows its bytes, as a span does.
class argument_block {
 public:
  /// Wide enough that no sum of 64-bit sizes wraps.
  __extension__ using wide_size = unsigned __int128;

  argument_block() = default;
  /// They are an array of bytes, aligned to 8.
  explicit argument_block(std::span<std::byte> bytes) : bytes_{bytes} {}

  [[nodiscard]] const std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] const std::byte* begin() const { return data(); }
  [[nodiscard]] const std::byte* end() const { return data() + size(); }
  /// Only after `start`.
  [[nodiscard]] const ir::launch_values& values() const { return header(); }

  /// Whether they borrow the same bytes.
  friend bool operator==(const argument_block& a, const argument_block& b) {
    return a.data() == b.data() && a.size() == b.size();
  }

  /// For a parameter whose memory does not come from the user.
  void supply(const ir::parameter& parameter, ir::span_argument memory) const { write(parameter, memory); }
  void supply_partials(const ir::parameter& reducer, const ir::reducer_argument& partials) const {
    write(reducer, partials);
  }

  /// Puts each local_span, whose count is not negative, after the scratch. Returns where the last ends.
  [[nodiscard]] wide_size place_local_spans(std::span<const ir::parameter> parameters,
                                            std::size_t scratch_bytes) const {
    wide_size end = scratch_bytes;
    for (const ir::parameter& each : parameters) {
      if (each.kind != ir::parameter_kind::local_span) continue;
      const std::int64_t count = read_argument<ir::local_span_argument>(bytes_, each).size;
      end += static_cast<std::uint32_t>(-end) & (each.element_alignment - 1);
      write(each, ir::local_span_argument{static_cast<std::int64_t>(end), count});
      end += static_cast<wide_size>(count) * each.element_bytes;
    }
    return end;
  }

  /// Clears the other launch values.
  void start(const std::array<std::int64_t, 3>& global_size, const std::array<std::int64_t, 3>& global_offset,
             std::uint32_t scratch_bytes) const {
    new (bytes_.data()) ir::launch_values{
        .global_size = global_size, .global_offset = global_offset, .scratch_bytes = scratch_bytes};
  }

  /// Replaces a ptr's size by how far it may reach. `allocation` is empty if it is not known.
  void state_reach(const ir::parameter& pointer, ir::byte_range allocation) const {
    write(pointer, ir::with_reach(read_argument<ir::span_argument>(bytes_, pointer), pointer.element_bytes,
                                  allocation));
  }

  void set_skew(std::uint16_t items) const { header().skew = items; }
  void set_token(std::uint32_t token) const { header().kernel_token = token; }
  void set_fault_record(std::uint64_t address) const { header().fault_record = address; }
  void set_ordering(launch_ordering order) const {
    header().wait_mask = order.wait_mask;
    header().release_early = order.release_early;
  }

  /// For the checked mode, on a device whose launches never wait for each other: the wait bits of the
  /// parameters whose every access the kernel is to report.
  void set_watched(std::uint32_t wait_bits) const { header().wait_mask = wait_bits; }

 private:
  [[nodiscard]] ir::launch_values& header() const {
    return *std::launder(reinterpret_cast<ir::launch_values*>(bytes_.data()));
  }

  template <class Argument>
  void write(const ir::parameter& parameter, const Argument& argument) const {
    std::memcpy(bytes_.data() + parameter.offset, &argument, sizeof argument);
  }

  std::span<std::byte> bytes_;
};

}  // namespace kerjit::runtime
