// vec<T, N>: a short vector that memory moves in one instruction.
#pragma once

#include <kerjit/dsl/choice.hpp>
#include <kerjit/dsl/pointer.hpp>

#include <array>
#include <cstddef>
#include <limits>
#include <type_traits>
#include <utility>

namespace kerjit {

/// N values without padding, aligned to the largest power of two that divides their size, up to 16 bytes.
template <scalar T, std::size_t N>
struct alignas((N * sizeof(T)) % 16 == 0 ? 16 : (N * sizeof(T)) & -(N * sizeof(T))) vec {
  T lanes[N];

  static constexpr vec filled(T each) {
    vec all{};
    for (T& lane : all.lanes) lane = each;
    return all;
  }

  constexpr T& operator[](std::size_t n) { return lanes[n]; }
  constexpr const T& operator[](std::size_t n) const { return lanes[n]; }
  friend bool operator==(const vec&, const vec&) = default;
};

using half2 = vec<half, 2>;
using bfloat162 = vec<bfloat16, 2>;

/// Operators, math functions and conversions apply to each lane as they would to it alone, and a number
/// beside a vec applies to all lanes. But 8- and 16-bit integer lanes keep their type with their like and
/// with host integers.
template <class T, std::size_t N>
class var<vec<T, N>> {
 public:
  using kj_host_type = vec<T, N>;
  using lane_type = T;

  var() = default;
  var(const var& other, detail::site where = KJ_HERE) : lanes_{(detail::locate(where), other.lanes_)} {}
  var(const vec<T, N>& value)
      : var(detail::initializer{.from = detail::initializer::kind::host_bytes, .bytes = &value}) {}
  explicit var(const detail::initializer& from) : var{from, std::make_index_sequence<N>{}} {}
  template <class U>
  var(const var<vec<U, N>>& other) {
    for (std::size_t n = 0; n < N; ++n) lanes_[n] = other[n];
  }
  /// One value is the first lane's on the host, and every lane's in SYCL. They agree on 0.
  template <scalar_operand V>
  explicit var(const V& only, detail::site where = KJ_HERE) {
    static_assert(N == 1 || scalar<V>,
                  "kerjit: give a value for each lane, or write var<vec<T, N>>::filled(x)");
    detail::locate(where);
    if constexpr (N > 1 && scalar<V>) {
      if (only != V{}) detail::refuse("give a value for each lane, or write var<vec<T, N>>::filled(x)");
    }
    lanes_[0] = only;
  }
  template <scalar_operand... Lanes>
    requires(sizeof...(Lanes) == N && N > 1)
  var(const Lanes&... lanes) : lanes_{var<T>{lanes}...} {}

  static var filled(const var<T>& each) {
    var all;
    all.lanes_.fill(each);
    return all;
  }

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
  template <traced_scalar Index>
  var<T> operator[](const Index& n) {
    return std::as_const(*this)[n];
  }

  KJ_MISTAKE("a vec's lanes are v[0], v[1] and so on") static var<T> x, y, z, w;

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
  var(const detail::initializer& from, std::index_sequence<Lane...> /*lanes*/)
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

template <traced_vec A, traced_vec B>
struct either_of<A, B> {
  static_assert(A::size() == B::size(), "kerjit: the two arms of where or $cond have no common type");
  using type = vec<typename either_of<typename A::lane_type, typename B::lane_type>::type, A::size()>;
};

/// The last vec among the operands: in `where`, one of the arms.
template <class V, class... Rest>
auto last_vec() {
  if constexpr ((traced_vec<Rest> || ...)) {
    return last_vec<Rest...>();
  } else {
    return std::type_identity<V>{};
  }
}

template <class V>
auto lane_of(const V& x, std::size_t n) {
  if constexpr (traced_vec<V>) {
    return x[n];
  } else {
    return var<host<V>>{x};
  }
}

template <class V>
using lane_type_of = host<decltype(lane_of(std::declval<V>(), 0))>;

template <class Function, ir::opcode... Ops>
inline constexpr bool is_one_of = (std::is_same_v<Function, integer_arithmetic<Ops>> || ...);
template <class Function>
inline constexpr bool is_bitwise =
    is_one_of<Function, ir::opcode::bit_and, ir::opcode::bit_or, ir::opcode::bit_xor>;

/// Whether small integers keep their type: all operands that decide the result's type have it, or are host
/// integers, which `check` requires to fit it.
template <class Function, class... Vs>
struct unpromoted {
  using lane = lane_type_of<typename decltype(last_vec<Vs...>())::type>;
  static constexpr bool is_bool = std::is_same_v<lane, bool>;
  static constexpr bool applies =
      (traced_vec<Vs> || ...) && !is_conversion<Function> && std::is_integral_v<lane> &&
      sizeof(lane) < sizeof(int) && (!is_bool || is_bitwise<Function>) &&
      ((std::is_same_v<lane_type_of<Vs>, lane> || (std::is_integral_v<Vs> && !is_bool)) && ...);

  static void check(const Vs&... xs) { (check_one(xs), ...); }

  template <class V>
  static void check_one(const V& x) {
    if constexpr (std::is_integral_v<V>) {
      constexpr int highest = std::numeric_limits<lane>::max();
      constexpr int lowest = is_bitwise<Function> || std::is_signed_v<lane> ? -highest - 1 : 0;
      if (std::cmp_less(+x, lowest) || std::cmp_greater(+x, highest))
        refuse("this integer does not fit the lanes of the vec beside it; widen them, as with cast<int>(v)");
    }
  }
};
template <class Test, class A, class B>
struct unpromoted<selection, Test, A, B> : unpromoted<void, A, B> {
  static void check(const Test& /*test*/, const A& a, const B& b) { unpromoted<void, A, B>::check(a, b); }
};
template <class Function, class V, class Count>
  requires is_one_of<Function, ir::opcode::shift_left, ir::opcode::shift_right>
struct unpromoted<Function, V, Count> : unpromoted<void, V> {
  static void check(const V& /*shifted*/, const Count& /*count*/) {}
};

template <ir::opcode Op, class Result, class... Vs>
void lift_pairs(arithmetic<Op> /*function*/, Result& result, const Vs&... xs) {
  using lane = typename Result::lane_type;
  for (std::size_t n = 0; n < Result::size(); n += 2) {
    std::array<handle, 2 * sizeof...(Vs)> lanes;
    std::size_t next = 0;
    ((lanes[next++] = lane_of(xs, n).node, lanes[next++] = lane_of(xs, n + 1).node), ...);
    compute_pair(Op, type_of<lane>, {lanes.data(), lanes.size()});
    assign(result[n].node, lanes[0]);
    assign(result[n + 1].node, lanes[1]);
  }
}

template <class Function, class... Vs>
  requires((traced_vec<Vs> || ...) && ((traced_vec<Vs> || scalar_operand<Vs>) && ...))
auto lift(Function function, const Vs&... xs) {
  constexpr std::size_t count = decltype(last_vec<Vs...>())::type::size();
  static_assert((fits_lanes<Vs, count> && ...),
                "kerjit: the vec operands of one operation need the same number of lanes");
  using computed = host<decltype(function(lane_of(xs, 0)...))>;
  using small = unpromoted<Function, Vs...>;
  constexpr bool keeps_lanes =
      small::applies && std::is_integral_v<computed> && sizeof(computed) >= sizeof(int);
  if constexpr (keeps_lanes) small::check(xs...);
  var<vec<std::conditional_t<keeps_lanes, typename small::lane, computed>, count>> result;
  if constexpr (half_precision<computed> && has_pair_form<Function> && count % 2 == 0) {
    lift_pairs(function, result, xs...);
  } else {
    for (std::size_t n = 0; n < count; ++n) result[n] = function(lane_of(xs, n)...);
  }
  return result;
}

}  // namespace detail
}  // namespace kerjit

/// Those of its lanes, in each lane.
template <class T, std::size_t N>
// NOLINTNEXTLINE(cert-dcl58-cpp): the standard provides for it.
struct std::numeric_limits<kerjit::vec<T, N>> : std::numeric_limits<T> {
#define KJ_IN_EACH_LANE(name)                                    \
  static constexpr kerjit::vec<T, N> name() noexcept {           \
    return kerjit::vec<T, N>::filled(numeric_limits<T>::name()); \
  }
  // clang-format off
  KJ_IN_EACH_LANE(min) KJ_IN_EACH_LANE(max) KJ_IN_EACH_LANE(lowest) KJ_IN_EACH_LANE(epsilon)
  KJ_IN_EACH_LANE(round_error) KJ_IN_EACH_LANE(infinity) KJ_IN_EACH_LANE(denorm_min)
  KJ_IN_EACH_LANE(quiet_NaN) KJ_IN_EACH_LANE(signaling_NaN)
  // clang-format on
#undef KJ_IN_EACH_LANE
};
