// The arrays that the algorithms are timed on, and how a call is timed.
#pragma once

#include <fmt/core.h>
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "bench/support/report.hpp"

namespace kerjit::bench {

struct workload {
  int log2_count;
  bool aligned;

  [[nodiscard]] std::size_t count() const { return std::size_t{1} << log2_count; }
  [[nodiscard]] bool is_large() const { return log2_count > 24; }
  [[nodiscard]] double bytes() const { return 4.0 * static_cast<double>(count()); }
  [[nodiscard]] std::string name(std::string_view what) const {
    return fmt::format("{}, 2^{}, {}", what, log2_count, aligned ? "aligned" : "unaligned");
  }

  /// Unless aligned, it starts `offset` elements past a boundary.
  template <class T>
  [[nodiscard]] view<T> array(queue& q, std::size_t offset) const {
    return buffer<T>{q, count() + offset}.subspan(aligned ? 0 : offset, count());
  }

  /// Well-mixed values: `bits` of them, times `scale`.
  template <class T>
  [[nodiscard]] view<T> random_array(queue& q, std::size_t offset, int bits, T scale = 1) const {
    const auto mix = [](var<std::uint64_t> x) {
      for (int round = 0; round < 3; ++round) x = (x ^ (x >> 29)) * 0x9e37'79b9'7f4a'7c15U;
      return x;
    };
    view<T> values = array<T>(q, offset);
    q.assign(values, cast<T>(elementwise(mix, iota{count()} + (offset << 40U)) >> (64 - bits)) * scale);
    return values;
  }

  /// The time for one of many calls in a row, from the first call to the end of `wait`.
  template <class Call, class Wait>
  [[nodiscard]] trial per_call(const Call& call, const Wait& wait) const {
    const int calls = is_large() ? 4 : 200;
    const trial all = timed([=] {
      for (int n = 0; n < calls; ++n) call();
      wait();
    });
    return [=] { return all() / calls; };
  }
};

inline constexpr workload workloads[] = {{12, true},  {12, false}, {20, true},
                                         {20, false}, {28, true},  {28, false}};

}  // namespace kerjit::bench
