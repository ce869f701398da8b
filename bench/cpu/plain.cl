// The suite as a CUDA programmer would write it. kernels.cpp holds the same kernels in the DSL.
// Each is built alone, with -DWITH_name.
#define KERNEL(name, x, y)                                                                     \
  kernel __attribute__((reqd_work_group_size(x, y, 1))) void name(global float* restrict out, \
      global const float* restrict a, global const float* restrict b, int n)

#ifdef WITH_empty
KERNEL(empty, 1, 1) {}
#endif

#ifdef WITH_triad
KERNEL(triad, 256, 1) {
  const int i = get_global_id(0);
  if (i < n) out[i] = a[i] + 3.0f * b[i];
}
#endif

#ifdef WITH_reduce
KERNEL(reduce, 256, 1) {
  local float sums[256];
  const int id = get_local_id(0), i = get_global_id(0);
  sums[id] = i < n ? a[i] : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int distance = 128; distance > 0; distance >>= 1) {
    if (id < distance) sums[id] += sums[id + distance];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (id == 0) out[get_group_id(0)] = sums[0];
}
#endif

#ifdef WITH_matmul
KERNEL(matmul, 16, 16) {
  local float left[16][16], right[16][16];
  const int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * n + column] = sum;
}
#endif

#ifdef WITH_softmax
__attribute__((intel_reqd_sub_group_size(32))) KERNEL(softmax, 128, 1) {
  const int lane = get_sub_group_local_id(), row = get_group_id(0) * 4 + get_sub_group_id();
  a += row * n;
  out += row * n;
  float top = -INFINITY, sum = 0;
  for (int j = lane; j < n; j += 32) top = fmax(top, a[j]);
  for (int distance = 16; distance > 0; distance >>= 1) top = fmax(top, sub_group_shuffle_xor(top, distance));
  for (int j = lane; j < n; j += 32) {
    const float weight = exp(a[j] - top);
    out[j] = weight;
    sum += weight;
  }
  for (int distance = 16; distance > 0; distance >>= 1) sum += sub_group_shuffle_xor(sum, distance);
  const float scale = 1.0f / sum;
  for (int j = lane; j < n; j += 32) out[j] *= scale;
}
#endif

#ifdef WITH_mandel
KERNEL(mandel, 64, 4) {
  const int column = get_global_id(0), row = get_global_id(1);
  const float pixel = 2.5f / n, real = -2.0f + column * pixel, imaginary = -1.25f + row * pixel;
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 256; ++steps) {
    const float xx = x * x, yy = y * y;
    if (xx + yy > 4.0f) break;
    y = 2.0f * x * y + imaginary;
    x = xx - yy + real;
  }
  out[row * n + column] = steps;
}
#endif

#ifdef WITH_nbody
KERNEL(nbody, 256, 1) {
  const int i = get_global_id(0);
  const float x = a[i], y = a[n + i], z = a[2 * n + i];
  float fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < n; ++j) {
    const float dx = a[j] - x, dy = a[n + j] - y, dz = a[2 * n + j] - z;
    const float closeness = rsqrt(dx * dx + (dy * dy + (dz * dz + 0.01f)));
    const float pull = b[j] * closeness * closeness * closeness;
    fx += dx * pull;
    fy += dy * pull;
    fz += dz * pull;
  }
  out[i] = fx;
  out[n + i] = fy;
  out[2 * n + i] = fz;
}
#endif

#ifdef WITH_black_scholes
static inline float normal_cdf(float d) {
  const float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
  const float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  const float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

KERNEL(black_scholes, 256, 1) {
  const int i = get_global_id(0);
  if (i < n) {
    const float price = 5.0f + 25.0f * a[i], strike = 1.0f + 99.0f * b[i], years = 0.25f + 9.0f * a[n + i];
    const float spread = 0.3f * sqrt(years), d = (log(price / strike) + 0.065f * years) / spread;
    const float first = normal_cdf(d), second = normal_cdf(d - spread), discounted = strike * exp(-0.02f * years);
    out[i] = price * first - discounted * second;
    out[n + i] = discounted * (1.0f - second) - price * (1.0f - first);
  }
}
#endif

#ifdef WITH_histogram
KERNEL(histogram, 256, 1) {
  local int bins[256];
  const int id = get_local_id(0), group = get_group_id(0);
  bins[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 16; ++k) atomic_inc(bins + (int)(a[group * 4096 + k * 256 + id] * 256.0f));
  barrier(CLK_LOCAL_MEM_FENCE);
  out[group * 256 + id] = bins[id];
}
#endif

#ifdef WITH_gather
KERNEL(gather, 256, 1) {
  const int i = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += b[(int)(a[k * n + i] * 65536.0f)];
  out[i] = sum;
}
#endif

#ifdef WITH_stencil
KERNEL(stencil, 32, 8) {
  const int x = get_global_id(0), y = get_global_id(1);
  const float across = a[y * n + max(x - 1, 0)] + a[y * n + min(x + 1, n - 1)];
  const float along = a[max(y - 1, 0) * n + x] + a[min(y + 1, n - 1) * n + x];
  out[y * n + x] = 0.5f * a[y * n + x] + 0.125f * (across + along);
}
#endif

#ifdef WITH_transpose
KERNEL(transpose, 32, 8) {
  local float tile[32][33];
  const int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  for (int k = 0; k < 32; k += 8) tile[y + k][x] = a[(top + y + k) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 32; k += 8) out[(left + y + k) * n + top + x] = tile[x][y + k];
}
#endif

#ifdef WITH_scan
KERNEL(scan, 256, 1) {
  local float sums[256];
  const int id = get_local_id(0), i = get_global_id(0);
  sums[id] = a[i];
  for (int distance = 1; distance < 256; distance *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const float earlier = id >= distance ? sums[id - distance] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[id] += earlier;
  }
  out[i] = sums[id];
}
#endif

#ifdef WITH_bitonic_sort
KERNEL(bitonic_sort, 256, 1) {
  local float keys[256];
  const int id = get_local_id(0), i = get_global_id(0);
  keys[id] = a[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int size = 2; size <= 256; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      const int partner = id ^ distance;
      if (partner > id) {
        const float own = keys[id], other = keys[partner];
        if ((own > other) == ((id & size) == 0)) {
          keys[id] = other;
          keys[partner] = own;
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  out[i] = keys[id];
}
#endif

#ifdef WITH_sparse_rows
KERNEL(sparse_rows, 256, 1) {
  const int row = get_global_id(0), first = row * 16, end = first + 1 + (int)(b[row] * 16.0f);
  float sum = 0;
  for (int j = first; j < end; ++j) sum += b[j] * a[(int)(a[j] * 4096.0f)];
  out[row] = sum;
}
#endif
