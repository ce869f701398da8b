// Makes this process's file operations fail, as they do on a full disk or a network file system.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string_view>

namespace kerjit::cache_test {

/// From now on, about one in `period` calls on files whose path holds `part` fails with EBUSY, ESTALE or
/// ENOENT.
void fail_file_calls(std::uint32_t period, std::uint32_t seed, std::string_view part = {});

/// Writes to the cache take this many more bytes, then fail with `code`.
void fill_disk_after(std::int64_t bytes, int code);

/// From now on every call of this function fails with `code`, if it has no path or one that holds `part`.
void always_fail(std::string_view function, int code, std::string_view part = {});

/// Runs `action` again and again, with its first file call failing, then its second, and so on, and calls
/// `check` with that function's name after each run. Returns the functions that it made fail.
std::set<std::string_view> fail_each_file_call(const std::function<void()>& action,
                                               const std::function<void(std::string_view)>& check);

}  // namespace kerjit::cache_test
