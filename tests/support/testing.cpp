#include "tests/support/testing.hpp"

#include <kerjit/runtime/queue.hpp>

#include <string>

#include "support/settings.hpp"

namespace kerjit::test {

queue& shared_queue() {
  static queue one;
  return one;
}

bool on_cuda() { return shared_queue().get_device().kind() == device_kind::cuda; }

unsigned setting(const char* name, unsigned otherwise) {
  const std::string text = support::environment_variable(name);
  return text.empty() ? otherwise : std::stoul(text);
}

testing::AssertionResult fails_with(errc code, std::initializer_list<std::string_view> fragments,
                                    detail::callback action) {
  try {
    action();
  } catch (const error& thrown) {
    const std::string_view message = thrown.what();
    if (thrown.code() != code) {
      return testing::AssertionFailure() << "errc " << static_cast<int>(thrown.code()) << " instead of "
                                         << static_cast<int>(code) << ": " << message;
    }
    for (const std::string_view fragment : fragments) {
      if (message.find(fragment) == std::string_view::npos) {
        return testing::AssertionFailure() << "no \"" << fragment << "\" in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace kerjit::test
