// Buffers, views, pinned memory, copies, fills and events: all that needs no kernel.
#include <kerjit/runtime/buffer.hpp>
#include <kerjit/runtime/dlpack.hpp>

#include <dlpack/dlpack.h>

#include <algorithm>
#include <numeric>

#include "support/settings.hpp"
#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class memory : public testing::Test {
 protected:
  queue q = shared_queue();
};

TEST_F(memory, a_host_source_is_consumed_before_the_call_returns) {
  for (const std::size_t count : {5, 1 << 20}) {
    std::vector<int> source = counting(count);
    const buffer b{q, source};
    std::fill(source.begin(), source.end(), -1);
    EXPECT_EQ(q.read(b), counting(count));
  }
}

TEST_F(memory, empty_buffers_work_everywhere) {
  const buffer<float> none{q, 0};
  q.fill(none, 1);
  q.copy(std::vector<float>{}, none);
  EXPECT_TRUE(q.read(none).empty());
  EXPECT_TRUE(q.read(buffer<float>{}).empty());
}

TEST_F(memory, a_view_keeps_its_memory_alive) {
  view<const int> middle;
  {
    buffer<int> whole{q, counting(10)};
    middle = whole.subspan(3, 4);
    const buffer<int> moved = std::move(whole);
    EXPECT_EQ(moved.subspan(8).size(), 2U);
  }
  const buffer<int> next{q, std::vector<int>(10, -1)};
  EXPECT_EQ(q.read(middle), (std::vector{3, 4, 5, 6}));
}

TEST_F(memory, views_refuse_to_reach_past_their_end) {
  const buffer<int> b{q, 12};
  KJ_EXPECT_ERROR(invalid, "subspan(10, 3) reaches past the 12", static_cast<void>(b.subspan(10, 3)));
  KJ_EXPECT_ERROR(invalid, "reaches past", static_cast<void>(b.subspan(1, SIZE_MAX)));
  KJ_EXPECT_ERROR(invalid, "reaches past", static_cast<void>(b.subspan(13)));
  KJ_EXPECT_ERROR(invalid, "{3, 4} and strides {5, 1} reach past the 12", strided_view(b, {3, 4}, {5, 1}));
  KJ_EXPECT_ERROR(invalid, "must not be negative", strided_view(b, {-3, 4}, {4, 1}));
  KJ_EXPECT_ERROR(invalid, "reach past", strided_view(b, {INT64_MAX, INT64_MAX, INT64_MAX}));
  EXPECT_EQ(strided_view(b, {2, 3}, {5, 2}).elements().size(), 10U);
  EXPECT_EQ(strided_view(b, {3, 0}).elements().size(), 0U);
}

template <class T>
void expect_fill(queue& q, T value) {
  const buffer<T> b{q, 1003};
  q.fill(b, T{});
  q.fill(b.subspan(1, 1001), value);
  std::vector<T> expected(1003, value);
  expected.front() = expected.back() = T{};
  EXPECT_TRUE(q.read(b) == expected) << "elements of " << sizeof(T) << " bytes";
}

TEST_F(memory, fills_take_elements_of_any_size) {
  expect_fill<bool>(q, true);
  expect_fill<std::int16_t>(q, 0x1234);
  expect_fill<float>(q, 0.1F);
  expect_fill<double>(q, 0.1);
  expect_fill<std::array<char, 3>>(q, {1, 2, 3});
  expect_fill<std::array<float, 3>>(q, {1, 2, 3});
  expect_fill<std::array<double, 2>>(q, {0.1, 0.2});
  expect_fill<std::array<int, 25>>(q, {1, 2, 3});
}

TEST_F(memory, copies_pass_through_pinned_memory_and_views) {
  const pinned_buffer<int> in{q, 100};
  const pinned_buffer<int> out{q, 50};
  std::iota(in.begin(), in.end(), 0);
  const buffer<int> b{q, 150};
  q.copy(in, b.subspan(0, 100));
  q.copy(b.subspan(50, 50), b.subspan(100));
  q.copy(b.subspan(100), out);
  q.record_event().wait();
  EXPECT_TRUE(std::equal(out.begin(), out.end(), in.begin() + 50));

  std::array<int, 2> two{};
  q.copy(view<int>{b.data() + 7, 2}, two);
  EXPECT_EQ(two, (std::array{7, 8}));
}

TEST_F(memory, bad_copies_are_refused) {
  const buffer<int> b{q, counting(10)};
  KJ_EXPECT_ERROR(invalid, "source has 12 bytes, but its destination has 40", q.copy(counting(3), b));
  KJ_EXPECT_ERROR(invalid, "overlap", q.copy(b.subspan(0, 5), b.subspan(4, 5)));
  q.copy(b, b);
  EXPECT_EQ(q.read(b), counting(10));
}

TEST_F(memory, running_out_leaves_the_queue_usable) {
  KJ_EXPECT_ERROR(memory_allocation, "cannot allocate -1 elements", buffer<double>(q, -1));
  KJ_EXPECT_ERROR(memory_allocation, "1125899906842624 bytes", buffer<char>(q, std::size_t{1} << 50));
  EXPECT_EQ(q.read(buffer<int>{q, {1, 2}}), (std::vector{1, 2}));
}

TEST_F(memory, a_full_gpu_takes_work_again_once_buffers_are_dropped) {
  // The host's memory is only promised, and other programs need the GPU's.
  if (!on_cuda() || support::environment_variable("KERJIT_TEST_WHOLE_GPU").empty())
    GTEST_SKIP() << "it needs KERJIT_TEST_WHOLE_GPU=1, and a GPU to itself";
  const std::size_t eighth = q.get_device().global_memory_bytes() / 8;
  queue other{q.get_device()};
  std::vector<buffer<char>> hoard;
  KJ_EXPECT_ERROR(
      memory_allocation, "bytes on a device that has",
      for (int n = 0; n < 9; ++n) { other.fill(hoard.emplace_back(q, eighth), 1); });
  EXPECT_EQ(q.read(buffer<int>{q, {1, 2}}), (std::vector{1, 2}));
  hoard.clear();
  const buffer<char> half{q, 4 * eighth};
  q.launch(q.record([&] {
    q.fill(half.subspan(0, 2 * eighth), 3);
    q.copy(half.subspan(0, 2 * eighth), half.subspan(2 * eighth));
  }));
  EXPECT_EQ(q.read(half.subspan(half.size() - 1))[0], 3);
}

TEST_F(memory, a_buffer_outlives_its_queue) {
  buffer<int> b;
  {
    queue other{q.get_device()};
    b = buffer<int>{other, 1 << 20};
    other.fill(b, 7);
  }
  EXPECT_EQ(q.read(b), std::vector<int>(1 << 20, 7));
}

TEST_F(memory, events_order_queues_and_time_work) {
  queue other{q.get_device()};
  const buffer<int> from{q, 1 << 22};
  const buffer<int> to{other, 1 << 22};
  const event start = q.record_event();
  for (int round = 0; round < 5; ++round) {
    q.fill(from, round);
    other.wait_for(q.record_event());
    other.copy(from, to);
    q.wait_for(other.record_event());
  }
  const event end = q.record_event();
  EXPECT_GT(elapsed_seconds(start, end), 0);
  EXPECT_TRUE(end.is_complete());
  EXPECT_EQ(other.read(to), std::vector<int>(1 << 22, 4));

  q.wait_for(event{});
  EXPECT_TRUE(event{}.is_complete());
  KJ_EXPECT_ERROR(invalid, "recorded on one device", elapsed_seconds(start, event{}));
}

TEST_F(memory, every_device_exchanges_data_with_this_one) {
  const buffer<int> here{q, counting(1000)};
  for (const device& each : devices()) {
    queue there{each};
    const buffer<int> copied{there, 1000};
    queue& mover = each.kind() == device_kind::cpu ? q : there;
    mover.copy(here, copied);
    there.wait_for(mover.record_event());
    EXPECT_EQ(there.read(copied), counting(1000)) << each.name();
  }
}

TEST_F(memory, dlpack_shares_memory_both_ways) {
  DLManagedTensor* exported = nullptr;
  const int* address = nullptr;
  {
    const buffer<int> b{q, counting(12)};
    address = b.data() + 1;
    exported = to_dlpack(q, strided_view{b.subspan(1), {3, 2}, {1, 4}});
  }
  const DLTensor& tensor = exported->dl_tensor;
  EXPECT_EQ(tensor.data, address);
  EXPECT_EQ(tensor.device.device_type, on_cuda() ? kDLCUDA : kDLCPU);
  EXPECT_TRUE(tensor.ndim == 2 && tensor.shape[0] == 3 && tensor.strides[1] == 4);
  EXPECT_TRUE(tensor.dtype.code == kDLInt && tensor.dtype.bits == 32);

  KJ_EXPECT_ERROR(invalid, "are int32, but the view's are float32", from_dlpack<float, 2>(q, exported));
  KJ_EXPECT_ERROR(invalid, "2 dimensions, not 3", from_dlpack<int, 3>(q, exported));
  KJ_EXPECT_ERROR(invalid, "not dense", from_dlpack<int>(q, exported));
  const strided_view<const int, 2> imported = from_dlpack<const int, 2>(q, exported);
  EXPECT_EQ(imported.strides(), (std::array<std::int64_t, 2>{1, 4}));
  EXPECT_EQ(q.read(imported.elements()), (std::vector{1, 2, 3, 4, 5, 6, 7}));
}

TEST_F(memory, an_imported_tensor_is_given_back_once_after_its_work) {
  const buffer<int> b{q, counting(8)};
  std::array<std::int64_t, 2> extents{2, 3};
  int deletions = 0;
  DLManagedTensor tensor{{b.data(), {kDLOpenCL, 0}, 2, {kDLInt, 32, 1}, extents.data(), nullptr, sizeof(int)},
                         &deletions,
                         [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  KJ_EXPECT_ERROR(invalid, "cannot reach", from_dlpack<int>(q, &tensor));
  tensor.dl_tensor.device = {on_cuda() ? kDLCUDA : kDLCPU, q.get_device().ordinal()};
  q.batch([&] {
    q.fill(from_dlpack<int>(q, &tensor), -1);
    EXPECT_EQ(deletions, 0);
  });
  EXPECT_EQ(q.read(b), (std::vector{0, -1, -1, -1, -1, -1, -1, 7}));
  EXPECT_EQ(deletions, 1);
}

TEST(devices, are_chosen_by_name) {
  const std::vector<device> all = devices();
  EXPECT_NE(std::find(all.begin(), all.end(), device{}), all.end());
  EXPECT_EQ(device{on_cuda() ? " CUDA:0" : "CPU"}.kind(), device{}.kind());
  KJ_EXPECT_ERROR(invalid, "take cpu, cuda or cuda:N", device{"cuda:one"});
  KJ_EXPECT_ERROR(feature_not_supported, "", device{"cuda:99"});
  EXPECT_GE(device{}.local_memory_bytes(), 64U << 10);
  EXPECT_TRUE(device{}.supports(feature::work_group_scratch));
  EXPECT_EQ(device{}.supports(feature::inline_ptx), on_cuda());
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
