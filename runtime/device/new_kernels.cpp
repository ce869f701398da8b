#include "runtime/device/new_kernels.hpp"

#include <pthread.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace kerjit::runtime {
namespace {

/// The exit may have to wait for a guess.
constexpr std::size_t most_guessed_instructions = 1000;

struct kernel_roll {
  struct member {
    kernel_pointer kernel;
    std::uint64_t fingerprint;
  };

  /// Never destroyed, as kernels may be static objects.
  static kernel_roll& shared() {
    static kernel_roll* const instance = [] {
      const auto unlock = [] { shared().mutex.unlock(); };
      pthread_atfork([] { shared().mutex.lock(); }, unlock, unlock);
      return new kernel_roll;
    }();
    return *instance;
  }

  std::mutex mutex;
  std::map<std::uint64_t, member> by_serial;
  std::uint64_t last_serial = 0;
  std::uint64_t fingerprint_sum = 0;
};

/// Nothing tells a constant's value. A tile kernel's variant follows its arrays' shapes, and is slow to
/// compile.
bool is_worth_a_guess(const ir::function& f) {
  return f.size() <= most_guessed_instructions && f.metadata.index != ir::index_kind::tiles &&
         std::ranges::count(f.metadata.parameters, ir::parameter_kind::constant, &ir::parameter::kind) == 0;
}

std::vector<kernel_pointer> kernels_around(std::uint64_t serial, std::size_t limit) {
  kernel_roll& roll = kernel_roll::shared();
  const std::scoped_lock lock{roll.mutex};
  std::vector<kernel_pointer> nearest;
  const auto append = [&](auto next, const auto& end) {
    for (; next != end && nearest.size() < limit; ++next) nearest.push_back(next->second.kernel);
  };
  append(roll.by_serial.upper_bound(serial), roll.by_serial.end());
  append(std::reverse_iterator{roll.by_serial.lower_bound(serial)}, roll.by_serial.rend());
  return nearest;
}

}  // namespace

new_kernel::new_kernel(const kernel_pointer& kernel, std::uint64_t fingerprint) {
  kernel_roll& roll = kernel_roll::shared();
  const std::scoped_lock lock{roll.mutex};
  serial_ = ++roll.last_serial;
  if (!is_worth_a_guess(kernel->function)) return;
  roll.by_serial.emplace_hint(roll.by_serial.end(), serial_, kernel_roll::member{kernel, fingerprint});
  roll.fingerprint_sum += fingerprint;
}

void new_kernel::leave() const noexcept {
  kernel_roll& roll = kernel_roll::shared();
  const std::scoped_lock lock{roll.mutex};
  if (const auto left = roll.by_serial.extract(serial_)) roll.fingerprint_sum -= left.mapped().fingerprint;
}

std::vector<kernel_pointer> new_kernel::neighbours(std::size_t limit) const {
  return kernels_around(serial_, limit);
}

std::vector<kernel_pointer> oldest_new_kernels(std::size_t limit) { return kernels_around(0, limit); }

std::uint64_t fingerprint_of_new_kernels() {
  kernel_roll& roll = kernel_roll::shared();
  const std::scoped_lock lock{roll.mutex};
  return roll.fingerprint_sum;
}

}  // namespace kerjit::runtime
