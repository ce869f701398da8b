#include <algorithm>
#include <optional>
#include <utility>

#include "jit/fusion/joining.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/fusion/job.hpp"

namespace kerjit::runtime {
namespace {

/// The nth command and the one after it.
class producer_pair {
 public:
  producer_pair(const command_list& work, std::size_t n, fusion_job& job)
      : work_{work},
        n_{n},
        job_{job},
        producer_{work.note_of(n).kernel->links().for_launch(work.arguments_of(n))},
        consumer_{*work.note_of(n + 1).kernel} {
    job.depend_on(work, n, work.note_of(n).kernel->links().guards().argument_offsets());
  }

  std::optional<proposal> propose(const abandoned_reads& reads) const {
    const std::vector<ir::parameter>& own = producer_.f.metadata.parameters;
    const auto written = std::ranges::find_if(own, &ir::parameter::written);
    if (written == own.end() || !jit::fusion::is_producer_of(producer_, written - own.begin()))
      return job_.keep_from_reduction(work_, n_, "it has a branch, is long, or does more than store `to[i]`");
    const ir::span_argument made{read_argument<ir::span_argument>(work_.arguments_of(n_), *written).address,
                                 work_.note_of(n_ + 1).options.single_pass_size};
    const std::vector<ir::parameter>& theirs = consumer_.metadata().parameters;
    const auto read = std::ranges::find_if(theirs, [&](const ir::parameter& each) {
      if (each.kind != ir::parameter_kind::span || !each.read || each.written ||
          each.element_bytes != written->element_bytes)
        return false;
      const auto given = read_argument<ir::span_argument>(work_.arguments_of(n_ + 1), each);
      return given.address == made.address && given.size == made.size;
    });
    if (read == theirs.end() || joined_argument_bytes(work_, n_ + 1, n_) > most_argument_bytes)
      return std::nullopt;
    if (reads.count_at(made.address) != 1)
      return job_.keep_from_reduction(work_, n_, "something else can still read its result");
    if (overwrites_sources())
      return job_.keep_from_reduction(work_, n_, "the reduction writes memory that it uses");

    std::shared_ptr<fused_kernel> source = joined(static_cast<std::uint32_t>(read - theirs.begin()));
    if (!source) return std::nullopt;
    proposal both = join_to_reduction(job_.device, work_, n_ + 1, n_, std::move(source));
    both.promises.single_pass_size = made.size;
    both.promises.only_replaces_first = work_.note_of(n_ + 1).options.only_replaces_first;
    return both;
  }

 private:
  [[nodiscard]] bool overwrites_sources() const {
    std::vector<memory_access> first;
    std::vector<memory_access> second;
    work_.list_accesses(n_, first);
    work_.list_accesses(n_ + 1, second);
    return std::ranges::any_of(second, [&](const memory_access& later) {
      return later.writes &&
             std::ranges::any_of(first, [&](const memory_access& earlier) { return earlier.meets(later); });
    });
  }

  [[nodiscard]] std::shared_ptr<fused_kernel> joined(std::uint32_t parameter) const {
    const bool is_aligned =
        std::ranges::all_of(producer_.f.metadata.parameters, [&](const ir::parameter& each) {
          return !(each.read || each.written) ||
                 read_argument<ir::span_argument>(work_.arguments_of(n_), each).address % 16 == 0;
        });
    pattern_key key{'p'};
    key.add(producer_.serial)
        .add(work_.note_of(n_ + 1).variant->token)
        .add(parameter)
        .add(is_aligned ? 1 : 0);
    return job_.kernel_for(key, [&] {
      auto whole =
          jit::fusion::inline_producer(consumer_.canonical().function, parameter, producer_, is_aligned);
      return whole ? kernel_from(std::move(*whole)) : detail::shared<kernel_state>{};
    });
  }

  const command_list& work_;
  std::size_t n_;
  fusion_job& job_;
  const jit::fusion::link& producer_;
  kernel_state& consumer_;
};

bool may_be_pair(const command_list& work, std::size_t n) {
  const launch_note& consumer = work.note_of(n + 1);
  if (consumer.options.single_pass_size == 0 || !consumer.kernel || work.launch_at(n) == nullptr ||
      !obstacle_to_linking(work, n).empty())
    return false;
  const launch_options range = range_of(work.arguments_of(n));
  return range.global_size[0] == consumer.options.single_pass_size && range.global_offset[0] == 0;
}

}  // namespace

std::vector<proposal> find_producers(const command_list& work, fusion_job& job) {
  std::vector<proposal> proposals;
  if (job.abandoned.empty() && !job.logs()) return proposals;
  std::optional<abandoned_reads> reads;
  for (std::size_t n = 0; n + 1 < work.size(); ++n) {
    if (!may_be_pair(work, n)) continue;
    if (!reads) reads = remaining_reads(work, {}, job);
    if (auto both = producer_pair{work, n, job}.propose(*reads)) proposals.push_back(std::move(*both));
  }
  return proposals;
}

}  // namespace kerjit::runtime
