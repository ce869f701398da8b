// Branches and loops that run on the device. Plain `if` and `for` run while tracing.
#pragma once

#include <kerjit/dsl/choice.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace kerjit {
namespace detail {

/// Traced regions that C++ control flow must run to their end. A native `return`, `break` or `goto` skips the
/// end; the destructor notices, and the kernel is refused.
class region {
 public:
  region(const region&) = delete;
  region& operator=(const region&) = delete;

 protected:
  explicit region(site where);
  ~region();

  site where_;
  std::uint32_t trace_;
  std::uint32_t depth_;
  bool finished_ = false;
};

/// Drives a two-pass `for`: the first pass traces the `if` arm, the second the `else` arm.
class branch : region {
 public:
  explicit branch(const condition& test);

  bool next_pass();
  [[nodiscard]] bool in_first_pass() const { return passes_ == 1; }

 private:
  std::uint32_t statements_;
  int passes_ = 0;
};

/// Drives a one-pass `for`.
class loop_region : region {
 public:
  explicit loop_region(site where);

  [[nodiscard]] bool is_open() const { return !finished_; }
  void repeat_while(const condition& test) const;
  static bool open_body();
  void close_body() const;
  void close();
};

/// `use` tells apart the uses of `$break` or `$continue` on one line.
void leave_loop(bool whole_loop, site where, int use);
void leave_function(site where);
void leave_function(const snapshot& result, site where);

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
          region_{whole.at} {
      region_.repeat_while(where(downward_, counter_ > bound_, counter_ < bound_));
      detail::loop_region::open_body();
    }

    var<T> operator*() const { return counter_; }
    bool operator!=(sentinel /*end*/) const { return region_.is_open(); }
    void operator++() {
      region_.close_body();
      if constexpr (std::is_unsigned_v<T>) region_.repeat_while(!would_wrap());
      counter_ += step_;
      region_.close();
    }

   private:
    /// Whether the next step would jump over the bound and around the type's end. The first test does not
    /// depend on the counter, and is nearly always decided when the kernel is compiled.
    [[nodiscard]] var<bool> would_wrap() const {
      const var<T> size = where(downward_, -step_, step_);
      const auto room_past = [&](const var<T>& x) { return where(downward_, x, ~x); };
      return room_past(bound_) < size - 1 && size != 1 && room_past(counter_) < size;
    }

    var<T> counter_, step_, bound_;
    var<bool> downward_;
    detail::loop_region region_;
  };

  [[nodiscard]] iterator begin() const { return iterator{*this}; }
  [[nodiscard]] sentinel end() const { return {}; }

  var<T> first, bound, step;
  var<bool> downward;
  detail::site at;
};

/// `for (auto i : loop(first, end, step))` counts up to `end`, or down to it if `step` is negative, and stops
/// short of it. The bounds are read once; `i` has their common type. A step that is 0 on the device
/// gives no iterations.
template <scalar_operand First, scalar_operand End, scalar_operand Step = int>
auto loop(First first, End end, Step step = 1, detail::site where = KJ_HERE) {
  static_assert(
      detail::integer_operand<First> && detail::integer_operand<End> && detail::integer_operand<Step>,
      "kerjit: loop() counts in integers; use $for with anything else");
  using counter = detail::common<First, End, Step>;
  var<counter> bound{end, where};
  if constexpr (traced<Step>) {
    bound.node =
        detail::emit(ir::opcode::select, detail::type_of<counter>,
                     {(step == 0).node, detail::literal(std::numeric_limits<counter>::min()), bound.node});
  } else if (step == Step{}) {
    detail::refuse("this loop() has a step of 0");
  }
  return counted_loop<counter>{first, bound, step, var{step} < 0, where};
}

}  // namespace kerjit

#define KJ_JOIN_EXPANDED(a, b) a##b
#define KJ_JOIN(a, b) KJ_JOIN_EXPANDED(a, b)
#define KJ_FRESH_NAME KJ_JOIN(kj_region_, __COUNTER__)

#define KJ_NAMED_IF(name, ...)                                          \
  for (::kerjit::detail::branch name{(__VA_ARGS__)}; name.next_pass();) \
    if (name.in_first_pass())

#define KJ_NAMED_LOOP(name, test, ...)                                \
  for (::kerjit::detail::loop_region name{KJ_HERE};                   \
       name.is_open() && (name.repeat_while(test), name.open_body()); \
       name.close_body(), __VA_OPT__(static_cast<void>((__VA_ARGS__)), ) name.close())

#define KJ_NAMED_DO_WHILE(name, ...) KJ_NAMED_LOOP(name, true, name.repeat_while((__VA_ARGS__)))

/// `KJ_IF (test) ... else ...`
#define KJ_IF(...) KJ_NAMED_IF(KJ_FRESH_NAME, __VA_ARGS__)
#define KJ_WHILE(...) KJ_NAMED_LOOP(KJ_FRESH_NAME, (__VA_ARGS__))
/// `KJ_DO_WHILE (test) body` is `do body while (test);`.
#define KJ_DO_WHILE(...) KJ_NAMED_DO_WHILE(KJ_FRESH_NAME, __VA_ARGS__)
/// `KJ_FOR (init, test, step) body`
#define KJ_FOR(init, test, ...) \
  switch (init; 0)              \
  default: KJ_NAMED_LOOP(KJ_FRESH_NAME, (test), __VA_ARGS__)
#define KJ_BREAK ::kerjit::detail::leave_loop(true, KJ_HERE, __COUNTER__)
#define KJ_CONTINUE ::kerjit::detail::leave_loop(false, KJ_HERE, __COUNTER__)
/// Leaves the innermost `function`, or else ends the item.
#define KJ_RETURN ::kerjit::detail::leave_function(KJ_HERE)
#define KJ_RETURN_VALUE(...) \
  ::kerjit::detail::leave_function(::kerjit::detail::snapshot{(__VA_ARGS__)}, KJ_HERE)

#define $if KJ_IF
#define $while KJ_WHILE
#define $do_while KJ_DO_WHILE
#define $for KJ_FOR
#define $break KJ_BREAK
#define $continue KJ_CONTINUE
#define $return KJ_RETURN
#define $return_value KJ_RETURN_VALUE
