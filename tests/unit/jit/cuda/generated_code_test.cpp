// What the passes and the emitter make of a kernel, read from its CUDA source and from the real NVRTC's PTX.
#include <kerjit/dsl.hpp>

#include <cstdint>
#include <random>
#include <string>

#include "dsl/ir/print.hpp"
#include "dsl/ir/verify.hpp"
#include "jit/cuda/compiler.hpp"
#include "jit/cuda/emit.hpp"
#include "jit/passes/canonicalize.hpp"
#include "jit/passes/pipeline.hpp"
#include "jit/variants/bundle_variants.hpp"
#include "tests/support/comma_locale.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"

namespace {

struct filter {
  float weights[100];
};
KJ_STRUCT(filter, weights)

}  // namespace

namespace kerjit::test::KJ_THIS_FILE {
namespace {

constexpr jit::launch_facts small{.small = true};
constexpr jit::launch_facts disjoint{.small = true, .disjoint = true};
constexpr jit::launch_facts packed{.small = true, .coarsening = jit::coarsening::packed};

std::string cuda_of(const jit::canonical_kernel& kernel, const jit::launch_facts& facts, int arch = 90) {
  const jit::target target = jit::target::cuda(arch);
  return emitted(jit::lower(kernel, {facts, {}}, target), target, facts);
}

std::string ptx_of(const jit::canonical_kernel& kernel, const jit::launch_facts& facts, int arch = 90) {
  const jit::target target = jit::target::cuda(arch);
  const ir::function lowered = jit::lower(kernel, {facts, {}}, target);
  const std::string source = emitted(lowered, target, facts);
  EXPECT_EQ(source.find("#include"), std::string::npos);
  std::string ptx = jit::cuda::to_ptx(source, target, options_of(lowered, facts), "");
  EXPECT_EQ(ptx.find(".nc."), std::string::npos) << "a non-coherent load";
  return ptx;
}

int count(std::string_view text, std::string_view part) {
  int found = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

/// The global loads (L) and stores (S) and the dependency waits (W), in order.
std::string memory_order_of(std::string_view ptx) {
  std::string order;
  for (; !ptx.empty(); ptx.remove_prefix(1)) {
    if (ptx.starts_with("ld.global")) order += 'L';
    if (ptx.starts_with("st.global")) order += 'S';
    if (ptx.starts_with("griddepcontrol.wait")) order += 'W';
  }
  return order;
}

template <class T>
jit::canonical_kernel triad() {
  return canonical_of([](item<1> i, span<T> a, span<const T> b, span<const T> c) { a[i] = b[i] + 3 * c[i]; });
}

TEST(generated_code, a_range_kernel_moves_16_bytes_at_a_time_whatever_its_elements) {
  for (const jit::canonical_kernel& kernel :
       {triad<std::uint8_t>(), triad<half>(), triad<float>(), triad<double>()}) {
    EXPECT_EQ(kernel.choices.items_per_thread * kernel.function.metadata.parameters[0].element_bytes, 16);
    const std::string ptx = ptx_of(kernel, packed);
    EXPECT_EQ(count(ptx, "ld.global.v4") + count(ptx, "ld.global.v2.f64") + count(ptx, "ld.global.v2.b64"),
              2);
    EXPECT_EQ(count(ptx, "st.global.v4") + count(ptx, "st.global.v2.f64") + count(ptx, "st.global.v2.b64"),
              1);
  }
}

TEST(generated_code, guards_and_returns_keep_the_wide_accesses) {
  const jit::canonical_kernel kernel =
      canonical_of([](item<1> i, span<float> y, span<const float> x, var<int> n) {
        $if (i >= n) $return;
        y[i] = where(x[i] > 0, x[i], 0);
      });
  EXPECT_EQ(count(ptx_of(kernel, packed), "st.global.v4"), 1);
}

TEST(generated_code, only_plain_streaming_kernels_are_coarsened) {
  const auto items = [](const auto& lambda) { return canonical_of(lambda).choices.items_per_thread; };
  EXPECT_EQ(items([](item<1> i, span<int> a) { atomic_ref{a[i]} += 1; }), 1);
  EXPECT_EQ(items([](item<1> i, span<int> a) { ptx("mov.u32 %0, %%clock;", outputs{a[i]}, inputs{}); }), 1);
  EXPECT_EQ(items([](item<1> i, span<int> a) {
              $while (a[i] > 1) a[i] /= 2;
            }),
            1);
  const jit::canonical_kernel shifted =
      canonical_of([](item<1> i, span<int> a, span<const int> b) { a[i] = b[i + 1]; });
  EXPECT_TRUE(shifted.choices.items_per_thread == 4 && shifted.choices.streams.empty());
}

TEST(generated_code, a_small_launch_indexes_in_32_bits) {
  const jit::canonical_kernel kernel =
      canonical_of([](item<2> it, span<int> out, span<const int> in, var<int> width) {
        out[it[0] * width + it[1]] = in[(it[1] + 977) % in.size()];
      });
  const auto wide_operations = [](const std::string& ptx) {
    return count(ptx, "mul.lo.s64") + count(ptx, "mad.lo.s64") + count(ptx, "rem.s64") +
           count(ptx, "rem.u64");
  };
  EXPECT_EQ(wide_operations(ptx_of(kernel, small)), 0);
  EXPECT_GT(wide_operations(ptx_of(kernel, {})), 0);
}

TEST(generated_code, a_vec_moves_in_one_instruction_and_half_pairs_compute_in_one) {
  const jit::canonical_kernel kernel =
      canonical_of([](nd_item<1> it, span<vec<half, 8>> a, span<const vec<half, 4>> b, span<const half2> c) {
        const auto i = it.get_global_id(0);
        const auto four = b[i];
        const auto two = c[i];
        a[i] += var<vec<half, 8>>{four[0], four[1], four[2], four[3], two[0], two[1], two[0], two[1]};
      });
  const std::string ptx = ptx_of(kernel, small, 80);
  EXPECT_EQ(memory_order_of(ptx), "LLLS");
  EXPECT_EQ(count(ptx, "add.rn.f16x2"), 4);
}

TEST(generated_code, a_load_passes_a_store_only_when_they_are_disjoint) {
  const jit::canonical_kernel straight = canonical_of([](nd_item<1> it, span<int> out, span<const int> in) {
    for (int k = 0; k < 3; ++k) out[it.get_global_id(0) + 64 * k] = in[it.get_global_id(0) + 64 * k];
  });
  EXPECT_TRUE(straight.choices.gains_from_disjoint);
  EXPECT_FALSE(triad<int>().choices.gains_from_disjoint);
  EXPECT_EQ(memory_order_of(ptx_of(straight, small, 80)), "LSLSLS");
  EXPECT_EQ(memory_order_of(ptx_of(straight, disjoint, 80)), "LLLSSS");
  const jit::canonical_kernel looping = canonical_of([](nd_item<1> it, span<int> out, span<const int> in) {
    for (const auto i : loop(it.get_global_id(0), in.size(), it.get_global_range(0))) out[i] = in[i];
  });
  EXPECT_EQ(memory_order_of(ptx_of(looping, disjoint, 80)), "LLLLSSSSLS");
}

TEST(generated_code, memory_has_no_type) {
  const jit::canonical_kernel kernel = canonical_of([](nd_item<1> /*it*/, span<int> out, span<float> same) {
    out[0] = 1;
    same[0] = 1;
    out[5] = out[0];
  });
  EXPECT_EQ(memory_order_of(ptx_of(kernel, small, 80)), "SSLS");
}

TEST(generated_code, a_groups_own_weights_are_loaded_before_the_wait_for_the_shared_vector) {
  const jit::canonical_kernel kernel = canonical_of(
      [](nd_item<1> it, span<float> y, span<const float> w, span<const float> x) {
        var<float> sum = 0;
        for (const auto c : loop(it.get_local_id(0), 128, 32)) sum += x[c] * w[it.get_group(0) * 128 + c];
        y[it.get_global_id(0)] = sum;
      },
      work_group_size<32>);
  EXPECT_EQ(memory_order_of(ptx_of(kernel, small)), "WLLLLWLLLLSW");
  EXPECT_EQ(count(cuda_of(kernel, small, 80), "griddepcontrol"), 0);
}

TEST(generated_code, a_hand_placed_wait_must_be_on_every_path) {
  KJ_EXPECT_ERROR(invalid, "some path through it skips", canonical_of([](item<1> i) {
                    $if (i == 0) wait_for_predecessor();
                  }));
  KJ_EXPECT_ERROR(invalid, "some path through it skips", canonical_of([](item<1> i) {
                    $for (var<int> k, k < i, ++k) wait_for_predecessor();
                  }));
  KJ_EXPECT_ERROR(invalid, "can come before wait_for_predecessor", canonical_of([](item<1> i) {
                    $if (i == 0) $return;
                    wait_for_predecessor();
                  }));
  const jit::canonical_kernel both_arms = canonical_of([](item<1> i) {
    release_dependents();
    $if (i == 0)
      wait_for_predecessor();
    else
      $do_while(false) wait_for_predecessor();
  });
  EXPECT_EQ(count(ptx_of(both_arms, small), "launch_dependents"), 1);
}

TEST(generated_code, a_cluster_waits_for_its_readers_only_before_it_disturbs_them) {
  const auto order_of = [](const auto& lambda) {
    const std::string source = cuda_of(canonical_of(lambda, work_group_size<64>), small);
    std::string order;
    for (std::string_view rest = source; !rest.empty(); rest.remove_prefix(1)) {
      if (rest.starts_with("barrier.cluster.arrive")) order += 'A';
      if (rest.starts_with("barrier.cluster.wait")) order += 'W';
      if (rest.starts_with("kj_store_cs<")) order += 'S';
    }
    return order;
  };
  const auto sum_of = [](nd_item<1> it) {
    return reduce_over_group(it.get_cluster_group(), it.get_local_id(0), plus{});
  };
  EXPECT_EQ(order_of([&](nd_item<1> it, span<int> out) {
              store(out[0], sum_of(it), cache_hint::streaming);
              store(out[1], sum_of(it), cache_hint::streaming);
            }),
            "AWASWAWASW");
  // Here the second barrier also orders a load from global memory.
  EXPECT_EQ(order_of([](nd_item<1> it, span<int> out) {
              group_barrier(it.get_cluster_group());
              const auto seen = out[it.get_global_id(0) ^ 64];
              group_barrier(it.get_cluster_group());
              store(out[it.get_global_id(0)], seen, cache_hint::streaming);
            }),
            "AWAWS");
}

TEST(generated_code, a_bundle_holds_the_variants_that_plain_launches_choose) {
  const auto bundled = [](const auto& lambda) {
    return jit::facts_to_bundle(
        {std::make_shared<const jit::canonical_kernel>(canonical_of(lambda)), {}, jit::target::cuda(90)});
  };
  using list = std::vector<jit::launch_facts>;
  constexpr jit::launch_facts spread{.small = true, .coarsening = jit::coarsening::spread};
  EXPECT_EQ(bundled([](item<1> i, span<float> a) { a[i] = 1; }), (list{{}, packed}));
  EXPECT_EQ(bundled([](item<1> i, span<float> a) { a[i + 1] = 1; }), (list{{}, spread}));
  EXPECT_EQ(
      bundled([](item<2> it, mdspan<float, 2> a) { a[it] = 1; }),
      (list{{}, {.folded_grid = true}, spread, {.small = true, .coarsening = jit::coarsening::rows}, small}));
}

TEST(generated_code, canonical_ir_holds_no_ptx_of_the_library) {
  const jit::canonical_kernel kernel = canonical_of([](nd_item<1> it, span<unsigned> a, span<half2> b) {
    prefetch(&a[9]);
    a[0] = dp4a(a[1], a[2], byte_permute(a[3], a[4], a[5])) + group_match(it.get_sub_group(), a[6]);
    b[0] *= b[1];
  });
  EXPECT_TRUE(kernel.function.strings.empty());
  EXPECT_FALSE(kernel.function.metadata.uses.inline_ptx);
  const std::string ptx = ptx_of(kernel, {});
  for (const char* instruction :
       {"prefetch.L2", "dp4a.u32.u32", "prmt.b32", "match.any.sync.b32", "mul.rn.f16x2"})
    EXPECT_EQ(count(ptx, instruction), 1) << instruction;
}

TEST(generated_code, inline_ptx_touches_what_it_shows_or_states) {
  const auto writes_unknown = [](ptx_options options) {
    return canonical_of([=](item<1>, span<int> a) {
             ptx("{ .reg .u64 p; add.u64 p, %0, 4; st.u32 [p], 0; }", outputs{}, inputs{a.data()}, options);
           })
        .function.metadata.uses.writes_unknown;
  };
  EXPECT_TRUE(writes_unknown({}));
  EXPECT_FALSE(writes_unknown({.touches = ptx_memory::operands}));
  KJ_EXPECT_ERROR(invalid, "none of them is a pointer", canonical_of([](item<1> i) {
                    ptx("st.u32 [%0], 0;", outputs{}, inputs{i[0]}, {.touches = ptx_memory::operands});
                  }));
}

TEST(generated_code, a_prefetch_is_no_hazard) {
  const jit::canonical_kernel kernel =
      canonical_of([](item<1> i, span<const float> in) { prefetch(&in[i]); });
  EXPECT_FALSE(kernel.function.metadata.uses.reads_unknown || kernel.function.metadata.uses.writes_unknown);
  EXPECT_EQ(count(ptx_of(kernel, small), "prefetch.L2"), 1);
}

TEST(generated_code, declared_sizes_become_launch_bounds) {
  const auto flat = [](nd_item<1> /*it*/) {};
  const auto square = [](nd_item<2> /*it*/) {};
  EXPECT_EQ(count(ptx_of(canonical_of(square, work_group_size<8, 4>), small), ".maxntid 32"), 1);
  EXPECT_EQ(
      count(cuda_of(canonical_of(square, max_work_group_size<8, 8>, max_linear_work_group_size<48>), small),
            "__launch_bounds__(48)"),
      1);
  EXPECT_EQ(count(ptx_of(canonical_of(flat, work_group_size<256>, min_work_groups_per_unit<3>), small),
                  ".minnctapersm 3"),
            1);
  EXPECT_EQ(count(cuda_of(canonical_of(flat, max_work_group_size<4096>), small), "__launch_bounds__(1024)"),
            1);
  EXPECT_EQ(count(cuda_of(canonical_of(flat), small), "__launch_bounds__"), 0);
  KJ_EXPECT_ERROR(invalid, "exceeds its max_linear",
                  canonical_of(square, work_group_size<8, 8>, max_linear_work_group_size<32>));
  KJ_EXPECT_ERROR(kernel_not_supported, "supports only 32",
                  cuda_of(canonical_of(flat, sub_group_size<16>), small));
}

TEST(generated_code, every_architecture_takes_the_features_that_differ_between_them) {
  const jit::canonical_kernel kernel = canonical_of([](nd_item<1> it, span<bfloat162> a) {
    work_group_static<float> shared;
    const auto cluster = it.get_cluster_group();
    shared = fast::tanh(cast<float>(a[0][0]));
    group_barrier(cluster);
    atomic_fence(memory_order::acq_rel, memory_scope::cluster);
    a[cluster.get_group_id(0)] *= *cluster.map_to_peer(&shared, 0);
  });
  for (const int arch : {75, 89, 90, 120})
    EXPECT_EQ(count(ptx_of(kernel, small, arch), "barrier.cluster.wait"), arch >= 90 ? 1 : 0);
}

TEST(generated_code, ignores_the_locale) {
  const auto text = [] {
    const jit::canonical_kernel kernel = canonical_of(
        [](item<1> i, span<double> out) { out[1000000 + i] = (out[0] + 0.1) * 1234567.5 / (1.0F / 3); });
    return cuda_of(kernel, {}) + ptx_of(kernel, {}) + ir::print(kernel.function);
  };
  const std::string plain = text();
  const comma_locale commas;
  EXPECT_EQ(text(), plain);
}

TEST(generated_code, a_shared_value_is_written_once) {
  const jit::canonical_kernel kernel = canonical_of([](item<1> i, span<unsigned> memory) {
    auto x = memory[i];
    for (int k = 1; k <= 64; ++k) x = x * x + x + k;
    memory[i] = x;
  });
  EXPECT_LT(cuda_of(kernel, packed).size(), 64U << 10);
}

TEST(generated_code, an_array_in_an_argument_is_read_where_it_is) {
  const jit::canonical_kernel kernel =
      canonical_of([](item<1> i, span<float> out, var<filter> f) { out[i] = f.weights[i % 100]; });
  const std::string ptx = ptx_of(kernel, small);
  EXPECT_EQ(count(ptx, ".local"), 0);
  EXPECT_EQ(count(ptx, "ld.param.f32") + count(ptx, "ld.f32"), 1);
}

TEST(verifier, whatever_it_accepts_can_be_lowered_or_refused) {
  const jit::canonical_kernel sound =
      canonical_of([](nd_item<1> it, span<vec<float, 4>> a, constant<int> /*unused*/) {
        private_array<float, 3> own;
        for (const auto k : loop(0, it.get_local_id(0)))
          own[k % 3] += reduce_over_group(it.get_group(), a[k][1], plus{});
        $assert(own[0] > 0);
        a[0] = var<vec<float, 4>>::filled(own[1]);
      });
  std::mt19937 random{1};
  int rejected = 0;
  for (int round = 0; round < 1500; ++round) {
    ir::function f = sound.function;
    ir::instruction& in = f.instructions[random() % f.size()];
    if (round % 4 == 0) in.op = static_cast<ir::opcode>(random() % 130);
    if (round % 4 == 1) in.type = static_cast<ir::type>(random() % 16);
    if (round % 4 == 2) in.immediate ^= std::uint64_t{1} << (random() % 64);
    if (round % 4 == 3) f.operand_pool[random() % f.operand_pool.size()] = random() % f.size();
    if (ir::find_defect(f)) {
      ++rejected;
      continue;
    }
    try {
      jit::lower(jit::from_canonical(f), {small, std::vector<std::byte>(4)}, jit::target::cuda(90));
    } catch (const error& e) {
      EXPECT_NE(e.code(), errc::internal) << "round " << round << ": " << e.what();
    }
  }
  EXPECT_GT(rejected, 750);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
