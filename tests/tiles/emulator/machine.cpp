#include "tests/tiles/emulator/machine.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "dsl/ir/reach.hpp"
#include "tests/tiles/emulator/engines.hpp"

namespace kerjit::test::emulator {
namespace {

using ir::intrinsic_kind;
using ir::opcode;

/// So few that groups go on to further programs.
constexpr std::int64_t compute_units = 2;

struct thread : ir_thread {
  using ir_thread::ir_thread;

  int group = 0;  ///< In its cluster.
  int id = 0;
  bool has_ended = false;
  bool has_waited = false;
  deferred copies;
  deferred stores;
};

class cluster {
 public:
  cluster(const ir_program& program, std::array<std::int64_t, 3> first_group, std::int64_t group_count,
          int size, std::uint32_t& counter)
      : p_{program},
        f_{program.f},
        first_group_{first_group},
        group_count_{group_count},
        group_threads_{static_cast<int>(f_.metadata.declared.work_group_size[0])},
        counter_{counter} {
    for (int group = 0; group < size; ++group) {
      memory_.emplace_back(f_.metadata.static_local_bytes);
      for (int id = 0; id < group_threads_; ++id) {
        threads_.emplace_back(program).group = group;
        threads_.back().id = id;
      }
    }
  }

  void run(std::mt19937& random) {
    std::vector<std::size_t> warps(threads_.size() / 32);
    std::iota(warps.begin(), warps.end(), 0);
    while (!std::ranges::all_of(threads_, &thread::has_ended)) {
      std::ranges::shuffle(warps, random);
      bool has_moved = false;
      for (const std::size_t warp : warps) {
        while (step_warp(std::span{threads_}.subspan(32 * warp, 32))) has_moved = true;
      }
      require(has_moved || open_barrier(), "a deadlock");
    }
  }

 private:
  bool step_warp(std::span<thread> warp) {
    bool has_moved = false;
    std::vector<ir_thread*> lanes;
    for (thread& t : warp) {
      while (!t.has_ended && step(t)) has_moved = true;
      if (!t.has_ended) lanes.push_back(&t);
    }
    const auto is_here = [&](const ir_thread* t) { return t->position() == lanes[0]->position(); };
    return (lanes.size() == 32 && std::ranges::all_of(lanes, is_here) && exchange(warp[0], lanes)) ||
           has_moved;
  }

  /// Returns false for what is no collective of a warp.
  bool exchange(const thread& first, std::span<ir_thread* const> lanes) {
    const ir::instruction& in = f_[first.position()];
    const ir::intrinsic what = in.op == opcode::intrinsic ? in.as<ir::intrinsic>() : ir::intrinsic{};
    if (what.kind == intrinsic_kind::load_matrices || what.kind == intrinsic_kind::store_matrices) {
      move_matrices(what, memory_[first.group], lanes);
    } else if (what.kind == intrinsic_kind::warp_product || what.kind == intrinsic_kind::group_product) {
      multiply(what, in.operand_count, memory_[first.group], first.id / 32 % 4, lanes);
    } else if (ir::joins_sub_group(in)) {
      std::array<std::uint64_t, 32> got{};
      for (std::size_t n = 0; n < 32 && in.op == opcode::shuffle; ++n)
        got[n] = lanes[lanes[n]->operand(1) % 32]->operand(0);
      for (std::size_t n = 0; n < 32; ++n) lanes[n]->finish(got[n]);
    } else {
      return false;
    }
    return true;
  }

  bool open_barrier() {
    const auto open = [&](std::span<thread> some, auto is_it) {
      const auto waits = [&](const thread& t) { return !t.has_ended && is_it(f_[t.position()]); };
      if (std::ranges::none_of(some, waits) ||
          !std::ranges::all_of(some, [&](const thread& t) { return t.has_ended || waits(t); }))
        return false;
      for (thread& t : some) {
        if (!t.has_ended) t.finish();
      }
      return true;
    };
    for (std::size_t first = 0; first < threads_.size(); first += group_threads_) {
      const std::span<thread> group = std::span{threads_}.subspan(first, group_threads_);
      const auto is_teams = [](const ir::instruction& in) {
        return in.op == opcode::intrinsic && in.as<ir::intrinsic>().kind == intrinsic_kind::team_barrier;
      };
      if (open(group, [](const ir::instruction& in) { return ir::is_barrier(in, memory_scope::work_group); }))
        return true;
      if (!group[0].has_ended && is_teams(f_[group[0].position()]) &&
          open(group.first(f_[group[0].position()].as<ir::intrinsic>().detail), is_teams))
        return true;
    }
    return open(threads_,
                [](const ir::instruction& in) { return ir::is_barrier(in, memory_scope::cluster); });
  }

  /// Returns false if the thread must wait for others.
  bool step(thread& t) {
    const ir::value v = t.advance();
    if (v == ir::no_value) {
      require(t.copies.empty() && t.stores.empty(), "a thread ends while its copies are under way");
      return t.has_ended = true;
    }
    const ir::instruction& in = f_[v];
    const local_memory& memory = memory_[t.group];
    switch (in.op) {
      case opcode::load:
      case opcode::store:
        check(t, t.operand(0), std::size_t{ir::size_of(ir::moved_type(f_, v))} * in.as<ir::access>().count);
        t.access();
        break;
      case opcode::atomic_add: add_atomically(t, in.type); break;
      case opcode::subword: t.finish(pair_from(t, static_cast<ir::extension>(in.immediate))); break;
      case opcode::local_id: t.finish(t.id); break;
      case opcode::lane: t.finish(t.id % 32); break;
      case opcode::group_id:
        t.finish(first_group_.at(in.immediate) + (in.immediate == 0 ? t.group : 0));
        break;
      case opcode::group_count: t.finish(group_count_); break;
      case opcode::cluster_size: t.finish(in.immediate == 0 ? memory_.size() : 1); break;
      case opcode::local_memory: t.finish(memory.start()); break;
      case opcode::table: t.finish(std::bit_cast<std::uint64_t>(f_.strings[in.immediate].data())); break;
      case opcode::shared_address:
        t.finish(t.operand(0) - memory.start() + local_memory::first_address);
        break;
      case opcode::peer_address:
        t.finish(t.operand(0) - memory.start() + memory_.at(t.operand(1)).start());
        break;
      case opcode::assume_aligned: t.finish(t.operand(0)); break;
      case opcode::wait_for_predecessor: t.has_waited = true; [[fallthrough]];
      case opcode::release_dependents: t.finish(); break;
      case opcode::intrinsic: return step_intrinsic(t, in);
      default:
        require(in.op == opcode::barrier || in.op == opcode::shuffle, "an operation that is not emulated");
        return false;
    }
    return true;
  }

  void check(const thread& t, std::uint64_t first, std::size_t size_bytes, std::size_t alignment = 0) const {
    const ir::byte_range bytes{first, first + size_bytes};
    const auto is_within = [&](ir::byte_range whole) {
      return bytes.begin >= whole.begin && bytes.end <= whole.end;
    };
    const auto is_argument = [&](const ir::parameter& each) {
      ir::span_argument memory{};
      if (each.is_global_memory()) std::memcpy(&memory, &p_.arguments[each.offset], sizeof memory);
      return is_within(ir::reach_of(memory, each.element_bytes).value_or(ir::byte_range{}));
    };
    const auto is_local = [&](const local_memory& each) { return each.holds(bytes.begin, bytes.end); };
    const auto is_table = [&](const std::string& each) {
      return is_within(ir::byte_range::of(each.data(), each.size()));
    };
    require(first % (alignment != 0 ? alignment : size_bytes) == 0, "a misaligned access");
    if (std::ranges::any_of(memory_, is_local) || t.is_private(bytes.begin, bytes.end) ||
        std::ranges::any_of(f_.strings, is_table))
      return;
    require(size_bytes == 0 || std::ranges::any_of(f_.metadata.parameters, is_argument),
            "an access outside every argument");
    check_wait(t);
  }

  void check_wait(const thread& t) const {
    require(t.has_waited || !overlaps_, "an access ahead of the dependency wait");
  }

  void add_atomically(thread& t, ir::type element) const {
    const std::size_t size = ir::size_of(element);
    check(t, t.operand(0), size);
    std::uint64_t old = 0;
    std::memcpy(&old, std::bit_cast<void*>(t.operand(0)), size);
    const std::uint64_t sum = ir::evaluate(opcode::add, element, std::array{old, t.operand(1)});
    std::memcpy(std::bit_cast<void*>(t.operand(0)), &sum, size);
    t.finish(old);
  }

  static std::uint64_t pair_from(const thread& t, ir::extension how) {
    using enum ir::extension;
    if (how == mask_and_flip) return (t.operand(0) & t.operand(1)) ^ t.operand(2);
    if (how == subtract_f16 || how == subtract_bf16) {
      const ir::type narrow = how == subtract_f16 ? ir::type::f16 : ir::type::bf16;
      const auto difference = [&](int shift) {
        const auto wide = [&](std::size_t n) {
          return ir::convert((t.operand(n) >> shift) & 0xffff, narrow, ir::type::f32);
        };
        return ir::convert(ir::evaluate(opcode::subtract, ir::type::f32, std::array{wide(0), wide(1)}),
                           ir::type::f32, narrow);
      };
      return difference(16) << 16 | difference(0);
    }
    const ir::type to = how == round_f16    ? ir::type::f16
                        : how == round_bf16 ? ir::type::bf16
                        : how == round_e4m3 ? ir::type::e4m3
                                            : ir::type::e5m2;
    const auto rounded = [&](std::size_t n) {
      const std::uint64_t bits = ir::convert(t.operand(n), ir::type::f32, to);
      return to == ir::type::e5m2 && (bits & 0x7f) == 0x7c ? bits - 1 : bits;
    };
    return rounded(0) << (8 * ir::size_of(to)) | rounded(1);
  }

  bool step_intrinsic(thread& t, const ir::instruction& in) {
    const auto what = in.as<ir::intrinsic>();
    local_memory& memory = memory_[t.group];
    const auto gate_at = [&](std::size_t n) -> gate& { return memory.gates.at(t.operand(n)); };
    switch (what.kind) {
      using enum intrinsic_kind;
      case make_gate:
        static_cast<void>(memory.at(t.operand(0), 8));
        memory.gates[t.operand(0)].arrivals = static_cast<std::int64_t>(t.operand(1));
        gate_at(0).missing = gate_at(0).arrivals;
        break;
      case arrive_expecting: gate_at(0).bytes += static_cast<std::int64_t>(t.operand(1)); [[fallthrough]];
      case arrive: gate_at(0).arrive(); break;
      case arrive_in_group:
        require(!threads_.at(t.operand(1) * group_threads_).has_ended,
                "an arrival in a group that has ended");
        memory_.at(t.operand(1)).gates.at(t.operand(0)).arrive();
        break;
      case arrive_after_copies:
        gate_at(0).under_way.emplace_back([&to = gate_at(0), copies = std::exchange(t.copies, {})]() mutable {
          run_all(copies);
          to.arrive();
        });
        break;
      case await_gate:
        if (gate_at(0).phase % 2 == t.operand(1)) run_all(gate_at(0).under_way);
        if (gate_at(0).phase % 2 == t.operand(1)) return false;
        break;
      case elect: t.finish(std::vector<std::uint64_t>{t.id % 32 == 5 ? 1U : 0U}); return true;
      case take_ticket:
        check_wait(t);
        t.finish(
            std::vector<std::uint64_t>{std::exchange(counter_, counter_ >= t.operand(1) ? 0 : counter_ + 1)});
        return true;
      case copy: start_copy(t, what.detail); break;
      case await_copies: run_all(t.copies); break;
      case tensor_load:
      case tensor_store: start_tensor_copy(t, in, memory); break;
      case paired_load:
        for (const int group : {0, 1}) start_tensor_copy(t, in, memory_.at(group));
        break;
      case await_stores:
        for (; t.stores.size() > what.detail; t.stores.erase(t.stores.begin())) t.stores.front()();
        break;
      case publish_gates:
      case prefetch_map:
      case fence_engines:
      case grow_registers:
      case shrink_registers: break;
      case team_barrier:
      case load_matrices:
      case store_matrices:
      case warp_product:
      case group_product: return false;
    }
    t.finish();
    return true;
  }

  void start_copy(thread& t, std::size_t size_bytes) {
    const std::size_t read = t.operand(2);
    require(read <= size_bytes, "a copy reads more than it writes");
    check(t, t.operand(0), read, size_bytes);
    std::byte* const to = memory_[t.group].at(t.operand(1), size_bytes);
    std::fill_n(to, size_bytes, std::byte{0xff});
    t.copies.emplace_back([=, from = std::bit_cast<const std::byte*>(t.operand(0))] {
      std::fill(std::copy_n(from, read, to), to + size_bytes, std::byte{0});
    });
  }

  void start_tensor_copy(thread& t, const ir::instruction& in, local_memory& memory) {
    check_wait(t);
    const bool loads = in.as<ir::intrinsic>().reads_global();
    std::vector<std::int32_t> corner;
    for (std::size_t n = loads ? 3 : 2; n < in.operand_count; ++n)
      corner.push_back(static_cast<std::int32_t>(t.operand(n)));
    const auto walk = [this, corner, &map = f_.metadata.tensor_maps.at(in.as<ir::intrinsic>().detail),
                       &memory, address = t.operand(1)](const auto& move) {
      return for_box(p_, map, memory, address, corner, move);
    };
    if (!loads) {
      require(std::ranges::min(corner) >= 0, "a tensor store at a negative position");
      t.stores.emplace_back([=] {
        walk([](std::byte* local, std::byte* global, std::size_t size) {
          if (global != nullptr) std::copy_n(local, size, global);
        });
      });
      return;
    }
    walk([](std::byte* local, std::byte*, std::size_t size) { std::fill_n(local, size, std::byte{0xff}); });
    gate& full = memory.gates.at(t.operand(2));
    full.under_way.emplace_back([=, &full] {
      full.receive(walk([](std::byte* local, std::byte* global, std::size_t size) {
        global != nullptr ? std::copy_n(global, size, local) : std::fill_n(local, size, std::byte{0});
      }));
    });
  }

  const ir_program& p_;
  const ir::function& f_;
  bool overlaps_ = ir::contains(f_, opcode::wait_for_predecessor);
  std::array<std::int64_t, 3> first_group_;
  std::int64_t group_count_;
  int group_threads_;
  std::uint32_t& counter_;
  std::vector<local_memory> memory_;
  std::vector<thread> threads_;
};

}  // namespace

void run(const ir::function& lowered, std::span<const std::byte> arguments, int cluster_size) {
  const ir_program program{lowered, arguments};
  const ir::tiling& tiling = lowered.metadata.tiling;
  std::array<std::int64_t, 3> groups{};
  std::memcpy(groups.data(), arguments.data(), sizeof groups);
  std::int64_t count = groups[0] * groups[1] * groups[2];
  if (tiling.groups_per_unit != 0) count = std::min(count, compute_units);
  if (tiling.in_pairs) count = 2;
  if (tiling.linear_grid) groups = {count, 1, 1};
  const int together = tiling.in_pairs ? 2 : tiling.linear_grid ? 1 : cluster_size;
  std::mt19937 random{static_cast<std::uint32_t>(lowered.size())};
  std::uint32_t counter = 0;
  for (std::int64_t n = 0; n < count; n += together)
    cluster{program,
            {n % groups[0], n / groups[0] % groups[1], n / groups[0] / groups[1]},
            groups[0],
            together,
            counter}
        .run(random);
  require(counter == 0, "the launch leaves its counter unfit for the next");
}

}  // namespace kerjit::test::emulator
