// Where the CPU's code does less than it is asked, or more: approximations, and loads past the last lane.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/evaluate.hpp"
#include "tests/unit/jit/cpu/on_each_isa.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

struct two_arrays {
  ir::launch_values launch;
  const void* in;
  void* out;
  std::int32_t count = 0;
};

class two_array_kernel : public ir::builder {
 public:
  using opcode = ir::opcode;

  two_array_kernel() { result.metadata.argument_bytes = sizeof(two_arrays); }

  ir::value load(ir::type t, ir::value index) {
    return emit(opcode::load, t, {at(offsetof(two_arrays, in), index, t)}, ir::encode(ir::access{}));
  }
  void store(ir::value index, ir::value x) {
    emit(opcode::store, ir::type::none, {at(offsetof(two_arrays, out), index, type_of(x)), x},
         ir::encode(ir::access{}));
  }

  ir::value id = emit(opcode::local_id, ir::type::i32);

 private:
  ir::value at(std::size_t array, ir::value index, ir::type t) {
    return emit(opcode::address, ir::type::pointer, {argument(ir::type::pointer, array), index}, size_of(t));
  }
};

TEST_P(cpu_code, fast_math_keeps_five_digits_and_the_special_values) {
  using ir::opcode;
  constexpr int count = 1024;
  std::vector<float> x{0.0F, -0.0F, INFINITY, -INFINITY, NAN, 1, -1, -2, 2};
  while (x.size() <= count)
    x.push_back(std::sin(static_cast<float>(x.size())) * (x.size() % 3 == 0 ? 0.01F : 9));
  two_array_kernel b;
  const std::array operands{b.load(ir::type::f32, b.id),
                            b.load(ir::type::f32, b.apply_number(opcode::add, b.id, 1))};
  std::vector<opcode> tried;
  for (const ir::operation& row : ir::operations()) {
    if (!row.scalar || row.scalar->cuda_fast.empty()) continue;
    b.store(
        b.apply_number(opcode::add, b.id, count * std::ssize(tried)),
        b.emit(row.op, ir::type::f32, std::span{operands}.first(row.scalar->arity()), ir::fast_math_allowed));
    tried.push_back(row.op);
  }
  std::vector<float> results(count * tried.size());
  const two_arrays arguments{{}, x.data(), results.data()};
  run(b.result, &arguments, {count, 1, 1}, 1);
  for (std::size_t n = 0; n < results.size(); ++n) {
    const std::array<std::uint64_t, 2> bits{std::bit_cast<std::uint32_t>(x[n % count]),
                                            std::bit_cast<std::uint32_t>(x[(n % count) + 1])};
    const auto exact =
        std::bit_cast<float>(static_cast<std::uint32_t>(ir::evaluate(tried[n / count], ir::type::f32, bits)));
    const bool is_close = std::isfinite(exact) && std::abs(results[n] - exact) <= 1e-5F * std::abs(exact);
    ASSERT_TRUE(is_close || results[n] == exact || (std::isnan(exact) && std::isnan(results[n])))
        << ir::describe(tried[n / count]).name << " of " << x[n % count] << " gave " << results[n] << " for "
        << exact;
  }
}

TEST_P(cpu_code, a_partial_load_of_bytes_stays_within_its_pages) {
  constexpr std::size_t page_bytes = 4096;
  void* const pages =
      ::mmap(nullptr, 2 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  auto* const end = static_cast<std::uint8_t*>(pages) + page_bytes;
  ASSERT_EQ(::mprotect(end, page_bytes, PROT_NONE), 0);
  std::iota(end - 100, end, 1);
  two_array_kernel b;
  b.open_if(b.apply(ir::opcode::less, b.id, b.argument(ir::type::i32, offsetof(two_arrays, count))));
  b.store(b.id, b.load(ir::type::u8, b.id));
  b.close();
  for (const int before_end : {15, 100}) {
    std::array<std::uint8_t, 16> out{};
    const two_arrays arguments{{}, end - before_end, out.data(), 15};
    run(b.result, &arguments, {64, 1, 1}, 1);
    EXPECT_TRUE(std::equal(out.begin(), out.end() - 1, end - before_end) && out.back() == 0);
  }
  ::munmap(pages, 2 * page_bytes);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
