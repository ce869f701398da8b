#include "tests/tiles/emulator/engines.hpp"

#include <array>

namespace kerjit::test::emulator {
namespace {

std::uint64_t swizzled(std::uint64_t address, std::uint64_t width) {
  return address ^ (address >> 3 & (width - 16));
}

std::uint64_t word_at(const std::byte* place, std::size_t size_bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, place, size_bytes);
  return word;
}

double number(std::uint64_t bits, ir::type t) {
  return std::bit_cast<double>(ir::convert(bits, t, ir::type::f64));
}

/// A line is a row of `a` or a column of `b`, over one step of the depth.
using lines = std::vector<std::array<double, 32>>;

/// Each word holds a quarter of 16 bytes of a line. `further` lines and `deeper` bytes lead to it.
void read_words(lines& to, ir::type t, std::span<ir_thread* const> lanes, std::size_t operand, int further,
                int deeper) {
  const std::size_t size = ir::size_of(t);
  for (std::size_t lane = 0; lane < 32; ++lane) {
    for (std::size_t byte = 0; byte < 4; byte += size) {
      const std::uint64_t bits = lanes[lane]->operand(operand) >> (8 * byte) & ((1ULL << (8 * size)) - 1);
      to[(lane / 4) + further][(deeper + (lane % 4 * 4) + byte) / size] = number(bits, t);
    }
  }
}

lines left_words(ir::type t, std::span<ir_thread* const> lanes, std::size_t first) {
  lines a(16);
  for (int n = 0; n < 4; ++n) read_words(a, t, lanes, first + n, n % 2 * 8, n / 2 * 16);
  return a;
}

lines read_described(const local_memory& memory, std::uint64_t descriptor, ir::type t, bool is_transposed,
                     std::size_t first, std::size_t count) {
  const std::size_t size = ir::size_of(t);
  const std::uint64_t start = (descriptor & 0x3fff) * 16;
  const std::uint64_t leading = (descriptor >> 16 & 0x3fff) * 16;
  const std::uint64_t stride = (descriptor >> 32 & 0x3fff) * 16;
  require(descriptor >> 62 != 0 && (size == 2 || !is_transposed),
          "a descriptor that the hardware does not take");
  const std::uint64_t width = 256 >> (descriptor >> 62);
  lines found(count);
  for (std::size_t line = first; line < first + count; ++line) {
    for (std::size_t k = 0; k < 32 / size; ++k) {
      const std::uint64_t offset = is_transposed ? (line * size / width * leading) + (line * size % width) +
                                                       (k / 8 * stride) + (k % 8 * width)
                                                 : (line / 8 * stride) + (line % 8 * width) + (k * size);
      found[line - first][k] = number(word_at(memory.at(swizzled(start + offset, width), size), size), t);
    }
  }
  return found;
}

}  // namespace

void gate::arrive() {
  require(missing-- > 0, "too many arrivals at a gate");
  receive(0);
}

void gate::receive(std::int64_t count) {
  bytes -= count;
  if (missing != 0 || bytes != 0) return;
  ++phase;
  missing = arrivals;
}

std::byte* local_memory::at(std::uint64_t address, std::size_t size_bytes) const {
  const std::uint64_t first = start() + address - first_address;
  require(holds(first, first + size_bytes) && address % size_bytes == 0,
          "a bad address in work-group memory");
  return std::bit_cast<std::byte*>(first);
}

std::int64_t for_box(const ir_program& program, const ir::tensor_map& map, const local_memory& memory,
                     std::uint64_t address, std::span<const std::int32_t> corner,
                     const std::function<void(std::byte*, std::byte*, std::size_t)>& move) {
  const ir::parameter& array = program.f.metadata.parameters.at(map.parameter);
  const std::int64_t size = array.element_bytes;
  const auto argument = [&](std::size_t offset) {
    return static_cast<std::int64_t>(word_at(&program.arguments[offset], 8));
  };
  require(corner.size() == map.dimensions.size() && corner[0] * size % 16 == 0 && address % 128 == 0 &&
              argument(array.offset) % 16 == 0 && map.box_rows <= 256,
          "a tensor copy that would cost the device its context");
  for (std::uint64_t row = 0; row < map.box_rows; ++row) {
    for (std::uint64_t byte = 0; byte < map.box_bytes; byte += size) {
      bool is_inside = true;
      std::int64_t offset = 0;
      for (std::size_t n = 0; n < corner.size(); ++n) {
        const std::size_t stride = ir::strides_offset(array) + (8UL * map.dimensions[n]);
        const std::int64_t extent = argument(stride - (8 * corner.size()));
        require(n == 0 ? argument(stride) == 1 : extent == 1 || argument(stride) * size % 16 == 0,
                "a bad stride");
        const std::int64_t at = corner[n] + static_cast<std::int64_t>(n == 0   ? byte / size
                                                                      : n == 1 ? row
                                                                               : 0);
        is_inside &= at >= 0 && at < extent;
        offset += at * argument(stride);
      }
      const std::uint64_t place = address + (row * map.box_bytes) + byte;
      move(memory.at(map.box_rows == 1 ? place : swizzled(place, map.box_bytes), size),
           is_inside ? std::bit_cast<std::byte*>(argument(array.offset) + (offset * size)) : nullptr, size);
    }
  }
  return std::int64_t{map.box_rows} * map.box_bytes;
}

void move_matrices(const ir::intrinsic& what, const local_memory& memory, std::span<ir_thread* const> lanes) {
  const bool loads = what.kind == ir::intrinsic_kind::load_matrices;
  std::array<std::byte*, 32> rows{};
  const std::size_t count = loads ? what.outputs : 4;
  for (std::size_t n = 0; n < 8 * count; ++n) rows[n] = memory.at(lanes[n]->operand(what.outputs), 16);
  for (std::size_t lane = 0; lane < 32; ++lane) {
    std::vector<std::uint64_t> words(count);
    for (std::size_t n = 0; n < count; ++n) {
      std::byte* const pair = rows[(8 * n) + (lane / 4)] + (lane % 4 * 4);
      const auto across = [&](std::size_t half) {
        return word_at(rows[(8 * n) + (lane % 4 * 2) + half] + (lane / 4 * 2), 2);
      };
      words[n] = !loads             ? lanes[lane]->operand(1 + n)
                 : what.detail == 0 ? word_at(pair, 4)
                                    : across(0) | across(1) << 16;
      if (!loads) std::memcpy(pair, &words[n], 4);
    }
    lanes[lane]->finish(std::move(words));
  }
}

void multiply(const ir::intrinsic& what, std::size_t operand_count, const local_memory& memory, int warp,
              std::span<ir_thread* const> lanes) {
  const ir::type sum_type = ir::product_type(what.a, what.b);
  std::vector sums(32, std::vector<double>(what.outputs));
  for (std::size_t lane = 0; lane < 32 && what.accumulates(); ++lane) {
    for (std::size_t n = 0; n < what.outputs; ++n) sums[lane][n] = number(lanes[lane]->operand(n), sum_type);
  }
  const bool is_warps = what.kind == ir::intrinsic_kind::warp_product;
  const bool has_words = is_warps || (what.detail & ir::a_in_registers) != 0;
  for (std::size_t next = what.outputs; next < operand_count; next += is_warps ? 6 : has_words ? 5 : 2) {
    const lines a = has_words ? left_words(what.a, lanes, next)
                              : read_described(memory, lanes[0]->operand(next), what.a,
                                               (what.detail & ir::a_transposed) != 0, 16UL * warp, 16);
    lines b(8);
    if (is_warps) {
      for (const int n : {0, 1}) read_words(b, what.b, lanes, next + 4 + n, 0, 16 * n);
    } else {
      b = read_described(memory, lanes[0]->operand(next + (has_words ? 4 : 1)), what.b,
                         (what.detail & ir::b_transposed) != 0, 0, 2UL * what.outputs);
    }
    for (std::size_t lane = 0; lane < 32; ++lane) {
      for (std::size_t n = 0; n < what.outputs; ++n) {
        const auto& row = a[(lane / 4) + (n / 2 % 2 * 8)];
        const auto& column = b[(n / 4 * 8) + (lane % 4 * 2) + (n % 2)];
        for (std::size_t k = 0; k < 32 / ir::size_of(what.a); ++k) sums[lane][n] += row[k] * column[k];
      }
    }
  }
  for (std::size_t lane = 0; lane < 32; ++lane) {
    std::vector<std::uint64_t> results;
    for (const double sum : sums[lane])
      results.push_back(ir::convert(std::bit_cast<std::uint64_t>(sum), ir::type::f64, sum_type));
    lanes[lane]->finish(std::move(results));
  }
}

}  // namespace kerjit::test::emulator
