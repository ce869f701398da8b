#include "bench/applications/decode_peer.hpp"

#include <cuda_fp16.h>

#include <cfloat>
#include <climits>
#include <memory>
#include <numeric>

#include "bench/support/peer.cuh"

namespace kerjit::bench {
namespace {

template <int Width, int Hidden, int Heads, int KvHeads, int Context, int Rows, int MostLanes, overlap How>
struct shape {
  static constexpr overlap how = How;
  static constexpr int width = Width, hidden = Hidden, heads = Heads, kv_heads = KvHeads, context = Context;
  static constexpr int head_size = Width / Heads, vocabulary = 32000, chunks = 32, rows = Rows,
                       most_lanes = MostLanes;
  static constexpr int qkv_rows = (Heads + 2 * KvHeads) * head_size;
};

template <int Threads, class T, class Op>
__device__ T block_reduce(T x, Op op) {
  __shared__ T parts[Threads / 32];
  x = warp_reduce(x, op);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = x;
  __syncthreads();
  return warp_reduce<Threads / 32>(parts[threadIdx.x % (Threads / 32)], op);
}

__device__ void quantize(signed char* bytes, float* scales, int i, float x) {
  const float top = warp_reduce(fabsf(x), [](float a, float b) { return fmaxf(a, b); });
  bytes[i] = __float2int_rn(x * __fdividef(127, top));
  if (i % 32 == 0) scales[i / 32] = top * (1.0f / 127);
}

template <overlap How>
__global__ void embed(float* __restrict__ x, const half* __restrict__ embeddings, const int* tokens,
                      const int* position, int width) {
  wait_for_predecessor<How>();
  x[thread_id()] = embeddings[tokens[*position] * width + thread_id()];
}

template <int Width, overlap How>
__global__ void __launch_bounds__(256) rms_norm(signed char* __restrict__ out, float* __restrict__ scales,
                                                const float* x, const float* __restrict__ gain) {
  const float own_gain = gain[thread_id()];
  wait_for_predecessor<How>();
  const float own = own_gain * x[thread_id()];
  float squares = 0;
#pragma unroll
  for (int n = 0; n < Width; n += 256) squares += x[n + threadIdx.x] * x[n + threadIdx.x];
  squares = block_reduce<256>(squares, [](float a, float b) { return a + b; });
  quantize(out, scales, thread_id(), own * rsqrtf(squares / Width + 1e-5f));
}

template <int Blocks, int Lanes, int Rows, bool Accumulates, overlap How>
__global__ void __launch_bounds__(Lanes > 32 ? Lanes : 128)
    multiply(float* y, const uint4* __restrict__ weights, const half* __restrict__ weight_scales,
             const int4* x, const float* x_scales) {
  const int lane = threadIdx.x % Lanes;
  const int first_row = thread_id() / Lanes * Rows;
  // The weights are loaded while the kernel before is still running.
  uint4 own[Rows][Blocks / Lanes];
  half own_scales[Rows][Blocks / Lanes];
#pragma unroll
  for (int n = 0; n < Rows * (Blocks / Lanes); ++n) {
    const int at = first_row * Blocks + n * Lanes + lane;
    own[n / (Blocks / Lanes)][n % (Blocks / Lanes)] = weights[at];
    own_scales[n / (Blocks / Lanes)][n % (Blocks / Lanes)] = weight_scales[at];
  }
  wait_for_predecessor<How>();
  float sums[Rows];
#pragma unroll
  for (int r = 0; r < Rows; ++r) {
    const float before = Accumulates ? y[first_row + r] : 0;
    float sum = 0;
#pragma unroll
    for (int n = 0; n < Blocks / Lanes; ++n) {
      const int b = n * Lanes + lane;
      const uint4 w = own[r][n];
      const int4 low = x[2 * b], high = x[2 * b + 1];
      const unsigned words[]{w.x, w.y, w.z, w.w};
      const int bytes[]{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
      int product = 0;
#pragma unroll
      for (int k = 0; k < 8; ++k)
        product = __dp4a(static_cast<int>(words[k / 2] << (k % 2 ? 0 : 4) & 0xf0f0f0f0), bytes[k], product);
      sum += __half2float(own_scales[r][n]) * x_scales[b] * product;
    }
    sums[r] = warp_sum<(Lanes < 32 ? Lanes : 32)>(sum) / 16 + (lane == 0 ? before : 0);
  }
  if constexpr (Lanes == 64) {
    __shared__ float upper[Rows];
    for (int r = 0; r < Rows && lane == 32; ++r) upper[r] = sums[r];
    __syncthreads();
    for (int r = 0; r < Rows; ++r) sums[r] += upper[r];
  }
  if (lane == 0) {
    for (int r = 0; r < Rows; ++r) y[first_row + r] = sums[r];
  }
}

template <int HeadSize, overlap How>
__global__ void rope(float2* heads, const int* position) {
  wait_for_predecessor<How>();
  const float2 x = heads[thread_id()];
  float sin, cos;
  sincosf(*position * exp2f(thread_id() % (HeadSize / 2) * (-2 * 13.287712f / HeadSize)), &sin, &cos);
  heads[thread_id()] = {x.x * cos - x.y * sin, x.x * sin + x.y * cos};
}

template <int Heads, int Parts, int HeadSize>
struct alignas(16) partial_attention {
  float sums[Heads][Parts][HeadSize];
  float tops[Heads][Parts];
  float totals[Heads][Parts];

  /// The sum, the top and the total.
  __device__ float3 merged(int head, int column) const {
    float3 all{0, tops[head][0], 0};
#pragma unroll
    for (int n = 0; n < Parts; ++n) all.y = fmaxf(all.y, tops[head][n]);
#pragma unroll
    for (int n = 0; n < Parts; ++n) {
      const float scale = __expf(tops[head][n] - all.y);
      all.x += scale * sums[head][n][column];
      all.z += scale * totals[head][n];
    }
    return all;
  }
};

template <class S>
using chunked = partial_attention<S::heads, S::chunks, S::head_size>;

template <class T>
struct alignas(16) eight {
  T at[8];
};

template <class S>
__global__ void __launch_bounds__(256, 2)
    attend(chunked<S>* __restrict__ out, const eight<float>* qkv, const uint4* keys, const uint4* values,
           const int* position) {
  wait_for_predecessor<S::how>();
  constexpr int sharers = S::heads / S::kv_heads, lanes = S::head_size / 8, teams = 256 / lanes;
  constexpr int turns = S::context / S::chunks / teams;
  const int kv_head = blockIdx.y, chunk = blockIdx.x, team = threadIdx.x / lanes, lane = threadIdx.x % lanes;
  const int now = *position, first = chunk * turns * teams + team;
  eight<half> key[turns], value[turns];
#pragma unroll
  for (int n = 0; n < turns; ++n) {
    const int at = (kv_head * S::context + min(first + n * teams, now)) * lanes + lane;
    reinterpret_cast<uint4&>(key[n]) = keys[at];
    reinterpret_cast<uint4&>(value[n]) = values[at];
  }
  __shared__ partial_attention<sharers, teams, S::head_size> by_team;
#pragma unroll
  for (int h = 0; h < sharers; ++h) {
    const eight<float> query = qkv[(kv_head * sharers + h) * lanes + lane];
    float scores[turns], top = -FLT_MAX, total = 0;
#pragma unroll
    for (int n = 0; n < turns; ++n) {
      float score = 0;
      for (int k = 0; k < 8; ++k) score += query.at[k] * __half2float(key[n].at[k]);
      score = warp_sum<lanes>(score);
      scores[n] = first + n * teams < now ? score * rsqrtf(S::head_size) : -FLT_MAX;
      top = fmaxf(top, scores[n]);
    }
    eight<float> sum{};
#pragma unroll
    for (int n = 0; n < turns; ++n) {
      const float weight = __expf(scores[n] - top);
      for (int k = 0; k < 8; ++k) sum.at[k] += weight * __half2float(value[n].at[k]);
      total += weight;
    }
    reinterpret_cast<eight<float>*>(by_team.sums[h][team])[lane] = sum;
    if (lane == 0) by_team.tops[h][team] = top, by_team.totals[h][team] = total;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < sharers * S::head_size; i += 256) {
    const int head = kv_head * sharers + i / S::head_size, column = i % S::head_size;
    const float3 all = by_team.merged(i / S::head_size, column);
    out->sums[head][chunk][column] = all.x;
    if (column == 0) out->tops[head][chunk] = all.y, out->totals[head][chunk] = all.z;
  }
}

template <class S>
__global__ void __launch_bounds__(S::head_size)
    finish_head(signed char* __restrict__ out, float* __restrict__ scales, half* __restrict__ keys,
                half* __restrict__ values, const chunked<S>* parts, const float* qkv, const int* position) {
  wait_for_predecessor<S::how>();
  constexpr int sharers = S::heads / S::kv_heads;
  const int head = blockIdx.x, column = threadIdx.x;
  const int place = (head / sharers * S::context + *position) * S::head_size + column;
  const float key = qkv[(S::heads + head / sharers) * S::head_size + column];
  const float value = qkv[(S::heads + S::kv_heads + head / sharers) * S::head_size + column];
  const float product = qkv[thread_id()] * key * rsqrtf(S::head_size);
  const float3 past = parts->merged(head, column);
  const float score = block_reduce<S::head_size>(product, [](float a, float b) { return a + b; });
  const float top = fmaxf(past.y, score), then = __expf(past.y - top), now = __expf(score - top);
  quantize(out, scales, thread_id(), __fdividef(then * past.x + now * value, then * past.z + now));
  if (head % sharers == 0) keys[place] = key, values[place] = value;
}

template <overlap How>
__global__ void swiglu(signed char* __restrict__ out, float* __restrict__ scales, const float* gate,
                       const float* up) {
  wait_for_predecessor<How>();
  const int i = thread_id();
  quantize(out, scales, i, __fdividef(gate[i], 1 + __expf(-gate[i])) * up[i]);
}

template <overlap How>
__global__ void __launch_bounds__(1024) pick(int* tokens, int* position, const float4* logits, int quads) {
  wait_for_predecessor<How>();
  float best = -INFINITY;
  int token = 0;
  for (int n = threadIdx.x; n < quads; n += 1024) {
    const float4 quad = logits[n];
    const float each[]{quad.x, quad.y, quad.z, quad.w};
    for (int k = 0; k < 4; ++k) {
      if (each[k] > best) best = each[k], token = 4 * n + k;
    }
  }
  const float top = block_reduce<1024>(best, [](float a, float b) { return fmaxf(a, b); });
  token = block_reduce<1024>(best == top ? token : INT_MAX, [](int a, int b) { return min(a, b); });
  if (threadIdx.x == 0) tokens[++*position] = token;
}

template <class S>
class decoder {
 public:
  decoder(const peer_model& model, const cuda_stream& stream) : m_{model}, stream_{stream} {}

  void operator()() const {
    launch(embed<S::how>, S::width / 128, 128, a_->x, static_cast<const half*>(m_.embeddings), m_.tokens,
           m_.position, S::width);
    for (const peer_model::layer& l : m_.layers) {
      normalize(l.attention_gain);
      apply<S::qkv_rows, S::width, false>(l.qkv, a_->qkv);
      launch(rope<S::head_size, S::how>, (S::heads + S::kv_heads) * S::head_size / 2 / 128, 128,
             reinterpret_cast<float2*>(a_->qkv), m_.position);
      launch(attend<S>, {S::chunks, S::kv_heads}, 256, &a_->by_chunk,
             reinterpret_cast<eight<float>*>(a_->qkv), static_cast<uint4*>(l.keys),
             static_cast<uint4*>(l.values), m_.position);
      launch(finish_head<S>, S::heads, S::head_size, a_->bytes, a_->scales, static_cast<half*>(l.keys),
             static_cast<half*>(l.values), &a_->by_chunk, a_->qkv, m_.position);
      apply<S::width, S::width, true>(l.output, a_->x);
      normalize(l.ffn_gain);
      apply<2 * S::hidden, S::width, false>(l.gate_and_up, a_->hidden);
      launch(swiglu<S::how>, S::hidden / 256, 256, a_->bytes, a_->scales, a_->hidden, a_->hidden + S::hidden);
      apply<S::width, S::hidden, true>(l.down, a_->x);
    }
    normalize(m_.final_gain);
    apply<S::vocabulary, S::width, false>(m_.classifier, m_.logits);
    launch(pick<S::how>, 1, 1024, m_.tokens, m_.position, reinterpret_cast<float4*>(m_.logits),
           S::vocabulary / 4);
  }

 private:
  struct activations {
    chunked<S> by_chunk;
    alignas(256) float x[S::width];
    float qkv[S::qkv_rows], hidden[2 * S::hidden], scales[S::hidden / 32];
    alignas(256) signed char bytes[S::hidden];
  };

  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, dim3 grid, int block, Arguments... arguments) const {
    if (S::how == overlap::none) return launch_on(stream_.get(), kernel, grid, block, 0, arguments...);
    launch_overlapping(stream_.get(), kernel, grid, block, arguments...);
  }

  void normalize(const float* gain) const {
    launch(rms_norm<S::width, S::how>, S::width / 256, 256, a_->bytes, a_->scales, a_->x, gain);
  }

  template <int Rows, int Columns, bool Accumulates>
  void apply(const peer_model::matrix& w, float* y) const {
    constexpr int blocks = Columns / 32, lanes = std::gcd(blocks, blocks > 128 ? S::most_lanes : 32);
    constexpr int rows = Rows * blocks >= 1 << 19 ? S::rows : 1, group = lanes > 32 ? lanes : 128;
    launch(multiply<blocks, lanes, rows, Accumulates, S::how>, Rows / rows * lanes / group, group, y,
           static_cast<const uint4*>(w.blocks), static_cast<const half*>(w.scales),
           reinterpret_cast<int4*>(a_->bytes), a_->scales);
  }

  peer_model m_;
  cuda_stream stream_;
  std::shared_ptr<activations> a_ = allocate<activations>(1);
};

template <int Rows, int MostLanes, overlap How>
using large = decoder<shape<4096, 14336, 32, 8, 4096, Rows, MostLanes, How>>;
template <int Rows, overlap How>
using small = decoder<shape<768, 2048, 12, 4, 1024, Rows, 32, How>>;

template <overlap How>
std::vector<std::function<void()>> decoders(const peer_model& m, const cuda_stream& stream) {
  if (m.width == 768) return {small<1, How>{m, stream}, small<2, How>{m, stream}};
  return {large<1, 32, How>{m, stream}, large<1, 64, How>{m, stream}, large<2, 64, How>{m, stream}};
}

}  // namespace

std::vector<std::function<void()>> peer_decoders(const peer_model& m, const cuda_stream& stream,
                                                 overlap how) {
  constexpr std::array by_overlap{decoders<overlap::none>, decoders<overlap::at_end>,
                                  decoders<overlap::after_wait>, decoders<overlap::early>};
  return by_overlap[static_cast<int>(how)](m, stream);
}

}  // namespace kerjit::bench
