// Random kernels against a plain evaluation of the same programs.
// KERJIT_TEST_KERNELS sets how many; KERJIT_TEST_SEED, the first seed.
#include <algorithm>
#include <array>
#include <concepts>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <utility>

#include "jit/passes/canonicalize.hpp"

#include "tests/behaviour/jit/cuda_emulator.hpp"
#include "tests/behaviour/jit/random_expression.hpp"
#include "tests/support/kernels.hpp"

namespace kerjit::test::random_program::KJ_THIS_FILE {
namespace {

struct host_item {
  template <class T>
  using of = T;
  static u32 choose(bool test, auto a, auto b) { return test ? a() : b(); }
  static auto select(bool test, auto a, auto b) { return test ? a : b; }

  const program* whole;
  u32 argument;
  const u32* input;
  u32 *first, *second, *quads, *cells;
  u8* bytes;
  i64 id;
  int group_id, local_linear_id;
  std::array<int, 3> local_id;
  std::array<u32, variables> locals{};
  std::array<u32, 4> own{};
  std::array<std::optional<int>, most_names> names{};
  std::optional<statement::kind> jump{};  ///< The one that it is making,
  u32 loops_to_pass = 0;                  ///< and how far that still goes.
};

struct traced_item {
  template <class T>
  using of = var<T>;
  static var<u32> choose(const var<bool>& test, auto a, auto b) { return $cond(test, a(), b()); }
  static auto select(const var<bool>& test, const auto& a, const auto& b) { return where(test, a, b); }

  const program* whole;
  var<u32> argument;
  span<const u32> input;
  span<u32> first, second, quads, cells;
  span<u8> bytes;
  var<i64> id;
  var<int> group_id, local_linear_id;
  std::array<var<int>, 3> local_id;
  std::array<var<u32>, variables> locals{};
  private_array<u32, 4> own{};
  std::array<std::optional<var<int>>, most_names> names{};
  work_group_static<u32[largest_group]>* tile = nullptr;
};

/// The sum of what all items add to it lies after their cells.
decltype(auto) total(auto& it) { return it.cells[it.whole->items * cells_per_item]; }

using team = std::vector<host_item*>;

/// Runs one group, a statement at a time for all its items.
class reference {
 public:
  explicit reference(const program& whole) : lanes_{whole.sub_group_size}, tile_(whole.group_size()) {}

  void run(const std::vector<statement>& block, team items) {
    for (const statement& s : block) {
      std::erase_if(items, [](const host_item* it) { return it->jump.has_value(); });
      if (!items.empty()) run(s, items);
    }
  }

 private:
  void run(const statement& s, const team& items) {
    using enum statement::kind;
    std::vector<u32> values(tile_.size());
    for (host_item* it : items) values[it->local_linear_id] = evaluate(s.value, *it);
    if (s.what == count || s.what == step) return repeat(s, items, values);
    if (s.what == branch) {
      std::array<team, 2> arms;
      for (host_item* it : items) arms.at(values[it->local_linear_id] != 0 ? 0 : 1).push_back(it);
      run(s.body, arms[0]);
      return run(s.otherwise, arms[1]);
    }
    for (const host_item* it : s.what == exchange ? items : team{})
      tile_[it->local_linear_id] = values[it->local_linear_id];
    for (host_item* it : items) {
      const u32 own = values[it->local_linear_id];
      if (s.what == name || s.what == rename) {
        it->names.at(s.number) = static_cast<int>(own);
      } else if (s.what == break_loop || s.what == continue_loop || s.what == return_item) {
        it->jump = s.what;
        it->loops_to_pass = s.number;
      } else if (s.what == add_to_total) {
        total(*it) += own;
      } else {
        write(*it, s, s.what == assign ? own : collective(s, items, values, *it));
      }
    }
  }

  void repeat(const statement& s, const team& items, const std::vector<u32>& ends) {
    using enum statement::kind;
    std::vector<u32> counters(ends.size());
    for (host_item* it : items) counters[it->local_linear_id] = evaluate(s.start, *it);
    for (team running = items; !running.empty();) {
      std::erase_if(running, [&](const host_item* it) {
        return it->jump || counters[it->local_linear_id] >= ends[it->local_linear_id];
      });
      for (host_item* it : running) {
        u32& counter = counters[it->local_linear_id];
        it->names.at(s.number) = static_cast<int>(counter);
        it->locals[1] += std::exchange(counter, counter + evaluate(s.stride, *it));
      }
      run(s.body, running);
      for (host_item* it : running) {
        if (it->jump == continue_loop && it->loops_to_pass == 0) it->jump.reset();
      }
    }
    for (host_item* it : items) {
      if (it->jump && it->jump != return_item && it->loops_to_pass-- == 0) it->jump.reset();
      if (!it->jump && s.what == step && s.target == place::variable)
        it->locals[2] += counters[it->local_linear_id];
    }
  }

  [[nodiscard]] u32 collective(const statement& s, const team& items, const std::vector<u32>& values,
                               host_item& own) const {
    using enum statement::kind;
    const int id = own.local_linear_id;
    if (s.what == exchange) return tile_[evaluate(s.start, own)];
    if (s.what == shuffle) return values[id ^ (s.number % 8)];
    u32 result = 0;
    for (const host_item* it : items) {
      const int other = it->local_linear_id;
      const bool is_near = other / lanes_ == id / lanes_;
      if (s.what == group_max) result = std::max(result, values[other]);
      if (s.what == scan && other <= id) result += values[other];
      if (s.what == sub_group_sum && is_near) result += values[other];
      if (s.what == ballot && is_near) result |= static_cast<u32>(u64{values[other] & 1} << (other % lanes_));
    }
    return result;
  }

  int lanes_;
  std::vector<u32> tile_;
};

template <int Rank>
var<u32> trace_collective(const statement& s, const var<u32>& x, traced_item& it) {
  using enum statement::kind;
  const group<Rank> all;
  if (s.what == exchange) {
    (*it.tile)[it.local_linear_id] = x;
    group_barrier(all);
    var<u32> result = (*it.tile)[evaluate(s.start, it)];
    group_barrier(all);
    return result;
  }
  if (s.what == shuffle) return permute_group_by_xor(sub_group{}, x, s.number % 8);
  if (s.what == ballot) return group_ballot(sub_group{}, x & 1);
  if (s.what == sub_group_sum) return reduce_over_group(sub_group{}, x, plus{});
  if (s.what == group_max) return reduce_over_group(all, x, maximum{});
  return inclusive_scan_over_group(all, x, plus{});
}

using loop_nest = std::vector<const this_loop*>;

void trace(const std::vector<statement>& block, traced_item& it, const loop_nest& around);

void trace_trip(const statement& s, traced_item& it, loop_nest around, const var<int>& counter) {
  const this_loop inner;
  around.insert(around.begin(), &inner);
  it.names.at(s.number).emplace(counter);
  it.locals[1] += counter;
  trace(s.body, it, around);
}

void trace(const std::vector<statement>& block, traced_item& it, const loop_nest& around) {
  using enum statement::kind;
  for (const statement& s : block) {
    const var<u32> x = evaluate(s.value, it);
    switch (s.what) {
      case assign: write(it, s, x); break;
      case name: it.names.at(s.number).emplace(x); break;
      case rename: it.names.at(s.number) = var<int>{x}; break;
      case branch: {
        $if (x != 0)
          trace(s.body, it, around);
        else
          trace(s.otherwise, it, around);
        break;
      }
      case count:
        for (const auto k : kerjit::loop(0U, x)) trace_trip(s, it, around, var<int>{k});
        break;
      case step: {
        var<int> counter{evaluate(s.start, it)};
        $while (counter < var<int>{x}) {
          const var<int> before = counter;
          counter += var<int>{evaluate(s.stride, it)};
          trace_trip(s, it, around, before);
        }
        if (s.target == place::variable) it.locals[2] += counter;
        break;
      }
      case break_loop: around.at(s.number)->break_loop(); break;
      case continue_loop: around.at(s.number)->continue_loop(); break;
      case return_item: $exit; break;
      case add_to_total: atomic_ref{total(it)}.fetch_add(x); break;
      default:
        write(it, s, it.whole->rank() == 1 ? trace_collective<1>(s, x, it) : trace_collective<3>(s, x, it));
    }
  }
}

/// `ballast` makes a kernel so long that it takes another way through the compilers.
void finish(auto& it, int ballast) {
  for (int n = 0; n < ballast; ++n) it.locals[3] = (it.locals[3] * 3) ^ it.argument;
  it.first[it.id] += it.locals[0] + it.locals[1] + it.locals[2] + it.locals[3] + it.own[1];
}

void trace_with_groups(traced_item& it) {
  work_group_static<u32[largest_group]> tile;
  it.tile = std::addressof(tile);
  // An item that has returned leaves its element for the others.
  if (it.whole->has_barriers)
    write(it, {},
          it.whole->rank() == 1 ? trace_collective<1>({statement::kind::exchange}, 0U, it)
                                : trace_collective<3>({statement::kind::exchange}, 0U, it));
  trace(it.whole->statements, it, {});
}

template <class Index>
auto body_of(const program& whole) {
  return [&](Index index, var<u32> argument, span<const u32> input, span<u32> first, span<u32> second,
             span<u32> quads, span<u32> cells, span<u8> bytes) {
    traced_item it{&whole, argument, input, first, second, quads, cells, bytes, {}, {}, {}, {}};
    if constexpr (std::same_as<Index, item<1>>) {
      it.id = index - whole.offset;
      it.local_linear_id = it.id;
      it.local_id[0] = index;
      trace(whole.statements, it, {});
    } else {
      const int last = std::same_as<Index, nd_item<1>> ? 0 : 2;
      for (int axis = 0; axis <= last; ++axis) it.local_id.at(axis) = index.get_local_id(last - axis);
      it.local_linear_id = index.get_local_linear_id();
      it.group_id = index.get_group(last);
      it.id = last == 0 ? index.get_global_id(0)
                        : index.get_group(last) * whole.group_size() + it.local_linear_id;
      trace_with_groups(it);
    }
    finish(it, whole.ballast);
  };
}

class trial {
 public:
  explicit trial(u32 seed)
      : seed_{seed},
        random_{seed},
        program_{generate(seed, shared_queue().get_device().sub_group_sizes())},
        items_{program_.items},
        argument_{below(1000)},
        words_{tabulate(((6 + cells_per_item) * items_) + input_size + 100,
                        [&](int /*n*/) { return below(~0U); })},
        bytes_{tabulate(items_ + 32, [&](int /*n*/) { return static_cast<u8>(below(256)); })} {
    // The views are mostly aligned alike, as the widest accesses need.
    const u32 skew = below(4);
    const auto after = [&](std::size_t end) { return (end / 4 * 4) + 8 + (below(8) == 0 ? below(4) : skew); };
    first_ = after(input_size);
    const std::size_t separate = after(first_ + items_);
    second_ = below(2) == 0 ? first_ : separate;
    quads_ = after(separate + items_);
    cells_ = after(quads_ + (4UL * items_));
    first_byte_ = after(0);
  }

  void prepare_launch() {
    device_words_ = upload(words_);
    device_bytes_ = upload(bytes_);
    const auto [columns, rows, layers] = program_.shape;
    if (!program_.has_groups()) return prepare<item<1>>(range{items_});
    if (program_.rank() == 1) return prepare<nd_item<1>>(nd_range{items_, columns});
    const nd_range<3> shape{range{layers, rows, items_ / rows / layers}, range{layers, rows, columns}};
    if (program_.sub_group_size == 8) return prepare<nd_item<3>>(shape, sub_group_size<8>);
    if (program_.sub_group_size == 16) return prepare<nd_item<3>>(shape, sub_group_size<16>);
    if (program_.sub_group_size == 64) return prepare<nd_item<3>>(shape, sub_group_size<64>);
    prepare<nd_item<3>>(shape);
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
    cuda_emulator::launch(jit::canonicalize(detail::trace_kernel(recipe)),
                          {.global_size{items_, 1, 1}, .global_offset{program_.offset, 0, 0}}, block.bytes);
    check(words, bytes);
  }

 private:
  using argument_list = std::tuple<u32, view<u32>, view<u32>, view<u32>, view<u32>, view<u32>, view<u8>>;

  u32 below(u32 n) { return random_() % n; }

  void check(const std::vector<u32>& words, const std::vector<u8>& bytes) {
    const int size = program_.group_size();
    const int columns = program_.has_groups() ? program_.shape[0] : size;
    const int rows = std::max(program_.shape[1], 1);
    for (int start = 0; start < items_; start += size) {
      auto items = tabulate(size, [&](int n) {
        return host_item{&program_,
                         argument_,
                         words_.data(),
                         &words_[first_],
                         &words_[second_],
                         &words_[quads_],
                         &words_[cells_],
                         &bytes_[first_byte_],
                         start + n,
                         start / size,
                         n,
                         {(n % columns) + program_.offset, n / columns % rows, n / columns / rows}};
      });
      reference{program_}.run(program_.statements, tabulate(size, [&](int n) { return &items[n]; }));
      for (host_item& it : items) {
        if (!it.jump) finish(it, program_.ballast);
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
            words.subspan(cells_, (std::size_t{cells_per_item} * items_) + 1),
            bytes.subspan(first_byte_, items_)};
  }

  template <class Index>
  void prepare(const auto& shape, auto... declared) {
    const kernel k{"random " + std::to_string(seed_), properties{no_contraction, declared...},
                   body_of<Index>(program_)};
    launch_ = [k, shape, past = properties{global_offset{program_.offset}},
               all = arguments(device_words_, device_bytes_)] {
      const auto launch = [&](const auto&... each) {
        if constexpr (std::same_as<Index, item<1>>) {
          shared_queue().launch(k, shape, past, each...);
        } else {
          shared_queue().launch(k, shape, each...);
        }
      };
      std::apply(launch, all);
    };
  }

  u32 seed_;
  std::mt19937 random_;
  program program_;
  int items_;
  u32 argument_;
  std::vector<u32> words_;
  std::vector<u8> bytes_;
  buffer<u32> device_words_;
  buffer<u8> device_bytes_;
  std::size_t first_ = 0, second_ = 0, quads_ = 0, cells_ = 0, first_byte_ = 0;
  std::function<void()> launch_;
};

TEST(random_kernels, give_the_results_of_a_plain_evaluation) {
  constexpr u32 compiled_together = 250;
  const u32 first = setting("KERJIT_TEST_SEED", 0);
  const u32 end = first + setting("KERJIT_TEST_KERNELS", 80);
  for (u32 seed = first; seed < end && !HasFailure();) {
    std::deque<trial> trials;
    while (seed < end && trials.size() < compiled_together) trials.emplace_back(seed++).prepare_launch();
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
