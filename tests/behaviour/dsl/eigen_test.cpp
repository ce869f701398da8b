// Eigen's fixed-size types, over var and in buffers.
#include "tests/support/kernels.hpp"

#if __has_include(<eigen3/Eigen/Core>)
#include <kerjit/eigen.hpp>

#include <eigen3/Eigen/Geometry>

namespace rigid {

struct pose {
  Eigen::Quaternionf turn;
  Eigen::Vector3f shift;
};
KJ_STRUCT(pose, turn, shift)

}  // namespace rigid

namespace kerjit::test::KJ_THIS_FILE {
namespace {

template <class T>
Eigen::Matrix<T, 3, 1> bent(const Eigen::Matrix<T, 3, 3>& m, const Eigen::Matrix<T, 3, 1>& v) {
  const Eigen::Matrix<T, 3, 1> solved = m.inverse() * v;
  return 2.0F * solved.cross(v.normalized()) + solved.cwiseAbs() * v.norm() / m.determinant();
}

TEST(eigen, computes_in_a_kernel_as_on_the_host) {
  const Eigen::Matrix3f m{{2, 1, 0}, {0, 3, 1}, {1, 0, 4}};
  const Eigen::Vector3f captured{0.5F, 0, -1};
  const rigid::pose by{Eigen::Quaternionf{1, 2, 3, 4}.normalized(), {1, 0, 2}};
  const std::vector<Eigen::Vector3f> points{{1, 2, 3}, {0, 0, 0}, {-4, 0.5F, 2}};
  const buffer<Eigen::Vector3f> moved = upload(points);
  const kernel move{"move",
                    [&](item<1> i, span<Eigen::Vector3f> v, var<Eigen::Matrix3f> a, var<rigid::pose> p) {
                      v[i] = p.turn * bent(a, v[i]) + captured;
                      v[i] += p.shift;
                    }};
  shared_queue().launch(move, points.size(), moved, m, by);
  const auto got = shared_queue().read(moved);
  for (std::size_t n = 0; n < points.size(); ++n)
    EXPECT_TRUE(got[n].isApprox(by.turn * bent(m, points[n]) + captured + by.shift)) << got[n];
}

TEST(eigen, keeps_no_reference_to_an_operand_of_an_array_expression) {
  const buffer<Eigen::Vector3f> v = upload(std::vector<Eigen::Vector3f>{{1, 2, 3}, {-4, 0, 2}});
  shared_queue().assign(v, v + (v * 0.5F));
  EXPECT_EQ(shared_queue().read(v), (std::vector<Eigen::Vector3f>{{1.5F, 3, 4.5F}, {-6, 0, 3}}));
}

TEST(eigen, is_reduced_and_stands_beside_arrays) {
  queue& q = shared_queue();
  const buffer<Eigen::Vector3f> v = upload(std::vector<Eigen::Vector3f>{{1, 2, 3}, {-4, 0, 2}});
  const Eigen::Matrix3f turn{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}};
  EXPECT_EQ(q.reduce((turn * v) - Eigen::Vector3f(1, 0, 0), plus{}).get(), Eigen::Vector3f(0, 5, -3));
  const kernel add{"add", [](item<1> i, span<const Eigen::Vector3f> each, reducer<Eigen::Vector3f> sum) {
                     sum += 2.0F * each[i];
                   }};
  const buffer<Eigen::Vector3f> total{q, 1};
  q.launch(add, 2, v, total);
  EXPECT_EQ(q.read(total)[0], Eigen::Vector3f(-6, 4, 10));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
#else
TEST(eigen, computes_in_a_kernel_as_on_the_host) { GTEST_SKIP() << "Eigen is not installed"; }
#endif
