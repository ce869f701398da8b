// In the layout of sums, a row lies in four lanes. So each warp stores through a panel of its own in
// work-group memory, from where whole lines go out.
#include "jit/passes/tiles/gpu/copies.hpp"
#include "jit/passes/tiles/gpu/runs.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::intrinsic_kind;

constexpr int warp_rows = 16;

class staged_store {
 public:
  staged_store(thread_writer& out, const tile_access& access, const residence& how, const fragment& x)
      : out_{out},
        access_{access},
        engine_{how.engine},
        x_{x},
        window_{out, access},
        size_{static_cast<int>(ir::size_of(access.element))},
        width_{shared_tile{access.shape, access.element, false}.panel_bytes / size_} {}

  void run() {
    int turn = 0;
    for (int i = 0; i < x_.row_slots; i += 2) {
      const coordinate first_row{out_.warp * warp_rows, out_.layout.rows.offset_of(i),
                                 out_.layout.rows.period() - warp_rows};
      out_.when(first_row.is_below(access_.shape.rows), [&] {
        for (int first = 0; first < access_.shape.columns; first += width_)
          store_panel(i, first_row, first, turn++);
      });
    }
  }

 private:
  void store_panel(int i, coordinate first_row, int first_column, int turn) {
    const int buffers = out_.chosen.staging_buffers;
    const placed_tile panel{
        {{warp_rows, width_}, access_.element, false},
        (((out_.warp * buffers) + (turn % buffers)) * staging_bytes) + out_.chosen.staging};
    if (out_.hardware.tensor_copies && (turn == 0 || turn >= buffers))
      out_.when(out_.lane == 0,
                [&] { out_.intrinsic(intrinsic_kind::await_stores, {}, turn == 0 ? 0 : buffers - 1); });
    out_.barrier(memory_scope::sub_group);
    fill(panel, i, first_column / 4);
    if (engine_) out_.intrinsic(intrinsic_kind::fence_engines);
    out_.barrier(memory_scope::sub_group);
    if (!engine_) return drain(panel, first_row, first_column);

    // The engine stores at no negative position.
    const std::vector<val> corner = engine_coordinates(out_, *engine_);
    val suits = suits_engine(out_, *engine_, access_.element);
    for (const ir::value position : engine_->source.positions) suits = suits & (0 <= out_.mapped(position));
    out_.when(
        suits,
        [&] { out_.when(out_.lane == 0, [&] { send(panel, *engine_, corner, first_row, first_column); }); },
        [&] { drain_elements(panel, first_row, first_column, 1); });
  }

  void fill(const placed_tile& panel, int i, int first_slot) {
    const gpu::run pair{out_, access_.element, 2};
    const val lane = out_.lane;
    const bool has_instruction = size_ == 2 && out_.hardware.tensor_copies;
    for (int j = 0; j < width_ / 4; j += has_instruction ? 4 : 2) {
      if (has_instruction) {
        std::vector operands{
            out_.address_of(out_.offset_in(panel, {lane & 15, 0, 15}, {(lane >> 4) * 8, 4 * j, 8}))};
        for (const int n : {0, 1, 2, 3})
          operands.push_back(pair.pack(elements_from(x_, i + (n % 2), first_slot + j + (n / 2 * 2), 2))[0]);
        out_.intrinsic({.kind = intrinsic_kind::store_matrices}, {}, operands);
        continue;
      }
      for (const int half : {0, 1}) {
        pair.store(
            out_.truth(true),
            out_.pointer_to(out_.offset_in(panel, {lane >> 2, 8 * half, 7}, {(lane & 3) * 2, 4 * j, 6})),
            elements_from(x_, i + half, first_slot + j, 2));
      }
    }
  }

  void send(const placed_tile& panel, const engine_access& engine, const std::vector<val>& corner,
            coordinate first_row, int first_column) {
    for (int row = 0; row < warp_rows; row += engine.box_rows) {
      std::vector operands{out_.mapped(access_.base),
                           out_.address_of({panel.offset, row * panel.panel_bytes})};
      operands.insert(operands.end(), corner.begin(), corner.end());
      operands[2] = operands[2] + first_column;
      operands[3] = operands[3] + first_row.plus(row).whole();
      out_.when(row == 0 ? out_.truth(true) : first_row.plus(row).is_below(access_.shape.rows), [&] {
        out_.intrinsic({.kind = intrinsic_kind::tensor_store, .detail = engine.map}, {}, operands);
      });
    }
  }

  void drain(const placed_tile& panel, coordinate first_row, int first_column) {
    const int chunk = chunk_bytes / size_;
    const val is_aligned = window_.starts_are_aligned(chunk) & ((window_.end_column & (chunk - 1)) == 0);
    out_.when(
        is_aligned, [&] { drain_in(panel, first_row, first_column, chunk, 4); },
        [&] { drain_elements(panel, first_row, first_column, 8); });
  }

  void drain_elements(const placed_tile& panel, coordinate first_row, int first_column, int batch) {
    drain_in(panel, first_row, first_column, 1, batch);
  }

  /// In runs of `count`, of which each lane has up to `batch` under way.
  void drain_in(const placed_tile& panel, coordinate first_row, int first_column, int count, int batch) {
    const gpu::run each{out_, access_.element, count};
    const int across = width_ / count;
    const int lanes_across = std::min(across, warp_size);
    const int rows_at_once = warp_size / lanes_across;
    const int passes = across / lanes_across;
    const int rows_in_batch = std::clamp(batch / passes * rows_at_once, rows_at_once, warp_rows);
    const coordinate column{(out_.lane % lanes_across) * count, 0, (lanes_across - 1) * count};
    out_.repeat(warp_rows, rows_in_batch, [&](val first) {
      const coordinate row{first + (out_.lane / lanes_across)};
      std::vector<std::vector<val>> words;
      const auto for_places = [&](const auto& visit) {
        for (int down = 0; down < rows_in_batch; down += rows_at_once) {
          for (int pass = 0; pass < passes; ++pass)
            visit(row.plus(down), column.plus(pass * lanes_across * count));
        }
      };
      for_places([&](coordinate i, coordinate j) {
        words.push_back(each.load_words(out_.truth(true), out_.pointer_to(out_.offset_in(panel, i, j))));
      });
      auto next = words.begin();
      for_places([&](coordinate i, coordinate j) {
        const val in_tile = i.whole() + first_row.whole();
        const val start = window_.address(window_.row_address(in_tile), j.start);
        each.store_words(window_.has_row(in_tile) & window_.has_column(j.whole() + first_column),
                         start.at(std::int64_t{j.offset + first_column} * size_), *next++);
      });
    });
  }

  thread_writer& out_;
  const tile_access& access_;
  const std::optional<engine_access>& engine_;
  const fragment& x_;
  window window_;
  int size_;
  int width_;  ///< Of a panel, in columns.
};

}  // namespace

void store_staged(thread_writer& out, const tile_access& access, const residence& how, const fragment& x) {
  staged_store{out, access, how, x}.run();
}

}  // namespace kerjit::jit::tiles::gpu
