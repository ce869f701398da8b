#include "jit/cpu/llvm/operations/memory.hpp"

#include <llvm/Config/llvm-config.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "jit/cpu/llvm/operations/arithmetic.hpp"
#include "jit/cpu/llvm/operations/vectors.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {
namespace {

constexpr std::int64_t page_bytes = 4096;

/// One load or store. With `values` it stores them and gives nothing; without, it gives what it loaded.
class transfer {
 public:
  transfer(code& c, ir::type t, unsigned alignment, bool meets_edges = false)
      : c_{c},
        element_{c.type_of(t == ir::type::boolean ? ir::type::u8 : t)},
        bytes_{size_of(t)},
        alignment_{alignment},
        meets_edges_{meets_edges} {}

  [[nodiscard]] term run(const packet_value& pointers, term values, term mask) const {
    if (pointers.is_uniform())
      return plain(pointers.parts[0], values && values.lanes() != 0 ? last_active(values, mask) : values, 0);
    if (values) values = splat(values, pointers.width);
    if (pointers.pattern.run == 1 || !suits(pointers.pattern.stride, bool{values}))
      return scattered(pointers.vector(), values, mask);
    if (!pointers.pattern.guessed) return by_runs(pointers, values, mask);

    packet_value guess{pointers.pattern, pointers.type, pointers.width, {}};
    guess.pattern.guessed = false;
    for (unsigned lane = 0; lane < guess.width; lane += guess.pattern.run)
      guess.parts.push_back(element_at(pointers.vector(), lane));
    return c_.choose(
        all_of(compare("eq", pointers.vector(), guess.vector())),
        [&] { return by_runs(guess, values, mask); },
        [&] {
          return c_.has(isa_level::avx512) ? scattered(pointers.vector(), values, mask)
                                           : one_by_one(pointers.vector(), values, mask);
        });
  }

 private:
  static term last_active(term values, term mask) {
    const term bits = mask_bits(mask).resized(64, false);
    return element_at(values, bits.like(63) - apply("llvm.ctlz", {bits, bits.owner->integer(1, 1)}));
  }

  [[nodiscard]] bool can_mask() const { return c_.has(bytes_ >= 4 ? isa_level::avx2 : isa_level::avx512); }

  [[nodiscard]] bool suits(std::int64_t stride, bool stores) const {
    const std::int64_t step = stride / bytes_;
    if (stride % bytes_ != 0 || step < -1 || step > widest_step) return false;
    if (step == 0) return !stores;
    return step <= 1 || (stores ? c_.has(isa_level::avx512) : can_mask());
  }

  [[nodiscard]] term plain(term pointer, term values, unsigned lanes) const {
    if (!values) return c_.load(lanes == 0 ? element_ : LLVMVectorType(element_, lanes), pointer, alignment_);
    c_.store(values, pointer, alignment_);
    return {};
  }

  [[nodiscard]] term zeros(term mask) const { return c_.zero(mask.with_element(element_)); }

  [[nodiscard]] term masked(std::string_view intrinsic, term pointer, term values, term mask) const {
    std::vector<term> arguments =
        values ? std::vector{values, pointer, mask} : std::vector{pointer, mask, zeros(mask)};
    // LLVM 22 takes the alignment as an attribute, which x86 does without.
    if constexpr (LLVM_VERSION_MAJOR < 22)
      arguments.insert(arguments.begin() + (values ? 2 : 1), c_.integer(32, alignment_));
    const term result = c_.intrinsic(intrinsic, {zeros(mask).type(), pointer.type()}, arguments);
    return values ? term{} : result;
  }

  [[nodiscard]] term masked(term pointer, term values, term mask) const {
    return masked(values ? "llvm.masked.store" : "llvm.masked.load", pointer, values, mask);
  }

  [[nodiscard]] term one_by_one(term pointers, term values, term mask) const {
    const std::array inputs{pointers, values};
    return for_each_lane(
        mask, std::span{inputs}.first(values ? 2 : 1), values ? term{} : zeros(mask),
        [&](std::span<const term> lane) { return plain(lane[0], values ? lane[1] : term{}, 0); });
  }

  [[nodiscard]] term scattered(term pointers, term values, term mask) const {
    const std::string_view intrinsic = values ? "llvm.masked.scatter" : "llvm.masked.gather";
    if (mask.is_all_ones() || (c_.has(isa_level::avx512) && bytes_ >= 4))
      return masked(intrinsic, pointers, values, mask);
    // LLVM would branch around each lane.
    return c_.choose(
        all_of(mask), [&] { return masked(intrinsic, pointers, values, mask.like(1)); },
        [&] { return one_by_one(pointers, values, mask); });
  }

  /// Whether a whole vector lies in the page of an active lane, so that reading it cannot fault.
  [[nodiscard]] term is_readable(term first, term mask) const {
    const term start = first.as_bits() & c_.integer(64, page_bytes - 1);
    return any_of(mask) & compare("ule", start, start.like(page_bytes - (bytes_ * mask.lanes())));
  }

  [[nodiscard]] term contiguous(term first, term values, term mask) const {
    if (mask.is_all_ones()) return plain(first, values, mask.lanes());
    // Some processors with AVX2 are very slow at masked stores.
    if (values ? c_.has(isa_level::avx512) : can_mask()) return masked(first, values, mask);
    return c_.choose(
        values ? all_of(mask) : is_readable(first, mask), [&] { return plain(first, values, mask.lanes()); },
        [&] {
          return values && meets_edges_ ? store_edge(first, values, mask) : partial(first, values, mask);
        });
  }

  [[nodiscard]] term partial(term first, term values, term mask) const {
    return can_mask() ? masked(first, values, mask)
                      : one_by_one(offset(first, lane_numbers(c_, 64, mask.lanes()), bytes_), values, mask);
  }

  /// The end of a row leaves the first lanes active. They take one plain store for each bit of their number.
  [[nodiscard]] term store_edge(term first, term values, term mask) const {
    const term bits = mask_bits(mask).resized(64, false);
    const auto by_halves = [&] {
      const term count = apply("llvm.cttz", {~bits, c_.integer(1, 0)});
      const term copy = c_.slot(values.type());
      c_.store(values, copy);
      for (std::int64_t lanes = mask.lanes() / 2; lanes > 0; lanes /= 2) {
        const auto store = [&] {
          const term done = count & count.like(-2 * lanes);
          const term part = c_.load(LLVMVectorType(element_, lanes), offset(copy, done, bytes_), 1);
          return plain(offset(first, done, bytes_), part, 0);
        };
        c_.choose(compare("ne", count & count.like(lanes), count.like(0)), store, [] { return term{}; });
      }
      return term{};
    };
    return c_.choose(compare("eq", bits & (bits + bits.like(1)), bits.like(0)), by_halves,
                     [&] { return partial(first, values, mask); });
  }

  [[nodiscard]] term backwards(term first, term values, term mask) const {
    const int last = static_cast<int>(mask.lanes()) - 1;
    const auto reversed = [&](term t) {
      return t ? permute(t, t, t.lanes(), [&](int k) { return last - k; }) : t;
    };
    return reversed(
        contiguous(offset(first, c_.integer(64, -last), bytes_), reversed(values), reversed(mask)));
  }

  [[nodiscard]] term strided(term first, int step, term values, term mask) const {
    if (mask.is_all_ones() || step == 2 || step == 4) return whole_range(first, step, values, mask);
    // LLVM would spread such a mask bit by bit, which takes many times as long as a gather.
    return c_.choose(
        all_of(mask), [&] { return whole_range(first, step, values, mask.like(1)); },
        [&] {
          return scattered(offset(first, lane_numbers(c_, 64, mask.lanes()), step * bytes_), values, mask);
        });
  }

  [[nodiscard]] term whole_range(term first, int step, term values, term mask) const {
    const unsigned lanes = mask.lanes();
    const auto spread = [&](term t) {
      return t ? permute(t, c_.zero(t.type()), lanes * step,
                         [&](int k) { return k % step == 0 ? k / step : static_cast<int>(lanes); })
               : t;
    };
    const term range = masked(first, spread(values), spread(mask));
    return values ? range : permute(range, range, lanes, [&](int k) { return k * step; });
  }

  [[nodiscard]] term broadcast(term pointer, term mask) const {
    if (!mask.is_all_ones())
      pointer = select(any_of(mask), pointer, c_.slot(LLVMArrayType2(c_.integer_type(64), 1)));
    return splat(c_.load(element_, pointer, 1), mask.lanes());
  }

  [[nodiscard]] term by_runs(const packet_value& pointers, term values, term mask) const {
    const unsigned run = pointers.pattern.run;
    const auto step = static_cast<int>(pointers.pattern.stride / bytes_);
    std::vector<term> results;
    for (unsigned lane = 0; lane < pointers.width; lane += run) {
      const term first = pointers.wide_at(lane);
      const term part = values ? slice(values, lane, run) : values;
      const term active = slice(mask, lane, run);
      results.push_back(step == 0    ? broadcast(first, active)
                        : step == 1  ? contiguous(first, part, active)
                        : step == -1 ? backwards(first, part, active)
                                     : strided(first, step, part, active));
    }
    return values ? term{} : concatenate(std::move(results));
  }

  code& c_;
  LLVMTypeRef element_;
  std::int64_t bytes_;
  unsigned alignment_;
  bool meets_edges_;
};

/// A stronger promise would hold only for the active lanes.
unsigned alignment_of(const ir::instruction& in, ir::type t) {
  return std::min<unsigned>(in.as<ir::access>().alignment, size_of(t));
}

/// Saves reading each line before it is overwritten.
term store_past_caches(term values, term first) {
  code& c = *first.owner;
  LLVMContextRef context = LLVMGetTypeContext(values.type());
  constexpr std::string_view kind = "nontemporal";
  LLVMMetadataRef yes = LLVMValueAsMetadata(c.integer(32, 1).ref);
  LLVMSetMetadata(c.store(values, first, cache_line_bytes).ref,
                  LLVMGetMDKindIDInContext(context, kind.data(), kind.size()),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &yes, 1)));
  return {};
}

}  // namespace

bool fills_lines(const ir::instruction& in, const packet_value& pointers, ir::type t) {
  return in.as<ir::access>().scope == memory_scope::device && pointers.has_runs() &&
         pointers.pattern.stride == size_of(t) && 2 * pointers.pattern.run * size_of(t) >= cache_line_bytes;
}

bool is_bulk(const ir::instruction& in, const packet_value& pointers, ir::type t) {
  return fills_lines(in, pointers, t) && pointers.parts.size() == 1 &&
         pointers.width * size_of(t) >= cache_line_bytes;
}

void prefetch_line(term address) {
  code& c = *address.owner;
  // For reading, into the nearest cache, as data.
  c.intrinsic("llvm.prefetch", {address.type()},
              {address, c.integer(32, 0), c.integer(32, 3), c.integer(32, 1)});
}

void prefetch_packet(const packet_value& pointers, term ahead_bytes) {
  const std::int64_t run_bytes = pointers.pattern.stride * pointers.pattern.run;
  for (const term first : pointers.parts) {
    for (std::int64_t line = 0; line < run_bytes; line += cache_line_bytes)
      prefetch_line(offset(first, ahead_bytes + ahead_bytes.like(line)));
  }
}

term load_lanes(const ir::instruction& in, const packet_value& pointers, term mask) {
  return bit_cast(transfer{*mask.owner, in.type, alignment_of(in, in.type)}.run(pointers, {}, mask), in.type);
}

term load_evenly_spaced(const ir::instruction& in, term first, term second, unsigned lanes) {
  code& c = *first.owner;
  LLVMTypeRef element = c.type_of(in.type == ir::type::boolean ? ir::type::u8 : in.type);
  const term stride = second.as_bits() - first.as_bits();
  term all = c.zero(LLVMVectorType(element, lanes));
  for (unsigned lane = 0; lane < lanes; ++lane, first = offset(first, stride)) {
    const term one = c.load(element, first, alignment_of(in, in.type));
    all = c.wrap(LLVMBuildInsertElement(c.builder(), all.ref, one.ref, c.integer(64, lane).ref, ""));
  }
  return bit_cast(all, in.type);
}

void store_lanes(const ir::instruction& in, ir::type t, const packet_value& pointers, term values, term mask,
                 const store_choices& how) {
  code& c = *mask.owner;
  const term stored = t == ir::type::boolean ? values.resized(8, false) : values;
  const auto store = [&] {
    if (how.ahead_bytes) prefetch_packet(pointers, how.ahead_bytes);
    return transfer{c, t, alignment_of(in, t), how.meets_edges}.run(pointers, stored, mask);
  };
  if (in.as<ir::access>().hint != cache_hint::streaming || !is_bulk(in, pointers, t)) {
    store();
    return;
  }
  const term first = pointers.parts[0];
  const term is_aligned =
      compare("eq", first.as_bits() & c.integer(64, cache_line_bytes - 1), c.integer(64, 0));
  c.choose(~(how.streams & is_aligned & all_of(mask)), store,
           [&] { return store_past_caches(splat(stored, pointers.width), first); });
}

}  // namespace kerjit::jit::cpu
