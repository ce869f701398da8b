// function: a device function that is traced once and may return early.
#pragma once

#include <kerjit/dsl/array.hpp>
#include <kerjit/dsl/item.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <type_traits>
#include <utility>
#include <vector>

namespace kerjit {
namespace detail {

struct function_body;

/// Shares a function's body. A std::shared_ptr here would add a fifth to the build of a small program.
class shared_body {
 public:
  shared_body() = default;
  explicit shared_body(const function_body* body) noexcept;
  shared_body(const shared_body& other) noexcept : shared_body{other.body_} {}
  shared_body& operator=(shared_body other) noexcept {
    std::swap(body_, other.body_);
    return *this;
  }
  ~shared_body();

  [[nodiscard]] const function_body* get() const { return body_; }

 private:
  const function_body* body_ = nullptr;
};

shared_body trace_function(void (*run)(void* lambda), void* lambda, lambda_traits traits);
/// Opens the function's body. `result` holds a first value for each scalar that it returns.
void begin_function(const snapshot& result, const char* lambda_type);
void end_function(const snapshot& result);
/// Inlines the body, which is null while it is being traced. `arguments` are the objects that its formal
/// parameters stand for.
snapshot call_function(const function_body* called, const std::vector<handle>& arguments);

/// An item or a group carries nothing: any other one would do.
template <class P>
concept stateless = index_parameter<P> || requires { P::fence_scope; };

template <class P>
P formal() {
  if constexpr (stateless<P>) {
    return P{};
  } else {
    return P(initializer{.from = initializer::kind::formal});
  }
}

template <class P>
void collect_storage(const P& x, std::vector<handle>& storage) {
  if constexpr (stateless<P>) {
    return;
  } else if constexpr (std::is_base_of_v<leaf, P>) {
    storage.push_back(x.node);
  } else if constexpr (requires { x.kj_address(); }) {
    storage.push_back(x.kj_address());
  } else {
    P::kj_zip([&](const auto& part) { collect_storage(part, storage); }, x);
  }
}

template <class Lambda>
struct prototype_of {
  template <class... Ps>
  struct with {
    using type = std::invoke_result_t<Lambda&, std::remove_cvref_t<Ps>&...>(Ps...);
  };
};

template <class Lambda>
using function_signature = from_parameters<prototype_of<Lambda>::template with, Lambda>;

}  // namespace detail

template <class Signature>
class function;

/// `function f{[](var<int> x, var<int>& count) { ... }}`. Inside, `$return;` or `$return_value(v);` leaves
/// it; the plain `return` at the lambda's end gives the result's type and its value on every other path.
///
/// It may be made outside any kernel and called from many, on any thread. All calls in one kernel share its
/// work_group_static objects.
template <class Result, class... Ps>
class function<Result(Ps...)> {
 public:
  using result_type = std::conditional_t<std::is_void_v<Result>, void, var<detail::host<Result>>>;

  template <class Lambda>
    requires(!std::is_same_v<Lambda, function>)
  explicit function(Lambda lambda) : function{properties<>{}, std::move(lambda)} {}

  template <class Lambda, class... Properties>
  function(const properties<Properties...>& /*list*/, Lambda lambda) {
    static_assert((std::is_same_v<typename Properties::key, traced_once_key> && ...),
                  "kerjit: traced_once is a function's only property");
    // NOLINTNEXTLINE(cppcoreguidelines-prefer-member-initializer): a recursive call must find it null.
    body_ =
        detail::trace_function(&run<Lambda>, &lambda, detail::traits_of<Lambda, properties<Properties...>>);
  }

  result_type operator()(Ps... arguments) const {
    std::vector<detail::handle> storage;
    (detail::collect_storage(arguments, storage), ...);
    [[maybe_unused]] const detail::snapshot result = detail::call_function(body_.get(), storage);
    if constexpr (!std::is_void_v<Result>) return result.template as<result_type>();
  }

 private:
  // Constructed in place: a copy would be a new variable, not the caller's.
  template <class P>
  struct formal_of {
    std::remove_cvref_t<P> object = detail::formal<std::remove_cvref_t<P>>();
  };

  template <class Lambda>
  static void run(void* erased) {
    detail::hana::basic_tuple<formal_of<Ps>...> formals{};
    Lambda& lambda = *static_cast<Lambda*>(erased);
    const auto call = [&](auto&... each) { return lambda(each.object...); };
    if constexpr (std::is_void_v<Result>) {
      detail::begin_function({}, detail::mangled_name(lambda));
      detail::hana::unpack(formals, call);
      detail::end_function({});
    } else {
      detail::begin_function(detail::snapshot{result_type{}}, detail::mangled_name(lambda));
      detail::end_function(detail::snapshot{detail::hana::unpack(formals, call)});
    }
  }

  detail::shared_body body_;
};

template <class Lambda>
function(Lambda) -> function<detail::function_signature<Lambda>>;
template <class Lambda, class... Properties>
function(const properties<Properties...>&, Lambda) -> function<detail::function_signature<Lambda>>;

}  // namespace kerjit
