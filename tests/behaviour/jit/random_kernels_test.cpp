// Random kernels against a plain evaluation of the same programs.
// KERJIT_TEST_KERNELS sets how many; KERJIT_TEST_SEED, the first seed.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <tuple>

#include "jit/passes/canonicalize.hpp"
#include "support/settings.hpp"
#include "tests/behaviour/jit/cuda_emulator.hpp"
#include "tests/behaviour/jit/random_program.hpp"
#include "tests/support/kernels.hpp"

namespace kerjit::test::random_program::KJ_THIS_FILE {
namespace {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

template <class Item>
decltype(auto) word_at(Item& it, place where, u32 number) {
  const auto chosen = [&] {
    return number % 3 == 0 ? it.locals.at(0) % 4 : typename Item::template of<u32>(number % 4);
  };
  if (where == place::first) return it.first[it.id];
  if (where == place::second) return it.second[it.id];
  if (where == place::quad) return it.quads[(4 * it.id) + chosen()];
  if (where == place::private_element) return it.own[chosen()];
  return it.locals.at(number % variables);
}

template <class Item>
auto read(Item& it, place where, u32 number) {
  using word = typename Item::template of<u32>;
  return where == place::byte ? word(it.bytes[it.id]) : word(word_at(it, where, number));
}

void write(auto& it, const statement& s, const auto& x) {
  if (s.target == place::byte) {
    it.bytes[it.id] = x;
  } else {
    word_at(it, s.target, s.number) = x;
  }
}

/// One text for both sides: `Item::template of<T>` is T or var<T>.
template <class Item>
typename Item::template of<u32> evaluate(const expression& e, Item& it) {
  using word = typename Item::template of<u32>;
  using whole = typename Item::template of<int>;
  using wide = typename Item::template of<i64>;
  using real = typename Item::template of<float>;
  using enum expression::kind;
  using std::fma, std::min, std::sqrt;
  const auto operand = [&](std::size_t n) { return evaluate(e.operands[n], it); };
  const auto is_odd = [&](std::size_t n) { return (operand(n) & 1) != 0; };
  switch (e.what) {
    case constant: return e.number;
    case id: return it.id;
    case argument: return it.argument;
    case stored: return read(it, static_cast<place>(e.number % static_cast<u32>(place::count)), e.number / 7);
    case input: return it.input[operand(0) % input_size];
    case affine_input:
      return it.input[((whole(operand(0) & 63) - 40) * 3) + (wide(it.id % 256) * 2) + 120 + (e.number % 64)];
    case both: return is_odd(0) && is_odd(1);
    case either: return is_odd(0) || is_odd(1);
    case choose: return it.choose(is_odd(2), [&] { return operand(0); }, [&] { return operand(1); });
    default: break;
  }
  const word a = operand(0);
  const word b = operand(1);
  switch (e.what) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / (b | 1U);
    case modulo: return a % ((e.number % 16) + 1);
    case shift_left: return a << (b & 31);
    case shift_right: return whole(a) >> (b & 31);
    case bit_and: return a & b;
    case bit_xor: return a ^ b;
    case least: return min(whole(a), whole(b));
    case signed_arithmetic:
      return ((whole(a & 0xfff) - 2000) * (whole(b & 0xff) - 100) / 8) % (whole(it.argument & 15) + 1);
    case wide_arithmetic:
      return ((wide(whole(a)) * wide(b & 0xffff) - it.id) / ((e.number % 5) + 1)) >> (e.number % 20);
    case float_arithmetic: return whole(fma(real(a & 0xffff), 0.37F, -sqrt(real(b))) * 1.7F + 0.1F);
    case narrow:
      return typename Item::template of<std::int8_t>(a) + typename Item::template of<std::uint16_t>(b);
    case less: return a < b;
    case equal: return (a & 3) == (b & 3);
    default: return it.select(is_odd(2), a, b);
  }
}

struct host_item {
  template <class T>
  using of = T;
  static u32 choose(bool test, auto a, auto b) { return test ? a() : b(); }
  static u32 select(bool test, u32 a, u32 b) { return test ? a : b; }

  i64 id;
  u32 argument;
  const u32* input;
  u32 *first, *second, *quads;
  u8* bytes;
  std::array<u32, variables> locals{};
  std::array<u32, 4> own{};
  statement::kind leaving = statement::kind::assign;  ///< Or the jump that it is making.
};

struct traced_item {
  template <class T>
  using of = var<T>;
  static var<u32> choose(const var<bool>& test, auto a, auto b) { return $cond(test, a(), b()); }
  static var<u32> select(const var<bool>& test, const var<u32>& a, const var<u32>& b) {
    return where(test, a, b);
  }

  var<i64> id;
  var<u32> argument;
  span<const u32> input;
  span<u32> first, second, quads;
  span<u8> bytes;
  var<u32> group;
  std::array<var<u32>, variables> locals{};
  private_array<u32, 4> own{};
};

using team = std::vector<host_item*>;

/// Runs one group, a statement at a time for all its items.
class reference {
 public:
  reference(u32 group, int size) : group_{group}, size_{size} {}

  void run(const std::vector<statement>& block, team items) const {
    for (const statement& s : block) {
      std::erase_if(items, [](const host_item* it) { return it->leaving != statement::kind::assign; });
      if (!items.empty()) run(s, items);
    }
  }

 private:
  void run(const statement& s, const team& items) const {
    using enum statement::kind;
    std::vector<u32> values(size_);
    for (host_item* it : items) values[it->id % size_] = evaluate(s.value, *it);
    const auto those = [&](auto test) {
      team chosen;
      std::ranges::copy_if(items, std::back_inserter(chosen),
                           [&](const host_item* it) { return test(values[it->id % size_]); });
      return chosen;
    };
    const u32 uniform = group_ + items.front()->argument + s.number;
    if (s.what == branch || s.what == uniform_branch) {
      const auto taken = [&](u32 x) { return (s.what == branch ? x : uniform) % 3 != 0; };
      run(s.body, those(taken));
      run(s.otherwise, those(std::not_fn(taken)));
    } else if (s.what == loop || s.what == uniform_loop) {
      const auto trips = [&](u32 x) {
        return (s.number % 2 == 0 ? s.number / 2 : s.what == loop ? x : uniform) % 5;
      };
      for (u32 k = 0; k < 4; ++k) {
        const team running = those([&](u32 x) { return k < trips(x); });
        for (host_item* it : running) it->locals[1] += it->leaving == assign ? k : 0;
        run(s.body, running);
        for (host_item* it : items) it->leaving = it->leaving == continue_loop ? assign : it->leaving;
      }
      for (host_item* it : items) it->leaving = it->leaving == break_loop ? assign : it->leaving;
    } else if (s.what == break_loop || s.what == continue_loop || s.what == return_item) {
      for (host_item* it : those([](u32 x) { return x % 4 == 1; })) it->leaving = s.what;
    } else {
      for (host_item* it : items)
        write(*it, s, collective(s, items, values, static_cast<u32>(it->id % size_)));
    }
  }

  [[nodiscard]] u32 collective(const statement& s, const team& items, const std::vector<u32>& values,
                               u32 id) const {
    using enum statement::kind;
    if (s.what == assign) return values[id];
    if (s.what == exchange) return values[(id + (s.number % 64)) % size_];
    if (s.what == shuffle) return values[id ^ (s.number % 8)];
    u32 result = 0;
    for (const host_item* it : items) {
      const u32 other = it->id % size_;
      if (s.what == group_max) result = std::max(result, values[other]);
      if (s.what == scan && other <= id) result += values[other];
      if (s.what == sub_group_sum && other / 32 == id / 32) result += values[other];
      if (s.what == ballot && other / 32 == id / 32) result |= (values[other] & 1) << (other % 32);
    }
    return result;
  }

  u32 group_;
  int size_;
};

var<u32> trace_collective(const statement& s, const var<u32>& x) {
  using enum statement::kind;
  const group<1> all;
  if (s.what == exchange) {
    work_group_static<u32[128]> tile;
    tile[all.get_local_id(0)] = x;
    group_barrier(all);
    var<u32> result = tile[(all.get_local_id(0) + s.number % 64) % all.get_local_range(0)];
    group_barrier(all);
    return result;
  }
  if (s.what == shuffle) return permute_group_by_xor(sub_group{}, x, s.number % 8);
  if (s.what == ballot) return group_ballot(sub_group{}, x & 1);
  if (s.what == sub_group_sum) return reduce_over_group(sub_group{}, x, plus{});
  if (s.what == group_max) return reduce_over_group(all, x, maximum{});
  return s.what == scan ? inclusive_scan_over_group(all, x, plus{}) : x;
}

void trace(const std::vector<statement>& block, traced_item& it, const this_loop* around) {
  using enum statement::kind;
  for (const statement& s : block) {
    const var<u32> x = evaluate(s.value, it);
    const var<u32> uniform = it.group + it.argument + s.number;
    if (s.what == branch || s.what == uniform_branch) {
      $if ((s.what == branch ? x : uniform) % 3 != 0)
        trace(s.body, it, around);
      else
        trace(s.otherwise, it, around);
    } else if (s.what == statement::kind::loop || s.what == uniform_loop) {
      const var<u32> bound = s.what == uniform_loop ? uniform : x;
      for (const auto k : kerjit::loop(0U, (s.number % 2 == 0 ? var<u32>{s.number / 2} : bound) % 5)) {
        const this_loop inner;
        it.locals[1] += k;
        trace(s.body, it, &inner);
      }
    } else if (s.what == break_loop || s.what == continue_loop || s.what == return_item) {
      $if (x % 4 == 1) {
        if (s.what == break_loop) around->break_loop();
        if (s.what == continue_loop) around->continue_loop();
        if (s.what == return_item) $exit;
      }
    } else {
      write(it, s, trace_collective(s, x));
    }
  }
}

void finish(auto& it) {
  it.first[it.id] += it.locals[0] + it.locals[1] + it.locals[2] + it.locals[3] + it.own[1];
}

template <class Index>
auto body_of(const std::vector<statement>& program) {
  return [&](Index index, var<u32> argument, span<const u32> input, span<u32> first, span<u32> second,
             span<u32> quads, span<u8> bytes) {
    traced_item it{{}, argument, input, first, second, quads, bytes, {}};
    if constexpr (Index::index_kind == ir::index_kind::range) {
      it.id = index;
    } else {
      it.id = index.get_global_id(0);
      it.group = index.get_group(0);
    }
    trace(program, it, nullptr);
    finish(it);
  };
}

/// An even seed gives a range kernel, an odd one a kernel with groups.
class trial {
 public:
  explicit trial(u32 seed)
      : seed_{seed},
        random_{seed},
        group_size_{seed % 2 == 0 ? 0 : 8 * (1 + static_cast<int>(random_.below(16)))},
        items_{group_size_ == 0 ? 1 + static_cast<int>(random_.below(700)) : 3 * group_size_},
        program_{random_.program(group_size_ != 0)},
        argument_{random_.below(1000)},
        words_{tabulate((6 * items_) + input_size + 100, [&](int /*n*/) { return random_.below(~0U); })},
        bytes_{tabulate(items_ + 32, [&](int /*n*/) { return static_cast<u8>(random_.below(256)); })},
        device_words_{upload(words_)},
        device_bytes_{upload(bytes_)} {
    // The views are mostly aligned alike, as the widest accesses need.
    const u32 skew = random_.below(4);
    const auto after = [&](std::size_t end) {
      return (end / 4 * 4) + 8 + (random_.below(8) == 0 ? random_.below(4) : skew);
    };
    first_ = after(input_size);
    const std::size_t separate = after(first_ + items_);
    second_ = random_.below(2) == 0 ? first_ : separate;
    quads_ = after(separate + items_);
    first_byte_ = after(0);
    if (group_size_ == 0) prepare<item<1>>(range{items_});
    if (group_size_ != 0) prepare<nd_item<1>>(nd_range{items_, group_size_});
  }

  void launch() const { launch_(); }

  void check_device() { check(shared_queue().read(device_words_), shared_queue().read(device_bytes_)); }

  void check_emulator() {
    std::vector<u32> words = words_;
    std::vector<u8> bytes = bytes_;
    const auto lambda = body_of<item<1>>(program_);
    using signature = detail::signature_of<decltype(lambda)>;
    const detail::kernel_recipe recipe = signature::recipe("random", properties{no_contraction}, lambda);
    detail::argument_block<signature> block;
    std::apply([&](const auto&... each) { block.pack(untyped_kernel{recipe}, each...); },
               arguments({words.data(), words.size()}, {bytes.data(), bytes.size()}));
    cuda_emulator::launch(jit::canonicalize(detail::trace_kernel(recipe)), {.global_size{items_, 1, 1}},
                          block.bytes);
    check(words, bytes);
  }

 private:
  using argument_list = std::tuple<u32, view<u32>, view<u32>, view<u32>, view<u32>, view<u8>>;

  void check(const std::vector<u32>& words, const std::vector<u8>& bytes) {
    const int size = group_size_ != 0 ? group_size_ : items_;
    for (int start = 0; start < items_; start += size) {
      auto items = tabulate(size, [&](int n) {
        return host_item{start + n,        argument_,       words_.data(),       &words_[first_],
                         &words_[second_], &words_[quads_], &bytes_[first_byte_]};
      });
      reference{static_cast<u32>(start / size), size}.run(program_,
                                                          tabulate(size, [&](int n) { return &items[n]; }));
      for (host_item& it : items) {
        if (it.leaving == statement::kind::assign) finish(it);
      }
    }
    EXPECT_TRUE(words == words_ && bytes == bytes_ && !testing::Test::HasFailure())
        << "KERJIT_TEST_SEED=" << seed_ << " KERJIT_TEST_KERNELS=1 KERJIT_DUMP=dump shows the kernel";
  }

  [[nodiscard]] argument_list arguments(const view<u32>& words, const view<u8>& bytes) const {
    return {argument_,
            words.subspan(0, input_size),
            words.subspan(first_, items_),
            words.subspan(second_, items_),
            words.subspan(quads_, 4UL * items_),
            bytes.subspan(first_byte_, items_)};
  }

  template <class Index>
  void prepare(const auto& shape) {
    const kernel k{"random " + std::to_string(seed_), properties{no_contraction}, body_of<Index>(program_)};
    launch_ = [k, shape, all = arguments(device_words_, device_bytes_)] {
      std::apply([&](const auto&... each) { shared_queue().launch(k, shape, each...); }, all);
    };
  }

  u32 seed_;
  generator random_;
  int group_size_;  ///< 0 for a range kernel.
  int items_;
  std::vector<statement> program_;
  u32 argument_;
  std::vector<u32> words_;
  std::vector<u8> bytes_;
  buffer<u32> device_words_;
  buffer<u8> device_bytes_;
  std::size_t first_ = 0, second_ = 0, quads_ = 0, first_byte_ = 0;
  std::function<void()> launch_;
};

u32 setting(const char* name, u32 otherwise) {
  const std::string text = support::environment_variable(name);
  return text.empty() ? otherwise : std::stoul(text);
}

TEST(random_kernels, give_the_results_of_a_plain_evaluation) {
  constexpr u32 compiled_together = 250;
  const u32 first = setting("KERJIT_TEST_SEED", 0);
  const u32 end = first + setting("KERJIT_TEST_KERNELS", 60);
  for (u32 seed = first; seed < end && !HasFailure();) {
    std::vector<trial> trials;
    while (seed < end && trials.size() < compiled_together) trials.emplace_back(seed++);
    const auto launch_all = [&] {
      for (const trial& each : trials) each.launch();
    };
    shared_queue().precompile(launch_all).wait();
    launch_all();
    for (trial& each : trials) each.check_device();
  }
}

TEST(random_kernels, keep_their_meaning_when_lowered_for_cuda) {
  const u32 first = setting("KERJIT_TEST_SEED", 0) / 2 * 2;
  const u32 end = first + (2 * setting("KERJIT_TEST_KERNELS", 300));
  for (u32 seed = first; seed < end && !HasFailure(); seed += 2) trial{seed}.check_emulator();
}

}  // namespace
}  // namespace kerjit::test::random_program::KJ_THIS_FILE
