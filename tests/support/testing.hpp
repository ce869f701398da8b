// What every test may use.
#pragma once

#include <kerjit/error.hpp>
#include <kerjit/runtime/shared.hpp>

#include <gtest/gtest.h>

#include <initializer_list>
#include <string_view>

namespace kerjit {
class queue;
}

namespace kerjit::test {

/// One queue for the whole program, on the device that KERJIT_DEVICE names.
queue& shared_queue();
bool on_cuda();
/// A number from the environment.
unsigned setting(const char* name, unsigned otherwise);

/// Succeeds if `action` throws a kerjit::error with this code, whose message holds each of the fragments.
testing::AssertionResult fails_with(errc code, std::initializer_list<std::string_view> fragments,
                                    detail::callback action);

}  // namespace kerjit::test

/// KJ_EXPECT_ERROR(nd_range, "does not divide", q.launch(...)). `fails_with` takes several fragments.
#define KJ_EXPECT_ERROR(code, fragment, ...) \
  EXPECT_TRUE(::kerjit::test::fails_with(::kerjit::errc::code, {fragment}, [&] { __VA_ARGS__; }))
