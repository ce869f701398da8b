// Tensors as views. What needs Python, such as streams and graphs, is in samples/pytorch/test_operators.py.
#include <kerjit/torch.hpp>

#include <ATen/ATen.h>

#include <thread>

#include "tests/support/testing.hpp"

namespace kerjit::test {
namespace {

c10::Device tested_device() {
  if (!on_cuda()) return c10::kCPU;
  return {c10::kCUDA, static_cast<c10::DeviceIndex>(shared_queue().get_device().ordinal())};
}

at::Tensor counting(std::int64_t count) {
  return at::arange(count, at::device(tested_device()).dtype(at::kFloat));
}

void with_queue(const auto& body) { with_torch_queue(tested_device(), body); }

template <class T, std::size_t... Rank>
void take(const at::Tensor& tensor) {
  with_queue([&](torch_queue& q) { static_cast<void>(q.view_of<T, Rank...>(tensor, "x")); });
}

/// Long enough that the CPU does not run it at its launch.
void copy_slowly(queue& q, const view<float>& to, const view<const float>& from) {
  static const kernel copy{"copy_slowly",
                           [](item<1> i, span<float> out, span<const float> in, var<int> trips) {
                             var<float> zero = 0;
                             for ([[maybe_unused]] const auto trip : loop(0, trips)) zero = sin(zero);
                             out[i] = in[i] + zero;
                           }};
  q.launch(copy, range{to.size()}, to, from, 100'000);
}

template <class T>
void expect_same_numbers(at::ScalarType dtype) {
  SCOPED_TRACE(dtype);
  const at::Tensor given = (counting(4) * 1.5).to(dtype);
  const at::Tensor floats = at::empty({4}, given.options().dtype(at::kFloat));
  with_queue(
      [&](torch_queue& q) { q.assign(q.view_of<float>(floats), cast<float>(q.view_of<const T>(given))); });
  EXPECT_TRUE(floats.equal(given.to(at::kFloat)));
}

TEST(torch_views, autograd_counts_a_writable_view_as_a_change) {
  const at::Tensor x = counting(4);
  const auto before = x._version();
  take<const float>(x);
  EXPECT_EQ(x._version(), before);
  take<float>(x);
  EXPECT_GT(x._version(), before);
  const c10::InferenceMode inference;
  EXPECT_NO_THROW(take<float>(counting(4)));
}

TEST(torch_views, take_each_dtype) {
  expect_same_numbers<bool>(at::kBool);
  expect_same_numbers<std::int8_t>(at::kChar);
  expect_same_numbers<std::uint8_t>(at::kByte);
  expect_same_numbers<std::int16_t>(at::kShort);
  expect_same_numbers<std::uint32_t>(at::kUInt32);
  expect_same_numbers<std::int64_t>(at::kLong);
  expect_same_numbers<float8_e4m3>(at::kFloat8_e4m3fn);
  expect_same_numbers<float8_e5m2>(at::kFloat8_e5m2);
  expect_same_numbers<half>(at::kHalf);
  expect_same_numbers<bfloat16>(at::kBFloat16);
  expect_same_numbers<tfloat32>(at::kFloat);
  expect_same_numbers<double>(at::kDouble);
  const at::Tensor z = at::view_as_complex(counting(2));
  with_queue([&](torch_queue& q) {
    EXPECT_EQ(q.read(q.view_of<const std::complex<float>>(z)), std::vector{std::complex(0.0F, 1.0F)});
  });
}

TEST(torch_views, name_the_tensors_own_elements) {
  const at::Tensor whole = counting(24).view({4, 6});
  const at::Tensor part = whole.slice(0, 1, 4, 2).slice(1, 2, 5).t();
  with_queue([&](torch_queue& q) {
    EXPECT_EQ(q.read(q.view_of<const float, 2>(part)), (std::vector<float>{8, 20, 9, 21, 10, 22}));
    EXPECT_EQ(q.read(q.view_of<const float>(whole[1][2])), std::vector<float>{8});
    EXPECT_EQ(q.view_of<float>(whole.slice(0, 1, 3)).size(), 12);
    q.fill(q.view_of<float, 2>(part), 0);
  });
  EXPECT_EQ(whole.sum().item<float>(), 276 - 90);
}

TEST(torch_views, may_be_empty) {
  with_queue([&](torch_queue& q) {
    EXPECT_TRUE(q.view_of<float>(counting(0)).empty());
    const auto past_the_end = q.view_of<float, 2>(counting(6).as_strided({0, 3}, {3, 1}, 100));
    EXPECT_EQ(past_the_end.extents(), (std::array<std::int64_t, 2>{0, 3}));
  });
}

TEST(torch_views, refuse_what_does_not_fit) {
  const at::Tensor x = counting(6).view({2, 3});
  KJ_EXPECT_ERROR(invalid, "cannot take x: it is undefined", take<float>({}));
  KJ_EXPECT_ERROR(invalid, "it is on meta, but the queue is on " + tested_device().str(),
                  take<float>(x.to(at::kMeta)));
  KJ_EXPECT_ERROR(invalid, "its dtype is float32, but the view's is int32", take<int>(x));
  KJ_EXPECT_ERROR(invalid, "its shape is [2, 3], but the view has 3 dimensions", take<float, 3>(x));
  KJ_EXPECT_ERROR(invalid, "it is not contiguous", take<float>(x.t()));
  KJ_EXPECT_ERROR(invalid, "it is sparse", take<float, 2>(x.to_sparse()));
  KJ_EXPECT_ERROR(invalid, "resolve_neg", take<const float>(at::_neg_view(x)));
  KJ_EXPECT_ERROR(invalid, "resolve_conj", take<const std::complex<float>>(x.to(at::kComplexFloat).conj()));
  KJ_EXPECT_ERROR(invalid, "the view must be const", take<float, 2>(x[0].expand({2, 3})));
  KJ_EXPECT_ERROR(feature_not_supported, "not on meta",
                  with_torch_queue(c10::kMeta, [](torch_queue& /*q*/) {}));
  x.storage().set_nbytes(5 * sizeof(float));
  KJ_EXPECT_ERROR(invalid, "reach past the 5 elements", take<float, 2>(x));
}

TEST(torch_views, copy_on_write_only_if_they_are_not_const) {
  const at::Tensor original = counting(4);
  const at::Tensor copy = at::_lazy_clone(original);
  with_queue([&](torch_queue& q) {
    EXPECT_EQ(q.view_of<const float>(copy).data(), original.const_data_ptr());
    q.fill(q.view_of<float>(copy), 7);
  });
  EXPECT_TRUE(original.equal(counting(4)));
}

TEST(torch_views, keep_a_temporary_until_the_end) {
  bool is_freed = false;
  const at::Tensor memory = counting(4);
  const auto note = [&](void* /*data*/) { is_freed = true; };
  with_queue([&](torch_queue& q) {
    static_cast<void>(q.view_of<float>(at::from_blob(memory.data_ptr(), {4}, note, memory.options())));
    EXPECT_FALSE(is_freed);
  });
  EXPECT_TRUE(is_freed);
}

TEST(torch_queues, give_results_that_the_next_operator_sees) {
  const at::Tensor x = counting(64);
  const at::Tensor y = at::zeros_like(x);
  with_queue([&](torch_queue& q) { copy_slowly(q, q.view_of<float>(y), q.view_of<const float>(x)); });
  EXPECT_TRUE(y.equal(x));
}

TEST(torch_queues, finish_what_came_before_an_exception) {
  const at::Tensor x = counting(64);
  const at::Tensor y = at::zeros_like(x);
  KJ_EXPECT_ERROR(invalid, "dtype", with_queue([&](torch_queue& q) {
                    copy_slowly(q, q.view_of<float>(y), q.view_of<const float>(x));
                    static_cast<void>(q.view_of<int>(x));
                  }));
  EXPECT_TRUE(y.equal(x));
}

TEST(torch_queues, report_a_fault_to_its_own_thread) {
  const kernel positive{"positive", [](item<1> i, span<const float> x) { $assert(x[i] > 0); }};
  const auto wait = [] { with_queue([](torch_queue& q) { q.wait(); }); };
  const auto fail = [&](torch_queue& q) {
    q.launch(positive, range{4}, q.view_of<const float>(counting(4)));
    std::jthread{[&] { EXPECT_NO_THROW(wait()); }};
  };
  if (on_cuda()) {
    with_queue(fail);
    KJ_EXPECT_ERROR(device_fault, "positive", wait());
  } else {
    KJ_EXPECT_ERROR(device_fault, "positive", with_queue(fail));
  }
  wait();
}

}  // namespace
}  // namespace kerjit::test
