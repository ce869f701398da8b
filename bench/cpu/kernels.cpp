// Line for line, the kernels of plain.cl, with an mdspan where those multiply out a row and a column.
#include "bench/cpu/kernels.hpp"

#include <limits>
#include <map>

namespace kerjit::bench {
namespace {

// NOLINTBEGIN(performance-unnecessary-value-param): kernels take their parameters by value.
using output = ptr<float>;
using input = ptr<const float>;

template <class T>
mdspan<T, 2> square(const ptr<T>& first, const var<int>& side) {
  return {first, {side, side}};
}

void empty(nd_item<1> /*it*/, output /*out*/, input /*a*/, input /*b*/, var<int> /*n*/) {}

void triad(nd_item<1> it, output out, input a, input b, var<int> n) {
  const auto i = cast<int>(it.get_global_id(0));
  $if (i < n) out[i] = a[i] + 3.0F * b[i];
}

void reduce(nd_item<1> it, output out, input a, input /*b*/, var<int> n) {
  work_group_static<float[256]> sums;
  const auto id = it.get_local_id(0);
  const auto i = cast<int>(it.get_global_id(0));
  sums[id] = $cond(i < n, a[i], 0.0F);
  group_barrier(it.get_group());
  $for (var<int> distance = 128, distance > 0, distance >>= 1) {
    $if (id < distance) sums[id] += sums[id + distance];
    group_barrier(it.get_group());
  }
  $if (id == 0) out[it.get_group(0)] = sums[0];
}

void matmul(nd_item<2> it, output out, input a, input b, var<int> n) {
  work_group_static<float[16][16]> left;
  work_group_static<float[16][16]> right;
  const auto x = it.get_local_id(1);
  const auto y = it.get_local_id(0);
  const auto column = cast<int>(it.get_global_id(1));
  const auto row = cast<int>(it.get_global_id(0));
  var<float> sum = 0.0F;
  for (const auto tile : loop(0, n, 16)) {
    left[y][x] = square(a, n)(row, tile + x);
    right[y][x] = square(b, n)(tile + y, column);
    group_barrier(it.get_group());
    for (const auto k : loop(0, 16)) sum += left[y][k] * right[k][x];
    group_barrier(it.get_group());
  }
  square(out, n)(row, column) = sum;
}

void softmax(nd_item<1> it, output out, input a, input /*b*/, var<int> n) {
  const sub_group lanes = it.get_sub_group();
  const auto lane = lanes.get_local_linear_id();
  const auto row = cast<int>(it.get_group(0) * 4 + lanes.get_group_linear_id());
  a += row * n;
  out += row * n;
  var<float> top = -std::numeric_limits<float>::infinity();
  var<float> sum = 0.0F;
  for (const auto j : loop(lane, n, 32)) top = fmax(top, a[j]);
  $for (var<int> distance = 16, distance > 0, distance >>= 1)
    top = fmax(top, permute_group_by_xor(lanes, top, distance));
  for (const auto j : loop(lane, n, 32)) {
    const auto weight = exp(a[j] - top);
    out[j] = weight;
    sum += weight;
  }
  $for (var<int> distance = 16, distance > 0, distance >>= 1)
    sum += permute_group_by_xor(lanes, sum, distance);
  const auto scale = 1.0F / sum;
  for (const auto j : loop(lane, n, 32)) out[j] *= scale;
}

void mandel(nd_item<2> it, output out, input /*a*/, input /*b*/, var<int> n) {
  const auto column = cast<int>(it.get_global_id(1));
  const auto row = cast<int>(it.get_global_id(0));
  const auto pixel = 2.5F / n;
  const auto real = -2.0F + column * pixel;
  const auto imaginary = -1.25F + row * pixel;
  var<float> x = 0.0F;
  var<float> y = 0.0F;
  var<int> steps = 0;
  $while (steps < 256) {
    const auto xx = x * x;
    const auto yy = y * y;
    $if (xx + yy > 4.0F) $break;
    y = 2.0F * x * y + imaginary;
    x = xx - yy + real;
    ++steps;
  }
  square(out, n)(row, column) = cast<float>(steps);
}

void nbody(nd_item<1> it, output out, input a, input b, var<int> n) {
  const auto i = cast<int>(it.get_global_id(0));
  const auto x = a[i];
  const auto y = a[n + i];
  const auto z = a[2 * n + i];
  var<float> fx = 0.0F;
  var<float> fy = 0.0F;
  var<float> fz = 0.0F;
  for (const auto j : loop(0, n)) {
    const auto dx = a[j] - x;
    const auto dy = a[n + j] - y;
    const auto dz = a[2 * n + j] - z;
    const auto closeness = rsqrt(dx * dx + (dy * dy + (dz * dz + 0.01F)));
    const auto pull = b[j] * closeness * closeness * closeness;
    fx += dx * pull;
    fy += dy * pull;
    fz += dz * pull;
  }
  out[i] = fx;
  out[n + i] = fy;
  out[2 * n + i] = fz;
}

var<float> normal_cdf(const var<float>& d) {
  const auto k = 1.0F / (1.0F + 0.2316419F * fabs(d));
  const auto series =
      k * (0.31938153F + k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
  const auto tail = 0.39894228F * exp(-0.5F * d * d) * series;
  return $cond(d > 0.0F, 1.0F - tail, tail);
}

void black_scholes(nd_item<1> it, output out, input a, input b, var<int> n) {
  const auto i = cast<int>(it.get_global_id(0));
  $if (i < n) {
    const auto price = 5.0F + 25.0F * a[i];
    const auto strike = 1.0F + 99.0F * b[i];
    const auto years = 0.25F + 9.0F * a[n + i];
    const auto spread = 0.3F * sqrt(years);
    const auto d = (log(price / strike) + 0.065F * years) / spread;
    const auto first = normal_cdf(d);
    const auto second = normal_cdf(d - spread);
    const auto discounted = strike * exp(-0.02F * years);
    out[i] = price * first - discounted * second;
    out[n + i] = discounted * (1.0F - second) - price * (1.0F - first);
  }
}

void histogram(nd_item<1> it, output out, input a, input /*b*/, var<int> /*n*/) {
  work_group_static<int[256]> bins;
  const auto id = it.get_local_id(0);
  const auto group = cast<int>(it.get_group(0));
  bins[id] = 0;
  group_barrier(it.get_group());
  for (const auto k : loop(0, 16))
    atomic_ref{bins[cast<int>(a[group * 4096 + k * 256 + id] * 256.0F)]}.fetch_add(1);
  group_barrier(it.get_group());
  out[group * 256 + id] = cast<float>(bins[id]);
}

void gather(nd_item<1> it, output out, input a, input b, var<int> n) {
  const auto i = cast<int>(it.get_global_id(0));
  var<float> sum = 0.0F;
  for (const auto k : loop(0, 8)) sum += b[cast<int>(a[k * n + i] * 65536.0F)];
  out[i] = sum;
}

void stencil(nd_item<2> it, output out, input a, input /*b*/, var<int> n) {
  const auto x = cast<int>(it.get_global_id(1));
  const auto y = cast<int>(it.get_global_id(0));
  const auto u = square(a, n);
  const auto across = u(y, max(x - 1, 0)) + u(y, min(x + 1, n - 1));
  const auto along = u(max(y - 1, 0), x) + u(min(y + 1, n - 1), x);
  square(out, n)(y, x) = 0.5F * u(y, x) + 0.125F * (across + along);
}

void transpose(nd_item<2> it, output out, input a, input /*b*/, var<int> n) {
  work_group_static<float[32][33]> tile;
  const auto x = it.get_local_id(1);
  const auto y = it.get_local_id(0);
  const auto left = cast<int>(it.get_group(1) * 32);
  const auto top = cast<int>(it.get_group(0) * 32);
  for (const auto k : loop(0, 32, 8)) tile[y + k][x] = square(a, n)(top + y + k, left + x);
  group_barrier(it.get_group());
  for (const auto k : loop(0, 32, 8)) square(out, n)(left + y + k, top + x) = tile[x][y + k];
}

void scan(nd_item<1> it, output out, input a, input /*b*/, var<int> /*n*/) {
  work_group_static<float[256]> sums;
  const auto id = it.get_local_id(0);
  const auto i = cast<int>(it.get_global_id(0));
  sums[id] = a[i];
  $for (var<int> distance = 1, distance < 256, distance *= 2) {
    group_barrier(it.get_group());
    const var<float> earlier = $cond(id >= distance, sums[id - distance], 0.0F);
    group_barrier(it.get_group());
    sums[id] += earlier;
  }
  out[i] = sums[id];
}

void bitonic_sort(nd_item<1> it, output out, input a, input /*b*/, var<int> /*n*/) {
  work_group_static<float[256]> keys;
  const auto id = it.get_local_id(0);
  const auto i = cast<int>(it.get_global_id(0));
  keys[id] = a[i];
  group_barrier(it.get_group());
  $for (var<int> size = 2, size <= 256, size *= 2) {
    $for (var<int> distance = size / 2, distance > 0, distance /= 2) {
      const auto partner = id ^ distance;
      $if (partner > id) {
        const auto own = keys[id];
        const auto other = keys[partner];
        $if ((own > other) == ((id & size) == 0)) {
          keys[id] = other;
          keys[partner] = own;
        }
      }
      group_barrier(it.get_group());
    }
  }
  out[i] = keys[id];
}

void sparse_rows(nd_item<1> it, output out, input a, input b, var<int> /*n*/) {
  const auto row = cast<int>(it.get_global_id(0));
  const auto first = row * 16;
  var<float> sum = 0.0F;
  for (const auto j : loop(first, first + 1 + cast<int>(b[row] * 16.0F)))
    sum += b[j] * a[cast<int>(a[j] * 4096.0F)];
  out[row] = sum;
}

template <std::size_t Rank>
using body = void (*)(nd_item<Rank>, output, input, input, var<int>);

template <std::size_t Rank>
std::function<void()> trace(body<Rank> code, nd_range<Rank> shape, const suite_case& each, queue& q,
                            const case_buffers& data) {
  const kernel traced{each.kernel, [code](nd_item<Rank> it, output out, input a, input b, var<int> n) {
                        code(it, out, a, b, n);
                      }};
  return [traced, shape, n = each.n, &q, &data] { q.launch(traced, shape, data.out, data.a, data.b, n); };
}

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace

std::function<void()> trace_case(const suite_case& each, queue& q, const case_buffers& data) {
  static const std::map<std::string_view, body<1>> lines{{"empty", empty},
                                                         {"triad", triad},
                                                         {"reduce", reduce},
                                                         {"softmax", softmax},
                                                         {"nbody", nbody},
                                                         {"black_scholes", black_scholes},
                                                         {"histogram", histogram},
                                                         {"gather", gather},
                                                         {"scan", scan},
                                                         {"bitonic_sort", bitonic_sort},
                                                         {"sparse_rows", sparse_rows}};
  static const std::map<std::string_view, body<2>> planes{
      {"matmul", matmul}, {"mandel", mandel}, {"stencil", stencil}, {"transpose", transpose}};
  if (lines.contains(each.kernel))
    return trace<1>(lines.at(each.kernel), {each.global[0], each.local[0]}, each, q, data);
  return trace<2>(planes.at(each.kernel), {{each.global[1], each.global[0]}, {each.local[1], each.local[0]}},
                  each, q, data);
}

}  // namespace kerjit::bench
