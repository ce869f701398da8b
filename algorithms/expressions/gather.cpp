#include "algorithms/expressions/gather.hpp"

#include <algorithm>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/elements.hpp"
#include "algorithms/machinery/indices.hpp"

namespace kerjit::algorithms {

void gather(queue& q, const assignment& epilogue, const formula& from, const formula& indices,
            std::size_t axis) {
  // The middle part is the axis in the source, and the indices in the result.
  const sizes chosen = shape_of(indices);
  iteration_space sources{shape_of(from), from};
  iteration_space numbers{chosen, indices};
  iteration_space results{epilogue.shape, epilogue.from, epilogue.to};
  sources.divide(axis, axis + 1);
  results.divide(axis, axis + chosen.size());
  for (iteration_space* each : {&sources, &numbers, &results}) each->merge();
  check_destinations(results);
  protect_sources(q, results);
  for (const operand& to : epilogue.to) {
    protect_sources(q, sources, to);
    protect_sources(q, numbers, to);
  }

  launcher call{q, "take", epilogue.from};
  call.allow_assertions();
  for (const formula* each : {&from, &indices}) {
    call.include(*each);
    call.allow_assertions();
  }
  int run = call.lane_items() ? 1 : std::min(longest_run(sources), longest_run(results));
  while (results.count(inner) % run != 0) run /= 2;
  const elements all{call, results, epilogue.from, run};
  const elements source{call, sources, from, run};
  const elements given{call, numbers, indices};
  const number_argument extent = call.pass_number(sources.count(middle));
  launch_over_parts(
      call, {results.count(inner) / run, results.count(middle), results.count(outer)}, [&](position at) {
        at[inner] *= run;
        const checked_index taken{given.at({at[middle]}), *extent};
        taken.require_inside("take");
        const std::vector<value> found = source.load_all({at[inner], taken.offset(), at[outer]}, run);
        std::vector<value> finished;
        for (const value& loaded : all.load_all(at, run))
          finished.push_back(all.evaluate(pinned(loaded), source.evaluate(pinned(found[finished.size()]))));
        all.store(at, finished);
      });
}

}  // namespace kerjit::algorithms
