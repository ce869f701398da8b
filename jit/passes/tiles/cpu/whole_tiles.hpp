// The operations on whole tiles, from buffer to buffer.
#pragma once

#include "jit/passes/tiles/cpu/plan.hpp"

namespace kerjit::jit::tiles::cpu {

/// `start` is null if every sum starts as `each`. It may be `to`. If `a` holds bfloat16, `b` holds pairs of
/// rows. The columns of `a` from `depth` on may be left out.
void multiply(vector_writer& out, const buffer& a, const buffer& b, const buffer* start, val each, val depth,
              const buffer& to);

void transpose(vector_writer& out, const buffer& from, const buffer& to);

/// Each word of `to` gets the 16-bit elements of two neighbouring rows.
void pair_rows(vector_writer& out, const buffer& from, const buffer& to);

void take_part(vector_writer& out, const part_of_tile& part, const buffer& from, const buffer& to);

void reduce(vector_writer& out, ir::reduction how, const partial_sums& partials, const buffer& scratch,
            const buffer& from, const buffer& to);

void sum_cluster(vector_writer& out, const buffer& from, const buffer& to);

}  // namespace kerjit::jit::tiles::cpu
