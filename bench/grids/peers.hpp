// The grid kernels as a CUDA or OpenMP programmer writes them: restricted pointers and int indices.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define KJ_POINT __device__ static void
#else
#define KJ_POINT static void
#endif

namespace kerjit::bench::grids {

struct point {
  int z, y, x;
};

/// What a peer gets: the grid's extents, the points from `first` up to `end`, and its arrays.
struct peer_call {
  point n, first, end;
  void* out;
  const void *a, *b, *c;
};

/// The threads of a CUDA block; its stream is a CUstream.
template <class Peer>
void run_on_cuda(const peer_call& call, point block, void* stream);
template <class Peer>
void run_on_openmp(const peer_call& call);

/// The columns that a sub-image leaves out of each row.
inline constexpr int margin = 101;

#define KJ_PEER(name, type)                                                                                \
  struct name {                                                                                            \
    using element = type;                                                                                  \
    KJ_POINT at(element* __restrict__ v, const element* __restrict__ u, const element* __restrict__ b,     \
                const element* __restrict__ c, point n, int z, int y, int x);                              \
  };                                                                                                       \
  KJ_INLINE void name::at(element* __restrict__ v, const element* __restrict__ u,                          \
                          [[maybe_unused]] const element* __restrict__ b,                                  \
                          [[maybe_unused]] const element* __restrict__ c, point n, [[maybe_unused]] int z, \
                          int y, int x)
#ifdef __CUDACC__
#define KJ_INLINE __device__ __forceinline__
#define KJ_UNROLLED _Pragma("unroll")
#else
#define KJ_INLINE [[gnu::always_inline]] inline
#define KJ_UNROLLED _Pragma("GCC unroll 19")
#endif

KJ_INLINE int clamped(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }
KJ_INLINE int wrapped(int i, int n) { return i < 0 ? n - 1 : i == n ? 0 : i; }

/// Of the differences at distance 1 to 4.
#define KJ_WEIGHTS {0.0F, 1.6F, -0.2F, 0.025F, -0.002F}
#define KJ_D3Q19_X {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0}
#define KJ_D3Q19_Y {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1}
#define KJ_D3Q19_Z {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1}

KJ_PEER(five_points, float) {
  const int i = (y * n.x) + x;
  v[i] = 0.2F * (u[i] + u[i - 1] + u[i + 1] + u[i - n.x] + u[i + n.x]);
}

KJ_PEER(seventeen_points, double) {
  constexpr double w[] = KJ_WEIGHTS;
  const int i = (y * n.x) + x;
  double sum = -5.7 * u[i];
  KJ_UNROLLED
  for (int r = 1; r <= 4; ++r) sum += w[r] * (u[i - r] + u[i + r] + u[i - (r * n.x)] + u[i + (r * n.x)]);
  v[i] = sum;
}

template <int Radius>
KJ_INLINE float star(const float* __restrict__ u, point n, int i) {
  constexpr float w[] = KJ_WEIGHTS;
  const int plane = n.y * n.x;
  float sum = -8.5F * u[i];
  KJ_UNROLLED
  for (int r = 1; r <= Radius; ++r) {
    sum += w[r] * (u[i - r] + u[i + r] + u[i - (r * n.x)] + u[i + (r * n.x)] + u[i - (r * plane)] +
                   u[i + (r * plane)]);
  }
  return sum;
}

KJ_PEER(seven_points, float) {
  const int i = (((z * n.y) + y) * n.x) + x;
  v[i] = star<1>(u, n, i);
}

KJ_PEER(thirteen_points, float) {
  const int i = (((z * n.y) + y) * n.x) + x;
  v[i] = star<2>(u, n, i);
}

KJ_PEER(twenty_five_points, float) {
  const int i = (((z * n.y) + y) * n.x) + x;
  v[i] = star<4>(u, n, i);
}

KJ_PEER(box_of_27, double) {
  double sum = 0;
  KJ_UNROLLED
  for (int k = 0; k < 3; ++k) {
    KJ_UNROLLED
    for (int j = 0; j < 9; ++j) sum += u[((((z + k - 1) * n.y) + y + (j / 3) - 1) * n.x) + x + (j % 3) - 1];
  }
  v[(((z * n.y) + y) * n.x) + x] = sum * (1.0 / 27);
}

KJ_PEER(staggered, float) {
  const int i = (((z * n.y) + y) * n.x) + x;
  const int along_x = (((z * n.y) + y) * (n.x + 1)) + x;
  const int along_y = (((z * (n.y + 1)) + y) * n.x) + x;
  v[i] = 0.1F * (u[along_x + 1] - u[along_x] + b[along_y + n.x] - b[along_y] + c[i + (n.y * n.x)] - c[i]);
}

KJ_PEER(d3q19, float) {
  constexpr int cx[] = KJ_D3Q19_X;
  constexpr int cy[] = KJ_D3Q19_Y;
  constexpr int cz[] = KJ_D3Q19_Z;
  float f[19];
  float density = 0;
  float ux = 0;
  float uy = 0;
  float uz = 0;
  KJ_UNROLLED
  for (int q = 0; q < 19; ++q) {
    f[q] = u[(((((q * n.z) + z - cz[q]) * n.y) + y - cy[q]) * n.x) + x - cx[q]];
    density += f[q];
    ux += static_cast<float>(cx[q]) * f[q];
    uy += static_cast<float>(cy[q]) * f[q];
    uz += static_cast<float>(cz[q]) * f[q];
  }
  ux /= density;
  uy /= density;
  uz /= density;
  const float rest = 1 - (1.5F * ((ux * ux) + (uy * uy) + (uz * uz)));
  KJ_UNROLLED
  for (int q = 0; q < 19; ++q) {
    const float weight = q == 0 ? 1.0F / 3 : q < 7 ? 1.0F / 18 : 1.0F / 36;
    const float along = (static_cast<float>(cx[q]) * ux) + (static_cast<float>(cy[q]) * uy) +
                        (static_cast<float>(cz[q]) * uz);
    const float settled = weight * density * (rest + (3 * along) + (4.5F * along * along));
    v[(((((q * n.z) + z) * n.y) + y) * n.x) + x] = f[q] + (1.2F * (settled - f[q]));
  }
}

KJ_PEER(blur_of_bytes, std::uint8_t) {
  int sum = 8;
  KJ_UNROLLED
  for (int j = 0; j < 9; ++j) {
    const int dy = (j / 3) - 1;
    const int dx = (j % 3) - 1;
    sum += u[(clamped(y + dy, n.y) * n.x) + clamped(x + dx, n.x)] * (2 - (dy * dy)) * (2 - (dx * dx));
  }
  v[(y * n.x) + x] = static_cast<std::uint8_t>(sum >> 4);
}

KJ_PEER(mean_of_shorts, std::uint16_t) {
  int sum = 0;
  KJ_UNROLLED
  for (int dy = -2; dy <= 2; ++dy) {
    KJ_UNROLLED
    for (int dx = -2; dx <= 2; ++dx) sum += u[((y + dy) * n.x) + x + dx];
  }
  v[(y * n.x) + x] = static_cast<std::uint16_t>(sum / 25);
}

KJ_PEER(sub_image, std::uint8_t) {
  const int brighter = u[(y * (n.x + margin)) + x] + 40;
  v[(y * n.x) + x] = static_cast<std::uint8_t>(brighter < 255 ? brighter : 255);
}

KJ_PEER(plus_transposed, double) { v[(y * n.x) + x] = u[(y * n.x) + x] + b[(x * n.y) + y]; }

KJ_PEER(game_of_life, std::uint8_t) {
  int alive = 0;
  KJ_UNROLLED
  for (int j = 0; j < 9; ++j)
    alive += u[(wrapped(y + (j / 3) - 1, n.y) * n.x) + wrapped(x + (j % 3) - 1, n.x)] & 1;
  v[(y * n.x) + x] = alive == 3 || (alive == 4 && (u[(y * n.x) + x] & 1) != 0) ? 1 : 0;
}

KJ_PEER(upwind, float) {
  const int i = (y * n.x) + x;
  const float across = b[i] - 0.5F;
  const float down = c[i] - 0.5F;
  const float along_x = across > 0 ? u[i] - u[i - 1] : u[i + 1] - u[i];
  const float along_y = down > 0 ? u[i] - u[i - n.x] : u[i + n.x] - u[i];
  v[i] = u[i] - (across * along_x) - (down * along_y);
}

KJ_PEER(diffusion, double) {
  const int i = (((z * n.y) + y) * n.x) + x;
  const int steps[] = {1, n.x, n.y * n.x};
  double flow = 0;
  KJ_UNROLLED
  for (const int s : steps)
    flow += ((b[i + s] + b[i]) * (u[i + s] - u[i])) + ((b[i - s] + b[i]) * (u[i - s] - u[i]));
  v[i] = u[i] + (0.05 * flow);
}

KJ_PEER(halving, float) {
  const int i = (2 * y * 2 * n.x) + (2 * x);
  v[(y * n.x) + x] = 0.25F * (u[i] + u[i + 1] + u[i + (2 * n.x)] + u[i + (2 * n.x) + 1]);
}

KJ_PEER(column_blur, std::uint16_t) {
  int sum = 0;
  KJ_UNROLLED
  for (int dy = -7; dy <= 7; ++dy) sum += u[(clamped(y + dy, n.y) * n.x) + x] * (8 - (dy < 0 ? -dy : dy));
  v[(y * n.x) + x] = static_cast<std::uint16_t>(sum >> 6);
}

KJ_PEER(channels_last, float) {
  const int i = (((z * n.y) + y) * n.x) + x;
  v[i] = 0.25F * (u[i - n.x] + u[i + n.x] + u[i - (n.y * n.x)] + u[i + (n.y * n.x)]);
}

// clang-format off
#define KJ_EACH_PEER(X) \
  X(five_points) X(seventeen_points) X(seven_points) X(thirteen_points) X(twenty_five_points) X(box_of_27) \
  X(staggered) X(d3q19) X(blur_of_bytes) X(mean_of_shorts) X(sub_image) X(plus_transposed) \
  X(game_of_life) X(upwind) X(diffusion) X(halving) X(column_blur) X(channels_last)
// clang-format on

}  // namespace kerjit::bench::grids
