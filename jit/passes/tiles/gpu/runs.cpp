#include "jit/passes/tiles/gpu/runs.hpp"

#include <algorithm>

namespace kerjit::jit::tiles::gpu {

using ir::opcode;
using enum ir::type;

run::run(thread_writer& out, ir::type element, int count)
    : out_{out},
      element_{element},
      count_{count},
      word_{count == 1 || ir::size_of(element) >= 4
                ? element
                : ir::unsigned_of_size(std::min(count * ir::size_of(element), 4U))},
      words_{static_cast<int>(count * ir::size_of(element) / ir::size_of(word_))} {}

std::uint64_t run::access() const {
  return ir::encode(ir::access{.alignment = static_cast<std::uint16_t>(count_ * ir::size_of(element_)),
                               .count = static_cast<std::uint8_t>(words_)});
}

std::vector<val> run::load_words(val test, val address) const {
  std::vector<val> words(words_);
  for (val& each : words) each = out_.declare(out_.zero(word_));
  out_.when(test, [&] {
    const ir::value all = out_.emit(opcode::load, word_, {address.id}, access());
    for (int n = 0; n < words_; ++n)
      out_.write(words[n].id, words_ == 1 ? all : out_.emit(opcode::extract, word_, {all}, n));
  });
  for (val& each : words) each = out_.get(each);
  return words;
}

std::vector<val> run::unpack(std::span<const val> words) const {
  if (word_ == element_) return {words.begin(), words.end()};
  const std::uint32_t size = ir::size_of(element_);
  const int each = count_ / words_;
  std::vector<val> elements(count_);
  for (int n = 0; n < count_; ++n) {
    const val moved = words[n / each].as(u32) >> (std::int64_t{8} * size * (n % each));
    elements[n] = moved.as(ir::unsigned_of_size(size)).bits_as(element_);
  }
  return elements;
}

val run::pack_word(std::span<const val> elements) const {
  const auto rounded_from = [&](val x) {
    const ir::function& f = out_.result;
    const bool is_rounded = f[x.id].op == opcode::cast && f[f.operand(x.id, 0)].type == f32;
    return is_rounded ? f.operand(x.id, 0) : ir::no_value;
  };
  const auto is_rounded = [&](val x) { return rounded_from(x) != ir::no_value; };
  if ((element_ == f16 || element_ == bf16) && out_.kernel.allowed.rounds_pairs &&
      std::ranges::all_of(elements, is_rounded)) {
    const ir::value high = out_.bit_cast(u32, rounded_from(elements[1]));
    const ir::value low = out_.bit_cast(u32, rounded_from(elements[0]));
    const ir::extension how = element_ == f16 ? ir::extension::round_f16 : ir::extension::round_bf16;
    return out_.of(out_.emit(opcode::subword, u32, {high, low}, static_cast<std::uint64_t>(how)));
  }
  const std::uint32_t size = ir::size_of(element_);
  val word = out_.zero(u32);
  for (std::size_t n = 0; n < elements.size(); ++n)
    word =
        (elements[n].bits_as(ir::unsigned_of_size(size)).as(u32) << static_cast<std::int64_t>(8 * size * n)) |
        word;
  return word.as(word_);
}

std::vector<val> run::pack(std::span<const val> elements) const {
  if (word_ == element_) return {elements.begin(), elements.end()};
  const std::size_t each = count_ / words_;
  std::vector<val> words(words_);
  for (std::size_t n = 0; n < words.size(); ++n) words[n] = pack_word(elements.subspan(n * each, each));
  return words;
}

void run::store_words(val test, val address, std::span<const val> words) const {
  std::vector operands{address.id};
  for (const val word : words) operands.push_back(word.id);
  out_.when(test, [&] { out_.emit(opcode::store, none, operands, access()); });
}

std::vector<val> elements_from(const fragment& x, int i, int j, int count) {
  std::vector<val> elements(count);
  for (int n = 0; n < count; ++n) elements[n] = x.at(i, j + n);
  return elements;
}

}  // namespace kerjit::jit::tiles::gpu
