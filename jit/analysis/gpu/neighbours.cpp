#include "jit/analysis/gpu/neighbours.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>

#include "jit/analysis/offsets.hpp"
#include "jit/analysis/origins.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;

/// Keeps the search linear.
constexpr std::size_t max_open_runs = 64;

/// Like accesses through one base, with nothing between them that forbids moving them together.
struct run {
  opcode op;
  value base;
  std::uint32_t element_bytes;
  cache_hint hint;
  std::multimap<std::int64_t, value> members{};
  std::map<std::int64_t, std::uint32_t>
      stored{};  ///< For loads: what was stored through the base since the first.
};

class finder {
 public:
  finder(const ir::function& f, bool disjoint)
      : f_{f}, disjoint_{disjoint}, pointers_{f}, offsets_{find_offsets(f)} {}

  std::vector<neighbours> find() && {
    for (const value v : f_.values()) {
      const ir::effect effect = ir::describe(f_[v].op).effect;
      if (f_[v].op == opcode::load || f_[v].op == opcode::store) {
        visit(v);
      } else if (effect == ir::effect::write || effect == ir::effect::control || ir::reads_memory(f_[v].op)) {
        close_if([](const run& /*any*/) { return true; });
      }
    }
    close_if([](const run& /*any*/) { return true; });
    return std::move(found_);
  }

 private:
  template <class Offsets>
  static bool has_near(const Offsets& offsets, std::int64_t at, std::uint32_t size, auto size_of) {
    for (auto each = offsets.upper_bound(at - 8); each != offsets.end() && each->first < at + size; ++each) {
      if (each->first + size_of(each->second) > at) return true;
    }
    return false;
  }

  void visit(value v) {
    const opcode op = f_[v].op;
    const offset_pointer& at = offsets_[f_.operand(v, 0)];
    const ir::type t = ir::moved_type(f_, v);
    const std::uint32_t size = ir::size_of(t);
    const cache_hint hint = f_[v].as<ir::access>().hint;
    const auto is_own = [&](const run& r) {
      return r.op == op && r.base == at.base && r.element_bytes == size && r.hint == hint;
    };

    close_if([&](run& r) {
      if (r.op == opcode::load && op == opcode::load)
        return is_own(r) && has_near(r.stored, at.bytes, size, std::identity{});
      if (r.base != at.base) return pointers_.may_alias(r.base, at.base, disjoint_);
      if (r.op == opcode::store)
        return has_near(r.members, at.bytes, size, [&](value /*store*/) { return r.element_bytes; });
      r.stored[at.bytes] = std::max(r.stored[at.bytes], size);
      return false;
    });
    // A pointer keeps its type, so that the compiler can still tell where it points.
    if (t == ir::type::pointer || pointers_.of[at.base].space == memory_space::item) return;
    auto own = std::ranges::find_if(open_, is_own);
    if (own == open_.end()) {
      if (open_.size() > max_open_runs) close_if([](const run& /*any*/) { return true; });
      own = open_.insert(open_.end(), {op, at.base, size, hint});
    }
    own->members.emplace(at.bytes, v);
  }

  void close_if(auto should_close) {
    std::vector<run> still_open;
    for (run& r : open_) {
      if (should_close(r)) {
        divide(r);
      } else {
        still_open.push_back(std::move(r));
      }
    }
    open_ = std::move(still_open);
  }

  void divide(const run& r) {
    for (auto first = r.members.begin(); first != r.members.end();) {
      const std::int64_t start = first->first;
      const auto known = static_cast<std::uint32_t>(start) | offsets_[r.base].base_alignment;
      const std::uint32_t alignment =
          std::max<std::uint32_t>(known & -known, f_[first->second].as<ir::access>().alignment);
      std::uint32_t covered = r.element_bytes;
      while (covered < std::min(alignment, 16U) && r.members.contains(start + covered))
        covered += r.element_bytes;
      neighbours wide{r.base, start, r.element_bytes, std::bit_floor(covered), {}};
      for (; first != r.members.end() && first->first < start + wide.size_bytes &&
             (first->first - start) % r.element_bytes == 0;
           ++first) {
        wide.members.push_back({first->second, static_cast<std::uint32_t>(first->first - start)});
      }
      const bool is_whole = wide.members.back().offset + r.element_bytes == wide.size_bytes;
      if (wide.members.size() > 1 && is_whole && wide.size_bytes <= alignment)
        found_.push_back(std::move(wide));
    }
  }

  const ir::function& f_;
  bool disjoint_;
  origins pointers_;
  std::vector<offset_pointer> offsets_;
  std::vector<run> open_;
  std::vector<neighbours> found_;
};

}  // namespace

std::vector<neighbours> find_neighbours(const ir::function& f, bool disjoint) {
  return finder{f, disjoint}.find();
}

}  // namespace kerjit::jit
