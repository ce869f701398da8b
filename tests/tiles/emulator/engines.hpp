// A multiprocessor's work-group memory, copy engine and matrix units, as the PTX manual describes them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/ir_thread.hpp"

namespace kerjit::test::emulator {

inline void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error{what};
}

using deferred = std::vector<std::function<void()>>;

inline void run_all(deferred& work) {
  for (const auto& each : std::exchange(work, {})) each();
}

struct gate {
  std::int64_t arrivals = 0;
  std::int64_t missing = 0;
  std::int64_t bytes = 0;
  std::uint64_t phase = 0;
  deferred under_way;

  void arrive();
  void receive(std::int64_t count);
};

class local_memory {
 public:
  /// As on a device, it does not start at address 0.
  static constexpr std::uint64_t first_address = 1024;

  explicit local_memory(std::size_t size_bytes)
      : bytes_(size_bytes + 1024, std::byte{0xff}), size_{size_bytes} {}

  [[nodiscard]] std::uint64_t start() const {
    return (std::bit_cast<std::uint64_t>(bytes_.data()) + 1023) / 1024 * 1024;
  }
  [[nodiscard]] bool holds(std::uint64_t first, std::uint64_t end) const {
    return first >= start() && end <= start() + size_;
  }
  /// Throws unless it is inside and aligned.
  [[nodiscard]] std::byte* at(std::uint64_t address, std::size_t size_bytes) const;

  std::map<std::uint64_t, gate> gates;

 private:
  std::vector<std::byte> bytes_;
  std::size_t size_;
};

/// Calls `move(in work-group memory, in the array or null, bytes)` for each element of a box. Returns their
/// bytes.
std::int64_t for_box(const ir_program& program, const ir::tensor_map& map, const local_memory& memory,
                     std::uint64_t address, std::span<const std::int32_t> corner,
                     const std::function<void(std::byte*, std::byte*, std::size_t)>& move);

/// For a warp whose lanes all wait at one of these. `warp` counts within its warpgroup.
void move_matrices(const ir::intrinsic& what, const local_memory& memory, std::span<ir_thread* const> lanes);
void multiply(const ir::intrinsic& what, std::size_t operand_count, const local_memory& memory, int warp,
              std::span<ir_thread* const> lanes);

}  // namespace kerjit::test::emulator
