#include "algorithms/machinery/mailbox.hpp"

#include <kerjit/algorithms/terms.hpp>
#include <kerjit/dsl/atomic.hpp>
#include <kerjit/dsl/group_algorithms.hpp>

#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {
namespace {

using detail::handle;

std::size_t words_in(ir::type type) { return ir::size_of(type) == 8 ? 2 : 1; }

std::int64_t words_in(const std::vector<ir::type>& types) {
  std::size_t count = 0;
  for (const ir::type type : types) count += words_in(type);
  return static_cast<std::int64_t>(count);
}

}  // namespace

mailbox::mailbox(launcher& call, std::int64_t counters, std::int64_t words, bool polls)
    : mailbox{call, call.borrow(counters, words, polls)} {}

mailbox::mailbox(launcher& call, const workspace::loan& memory)
    : counters_{call.pass_memory(detail::operand_of(memory.counters))},
      words_{call.pass_memory(detail::operand_of(memory.words))},
      tag_{call.pass_number(memory.tag)} {}

index mailbox::arrive(const index& counter, const index& expected, bool publishes) const {
  const group<1> all;
  work_group_static<std::int64_t> earlier;
  if (publishes) group_barrier(all);
  KJ_IF (all.leader()) {
    const atomic_ref count{counters()[counter]};
    const index seen = count.fetch_add(1, publishes ? memory_order::acq_rel : memory_order::relaxed);
    KJ_IF (seen == expected - 1) count.store(0);
    earlier = seen;
  }
  group_barrier(all);
  return earlier;
}

void mailbox::post(const index& slot, const value& x) const {
  const span<std::uint64_t> words = words_.as<std::uint64_t>();
  const var<std::uint64_t> tag = cast<std::uint64_t>(*tag_) << 32;
  index next = slot * words_in(x.types());
  for (std::size_t n = 0; n < x.size(); ++n) {
    const ir::type type = x.types()[n];
    const handle bits =
        detail::emit(ir::opcode::bit_cast, ir::unsigned_of_size(ir::size_of(type)), {x.parts().handles[n]});
    const var<std::uint64_t> wide{detail::convert(ir::type::u64, bits)};
    for (std::size_t word = 0; word < words_in(type); ++word)
      atomic_ref{words[next++]}.store(tag | cast<std::uint32_t>(wide >> (32 * word)));
  }
}

mailbox::reading mailbox::read(const index& slot, const std::vector<ir::type>& types) const {
  const span<std::uint64_t> words = words_.as<std::uint64_t>();
  index next = slot * words_in(types);
  detail::snapshot parts;
  var<bool> is_posted = true;
  for (const ir::type type : types) {
    std::vector<handle> halves;
    for (std::size_t word = 0; word < words_in(type); ++word) {
      const var<std::uint64_t> found = atomic_ref{words[next++]}.load();
      is_posted = is_posted & (cast<std::uint32_t>(found >> 32) == cast<std::uint32_t>(*tag_));
      halves.push_back(cast<std::uint32_t>(found).node);
    }
    handle part;
    detail::repack({halves.data(), halves.size()}, type, {&part, 1});
    parts.add(part, type);
  }
  return {value{parts}, is_posted};
}

}  // namespace kerjit::algorithms
