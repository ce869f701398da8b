// Lesson 4: array expressions, for the work that needs no kernel of your own. Finding the outliers in a
// table.
#include <kerjit/kerjit.hpp>

#include <cstdint>
#include <cstdio>
#include <vector>

namespace kj = kerjit;

int main() {
  // Each column is a sensor, with a level and a scale of its own. Three readings are far off.
  constexpr int rows = 5000;
  constexpr int columns = 24;
  const std::vector<std::int64_t> planted{77, 40'001, 119'998};
  std::vector<float> readings;
  for (int n = 0; n < rows * columns; ++n)
    readings.push_back(static_cast<float>((100 + n % 7) * (1 + n % columns)));
  for (const std::int64_t n : planted) readings[n] *= 1.5f;

  kj::queue q;
  const kj::strided_view table{kj::buffer{q, readings}, {rows, columns}};

  // Reducing along axis 0 gives one row, which broadcasts back over the table as in NumPy.
  const auto mean = q.reduce(table, kj::plus{}, kj::along{0}) / rows;

  // An expression computes nothing by itself. The call that takes it fuses it into its own kernel.
  const auto centred = table - mean;
  const auto deviation = sqrt(q.reduce(centred * centred, kj::plus{}, kj::along{0}) / rows);

  kj::buffer<float> scores{q, rows * columns};
  q.assign(kj::strided_view{scores, {rows, columns}}, abs(centred) / deviation);

  // iota is 0, 1, 2 ... in no memory, so this keeps the positions at which the test holds.
  kj::buffer<std::int64_t> outliers{q, 100};
  const auto count = q.copy_if(outliers, kj::iota{scores.size()}, scores > 5.0f);

  // Results stay on the device, and the host has not waited, until get().
  const std::vector<std::int64_t> found = q.read(outliers.subspan(0, count.get()));
  for (const std::int64_t n : found)
    std::printf("Sensor %2ld is far off at time %ld\n", n % columns, n / columns);

  return found == planted ? 0 : 1;
}
