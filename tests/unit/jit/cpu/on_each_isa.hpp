// Runs lowered IR on the calling thread, once for each instruction set that this processor has.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>

#include "dsl/ir/function.hpp"
#include "jit/variants/target.hpp"

namespace kerjit::test {

using group_shape = std::array<std::uint16_t, 3>;

class cpu_code : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;

  /// `arguments` is the argument block. The groups lie along axis 0.
  void run(const ir::function& f, const void* arguments, group_shape shape, std::int64_t groups) const;

 private:
  jit::target target_;
};

}  // namespace kerjit::test
