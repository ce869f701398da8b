// The suite tuned for the OpenCL runtimes: size_t ids, no guards, built-in reductions, and whichever
// SUB_GROUP runs fastest.
#define KERNEL(name, x, y)                                                                     \
  kernel __attribute__((reqd_work_group_size(x, y, 1), intel_reqd_sub_group_size(SUB_GROUP))) \
  void name(global float* restrict out,                                                        \
      global const float* restrict a, global const float* restrict b, int n)

#ifdef WITH_triad
KERNEL(triad, 256, 1) {
  const size_t i = get_global_id(0);
  out[i] = a[i] + 3.0f * b[i];
}
#endif

#ifdef WITH_reduce
KERNEL(reduce, 256, 1) {
  const float sum = work_group_reduce_add(a[get_global_id(0)]);
  if (get_local_id(0) == 0) out[get_group_id(0)] = sum;
}
#endif

#ifdef WITH_matmul
KERNEL(matmul, 16, 16) {
  local float left[16][16], right[16][16];
  const size_t x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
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
KERNEL(softmax, 4 * SUB_GROUP, 1) {
  const size_t lane = get_sub_group_local_id(), row = get_group_id(0) * 4 + get_sub_group_id();
  a += row * n;
  out += row * n;
  float top = -INFINITY, sum = 0;
  for (int j = 0; j < n; j += SUB_GROUP) top = fmax(top, a[j + lane]);
  top = sub_group_reduce_max(top);
  for (int j = 0; j < n; j += SUB_GROUP) {
    const float weight = exp(a[j + lane] - top);
    out[j + lane] = weight;
    sum += weight;
  }
  sum = sub_group_reduce_add(sum);
  const float scale = 1.0f / sum;
  for (int j = 0; j < n; j += SUB_GROUP) out[j + lane] *= scale;
}
#endif

#ifdef WITH_mandel
KERNEL(mandel, 64, 4) {
  const size_t column = get_global_id(0), row = get_global_id(1);
  const float pixel = 2.5f / n, real = -2.0f + (int)column * pixel, imaginary = -1.25f + (int)row * pixel;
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
  const size_t i = get_global_id(0);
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
  const size_t i = get_global_id(0);
  const float price = 5.0f + 25.0f * a[i], strike = 1.0f + 99.0f * b[i], years = 0.25f + 9.0f * a[n + i];
  const float spread = 0.3f * sqrt(years), d = (log(price / strike) + 0.065f * years) / spread;
  const float first = normal_cdf(d), second = normal_cdf(d - spread), discounted = strike * exp(-0.02f * years);
  out[i] = price * first - discounted * second;
  out[n + i] = discounted * (1.0f - second) - price * (1.0f - first);
}
#endif

#ifdef WITH_histogram
KERNEL(histogram, 256, 1) {
  local int bins[256];
  const size_t id = get_local_id(0), group = get_group_id(0);
  bins[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 16; ++k) atomic_inc(bins + (int)(a[group * 4096 + k * 256 + id] * 256.0f));
  barrier(CLK_LOCAL_MEM_FENCE);
  out[group * 256 + id] = bins[id];
}
#endif

#ifdef WITH_gather
KERNEL(gather, 256, 1) {
  const size_t i = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += b[(int)(a[k * n + i] * 65536.0f)];
  out[i] = sum;
}
#endif
