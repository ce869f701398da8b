// The heat equation on a plate whose rows are shared out over MPI ranks: mpirun -n 4 heat
//
// Each rank has a device of its own, and swaps its outermost rows with its neighbours before every step. The
// ranks share the kernel cache without agreeing on anything: whichever lacks a kernel compiles it, and a
// second run compiles nothing.
#include <mpi.h>
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace kj = kerjit;

namespace {

// The plate's frame keeps its temperature. Inside it are `rows` x `columns` cells.
constexpr int rows = 203;
constexpr int columns = 301;
constexpr int pitch = columns + 2;
constexpr int steps = 200;
constexpr float diffusion = 0.2f;

/// With the frame, whose top is hot. The inside starts as warm stripes, so heat crosses every rank's borders.
std::vector<float> initial_plate() {
  std::vector<float> plate((rows + 2) * pitch);
  std::fill_n(plate.begin(), pitch, 100.0f);
  for (int y = 1; y <= rows; ++y) {
    for (int x = 1; x <= columns; ++x) plate[y * pitch + x] = (x + 2 * y) % 90 < 30 ? 60.0f : 10.0f;
  }
  return plate;
}

/// The ranks of a communicator, and the rows that each one has.
struct team {
  explicit team(MPI_Comm members) : communicator{members} {
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &size);
  }

  [[nodiscard]] int first_row(int member) const { return rows * member / size; }
  [[nodiscard]] int row_count(int member) const { return first_row(member + 1) - first_row(member); }
  [[nodiscard]] int neighbour(int step) const {
    return rank + step >= 0 && rank + step < size ? rank + step : MPI_PROC_NULL;
  }

  MPI_Comm communicator;
  int rank = 0;
  int size = 0;
};

/// The ranks of one machine take its GPUs in turn. Without a GPU, each uses the cores that mpirun gave it.
kj::device own_device() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  const int rank = team{machine}.rank;
  MPI_Comm_free(&machine);

  std::vector<kj::device> alike = kj::devices();
  std::erase_if(alike,
                [usual = kj::device{}](const kj::device& each) { return each.kind() != usual.kind(); });
  return alike[rank % alike.size()];
}

/// One rank's rows, between two halo rows, which belong to its neighbours or to the frame.
class strip {
 public:
  strip(const kj::queue& q, const team& ranks, const std::vector<float>& plate)
      : q_{q},
        ranks_{ranks},
        height_{ranks.row_count(ranks.rank)},
        now_{q_, std::span{plate}.subspan(ranks.first_row(ranks.rank) * pitch, (height_ + 2) * pitch)},
        next_{q_, now_.size()} {
    q_.copy(now_, next_);
  }

  void step() {
    static const kj::kernel diffuse{
        "diffuse", [](kj::item<2> at, kj::mdspan<float, 2> next, kj::mdspan<const float, 2> now) {
          auto y = at[0] + 1;
          auto x = at[1] + 1;
          auto around = now(y - 1, x) + now(y + 1, x) + now(y, x - 1) + now(y, x + 1);
          next(y, x) = now(y, x) + diffusion * (around - 4 * now(y, x));
        }};
    pass_row(-1, 1, height_ + 1);
    pass_row(+1, height_, 0);
    q_.launch(diffuse, kj::range{height_, columns}, kj::strided_view{next_, {height_ + 2, pitch}},
              kj::strided_view{now_, {height_ + 2, pitch}});
    std::swap(now_, next_);
  }

  std::vector<float> read() { return q_.read(now_.subspan(pitch, height_ * pitch)); }

 private:
  /// Sends a row to the rank in this direction, and takes a halo from the rank on the other side.
  void pass_row(int direction, int sent_row, int halo_row) {
    const int to = ranks_.neighbour(direction);
    const int from = ranks_.neighbour(-direction);
    if (to != MPI_PROC_NULL) q_.copy(now_.subspan(sent_row * pitch, pitch), passing_);
    MPI_Sendrecv_replace(passing_.data(), pitch, MPI_FLOAT, to, 0, from, 0, ranks_.communicator,
                         MPI_STATUS_IGNORE);
    if (from != MPI_PROC_NULL) q_.copy(passing_, now_.subspan(halo_row * pitch, pitch));
  }

  kj::queue q_;
  team ranks_;
  int height_;
  kj::buffer<float> now_;
  kj::buffer<float> next_;
  std::vector<float> passing_ = std::vector<float>(pitch);
};

/// Every rank gets the whole plate, after all the steps.
std::vector<float> simulate(const kj::queue& q, const team& ranks) {
  std::vector<float> plate = initial_plate();
  strip own{q, ranks, plate};
  for (int n = 0; n < steps; ++n) own.step();

  std::vector<int> counts;
  std::vector<int> starts;
  for (int member = 0; member < ranks.size; ++member) {
    counts.push_back(ranks.row_count(member) * pitch);
    starts.push_back((ranks.first_row(member) + 1) * pitch);
  }
  MPI_Allgatherv(own.read().data(), counts[ranks.rank], MPI_FLOAT, plate.data(), counts.data(), starts.data(),
                 MPI_FLOAT, ranks.communicator);
  return plate;
}

/// Whether it is close to the same steps in double precision, taken as flows between neighbours.
bool agrees_with_host(const std::vector<float>& result) {
  const std::vector<float> start = initial_plate();
  std::vector<double> plate(start.begin(), start.end());
  for (int n = 0; n < steps; ++n) {
    const std::vector<double> before = plate;
    for (int cell = pitch; cell < (rows + 1) * pitch; ++cell) {
      if (cell % pitch == 0 || cell % pitch == pitch - 1) continue;
      for (const int away : {-pitch, -1, 1, pitch})
        plate[cell] += diffusion * (before[cell + away] - before[cell]);
    }
  }
  return std::equal(plate.begin(), plate.end(), result.begin(),
                    [](double a, double b) { return std::abs(a - b) < 1e-3; });
}

bool run() {
  const team world{MPI_COMM_WORLD};
  if (world.size > rows) throw std::invalid_argument{"there are more ranks than the plate has rows"};
  const kj::queue q{own_device()};
  const std::vector<float> plate = simulate(q, world);

  const kj::jit_statistics own = kj::jit_stats();
  const std::uint64_t counts[]{own.compiled, own.disk_hits};
  std::uint64_t totals[2]{};
  MPI_Reduce(counts, totals, 2, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  if (world.rank != 0) return true;

  const bool equals_one_rank = plate == simulate(q, team{MPI_COMM_SELF});
  const bool is_right = agrees_with_host(plate);
  std::printf("%d steps on %d x %d cells, over %d ranks on %s\n", steps, rows, columns, world.size,
              q.get_device().name().c_str());
  std::printf("Kernels: %lu compiled, %lu from the cache\n", totals[0], totals[1]);
  std::printf("The result %s one rank's, and %s the host's\n", equals_one_rank ? "equals" : "DIFFERS FROM",
              is_right ? "agrees with" : "DIFFERS FROM");
  return equals_one_rank && is_right;
}

}  // namespace

int main(int argc, char** argv) {
  // kerjit has threads of its own, but only this one calls MPI.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  bool is_right = false;
  try {
    is_right = run();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "heat: %s\n", failure.what());
    MPI_Abort(MPI_COMM_WORLD, 1);  // The other ranks would wait for this one.
  }
  MPI_Finalize();
  return is_right ? 0 : 1;
}
