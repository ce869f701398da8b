#include "runtime/memory/first_contents.hpp"

#include <kerjit/error.hpp>

#include <algorithm>

namespace kerjit::runtime {
namespace {

bool is_alike(const memory_use& a, const memory_use& b) {
  return a.kernel == b.kernel && a.reads == b.reads && a.writes == b.writes;
}

[[noreturn]] void refuse_use() {
  throw error{errc::invalid,
              "a buffer or a device_value is used whose contents were never written: it was made inside "
              "precompile, launch_tuned or a graph that has not been launched, where a kernel or a copy that "
              "was to write it did not run; make and compute it before that call"};
}

}  // namespace

collection collection::begin(collected_for purpose) {
  static std::atomic<std::uint64_t> last{0};
  return {++last, purpose};
}

collection& collection::precompiling() {
  thread_local collection call;
  return call;
}

void first_contents::begin(collection maker, ir::byte_range whole) {
  maker_ = maker.id;
  whole_ = whole;
  if (maker_ != 0) is_settled_ = false;
}

bool first_contents::takes_data(collection now) {
  const std::scoped_lock lock{mutex_};
  return !is_settled() && now.id == maker_ && collected_.empty();
}

void first_contents::note_use(const memory_use& use, collection now) {
  const std::scoped_lock lock{mutex_};
  if (is_settled() || (!use.reads && !use.writes)) return;
  if (now.id == maker_) {
    // If the work starts over on contents that it still needs, two later calls could pass for this one.
    if (needed_ > 0 && is_alike(use, collected_.front()) &&
        use.place.begin == collected_.front().place.begin && (use.reads || collected_.size() == 1))
      can_be_repeated_ = false;
    collected_.push_back(use);
    if (use.writes) needed_ = collected_.size();
    return;
  }
  if (now.purpose == collected_for::compiling) return;
  if (needed_ == 0 || replaces_contents(use)) return settle();
  if (comes_next(use)) return ++repeated_ == needed_ ? settle() : void();
  if (now.id == 0 || now.purpose != collected_for::graph) refuse_use();
  can_be_repeated_ = false;
}

void first_contents::note_graph_launch(collection recorded) {
  const std::scoped_lock lock{mutex_};
  if (is_settled() || collection::precompiling().id != 0) return;
  if (recorded.id != maker_ && needed_ > 0) refuse_use();
  settle();
}

/// A writer that the maker did not use is the program's own initialisation, done anew.
bool first_contents::replaces_contents(const memory_use& use) const {
  const bool is_whole = use.place.begin == whole_.begin && use.place.end == whole_.end;
  return use.overwrites() && (is_whole || std::ranges::none_of(collected_, [&](const auto& each) {
                                return is_alike(each, use);
                              }));
}

bool first_contents::comes_next(const memory_use& use) const {
  return can_be_repeated_ && is_alike(use, collected_[repeated_]);
}

void first_contents::settle() {
  is_settled_ = true;
  collected_.clear();
  collected_.shrink_to_fit();
}

}  // namespace kerjit::runtime
