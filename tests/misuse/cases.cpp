// Programs that must not compile. check.py builds each `#if CASE` and expects one error, with the text that
// follows the case's number. Case 0, the control, must compile.
#include <kerjit/kerjit.hpp>

#ifndef CASE
#define CASE 0
#endif

using namespace kerjit;

struct pair {
  int first;
  float second[2];
};
#if CASE == 1  // KJ_STRUCT must list every member
KJ_STRUCT(pair, first)
#elif CASE == 2  // in the struct's order
KJ_STRUCT(pair, second, first)
#endif

template <class T>
struct tagged {
  T value;
  int tag;
};
KJ_STRUCT_TEMPLATE(tagged, value, tag)

struct ratio {
  ratio(int a, int b) : above{a}, below{b} {}
  int above, below;
};
#if CASE == 32  // KJ_STRUCT must list every member
KJ_STRUCT(ratio, above)
#else
KJ_STRUCT(ratio, above, below)
#endif

void inside([[maybe_unused]] nd_item<1> it, [[maybe_unused]] span<const float> in,
            [[maybe_unused]] span<int> out) {
#if CASE == 3  // cannot assign to a temporary or to a const value
  in[0] = 1;
#elif CASE == 4   // cannot assign to a temporary or to a const value
  in[0] += 1;
#elif CASE == 5   // an index must be an integer
  out[in[0]] = 1;
#elif CASE == 6   // take integers; for floats there are fmod
  out[0] = in[0] % 2;
#elif CASE == 7   // var<bool>
  if (in[0] > 0) out[0] = 1;
#elif CASE == 8   // described by KJ_STRUCT
  var<pair> local;
#elif CASE == 9   // bit_cast needs two types of the same size
  bit_cast<double>(in[0]);
#elif CASE == 10  // atomic and, or and xor take integers
  work_group_static<float> x;
  atomic_ref{x}.fetch_or(1);
#elif CASE == 11  // needs a launch of one dimension
  inclusive_scan_over_group(root_group<2>{}, in[0], plus{});
#elif CASE == 12  // pass a work_group_static array by reference
  work_group_static<int[4]> tile;
  auto copy = tile;
#elif CASE == 13  // loop() counts in integers
  loop(0, in[0]);
#elif CASE == 30  // cannot assign to a temporary or to a const value
  auto&& chosen = $cond(in[0] > 0, out[0], out[1]);
  chosen += 1;
#elif CASE == 33  // for an int, write like_t<T, int>
  static_assert(described_struct<tagged<float> >);
#elif CASE == 34  // this constructor is compiled for the host
  var<ratio> local{out[0], 2};
#elif CASE == 35  // complex numbers have no such operation
  $if (polar(in[0], in[1]) < 1) out[0] = 1;
#endif
}

void outside([[maybe_unused]] queue& q, [[maybe_unused]] const buffer<float>& floats) {
  [[maybe_unused]] const auto body = [](item<1> i, span<float> y, var<int> n) { y[i] = n; };
  const kernel k{"k", body};
  q.launch(k, range{1}, floats, 1);
#if CASE == 14  // first parameter must be an item
  kernel{"k", [](span<float>) {}};
#elif CASE == 15  // a kernel takes only var, constant, span
  kernel{"k", [](item<1>, float*) {}};
#elif CASE == 16  // names its parameter types, without auto
  kernel{"k", [](auto) {}};
#elif CASE == 17  // a kernel returns nothing
  kernel{"k", [](item<1> i) { return i + 1; }};
#elif CASE == 18  // a property appears twice
  properties{sub_group_size<32>, sub_group_size<16>};
#elif CASE == 19  // a launch property belongs in launch()
  kernel{"k", properties{use_root_sync}, body};
#elif CASE == 20  // needs as many dimensions as the kernel's index
  kernel{"k", properties{work_group_size<8, 8>}, body};
#elif CASE == 21  // a kernel property belongs in the kernel's constructor
  q.launch(k, range{1}, properties{fast_math}, floats, 1);
#elif CASE == 22  // one argument for each of the kernel's parameters
  q.launch(k, range{1}, floats);
#elif CASE == 23  // a span<T> parameter takes a buffer or a view of T
  q.launch(k, range{1}, view<const float>{floats}, 1);
#elif CASE == 24  // takes a value of type T
  q.launch(k, range{1}, floats, 1.5);
#elif CASE == 25  // launched over a range of N dimensions
  q.launch(k, nd_range{1, 1}, floats, 1);
#elif CASE == 26  // a local_span parameter takes a local_count
  q.launch(kernel{"k", [](nd_item<1>, local_span<int>) {}}, nd_range{1, 1}, 64);
#elif CASE == 27  // an mdspan<T, N> parameter takes a strided_view<T, N>
  q.launch(kernel{"k", [](item<1>, mdspan<float, 2>) {}}, range{1}, strided_view{floats, {4}});
#elif CASE == 28  // one value for each of the kernel's constant parameters
  kernel{"k", [](item<1>, constant<int>) {}}.info(q.get_device());
#elif CASE == 29  // a copy needs one element type on both sides
  q.copy(std::vector<double>(1), floats);
#elif CASE == 36  // for an expression, write q.assign
  q.copy(floats + 1, floats);
#elif CASE == 37  // take an mdspan, or pass its elements()
  q.launch(k, range{1}, floats.slice(between{0, 4, 2}), 1);
#elif CASE == 38  // += is not this reducer's operator
  kernel{"k", [](item<1>, reducer<float, maximum> largest) { largest += 1; }};
#elif CASE == 39  // a tile has a truth for each element
  kernel{"k", [](tile_item<1>) {
           $if (row_ids(8) > 0) print("some");
         }};
#elif CASE == 40  // mma takes two tiles of one floating type
  kernel{"k", [](tile_item<1>) { print("{}", mma(tile<half>({8, 8}), tile<float>({8, 8}))); }};
#elif CASE == 31  // no property with this key
  properties{fast_math}.get_property<sub_group_size_key>();
#endif
}
