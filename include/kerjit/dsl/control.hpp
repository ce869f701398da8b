// Branches and loops that run on the device. Plain `if` and `for` run while tracing.
#pragma once

#include <kerjit/dsl/choice.hpp>

#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <typeinfo>

namespace kerjit {
namespace detail {

/// Traced regions that C++ control flow must run to their end. A native `return`, `break` or `goto` skips the
/// end; the destructor notices, and the kernel is refused.
class region {
 public:
  region(const region&) = delete;
  region& operator=(const region&) = delete;

  /// These two drive an inner one-pass `for` around the user's statement, which a `break` leaves early.
  [[nodiscard]] bool is_in_body() const { return is_in_body_; }
  void end_body();

 protected:
  explicit region(site where);
  ~region();

  /// If a `break` left the body, refuses it unless it was a `$break`'s.
  void catch_break();

  /// Outside a kernel a region is C++'s own branch or loop, so that one template serves both.
  [[nodiscard]] bool is_on_host() const { return trace_ == 0; }

  site where_;
  std::uint32_t trace_ = 0;
  std::uint32_t depth_ = 0;
  bool is_users_ = false;  ///< Only the user's regions are skipped and repeated in the search for host state.
  bool is_in_body_ = false;
  bool finished_ = false;
};

/// Drives a `for` with a pass for each arm.
class branch : public region {
 public:
  explicit branch(const condition& test);
  template <class V>
    requires requires { typename V::kj_tile_of; }
  KJ_MISTAKE("a tile has a truth for each element; choose with where, or reduce it to one for $if")
  explicit branch(const V& test);

  bool next_arm();
  [[nodiscard]] bool is_in_first_arm() const { return arm_ == 1; }

 private:
  std::uint32_t statements_ = 0;
  int arm_ = 0;
};

/// Drives a `for` that has one pass in the real trace.
class loop_region : public region {
 public:
  explicit loop_region(site where);

  [[nodiscard]] bool is_open() const { return !finished_; }
  /// `text` is the test as the user wrote it.
  void repeat_while(const condition& test, const char* text = "");
  bool open_body();
  void close_body();
  /// The loop stays open if it is to have another pass.
  void close(bool may_repeat = true);
  [[nodiscard]] bool was_left_by_break() const;
};

/// C++'s own `break` or `continue` must follow. `use` tells apart the uses on one line.
void leave_loop(bool whole_loop, site where, int use);
/// Whether C++ is to return too, which shows what a helper's caller would do next.
bool return_early(site where);
void end_item(site where);
/// `scope` is the mangled name of a type that is local to the C++ function at `where`, or null.
void return_value(const snapshot& result, site where, const char* scope);

template <class T>
const char* mangled_name(const T& /*object*/) {
#ifdef __cpp_rtti
  return typeid(T).name();
#else
  return nullptr;
#endif
}

/// Whether the text of a macro's arguments has a semicolon outside braces.
constexpr bool has_semicolon(std::string_view text) {
  int depth = 0;
  for (const char c : text) {
    depth += int{c == '{'} - int{c == '}'};
    if (c == ';' && depth == 0) return true;
  }
  return false;
}

/// With several steps, only its type tells the test from a second initialiser.
template <class Test>
inline constexpr bool is_plainly_a_test = std::is_same_v<Test, var<bool>> || std::is_same_v<Test, bool>;

/// Refuses the `$for` unless `is_plain`. Returns 0.
int require_plain_test(bool is_plain, site where);

template <bool HasSemicolon>
struct for_header {
  static_assert(!HasSemicolon, "kerjit: $for takes commas: $for (var<int> i = 0, i < n, ++i)");
};

}  // namespace detail

/// Unrolls the next traced loop `count` times; `unroll(1)` forbids it. The count may use `constant`
/// parameters.
void unroll(const var<int>& count);
/// Unrolls the next traced loop fully, if its trip count is known when the kernel is compiled.
void unroll();

/// Names the innermost traced loop, so that a loop inside it can leave it or start its next iteration.
class this_loop {
 public:
  explicit this_loop(detail::site where = KJ_HERE);

  void break_loop(detail::site where = KJ_HERE) const;
  void continue_loop(detail::site where = KJ_HERE) const;

 private:
  detail::handle loop_;
  detail::handle body_;
};

/// What `loop` returns: a range whose one pass traces the body.
template <class T>
struct counted_loop {
  struct sentinel {};

  class iterator {
   public:
    explicit iterator(const counted_loop& whole)
        : counter_{whole.first},
          step_{whole.step},
          bound_{whole.bound},
          downward_{whole.downward},
          ends_below_zero_{whole.ends_below_zero},
          region_{whole.at} {}
    iterator(const iterator&) = delete;
    iterator& operator=(const iterator&) = delete;
    // NOLINTNEXTLINE(performance-noexcept-destructor): never while unwinding.
    ~iterator() noexcept(false) {
      if (region_.was_left_by_break()) finish_pass(false);
    }

    var<T> operator*() const { return counter_; }
    bool operator!=(sentinel /*end*/) {
      if (!region_.is_open()) return false;
      region_.repeat_while(where(downward_, is_above_bound(), counter_ < bound_));
      return region_.open_body();
    }
    void operator++() {
      region_.end_body();
      finish_pass(true);
    }

   private:
    void finish_pass(bool may_repeat) {
      region_.close_body();
      if constexpr (std::is_unsigned_v<T>) region_.repeat_while(!would_wrap());
      counter_ += step_;
      region_.close(may_repeat);
    }

    [[nodiscard]] var<bool> is_above_bound() const {
      if constexpr (std::is_unsigned_v<T>) {
        return ends_below_zero_ || counter_ > bound_;
      } else {
        return counter_ > bound_;
      }
    }

    /// Whether the next step would jump over the bound and around the type's end. The first tests do not
    /// depend on the counter, and are nearly always decided when the kernel is compiled.
    [[nodiscard]] var<bool> would_wrap() const {
      const var<T> size = where(downward_, -step_, step_);
      const auto room_past = [&](const var<T>& x) { return where(downward_, x, ~x); };
      return (ends_below_zero_ || (room_past(bound_) < size - 1 && size != 1)) && room_past(counter_) < size;
    }

    var<T> counter_, step_, bound_;
    var<bool> downward_, ends_below_zero_;
    detail::loop_region region_;
  };

  [[nodiscard]] iterator begin() const { return iterator{*this}; }
  [[nodiscard]] sentinel end() const { return {}; }

  var<T> first, bound, step;
  var<bool> downward;
  var<bool> ends_below_zero;  ///< An unsigned counter goes down to a negative end, so it stops after 0.
  detail::site at;
};

namespace detail {

/// The type of a loop's counter. An unsigned step does not make it unsigned.
template <class First, class End, class Step>
using counter_for =
    std::conditional_t<std::is_signed_v<common<First, End>>, std::make_signed_t<common<First, End, Step>>,
                       common<First, End, Step>>;

template <class V>
bool is_known_below(const V& x, int limit) {
  if constexpr (scalar<V> && std::is_signed_v<number<V>>) {
    return static_cast<number<V>>(x) < limit;
  } else {
    return false;
  }
}

}  // namespace detail

/// `for (auto i : loop(first, end, step))` counts up to `end`, or down to it if `step` is negative, and stops
/// short of it. The bounds are read once; `i` has their common type. A step that is 0 on the device
/// gives no iterations.
template <scalar_operand First, scalar_operand End, scalar_operand Step = int>
auto loop(First first, End end, Step step = 1, detail::site where = KJ_HERE) {
  constexpr bool counts_integers =
      detail::integer_operand<First> && detail::integer_operand<End> && detail::integer_operand<Step>;
  static_assert(counts_integers, "kerjit: loop() counts in integers; use $for with anything else");
  if constexpr (counts_integers) {
    using counter = detail::counter_for<First, End, Step>;
    constexpr counter lowest = std::numeric_limits<counter>::min();
    var<counter> bound{end, where};
    const var<bool> downward = var{step} < 0;
    var<bool> ends_below_zero;
    if constexpr (std::is_unsigned_v<counter>) {
      if (detail::is_known_below(first, 0) || detail::is_known_below(end, -1))
        detail::refuse(
            "this loop() has an unsigned counter and a negative bound; cast the other bound to int64_t");
    }
    if constexpr (std::is_unsigned_v<counter> && std::is_signed_v<detail::number<detail::host<End>>>) {
      // The `size() - 1` of nothing has wrapped to the same bits as an end of -1.
      const var<bool> is_negative = var{end} < 0;
      ends_below_zero = is_negative && downward && var<counter>{first} != std::numeric_limits<counter>::max();
      bound = kerjit::where(is_negative && !downward, lowest, bound);
    }
    if constexpr (traced<Step>) {
      bound = var<counter>{detail::emit(ir::opcode::select, detail::type_of<counter>,
                                        {(step == 0).node, detail::literal(lowest), bound.node})};
    } else if (step == Step{}) {
      detail::refuse("this loop() has a step of 0");
    }
    return counted_loop<counter>{first, bound, step, downward, ends_below_zero, where};
  }
}

}  // namespace kerjit

#define KJ_JOIN_EXPANDED(a, b) a##b
#define KJ_JOIN(a, b) KJ_JOIN_EXPANDED(a, b)
#define KJ_FRESH_NAME KJ_JOIN(kj_region_, __COUNTER__)
#define KJ_FIRST(first, ...) first

#define KJ_BODY_OF(name) for (; (name).is_in_body(); (name).end_body())

#define KJ_NAMED_IF(name, ...)                                         \
  for (::kerjit::detail::branch name{(__VA_ARGS__)}; name.next_arm();) \
  KJ_BODY_OF(name) if (name.is_in_first_arm())

#define KJ_NAMED_LOOP(name, test, ...)                                                 \
  for (::kerjit::detail::loop_region name{KJ_HERE};                                    \
       name.is_open() && (name.repeat_while(test, #test), name.open_body());           \
       name.close_body(), __VA_OPT__(static_cast<void>((__VA_ARGS__)), ) name.close()) \
  KJ_BODY_OF(name)

#define KJ_NAMED_DO_WHILE(name, ...) KJ_NAMED_LOOP(name, true, name.repeat_while((__VA_ARGS__), #__VA_ARGS__))

#define KJ_HAS_PLAIN_TEST(test, step, ...) \
  KJ_FIRST(__VA_OPT__(::kerjit::detail::is_plainly_a_test<decltype((test))>, ) true, )
#define KJ_SPLIT_FOR(init, test, ...)                                                                \
  switch (init; ::kerjit::detail::require_plain_test(KJ_HAS_PLAIN_TEST(test, __VA_ARGS__), KJ_HERE)) \
  default: KJ_NAMED_LOOP(KJ_FRESH_NAME, (test), __VA_ARGS__)
// A header with semicolons has been refused by now.
#define KJ_UNSPLIT_FOR(...) for (__VA_ARGS__)

/// `KJ_IF (test) ... else ...`
#define KJ_IF(...) KJ_NAMED_IF(KJ_FRESH_NAME, __VA_ARGS__)
/// `KJ_WHILE (test) body`
#define KJ_WHILE(...) KJ_NAMED_LOOP(KJ_FRESH_NAME, (__VA_ARGS__))
/// `KJ_DO_WHILE (test) body` is `do body while (test);`.
#define KJ_DO_WHILE(...) KJ_NAMED_DO_WHILE(KJ_FRESH_NAME, __VA_ARGS__)
/// `KJ_FOR (init, test, steps...) body`
#define KJ_FOR(init, ...)                                                                            \
  switch (sizeof(::kerjit::detail::for_header<::kerjit::detail::has_semicolon(#init #__VA_ARGS__)>)) \
  default: KJ_FIRST(__VA_OPT__(KJ_SPLIT_FOR, ) KJ_UNSPLIT_FOR, )(init __VA_OPT__(, ) __VA_ARGS__)
/// Leaves the innermost traced loop.
#define KJ_BREAK                                              \
  __extension__({                                             \
    ::kerjit::detail::leave_loop(true, KJ_HERE, __COUNTER__); \
    break;                                                    \
  })
/// Goes on to the next pass of the innermost traced loop.
#define KJ_CONTINUE                                            \
  __extension__({                                              \
    ::kerjit::detail::leave_loop(false, KJ_HERE, __COUNTER__); \
    continue;                                                  \
  })
/// Leaves the innermost `function`, or else the kernel. In a plain helper it is refused unless nothing
/// follows.
#define KJ_RETURN                                                        \
  do {                                                                   \
    if (::kerjit::detail::return_early(KJ_HERE))                         \
      return; /* kerjit: for a result, use function and $return_value */ \
  } while (false)
/// Leaves the innermost `function` with this result.
#define KJ_RETURN_VALUE(...)                                                         \
  ::kerjit::detail::return_value(::kerjit::detail::snapshot{(__VA_ARGS__)}, KJ_HERE, \
                                 ::kerjit::detail::mangled_name([] {}))
/// Ends the item, from anywhere.
#define KJ_EXIT ::kerjit::detail::end_item(KJ_HERE)

#define $if KJ_IF
#define $while KJ_WHILE
#define $do_while KJ_DO_WHILE
#define $for KJ_FOR
#define $break KJ_BREAK
#define $continue KJ_CONTINUE
#define $return KJ_RETURN
#define $return_value KJ_RETURN_VALUE
#define $exit KJ_EXIT
