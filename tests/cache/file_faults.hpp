// Makes this process's file operations fail, as they do on a full disk or a network file system.
#pragma once

#include <cstdint>

namespace kerjit::cache_test {

/// From now on, about one in `period` calls of open, read, write, link and rename fails with EBUSY, ESTALE or
/// ENOENT.
void fail_file_calls(std::uint32_t period, std::uint32_t seed);

/// Writes to files take this many more bytes, then fail with `code`.
void fill_disk_after(std::int64_t bytes, int code);

void refuse_hard_links();

}  // namespace kerjit::cache_test
