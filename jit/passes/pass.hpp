// A pass, and what runs a list of them: for the pipeline, and for a back end that has passes of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "dsl/ir/verify.hpp"

namespace kerjit::jit {

/// Sees the IR after each pass.
using pass_observer = std::function<void(std::string_view pass, const ir::function&)>;

enum class necessity : std::uint8_t {
  required,
  optional,  ///< It only makes code faster, and KERJIT_DISABLE_PASSES takes its name.
};

/// `State` holds the function as `f`, beside whatever else the passes of one list ask or find out.
template <class State>
struct pass {
  std::string_view name;
  necessity need;
  ir::function (*rewrite)(State&);
  bool (*applies)(const State&) = nullptr;    ///< Null for "always".
  ir::function (*instead)(State&) = nullptr;  ///< What must be done even if it is switched off.
  bool simplifies = true;                     ///< Whether `simplify` follows it.
};

/// Does not own what it is given.
class pass_runner {
 public:
  pass_runner() = default;
  pass_runner(std::span<const std::string> disabled, const pass_observer& observe)
      : disabled_{disabled}, observe_{observe ? &observe : nullptr} {}

  /// While there is an observer, each pass's result is verified too.
  template <class State>
  void run(std::type_identity_t<std::span<const pass<State>>> passes, State& state) const {
    for (const pass<State>& each : passes) {
      const auto rewrite =
          each.need == necessity::optional && is_disabled(each.name) ? each.instead : each.rewrite;
      if (rewrite == nullptr || (each.applies != nullptr && !each.applies(state))) continue;
      state.f = rewrite(state);
      finish(each.name, each.simplifies, State::dialect, state.f);
    }
  }

  /// Throws errc::internal if the function is not valid after what is named.
  static void verify(std::string_view after, const ir::function& f, ir::dialect dialect);

 private:
  [[nodiscard]] bool is_disabled(std::string_view name) const;
  void finish(std::string_view name, bool simplifies, ir::dialect dialect, ir::function& f) const;

  std::span<const std::string> disabled_;
  const pass_observer* observe_ = nullptr;
};

template <class State>
void add_optional_names(std::span<const pass<State>> passes, std::vector<std::string_view>& names) {
  for (const pass<State>& each : passes) {
    if (each.need == necessity::optional) names.push_back(each.name);
  }
}

}  // namespace kerjit::jit
