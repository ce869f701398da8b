#include <algorithm>
#include <cstring>
#include <utility>

#include "dsl/ir/argument_table.hpp"
#include "runtime/fusion/job.hpp"
#include "runtime/launch/launch_checks.hpp"

namespace kerjit::runtime {
namespace {

/// Fewer are not worth a compile.
constexpr std::size_t fewest_in_table = 8;
/// A larger launch takes longer than starting it does.
constexpr std::uint64_t most_threads_in_entry = 1 << 18;
constexpr std::uint16_t pages_of_a_large_table = 4;
constexpr std::size_t most_ranges_in_a_run = 4096;

bool suits_a_table(const command_list& work, std::size_t n) {
  const backend::launch_command& launch = *work.launch_at(n);
  const ir::metadata& kernel = work.kernel_of(n);
  return work.note_of(n).kernel && kernel.index != ir::index_kind::tiles && !kernel.uses.inline_ptx &&
         !work.note_of(n).variant->reports_faults && launch.cluster[0] == 0 && launch.local_bytes == 0 &&
         !kernel.uses.clusters && std::ranges::max(launch.groups) <= UINT16_MAX &&
         backend::product(launch.groups) * backend::product(launch.local_size) <= most_threads_in_entry &&
         ir::argument_table{kernel}.capacity(1) >= fewest_in_table;
}

/// Whether its groups could as well be wider.
bool takes_any_width(const command_list& work, std::size_t n) {
  return work.kernel_of(n).rank == 1 && obstacle_to_linking(work, n).empty();
}

proposal table_of(const command_list& work, std::span<const std::size_t> members, std::uint16_t pages,
                  std::shared_ptr<fused_kernel> source) {
  const std::size_t first = members.front();
  const ir::metadata& kernel = work.kernel_of(first);
  const ir::argument_table table{kernel};
  proposal all{{members.begin(), members.end()},
               std::move(source),
               traced_block{std::size_t{pages} * ir::argument_table::page_bytes},
               work.note_of(first).variant->artifact->facts,
               work.arguments_of(first)};
  all.facts.side_by_side = pages;
  backend::launch_command whole = *work.launch_at(first);
  whole.groups = {0, 1, 1};
  whole.is_brief = true;
  for (const std::size_t n : members)
    whole.local_size[0] = std::max(whole.local_size[0], work.launch_at(n)->local_size[0]);
  argument_block{all.arguments.bytes()}.start({std::ssize(members), 1, 1}, {}, 0);
  for (std::size_t k = 0; k < table.capacity(pages); ++k) {
    const std::size_t at = table.entry_at(k);
    ir::table_entry entry{UINT32_MAX, 0, {}};
    if (k < members.size()) {
      const std::size_t n = members[k];
      backend::launch_command own = *work.launch_at(n);
      own.groups[0] = ir::divide_up(own.groups[0] * own.local_size[0], whole.local_size[0]);
      entry = {
          static_cast<std::uint32_t>(whole.groups[0]),
          read_argument<std::uint16_t>(work.arguments_of(n), {.offset = offsetof(ir::launch_values, skew)}),
          {}};
      std::ranges::transform(own.groups, entry.groups.begin(),
                             [](std::int64_t count) { return static_cast<std::uint16_t>(count); });
      whole.groups[0] += static_cast<std::int64_t>(backend::product(own.groups));
      whole.is_brief &= own.is_brief || ir::is_brief(kernel, work.arguments_of(n));
      const std::size_t axes_bytes = 8 * std::size_t{kernel.rank};
      work.copy_arguments(n, offsetof(ir::launch_values, global_size), axes_bytes, all.arguments,
                          at + ir::argument_table::sizes_at);
      work.copy_arguments(n, offsetof(ir::launch_values, global_offset), axes_bytes, all.arguments,
                          at + table.offsets_at);
      work.copy_arguments(n, sizeof(ir::launch_values), table.entry_bytes - table.arguments_at, all.arguments,
                          at + table.arguments_at);
    }
    std::memcpy(&all.arguments.bytes()[at], &entry, sizeof entry);
  }
  all.bind = [whole](const variant_pointer& variant) mutable {
    check_fit(*variant, whole);
    whole.code = variant->code.get();
    return whole;
  };
  return all;
}

/// `run` has no hazards.
void add_tables(const command_list& work, std::vector<std::size_t>& run, fusion_job& job,
                std::vector<proposal>& proposals) {
  if (run.size() < fewest_in_table) return;
  const auto kind_of = [&](std::size_t n) {
    return std::pair{work.note_of(n).variant->token,
                     takes_any_width(work, n) ? backend::shape{} : work.launch_at(n)->local_size};
  };
  std::ranges::sort(run, {}, [&](std::size_t n) { return std::pair{kind_of(n), n}; });
  for (std::span<const std::size_t> rest = run; !rest.empty();) {
    const std::size_t first = rest.front();
    std::span<const std::size_t> alike = std::ranges::equal_range(rest, kind_of(first), {}, kind_of);
    rest = rest.subspan(alike.size());
    if (alike.size() < fewest_in_table) continue;
    const auto source = job.kernel_for(pattern_key{'t'}.add(kind_of(first).first),
                                       [&] { return work.note_of(first).kernel; });
    const ir::argument_table table{work.kernel_of(first)};
    const std::uint16_t pages = alike.size() <= table.capacity(1) ? 1 : pages_of_a_large_table;
    for (auto tables = ir::divide_up(alike.size(), table.capacity(pages)); source && tables > 0; --tables) {
      const std::size_t count = ir::divide_up(alike.size(), tables);
      proposals.push_back(table_of(work, alike.first(count), pages, source));
      alike = alike.subspan(count);
    }
  }
}

}  // namespace

std::vector<proposal> find_tables(const command_list& work, fusion_job& job) {
  std::vector<proposal> proposals;
  // On the CPU, the thread that submits a small launch runs it, at no cost that a table could save.
  if (work.size() < fewest_in_table || !job.device.has().item_threads) return proposals;
  footprint touched{std::min(16 * work.size(), most_ranges_in_a_run)};
  std::vector<memory_access> accesses;
  std::vector<std::size_t> run;
  const auto end_run = [&] {
    add_tables(work, run, job, proposals);
    run.clear();
    touched.clear();
  };
  for (std::size_t n = 0; n < work.size(); ++n) {
    const backend::launch_command* const launch = work.launch_at(n);
    if (launch == nullptr || launch->root_sync || launch->signal_mask != 0 || launch->listens) {
      end_run();
      continue;
    }
    work.list_accesses(n, accesses);
    if (touched.hazards(accesses) != 0 || !touched.has_room_for(accesses.size())) end_run();
    touched.add(accesses);
    if (suits_a_table(work, n)) run.push_back(n);
  }
  end_run();
  return proposals;
}

}  // namespace kerjit::runtime
