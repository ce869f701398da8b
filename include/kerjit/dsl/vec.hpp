// vec<T, N>: a short vector that memory moves in one instruction.
#pragma once

#include <kerjit/dsl/choice.hpp>
#include <kerjit/dsl/pointer.hpp>

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace kerjit {

/// N values without padding, aligned to the largest power of two that divides their size, up to 16 bytes.
template <scalar T, std::size_t N>
struct alignas((N * sizeof(T)) % 16 == 0 ? 16 : (N * sizeof(T)) & -(N * sizeof(T))) vec {
  T lanes[N];

  constexpr T& operator[](std::size_t n) { return lanes[n]; }
  constexpr const T& operator[](std::size_t n) const { return lanes[n]; }
  friend constexpr bool operator==(const vec&, const vec&) = default;
};

using half2 = vec<half, 2>;
using bfloat162 = vec<bfloat16, 2>;

/// Operators and math functions apply to each lane; a number beside a vec applies to all lanes. Results keep
/// the lanes' type, without C++'s promotions.
template <class T, std::size_t N>
class var<vec<T, N>> {
 public:
  using kj_host_type = vec<T, N>;
  using lane_type = T;

  var() = default;
  var(const var& other, detail::site where = KJ_HERE) : lanes_{(detail::locate(where), other.lanes_)} {}
  var(const vec<T, N>& value)
      : var(detail::source{.from = detail::source::kind::host_bytes, .bytes = &value}) {}
  explicit var(const detail::source& from) : var{from, std::make_index_sequence<N>{}} {}
  explicit var(const var<T>& each) { lanes_.fill(each); }
  template <scalar_operand... Lanes>
    requires(sizeof...(Lanes) == N && N > 1)
  var(const Lanes&... lanes) : lanes_{var<T>{lanes}...} {}

  var& operator=(var other) & {
    lanes_ = other.lanes_;
    return *this;
  }

  var<T>& operator[](std::size_t n) { return lanes_[checked(n)]; }
  const var<T>& operator[](std::size_t n) const { return lanes_[checked(n)]; }
  /// A lane chosen on the device can be read, not assigned.
  template <traced_scalar Index>
  var<T> operator[](const Index& n) const {
    var<T> chosen = lanes_[0];
    for (std::size_t lane = 1; lane < N; ++lane)
      chosen = where(n == static_cast<int>(lane), lanes_[lane], chosen);
    return chosen;
  }

  [[nodiscard]] static constexpr std::size_t size() { return N; }
  auto begin() { return lanes_.begin(); }
  auto end() { return lanes_.end(); }
  [[nodiscard]] auto begin() const { return lanes_.begin(); }
  [[nodiscard]] auto end() const { return lanes_.end(); }

  /// Only a vec that lies in memory has an address.
  ptr<vec<T, N>> operator&() & { return ptr<vec<T, N>>{detail::address_of(lanes_[0].node, true)}; }
  ptr<const vec<T, N>> operator&() const& {
    return ptr<const vec<T, N>>{detail::address_of(lanes_[0].node, true)};
  }

  template <class Visit, class... Vectors>
  static void kj_zip(Visit visit, Vectors&... vectors) {
    for (std::size_t n = 0; n < N; ++n) visit(vectors[n]...);
  }

 private:
  template <std::size_t... Lane>
  var(const detail::source& from, std::index_sequence<Lane...> /*lanes*/)
      : lanes_{var<T>{from.at(Lane * sizeof(T))}...} {}

  static std::size_t checked(std::size_t n) {
    if (n >= N) detail::refuse("a vec has no such lane");
    return n;
  }

  std::array<var<T>, N> lanes_;
};

template <class V>
concept traced_vec = requires { typename V::lane_type; };

template <traced_vec V>
inline constexpr bool has_elements<V> = true;

namespace detail {

/// Two lanes of half or bfloat16 at once, in one instruction where the device has it. `lanes` holds each
/// operand's two; the results replace the first two.
void compute_pair(ir::opcode op, ir::type type, list<handle> lanes);

template <class Function>
inline constexpr bool has_pair_form = false;
template <ir::opcode Op>
inline constexpr bool has_pair_form<arithmetic<Op>> = Op == ir::opcode::add || Op == ir::opcode::subtract ||
                                                      Op == ir::opcode::multiply || Op == ir::opcode::fma;

template <class Function>
inline constexpr bool is_conversion = false;
template <class To>
inline constexpr bool is_conversion<conversion<To>> = true;

template <class V, std::size_t Count>
concept fits_lanes = !traced_vec<V> || V::size() == Count;

/// The last vec among the operands: in `where`, one of the arms.
template <class V, class... Rest>
auto last_vec() {
  if constexpr ((traced_vec<Rest> || ...)) {
    return last_vec<Rest...>();
  } else {
    return std::type_identity<V>{};
  }
}

template <class Lane, class V>
auto lane_of(const V& x, std::size_t n) {
  if constexpr (traced_vec<V>) {
    return x[n];
  } else {
    return var<std::conditional_t<std::is_same_v<Lane, bool>, host<V>, Lane>>{x};
  }
}

template <ir::opcode Op, class Result, class... Vs>
void lift_pairs(arithmetic<Op> /*function*/, Result& result, const Vs&... xs) {
  using lane = typename Result::lane_type;
  for (std::size_t n = 0; n < Result::size(); n += 2) {
    std::array<handle, 2 * sizeof...(Vs)> lanes;
    std::size_t next = 0;
    ((lanes[next++] = lane_of<lane>(xs, n).node, lanes[next++] = lane_of<lane>(xs, n + 1).node), ...);
    compute_pair(Op, type_of<lane>, {lanes.data(), lanes.size()});
    assign(result[n].node, lanes[0]);
    assign(result[n + 1].node, lanes[1]);
  }
}

template <class Function, class... Vs>
  requires((traced_vec<Vs> || ...) && ((traced_vec<Vs> || scalar_operand<Vs>) && ...))
auto lift(Function function, const Vs&... xs) {
  using model = typename decltype(last_vec<Vs...>())::type;
  using lane = typename model::lane_type;
  constexpr std::size_t count = model::size();
  static_assert((fits_lanes<Vs, count> && ...),
                "kerjit: the vec operands of one operation need the same number of lanes");
  using computed = host<decltype(function(lane_of<lane>(xs, 0)...))>;
  constexpr bool was_promoted = std::is_same_v<computed, int> && !is_conversion<Function> &&
                                ((sizeof(host<decltype(lane_of<lane>(xs, 0))>) < sizeof(int)) && ...) &&
                                std::is_integral_v<lane>;
  var<vec<std::conditional_t<was_promoted, lane, computed>, count>> result;
  if constexpr (half_precision<computed> && has_pair_form<Function> && count % 2 == 0) {
    lift_pairs(function, result, xs...);
  } else {
    for (std::size_t n = 0; n < count; ++n) result[n] = function(lane_of<lane>(xs, n)...);
  }
  return result;
}

}  // namespace detail
}  // namespace kerjit
