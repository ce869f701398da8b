#include "runtime/device/context.hpp"

#include <kerjit/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <optional>
#include <set>

#include "runtime/device/new_kernels.hpp"
#include "support/words.hpp"

namespace kerjit::runtime {
namespace {

struct selection {
  jit::backend which;
  std::optional<std::size_t> ordinal{};  ///< Without one, the first that is usable.
};

selection parse_selector(std::string_view selector) {
  std::string text = support::normalized(selector);
  std::erase(text, ' ');
  std::set<std::string> forms;
  for (const back_end& each : back_ends()) {
    const std::string name{jit::name_of(each.which)};
    if (text == name || (!each.alias.empty() && text == each.alias)) return {each.which};
    forms.insert(name);
    if (each.requirement.empty()) continue;
    forms.insert(name + ":N");
    if (!text.starts_with(name + ':')) continue;
    const char* const end = text.data() + text.size();
    std::size_t ordinal = 0;
    const auto [stop, failure] = std::from_chars(text.data() + name.size() + 1, end, ordinal);
    if (failure == std::errc{} && stop == end) return {each.which, ordinal};
  }
  throw error{errc::invalid,
              fmt::format("'{}' names no device: KERJIT_DEVICE and kerjit::device take {} or {}", selector,
                          fmt::join(forms.begin(), std::prev(forms.end()), ", "), *forms.rbegin())};
}

/// The user expects the speed of the better device, and would otherwise lose it without a word.
void say_if_unusable(const std::exception_ptr& absence, jit::backend taken) {
  try {
    std::rethrow_exception(absence);
  } catch (const backend::unusable_devices& cause) {
    const std::string line = fmt::format(
        "kerjit: running on the {} ({}). Set KERJIT_DEVICE={} to choose it without this message.\n",
        jit::traits_of(taken).title, cause.what(), jit::name_of(taken));
    static_cast<void>(std::fputs(line.c_str(), stderr));
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the machine has no such device
  }
}

backend::device_list find_devices(const back_end& of, const support::settings& configuration) {
  if (of.find_devices != nullptr) return of.find_devices(configuration);
  throw error{errc::feature_not_supported,
              fmt::format("kerjit was built with KERJIT_{}=OFF", jit::traits_of(of.which).title)};
}

std::unique_ptr<backend::device> find_again(const context::device_finder& find, jit::backend which,
                                            int ordinal) {
  for (auto& each : find()) {
    if (each->limits().ordinal == ordinal) return std::move(each);
  }
  throw error{errc::feature_not_supported,
              fmt::format("{}:{} is gone since its reset", jit::name_of(which), ordinal)};
}

}  // namespace

context::context(support::settings configuration, device_finder find_best, jit::driver_query version_of_best)
    : settings_{std::move(configuration)},
      engine_{settings_, jit::toolchain::installed(settings_, [this](jit::backend which) {
                return family_of(which).driver_version.load();
              })} {
  for (const back_end& each : back_ends()) {
    family& added = families_.emplace_back();
    added.about = each;
    added.find = [this, each] { return find_devices(each, settings_); };
    added.ask_version = each.driver_version;
  }
  if (!find_best) return;
  families_.front().find = std::move(find_best);
  families_.front().ask_version = std::move(version_of_best);
}

context::~context() = default;

context& context::shared() {
  static auto* const instance = new context{jit::read_settings()};
  return *instance;
}

context::family& context::family_of(jit::backend which) {
  return *std::ranges::find(families_, which, [](const family& each) { return each.about.which; });
}

/// In a first run, while the driver starts. The future waits when it is destroyed, because an exit on another
/// thread is not safe until the compiler has been loaded.
std::future<void> context::load_compiler(family& members) {
  const jit::backend which = members.about.which;
  if (!members.ask_version || !engine_.is_first_run(jit::name_of(which), fingerprint_of_new_kernels()))
    return {};
  // It decides which compiler is taken.
  members.driver_version = members.ask_version();
  if (members.driver_version == 0) return {};
  // Deferred, and so never run, if no thread can be started.
  return std::async(std::launch::async | std::launch::deferred, [this, which] { engine_.prepare(which); });
}

context::family& context::search(family& members) {
  std::call_once(members.searched, [&] {
    try {
      [[maybe_unused]] const std::future<void> loading = load_compiler(members);
      for (auto& each : members.find()) {
        members.driver_version = each->limits().driver_version;
        const auto reopen = [&members, ordinal = each->limits().ordinal] {
          return find_again(members.find, members.about.which, ordinal);
        };
        members.found.push_back(std::make_unique<device_state>(std::move(each), settings_, engine_, reopen));
      }
    } catch (const error&) {
      members.absence = std::current_exception();
    }
  });
  return members;
}

device_state& context::select_best() {
  // If none has a device, the absence to explain is that of the last one in this build.
  family* taken = &search(families_.front());
  for (family& each : families_) {
    if (taken->found.empty() && each.about.find_devices != nullptr) taken = &search(each);
  }
  std::call_once(fell_back_, [&] {
    for (auto better = families_.begin(); &*better != taken; ++better) {
      if (better->absence) say_if_unusable(better->absence, taken->about.which);
    }
  });
  if (taken->found.empty()) std::rethrow_exception(taken->absence);
  return *taken->found.front();
}

device_state& context::select(std::string_view selector) {
  if (selector.empty()) return select_best();
  const auto [which, ordinal] = parse_selector(selector);
  const family& members = search(family_of(which));
  if (members.found.empty()) std::rethrow_exception(members.absence);
  std::vector<std::string> usable;
  for (const auto& each : members.found) {
    if (!ordinal || std::cmp_equal(each->limits().ordinal, *ordinal)) return *each;
    usable.push_back(fmt::format("{}:{}", jit::name_of(which), each->limits().ordinal));
  }
  throw error{errc::feature_not_supported,
              fmt::format("there is no device {}:{} that kerjit can use, which takes {}: it can use {}",
                          jit::name_of(which), ordinal.value_or(0), members.about.requirement,
                          fmt::join(usable, ", "))};
}

std::vector<device_state*> context::devices() {
  std::vector<device_state*> all;
  for (family& members : families_) {
    for (const auto& each : search(members).found) all.push_back(each.get());
  }
  return all;
}

}  // namespace kerjit::runtime
