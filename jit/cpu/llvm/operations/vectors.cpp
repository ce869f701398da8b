#include "jit/cpu/llvm/operations/vectors.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kerjit::jit::cpu {
namespace {

term on_stack(term vector) {
  const term copy = vector.owner->slot(vector.type());
  vector.owner->store(vector, copy);
  return copy;
}

term address_of_lane(term copy, term vector, term lane) {
  return offset(copy, lane, vector.element_bits() / 8);
}

/// 32-bit integers leave their register in pairs, for the cost of one.
term scalar_of_lane(term vector, unsigned lane) {
  code& c = *vector.owner;
  if (vector.element() != c.integer_type(32) || vector.lanes() % 2 != 0) return element_at(vector, lane);
  LLVMTypeRef pairs = LLVMVectorType(c.integer_type(64), vector.lanes() / 2);
  const term pair = element_at(c.wrap(LLVMBuildBitCast(c.builder(), vector.ref, pairs, "")), lane / 2);
  return (lane % 2 == 0 ? pair : pair >> 32).resized(32, false);
}

/// Each register of the result looks into each register of `vector`.
term shuffle_registers(term vector, term sources) {
  code& c = *vector.owner;
  const unsigned lanes = c.instruction_set().register_bytes / 4;
  const std::string_view look_up =
      c.has(isa_level::avx512) ? "llvm.x86.avx512.permvar.si.512" : "llvm.x86.avx2.permd";
  return by_register({&sources, 1}, [&](std::span<const term> wanted) {
    if (vector.lanes() <= lanes) return c.intrinsic(look_up, {}, {slice(vector, 0, lanes), wanted[0]});
    term found;
    for (unsigned first = 0; first < vector.lanes(); first += lanes) {
      const term candidate = c.intrinsic(look_up, {}, {slice(vector, first, lanes), wanted[0]});
      found = found ? select(compare("slt", wanted[0], wanted[0].like(first)), found, candidate) : candidate;
    }
    return found;
  });
}

}  // namespace

term lane_numbers(code& c, unsigned bits, unsigned lanes) {
  std::vector<int> numbers(lanes);
  std::iota(numbers.begin(), numbers.end(), 0);
  return c.integers(bits, numbers);
}

term element_at(term vector, term index) {
  return vector.owner->wrap(LLVMBuildExtractElement(vector.owner->builder(), vector.ref, index.ref, ""));
}

term element_at(term vector, unsigned index) { return element_at(vector, vector.owner->integer(64, index)); }

term permute(term a, term b, unsigned lanes, const std::function<int(int)>& source) {
  std::vector<int> sources(lanes);
  for (int k = 0; int& each : sources) each = source(k++);
  code& c = *a.owner;
  return c.wrap(LLVMBuildShuffleVector(c.builder(), a.ref, b.ref, c.integers(32, sources).ref, ""));
}

term slice(term vector, unsigned first, unsigned lanes) {
  if (lanes == vector.lanes()) return vector;
  return permute(vector, vector, lanes,
                 [&](int k) { return static_cast<int>((first + k) % vector.lanes()); });
}

term concatenate(std::vector<term> parts) {
  for (std::size_t count = parts.size(); count > 1; count /= 2) {
    for (std::size_t n = 0; n < count / 2; ++n) {
      parts[n] = permute(parts[2 * n], parts[(2 * n) + 1], 2 * parts[2 * n].lanes(), std::identity{});
    }
  }
  return parts[0];
}

term shuffle(term vector, term sources) {
  code& c = *vector.owner;
  sources = sources & sources.like(vector.lanes() - 1);
  if (sources.is_constant())
    return c.wrap(LLVMBuildShuffleVector(c.builder(), vector.ref, vector.ref, sources.ref, ""));
  if (!c.has(isa_level::avx2)) {
    const term copy = on_stack(vector);
    return for_each_lane(compare("eq", sources.like(0), sources.like(0)), {&sources, 1}, vector,
                         [&](std::span<const term> lane) {
                           return c.load(vector.element(), address_of_lane(copy, vector, lane[0]));
                         });
  }
  const term bits = vector.as_bits();
  term moved = shuffle_registers(bits.resized(32, false), sources).resized(bits.element_bits(), false);
  if (bits.element_bits() == 64)
    moved = moved | (shuffle_registers((bits >> 32).resized(32, false), sources).resized(64, false) << 32);
  return moved.to(vector.element() == c.pointer_type() ? LLVMIntToPtr : LLVMBitCast, vector.element());
}

term first_lanes(term count, unsigned lanes) {
  code& c = *count.owner;
  if (!c.has(isa_level::avx512) || lanes == 64 || count.is_constant())
    return compare("slt", lane_numbers(c, 32, lanes), count.resized(32, false));
  return mask_from_bits(binary("shl", count.like(1), count) - count.like(1), lanes);
}

term mask_from_bits(term bits, unsigned lanes) {
  code& c = *bits.owner;
  if (lanes == 0) return bits.resized(1, false);
  const unsigned whole = std::max(lanes, 8U);
  term mask = c.wrap(LLVMBuildBitCast(c.builder(), bits.resized(whole, false).ref,
                                      LLVMVectorType(c.integer_type(1), whole), ""));
  // If LLVM 19 sees two masks come from integers, it can move logic on them between the two forms for ever.
  if (c.has(isa_level::avx512) && !bits.is_constant()) mask = c.opaque(mask, "=k,0");
  return slice(mask, 0, lanes);
}

term mask_bits(term mask) {
  code& c = *mask.owner;
  if (mask.lanes() == 0) return mask;
  if (mask.is_all_ones()) return c.integer(mask.lanes(), -1);
  return c.wrap(LLVMBuildBitCast(c.builder(), mask.ref, c.integer_type(mask.lanes()), ""));
}

term any_of(term mask) {
  const term bits = mask_bits(mask);
  return compare("ne", bits, bits.like(0));
}

term all_of(term mask) {
  const term bits = mask_bits(mask);
  return compare("eq", bits, bits.like(-1));
}

term for_each_lane(term mask, std::span<const term> inputs, term others, const term_function& body) {
  code& c = *mask.owner;
  std::vector<term> copies;
  for (const term& input : inputs) copies.push_back(input.lanes() != 0 ? on_stack(input) : input);
  const term results = others ? on_stack(others) : term{};
  const auto inputs_of = [&](term lane) {
    std::vector<term> elements = copies;
    for (std::size_t n = 0; n < inputs.size(); ++n) {
      if (inputs[n].lanes() != 0)
        elements[n] = c.load(inputs[n].element(), address_of_lane(copies[n], inputs[n], lane));
    }
    return elements;
  };
  const auto run_lane = [&](term lane, std::span<const term> elements) {
    const term result = body(elements);
    if (others) c.store(result, address_of_lane(results, others, lane));
  };

  if (mask.is_all_ones()) {
    const unsigned unrolled = std::min(mask.lanes(), 8U);
    c.repeat(c.integer(64, mask.lanes() / unrolled), [&](term n) {
      // The copies move down in their registers. On a Xeon, loads of their lanes, between stores whose
      // addresses depend on those, take two to four times as long.
      std::vector elements(unrolled, copies);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const unsigned lanes = inputs[i].lanes();
        if (lanes == 0) continue;
        const term left = c.load(inputs[i].type(), copies[i]);
        for (unsigned k = 0; k < unrolled; ++k) elements[k][i] = scalar_of_lane(left, k);
        c.store(permute(left, left, lanes, [&](int k) { return k + static_cast<int>(unrolled); }), copies[i]);
      }
      for (unsigned k = 0; k < unrolled; ++k) run_lane((n * n.like(unrolled)) + n.like(k), elements[k]);
    });
  } else {
    const term all = mask_bits(mask).resized(64, false);
    LLVMBasicBlockRef before = c.block();
    LLVMBasicBlockRef head = c.new_block();
    LLVMBasicBlockRef after = c.new_block();
    c.branch(compare("ne", all, all.like(0)), head, after);
    c.move_to(head);
    const term left = c.phi(all.type());
    code::add_incoming(left, all, before);
    const term lane = c.intrinsic("llvm.cttz", {all.type()}, {left, c.integer(1, 1)});
    run_lane(lane, inputs_of(lane));
    const term rest = left & (left - all.like(1));
    code::add_incoming(left, rest, c.block());
    c.branch(compare("ne", rest, all.like(0)), head, after);
    c.move_to(after);
  }
  return others ? c.load(others.type(), results) : term{};
}

term by_register(std::span<const term> inputs, const term_function& body) {
  const unsigned total = inputs[0].lanes();
  const unsigned lanes = 8 * inputs[0].owner->instruction_set().register_bytes / inputs[0].element_bits();
  std::vector<term> results;
  for (unsigned first = 0; first == 0 || first < total; first += lanes) {
    std::vector<term> pieces;
    for (const term& input : inputs)
      pieces.push_back(total == 0 ? splat(input, lanes) : slice(input, first, lanes));
    results.push_back(body(pieces));
  }
  const term whole = concatenate(std::move(results));
  return total == 0 ? element_at(whole, 0) : slice(whole, 0, total);
}

}  // namespace kerjit::jit::cpu
