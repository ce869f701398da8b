// The likeliest mistakes of someone who ports CUDA. check.py builds each `#if CASE` and expects the first
// error, with its notes, to be short and to hold the text that follows the case's number. Case 0, the
// control, holds those that are no mistakes.
#include <kerjit/kerjit.hpp>

#ifndef CASE
#define CASE 0
#endif

namespace kj = kerjit;

struct body {
  float mass;
  std::pair<float, float> position;
};
#if CASE == 1  // is not a number, a pointer, a vec, an array or a struct with its own KJ_STRUCT
KJ_STRUCT(body, mass, position)
#endif

void inside(kj::nd_item<2> it, kj::span<float> a, kj::mdspan<float, 2> m,
            [[maybe_unused]] const kj::buffer<float>& captured, [[maybe_unused]] kj::item<1> simple) {
  const auto i = it.get_global_id(0);
  [[maybe_unused]] float table[4]{};
  m[it] = sqrtf(a[i]) + std::max(std::exp(a[i]), fabsf(a[0])) + (i && (true || a[i]));
#if CASE == 2  // $if
  if (i < a.size()) a[i] = 0;
#elif CASE == 3   // $while
  while (a[i] > 1) a[i] /= 2;
#elif CASE == 4   // $cond
  a[i] = a[i] > 0 ? 1 : 0;
#elif CASE == 5   // $for
  for (int k = 0; k < a.size(); ++k) a[k] = 0;
#elif CASE == 6   // $for takes commas
  $for (kj::var<int> k = 0; k < a.size(); ++k) a[k] = 0;
#elif CASE == 7   // a var to hold it
  const float x = a[i];
#elif CASE == 8   // a var to hold it
  int row = it.get_global_id(1);
#elif CASE == 9   // declare it as a var
  float sum = 0;
  sum += a[i];
#elif CASE == 10  // cast<T>(x)
  a[i] = (float)i;
#elif CASE == 11  // private_array
  a[i] = table[i];
#elif CASE == 12  // private_array
  a[i] = std::vector<float>(4)[i];
#elif CASE == 13  // m(row, column)
  a[i] = m[i][0];
#elif CASE == 14  // fetch_add
  atomicAdd(&a[0], 1.0F);
#elif CASE == 15  // shift_group_left
  a[i] += __shfl_down_sync(0xffffffff, a[i], 16);
#elif CASE == 16  // print("{}
  printf("%f\n", a[i]);
#elif CASE == 17  // v[0], v[1]
  a[i] = kj::reinterpret<kj::vec<float, 4> >(a)[i].x;
#elif CASE == 18  // as a span parameter
  a[i] = captured[i];
#elif CASE == 19  // take an nd_item
  a[simple.get_local_id(0)] = 0;
#elif CASE == 20  // filled(x)
  kj::var<kj::vec<float, 4> > sums{a[i]};
#elif CASE == 21  // $if
  if (i & 1) a[i] = 0;
#elif CASE == 22  // $return_value
  const auto relu = [](kj::var<float> x) -> kj::var<float> {
    $if (x > 0) $return;
    return 0;
  };
#endif
}

void outside(kj::queue& q, const kj::buffer<kj::bfloat16>& narrow) {
  q.fill(narrow, 0);
#if CASE == 23  // a kernel takes only var, constant, span
  kj::kernel{"k", [](kj::item<1>, float*, int) {}};
#elif CASE == 24  // q.read()
  const float first = narrow[0];
#elif CASE == 25  // a span<T> parameter takes a buffer or a view of T
  q.launch(kj::kernel{"k", [](kj::item<1>, kj::span<float>) {}}, 4, std::vector<float>(4));
#endif
}
