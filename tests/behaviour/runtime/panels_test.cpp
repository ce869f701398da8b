// Work-group memory is aligned to 1,024 bytes where a type asks for it.
#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

struct alignas(1024) panel {
  int words[256];
};
KJ_STRUCT(panel, words)

/// The modulus is 1,024, but no compiler can know it.
var<int> misalignment(const ptr<const int>& local, const span<int>& out) {
  return bit_cast<std::uint64_t>(local) % (1024 + out.data()[out.size() - 1]);
}

TEST(panels, are_aligned_wherever_they_lie) {
  const auto in_statics = [](nd_item<1>, span<int> out) {
    work_group_static<int[5]> before;
    work_group_static<panel> one;
    work_group_static<panel[]> several{3};
    out[0] = misalignment(&one.words[1], out);
    out[1] = misalignment(&several[2].words[2], out);
    out[2] = misalignment(&before[0], out) % 4;
  };
  EXPECT_EQ(output_of<int>(3, nd_range{1, 1}, in_statics), (std::vector{4, 8, 0}));

  const auto in_a_span = [](nd_item<1>, span<int> out, local_span<int> /*before*/, local_span<panel> panels) {
    work_group_static<int[5]> own;
    out[0] = misalignment(&panels[1].words[3], out) + (misalignment(&own[0], out) % 4);
  };
  EXPECT_EQ(output_of<int>(2, nd_range{1, 1}, in_a_span, local_count{3}, local_count{2}),
            (std::vector{12, 0}));

  const auto in_scratch = [](nd_item<1>, span<int> out, var<int> at) {
    work_group_static<int[5]> own;
    private_array<int, 40> state;
    state[at] = 1;
    out[0] = misalignment(&get_work_group_scratch_memory<panel>()[0].words[4], out) +
             (misalignment(&own[0], out) % 4) + state[at + 1];
  };
  const buffer<int> out = zeros<int>(2);
  shared_queue().launch(kernel{"in_scratch", in_scratch}, nd_range{1, 1},
                        properties{work_group_scratch_size{1024}}, out, 0);
  EXPECT_EQ(shared_queue().read(out), (std::vector{16, 0}));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
