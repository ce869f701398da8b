// samples/saxpy.cpp with Thrust, for comparing build times.
#include <thrust/device_vector.h>
#include <thrust/transform.h>

#include <algorithm>
#include <vector>

struct saxpy {
  float a;
  __device__ float operator()(float x, float y) const { return a * x + y; }
};

int main() {
  constexpr std::size_t n = 1'000'003;
  const thrust::device_vector<float> x = std::vector<float>(n, 1.0f);
  thrust::device_vector<float> y = std::vector<float>(n, 2.0f);
  thrust::transform(x.begin(), x.end(), y.begin(), y.begin(), saxpy{3.0f});
  std::vector<float> result(n);
  thrust::copy(y.begin(), y.end(), result.begin());
  return std::count(result.begin(), result.end(), 5.0f) == n ? 0 : 1;
}
