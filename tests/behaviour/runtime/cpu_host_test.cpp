// What kernels on the CPU must not do to the process that they share.
#include <dlfcn.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

constexpr std::size_t page_bytes = 4096;

class cpu_host : public testing::Test {
 protected:
  void SetUp() override {
    if (on_cuda()) GTEST_SKIP() << "the CPU back end alone runs in the process";
    ASSERT_EQ(::mprotect(pages_ + page_bytes, page_bytes, PROT_READ | PROT_WRITE), 0);
  }
  void TearDown() override { ::munmap(pages_, 3 * page_bytes); }

  /// Adds 1 to `count` elements, `Step` apart, the last of which touches a page that cannot be accessed.
  template <class T, int Step>
  void expect_no_stray_access() {
    const kernel bump{"bump", [](nd_item<1> it, ptr<T> first, var<int> count) {
                        const auto i = it.get_local_id(0);
                        $if (i < count) first[i * Step] += 1;
                      }};
    const std::span page{reinterpret_cast<T*>(pages_ + page_bytes), page_bytes / sizeof(T)};
    for (const int count : {1, 5, 32, 33}) {
      std::ranges::fill(page, 0);
      T* const last = Step > 0 ? &page.back() : &page.front();
      q.launch(bump, nd_range{64, 64}, last - ((count - 1) * Step), count);
      q.wait();
      EXPECT_EQ(*last, 1);
      EXPECT_EQ(std::accumulate(page.begin(), page.end(), T{}), count)
          << sizeof(T) << "-byte elements, " << Step << " apart";
    }
  }

  queue q = shared_queue();

 private:
  std::byte* pages_ =
      static_cast<std::byte*>(::mmap(nullptr, 3 * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

TEST_F(cpu_host, inactive_lanes_touch_no_memory) {
  expect_no_stray_access<std::uint8_t, 1>();
  expect_no_stray_access<std::int16_t, 3>();
  expect_no_stray_access<int, 1>();
  expect_no_stray_access<int, -1>();
  expect_no_stray_access<int, 4>();
  expect_no_stray_access<std::int64_t, 11>();
}

TEST_F(cpu_host, a_branch_that_no_lane_takes_reads_nothing) {
  const kernel guarded{"guarded", [](item<1> i, span<int> out, ptr<const int> nowhere, var<int> zero) {
                         $if (out[i] > 100) out[i] = *nowhere / zero + nowhere[out[i]];
                         out[i] += 1;
                       }};
  const buffer<int> out{q, std::vector<int>(50, 7)};
  q.launch(guarded, range{50}, out, static_cast<const int*>(nullptr), 0);
  EXPECT_EQ(q.read(out), std::vector<int>(50, 8));
}

TEST_F(cpu_host, the_callers_floating_point_mode_neither_counts_nor_changes) {
  const kernel halve{"halve", [](item<1> i, span<float> x) { x[i] *= 0.5F; }};
  const buffer<float> x{q, std::vector<float>(1, 0x1p-110F)};
  q.launch(halve, range{1}, x);
  q.wait();

  const unsigned usual = _mm_getcsr();
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  for (int n = 0; n < 30; ++n) {
    q.launch(halve, range{1}, x);
    q.wait();
  }
  const unsigned mode = _MM_GET_FLUSH_ZERO_MODE();
  _mm_setcsr(usual);
  EXPECT_EQ(mode, _MM_FLUSH_ZERO_ON);
  EXPECT_EQ(q.read(x)[0], 0x1p-141F);
}

TEST_F(cpu_host, llvm_and_sleef_stay_out_of_the_global_namespace) {
  const buffer<double> x{q, std::vector<double>(1, 0.0)};
  q.launch(kernel{"cosine", [](item<1> i, span<double> y) { y[i] = cos(y[i]); }}, range{1}, x);
  EXPECT_EQ(q.read(x)[0], 1.0);
  for (const char* symbol : {"LLVMContextCreate", "Sleef_cos_u10", "kerjit_llvm_module"}) {
    EXPECT_EQ(::dlsym(RTLD_DEFAULT, symbol), nullptr) << symbol;
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
