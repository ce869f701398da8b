// Lesson 6: sub-groups, collectives and atomics. Counting the words of a text.
#include <kerjit/kerjit.hpp>

#include <cstdio>
#include <iterator>
#include <sstream>
#include <string>

namespace kj = kerjit;

int main() {
  const kj::kernel count_words{"count_words",
                               [](kj::nd_item<1> it, kj::span<int> total, kj::span<const char> text) {
    // As in C++, && skips its right side, so nothing outside the text is read.
    const auto is_letter = [&](auto at) { return at >= 0 && at < text.size() && text[at] != ' '; };
    auto i = it.get_global_id(0);
    kj::var<bool> here = is_letter(i);

    // A sub-group is 32 neighbouring items (CUDA's warp), which can pass values without memory. Each
    // takes the answer of the item before it, and only the first has to look for itself.
    auto sub_group = it.get_sub_group();
    auto before = kj::shift_group_right(sub_group, here, 1);
    $if (sub_group.leader()) before = is_letter(i - 1);

    // Every item of the work-group calls a collective, and every item gets the result.
    auto words = kj::reduce_over_group(it.get_group(), kj::cast<int>(here && !before), kj::plus{});

    // Work-groups run in any order, so they meet in an atomic.
    $if (it.get_group().leader()) kj::atomic_ref{total[0]}.fetch_add(words);
  }};

  std::string text;
  for (int n = 0; n < 10'000; ++n) text += n % 3 == 0 ? "trace it,  compile it " : "and launch it ";

  kj::queue q;
  kj::buffer<int> total{q, {0}};
  constexpr std::size_t group = 256;
  const std::size_t groups = (text.size() + group - 1) / group;
  q.launch(count_words, kj::nd_range{groups * group, group}, total, kj::buffer{q, text});

  const int words = q.read(total)[0];
  std::printf("%zu characters hold %d words\n", text.size(), words);

  std::istringstream stream{text};
  return words == std::distance(std::istream_iterator<std::string>{stream}, {}) ? 0 : 1;
}
