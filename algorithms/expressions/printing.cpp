// Arrays as text, laid out as NumPy does.
#include <kerjit/algorithms/printing.hpp>
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "algorithms/expressions/evaluation.hpp"
#include "algorithms/machinery/elements.hpp"
#include "dsl/ir/operation.hpp"
#include "runtime/device/context.hpp"
#include "runtime/memory/allocation.hpp"

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t most_elements = 1000;
constexpr std::int64_t edge = 3;
constexpr std::size_t line_width = 75;

/// The first device that any of its memory belongs to.
std::optional<device> device_of(const formula& from) {
  for (const operand& each : from.operands) {
    if (each.owner != nullptr) {
      auto& home = static_cast<runtime::device_state&>(runtime::as_allocation(each.owner)->device());
      return detail::access::make<device>(&home.original());
    }
    if (each.kind != operand_kind::derived) continue;
    for (const formula* part : {&derivation_of(each).first, &derivation_of(each).second}) {
      if (const std::optional<device> found = device_of(*part)) return found;
    }
  }
  return std::nullopt;
}

class page {
 public:
  explicit page(const sizes& shape) : shape_{shape}, is_shortened_{product(shape) > most_elements} {}

  /// The row-major positions of the elements that are shown.
  [[nodiscard]] std::vector<std::int64_t> positions() const {
    std::vector<std::int64_t> all{0};
    for (std::size_t d = 0; d < shape_.size(); ++d) {
      std::vector<std::int64_t> longer;
      for (const std::int64_t before : all) {
        for (std::int64_t n = 0; n < shown(d); ++n)
          longer.push_back((before * shape_[d]) + n + (n < edge ? 0 : shape_[d] - shown(d)));
      }
      all = std::move(longer);
    }
    return all;
  }

  std::string text_of(const std::vector<std::string>& numbers) && {
    width_ = std::ranges::max(numbers, {}, &std::string::size).size();
    const std::string* next = numbers.data();
    write(0, next);
    return std::move(text_);
  }

 private:
  [[nodiscard]] std::int64_t shown(std::size_t d) const {
    return is_shortened_ ? std::min(shape_[d], 2 * edge) : shape_[d];
  }

  void write(std::size_t d, const std::string*& next) {
    if (d == shape_.size()) {
      text_ += fmt::format("{:>{}}", *next++, width_);
      return;
    }
    text_ += '[';
    for (std::int64_t n = 0; n < shown(d); ++n) {
      if (n == edge && shown(d) != shape_[d]) {
        separate(d, 3);
        text_ += "...";
      }
      if (n != 0) separate(d, width_);
      write(d + 1, next);
    }
    text_ += ']';
  }

  void separate(std::size_t d, std::size_t next_width) {
    const std::size_t inner_dimensions = shape_.size() - 1 - d;
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    const bool fits = inner_dimensions == 0 && column + 1 + next_width + shape_.size() <= line_width;
    text_ +=
        fits ? " " : std::string(std::max<std::size_t>(inner_dimensions, 1), '\n') + std::string(d + 1, ' ');
  }

  sizes shape_;
  bool is_shortened_;
  std::size_t width_ = 0;
  std::string text_;
};

/// The elements at these positions, as 64-bit integers or as the bits of doubles.
std::vector<std::int64_t> fetch(queue& q, const formula& from, ir::type type,
                                const std::vector<std::int64_t>& positions) {
  const buffer words{q, positions};
  iteration_space arrays{shape_of(from), from};
  arrays.merge();
  launcher call{q, "to_string", from};
  call.allow_assertions();
  const memory_argument passed = call.pass_memory(detail::operand_of(words));
  const elements all{call, arrays, from};
  call.launch_range(1, {std::ssize(positions), 1, 1}, [&] {
    index& word = passed.as<std::int64_t>()[item<1>{}];
    const value x = all.at({word});
    word = ir::is_float(type) ? bit_cast<std::int64_t>(x.last<double>()) : x.last<std::int64_t>();
  });
  return q.read(words);
}

std::string text_of(std::int64_t word, ir::type type) {
  if (type == ir::type::boolean) return fmt::format("{}", word != 0);
  if (type == ir::type::u64) return fmt::format("{}", static_cast<std::uint64_t>(word));
  if (!ir::is_float(type)) return fmt::format("{}", word);
  // The fewest digits that tell it from its neighbours; for the narrow floats, about as many.
  const auto number = std::bit_cast<double>(word);
  if (type == ir::type::f64) return fmt::format("{}", number);
  return type == ir::type::f32 ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{:.5}", number);
}

}  // namespace
}  // namespace kerjit::algorithms

std::string kerjit::detail::array_text(queue* q, const formula& from, const element_type& type) {
  const algorithms::sizes shape = algorithms::shape_of(from);
  if (algorithms::product(shape) == 0) return "[]";
  const std::optional<device> home = q == nullptr ? algorithms::device_of(from) : std::nullopt;
  queue on = q != nullptr ? *q : home ? queue{*home} : queue{};
  algorithms::page shown{shape};
  std::vector<std::string> numbers;
  algorithms::evaluation parts{on};
  for (const std::int64_t word : algorithms::fetch(on, parts.settled(from), type.number, shown.positions()))
    numbers.push_back(algorithms::text_of(word, type.number));
  return std::move(shown).text_of(numbers);
}
