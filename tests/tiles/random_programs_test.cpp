// Random tile programs against a plain evaluation. KERJIT_TEST_KERNELS and KERJIT_TEST_SEED choose others.
#include <random>

#include "support/settings.hpp"
#include "tests/tiles/ways.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

enum class step : std::uint8_t {
  load,
  gather,
  ids,
  mix,
  function,
  transpose,
  reduce,
  product,
  slice,
  join,
  repeat,
  loop,
  branch,
  count
};

/// Every value is a whole number from -6 to 6, so that every type and order gives the same.
struct expression {
  step kind;
  int rows;
  int columns;
  std::array<int, 4> choice;
  std::vector<expression> parts{};
};

class generator {
 public:
  explicit generator(unsigned seed) : random_{seed} {}

  int extent() { return std::array{1, 8, 8, 16, 16, 24, 32, 64, 72}[below(9)]; }

  expression make(int rows, int columns, int depth) {
    expression e{static_cast<step>(below(depth == 0 ? 3 : static_cast<int>(step::count) + 2)),
                 rows,
                 columns,
                 {below(720), below(720), below(720), below(720)}};
    if (e.kind >= step::count) e.kind = step::product;
    const auto add = [&](int r, int c) { e.parts.push_back(make(r, c, depth - 1)); };
    const int other = extent();
    switch (e.kind) {
      case step::gather:
        if (depth > 0)
          add(rows, 1);
        else
          e.kind = step::load;
        break;
      case step::mix:
      case step::function:
        add(rows, columns);
        add(e.choice[1] % 3 == 0 ? 1 : rows, e.choice[1] % 3 == 1 ? 1 : columns);
        break;
      case step::transpose: add(columns, rows); break;
      case step::reduce: e.choice[0] % 2 == 0 ? add(rows, other) : add(other, columns); break;
      case step::product:
        add(rows, other);
        add(other, columns);
        break;
      case step::slice: add(e.choice[0] % 2 == 0 ? rows : extent(), other); break;
      case step::join:
        if (columns < 16) return make(rows, columns, depth);
        add(rows, 8);
        add(rows, columns - 8);
        break;
      case step::repeat: add(rows, columns % 16 == 0 ? columns / 2 : 1); break;
      case step::loop:
      case step::branch:
        add(rows, columns);
        add(rows, columns);
        break;
      default: break;
    }
    return e;
  }

 private:
  int below(int n) { return static_cast<int>(random_() % n); }

  std::mt19937 random_;
};

constexpr int array_rows = 90;
constexpr std::array array_columns{96, 91};

/// A load takes one of two arrays, at a position that may lie outside it or be odd.
template <class Number>
std::array<Number, 2> position_of(const expression& e, const Number& id, const Number& pass) {
  return {(id * 8) + (e.choice[1] % 40) - 8,
          (pass * 16) + (e.choice[2] % 3 == 0 ? (e.choice[3] % 40) - 5 : e.choice[3] % 6 * 8)};
}

template <class Number>
Number steps_to_one(const Number& x, const Number& y) {
  Number n = (x * x) + 1;
  Number steps = y;
  $while (n > 3) {
    n = n / 3;
    steps += 1;
  }
  return steps;
}

struct traced_program {
  std::array<mdspan<const half, 2>, 2> arrays;
  var<int> id;

  /// Unconverted, so that a load can feed a product as it is.
  [[nodiscard]] tile<half> halves(const expression& e, const var<int>& pass) const {
    const auto [row, column] = position_of(e, id, pass);
    const mdspan<const half, 2>& from = arrays[e.choice[0] % 2];
    if (e.kind == step::load) return load_tile(from, {row, column}, {e.rows, e.columns});
    if (e.kind == step::gather)
      return load_tile(from, {(run(e.parts[0], pass) * 17) + row, column}, {e.rows, e.columns});
    return e.kind == step::transpose ? transposed(halves(e.parts[0], pass)) : cast<half>(run(e, pass));
  }

  [[nodiscard]] tile<int> run(const expression& e, const var<int>& pass) const {
    return tile<int>{{e.rows, e.columns}, unbounded(e, pass) % 7};
  }

  [[nodiscard]] tile<int> unbounded(const expression& e, const var<int>& pass) const {
    const auto part = [&](int n) { return run(e.parts[n], pass); };
    switch (e.kind) {
      case step::ids: return (row_ids(e.rows) * 3) + column_ids(e.columns) + id;
      case step::mix: {
        const tile<int> a = part(0);
        const tile<int> b = part(1);
        return where(a < b, a * b, max(a, -b) + 1);
      }
      case step::function: return elementwise(steps_to_one<var<int>>, part(0), part(1));
      case step::reduce: {
        const along axis{e.choice[0] % 2 == 0 ? 1 : 0};
        if (e.choice[1] % 3 == 0) return reduce(cast<float>(part(0)), plus{}, axis);
        if (e.choice[1] % 3 == 1) return reduce(part(0), maximum{}, axis);
        return reduce(part(0), [](var<int> a, var<int> b) { return where(a != 0, a, b); }, axis);
      }
      case step::product: {
        const tile<half> a = halves(e.parts[0], pass);
        const tile<half> b = halves(e.parts[1], pass);
        if (e.choice[0] % 4 == 0) return mma(cast<std::int8_t>(a), cast<std::int8_t>(b), 1);
        return e.choice[0] % 4 == 1 ? mma(cast<tfloat32>(a), cast<tfloat32>(b), 1) : mma(a, b, 1);
      }
      case step::slice: {
        const int first = (e.choice[1] % 4 * 8) - (e.choice[2] % 3);
        const int top = e.choice[0] % 2 == 0 ? 0 : (e.choice[3] % 9) - 2;
        return part(0).slice(between{top, top + e.rows}, between{first, first + e.columns});
      }
      case step::join: return joined(part(0), part(1));
      case step::repeat: return repeated(part(0), e.columns / e.parts[0].columns);
      case step::loop: {
        tile<int> sum = part(0);
        for (const auto k : loop(0, (id + e.choice[0]) % 4)) {
          const tile<half> next = halves(e.parts[1], pass + k);
          $if (k == e.choice[1] % 4) $continue;
          sum += next;
        }
        return sum;
      }
      case step::branch: {
        tile<int> x = part(0);
        $if (e.choice[0] % 2 == 0 ? id % 2 == 0 : reduce(x, plus{}) > 0) x = part(1) + x;
        return x;
      }
      default: return halves(e, pass);
    }
  }
};

struct matrix {
  int rows;
  int columns;
  std::vector<int> elements = std::vector<int>(static_cast<std::size_t>(rows) * columns);

  [[nodiscard]] int spread(int i, int j) const { return at(rows == 1 ? 0 : i, columns == 1 ? 0 : j); }
  [[nodiscard]] int at(int i, int j) const {
    return i >= 0 && i < rows && j >= 0 && j < columns ? elements[(i * columns) + j] : 0;
  }
};

struct plain_program {
  std::array<matrix, 2> arrays;
  int id;

  [[nodiscard]] matrix run(const expression& e, int pass) const {
    std::vector<matrix> parts;
    for (const expression& each : e.parts) {
      if (e.kind != step::loop || parts.empty()) parts.push_back(run(each, pass));
    }
    for (int k = 0; e.kind == step::loop && k < (id + e.choice[0]) % 4; ++k) {
      if (k != e.choice[1] % 4) parts.push_back(run(e.parts[1], pass + k));
    }
    matrix result{e.rows, e.columns};
    for (int n = 0; n < e.rows * e.columns; ++n)
      result.elements[n] = element(e, parts, pass, n / e.columns, n % e.columns) % 7;
    return result;
  }

  [[nodiscard]] int element(const expression& e, const std::vector<matrix>& x, int pass, int i, int j) const {
    const auto [row, column] = position_of(e, id, pass);
    int sum = 0;
    switch (e.kind) {
      case step::load: return arrays[e.choice[0] % 2].at(row + i, column + j);
      case step::gather: return arrays[e.choice[0] % 2].at((x[0].at(i, 0) * 17) + row, column + j);
      case step::ids: return (i * 3) + j + id;
      case step::mix: {
        const int a = x[0].at(i, j);
        const int b = x[1].spread(i, j);
        return a < b ? a * b : std::max(a, -b) + 1;
      }
      case step::function: return steps_to_one(x[0].at(i, j), x[1].spread(i, j));
      case step::transpose: return x[0].at(j, i);
      case step::reduce:
        for (int k = 0; k < (e.choice[0] % 2 == 0 ? x[0].columns : x[0].rows); ++k) {
          const int next = e.choice[0] % 2 == 0 ? x[0].at(i, k) : x[0].at(k, j);
          sum = k == 0 ? next
                       : std::array{sum + next, std::max(sum, next), sum != 0 ? sum : next}[e.choice[1] % 3];
        }
        return sum;
      case step::product:
        for (int k = 0; k < x[0].columns; ++k) sum += x[0].at(i, k) * x[1].at(k, j);
        return sum + 1;
      case step::slice:
        return x[0].at(i + (e.choice[0] % 2 == 0 ? 0 : (e.choice[3] % 9) - 2),
                       j + (e.choice[1] % 4 * 8) - (e.choice[2] % 3));
      case step::join: return j < 8 ? x[0].at(i, j) : x[1].at(i, j - 8);
      case step::repeat: return x[0].at(i, j / (e.columns / x[0].columns));
      case step::branch: {
        const bool is_taken =
            e.choice[0] % 2 == 0 ? id % 2 == 0 : std::reduce(x[0].elements.begin(), x[0].elements.end()) > 0;
        return x[0].at(i, j) + (is_taken ? x[1].at(i, j) : 0);
      }
      default:
        for (const matrix& each : x) sum += each.at(i, j);
        return sum;
    }
  }
};

unsigned setting(const char* name, unsigned otherwise) {
  const std::string text = support::environment_variable(name);
  return text.empty() ? otherwise : std::stoul(text);
}

TEST_P(tiles, random_programs_agree_with_a_plain_evaluation) {
  constexpr int programs = 3;
  const std::array arrays{small_numbers<half>(array_rows, array_columns[0]),
                          small_numbers<half>(array_rows, array_columns[1])};
  const auto on_host = [&](int n) {
    const std::vector<double> values = numbers_in(arrays.at(n));
    return matrix{array_rows, array_columns.at(n), {values.begin(), values.end()}};
  };
  const unsigned first = setting("KERJIT_TEST_SEED", 0);
  for (unsigned seed = first; seed < first + setting("KERJIT_TEST_KERNELS", 12); ++seed) {
    generator random{seed};
    const int rows = random.extent();
    const expression e = random.make(rows, random.extent(), 3);
    const ndarray<float, 3> out = small_numbers<float, 3>({programs, e.rows, e.columns});
    const auto program = [&](tile_item<1> it, mdspan<float, 3> to, mdspan<const half, 2> a,
                             mdspan<const half, 2> b) {
      store_tile(to, {it, 0, 0}, traced_program{{a, b}, it}.run(e, 0));
    };
    launch(range{programs}, program, out, arrays[0], arrays[1]);
    std::vector<double> expected;
    for (int id = 0; id < programs; ++id)
      std::ranges::copy(plain_program{{on_host(0), on_host(1)}, id}.run(e, 0).elements,
                        std::back_inserter(expected));
    EXPECT_TRUE(agree(numbers_in(out), expected)) << "seed " << seed << ": " << plan;
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
