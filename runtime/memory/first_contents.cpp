#include "runtime/memory/first_contents.hpp"

#include <kerjit/error.hpp>

namespace kerjit::runtime {

collection collection::begin(collected_for purpose) {
  static std::atomic<std::uint64_t> last{0};
  return {++last, purpose};
}

void first_contents::begin(collection maker, bool is_pinned) {
  is_pinned_ = is_pinned;
  maker_ = maker.id;
  if (maker_ != 0) state_ = state::blank;
}

bool first_contents::takes_data(collection now) {
  const state before = state_;
  if (now.id != maker_ || (before != state::blank && before != state::has_data)) return false;
  state_ = state::has_data;
  return true;
}

void first_contents::note_use(memory_use use, collection now) {
  const state before = state_;
  if (before == state::settled || (!use.reads && !use.writes)) return;
  if (before == state::write_was_dropped || before == state::update_was_dropped) {
    if (now.id == maker_) return;
    if (use.reads && (before == state::write_was_dropped || !use.writes)) {
      throw error{
          errc::invalid,
          "a buffer or a device_value is read that was never written: it was made inside precompile or "
          "launch_tuned, where the kernel or the copy that was to write it did not run; compute it "
          "before that call"};
    }
  }
  const bool is_dropped =
      now.id == maker_ && now.purpose != collected_for::graph && use.writes && !is_pinned_;
  state_ = !is_dropped ? state::settled : use.reads ? state::update_was_dropped : state::write_was_dropped;
}

}  // namespace kerjit::runtime
