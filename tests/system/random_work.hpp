// Random launches, copies and events on overlapping views, checked against serial execution on the host.
#pragma once

#include <kerjit/runtime/device.hpp>

namespace kerjit::test {

enum class submission { direct, batched, recorded };

/// Makes at least this many launches, checking every few dozen. Returns the number of checks that failed.
int count_wrong_results(const device& on, submission how, int launches);

}  // namespace kerjit::test
