#include "jit/passes/tiles/gpu/copies.hpp"

#include <algorithm>

#include "jit/analysis/intervals.hpp"
#include "jit/passes/tiles/gpu/runs.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::intrinsic_kind;
using enum ir::type;

/// A chunk or an element that one thread moves.
struct piece {
  coordinate row;
  coordinate column;
  val is_in_tile;
  val is_wanted;  ///< Its row lies in the array too.
  val from;
};

class tile_copy {
 public:
  tile_copy(thread_writer& out, const tile_access& access, const std::optional<shared_value>& rows,
            const placed_tile& to, team copiers)
      : out_{out},
        is_across_{to.is_flipped != goes_down(out, access)},
        access_{goes_down(out, access) ? access.flipped() : access},
        rows_{rows},
        to_{to, is_across_},
        copiers_{copiers},
        window_{out, access_},
        size_{to.element_bytes()},
        chunk_{chunk_bytes / size_} {}

  void run(const std::function<void(bool)>& done) {
    const bool is_global = out_.kernel.memory.pointers.of[access_.base].space == memory_space::global;
    const bool is_async = out_.hardware.async_copies && is_global;
    const bool has_chunks = !is_across_ && out_.original->integer(access_.columns().stride) == 1 && is_global;
    const auto unaligned = [&] {
      if (has_chunks && out_.kernel.allowed.wide_accesses && (!is_async || size_ < 4)) {
        shift_chunks();
      } else {
        copy_elements(is_async && size_ >= 4);
      }
      done(is_async && size_ >= 4);
    };
    if (!has_chunks || !is_async) return unaligned();
    const bool is_sure =
        out_.kernel.arrays.of(access_) && out_.kernel.arrays.starts_at_multiple(access_, chunk_);
    out_.when(
        is_sure ? out_.truth(true) : window_.starts_are_aligned(chunk_),
        [&] {
          copy_chunks();
          done(true);
        },
        unaligned);
  }

 private:
  /// Whether neighbouring threads should take the elements of a column.
  static bool goes_down(thread_writer& out, const tile_access& access) {
    return !access.gathers && access.shape.rows > 1 &&
           (access.shape.columns == 1 || access.is_column_major(*out.original));
  }

  /// `visit(pieces)` for `batch` of each thread's at a time. A piece has `width` columns.
  template <class Visit>
  void for_pieces(int width, int batch, Visit visit) {
    const int across = ir::divide_up(access_.shape.columns, width);
    const int total = across * access_.shape.rows;
    const int each = ir::divide_up(total, copiers_.size);
    batch = ir::divide_up(each, ir::divide_up(each, batch));
    out_.repeat(each, batch, [&](val first) {
      std::vector<piece> pieces;
      for (int n = 0; n < batch; ++n) {
        const val index = copiers_.member + ((first + n) * copiers_.size);
        piece p;
        if (const int down = copiers_.size / across; copiers_.size % across == 0) {
          p.row = {(copiers_.member / across) + (first * down), n * down};
          p.column = {copiers_.member % across * width, 0, (across - 1) * width};
        } else {
          p.row = {index / across};
          p.column = {index % across * width, 0, (across - 1) * width};
        }
        p.is_in_tile = total % (copiers_.size * batch) == 0 ? out_.truth(true) : index < total;
        val row = p.row.whole();
        if (rows_)
          row = out_.load(i64, out_.pointer_to(rows_->offset_of(out_, p.row.up_to(access_.shape.rows - 1),
                                                                {out_.integer(0)})));
        p.is_wanted = p.is_in_tile & window_.has_row(row);
        p.from = window_.address(window_.row_address(row), p.column.start);
        pieces.push_back(p);
      }
      visit(pieces);
    });
  }

  [[nodiscard]] coordinate place_of(const piece& p) const { return to_.offset_of(out_, p.row, p.column); }

  /// Of a chunk, from its start to the end of its row.
  [[nodiscard]] val bytes_left(const piece& p) const {
    return max(min((window_.end_column - p.column.start) * size_, chunk_bytes), 0);
  }

  void copy_async(const piece& p, val is_inside, val bytes, int width) {
    out_.when(p.is_in_tile, [&] {
      out_.intrinsic(intrinsic_kind::copy,
                     {p.from, out_.address_of(place_of(p)), select(is_inside, bytes, bytes.like(0))}, width);
    });
  }

  void copy_chunks() {
    for_pieces(chunk_, 16, [&](const std::vector<piece>& pieces) {
      for (const piece& p : pieces)
        copy_async(p, p.is_wanted & (window_.first_column <= p.column.start), bytes_left(p), chunk_bytes);
    });
  }

  void copy_elements(bool is_async) {
    for_pieces(1, std::clamp(copiers_.spare_registers / 4, 2, 16), [&](const std::vector<piece>& pieces) {
      std::vector<val> loaded;
      for (const piece& p : pieces) {
        const val is_inside = p.is_wanted & window_.has_column(p.column.start);
        is_async ? copy_async(p, is_inside, out_.integer(size_), size_)
                 : loaded.push_back(out_.load_if(is_inside, access_.element, p.from));
      }
      for (std::size_t n = 0; n < loaded.size(); ++n)
        out_.when(pieces[n].is_in_tile, [&] { out_.store(out_.pointer_to(place_of(pieces[n])), loaded[n]); });
    });
  }

  /// Of the eight words of two aligned chunks, the four that start `shift` bytes in.
  static std::vector<val> shifted(std::vector<val> words, val shift) {
    for (const std::size_t step : {2, 1}) {
      const val skips = (shift & static_cast<std::int64_t>(4 * step)) != 0;
      for (std::size_t n = 0; n + step < words.size(); ++n)
        words[n] = select(skips, words[n + step], words[n]);
    }
    for (int n = 0; n < 4; ++n)
      words[n] = (((words[n + 1].as(u64) << 32) | words[n].as(u64)) >> ((shift & 3) * 8).as(u64)).as(u32);
    words.resize(4);
    return words;
  }

  /// Clears all past `left` bytes.
  static std::vector<val> cut_off(std::vector<val> words, val left) {
    for (int n = 0; n < 4; ++n) {
      const val kept = max(min(left - (std::int64_t{4} * n), 4), 0).as(u64) * 8;
      words[n] = words[n] & ((kept.like(1) << kept) - 1).as(u32);
    }
    return words;
  }

  /// A chunk at any address comes from the two aligned ones around it, unless those reach out of the matrix.
  void shift_chunks() {
    const val last_row = (out_.mapped(access_.rows().extent) - 1) * window_.row_stride;
    const val lowest = window_.matrix.at(min(last_row, 0), size_).bits_as(u64);
    const val highest =
        window_.matrix.at(max(last_row, 0) + out_.mapped(access_.columns().extent), size_).bits_as(u64);
    const shape own = access_.shape;
    if (access_.gathers || own.columns % chunk_ != 0) return shift_outer_chunks(lowest, highest);
    const val has_margin = out_.mapped(access_.columns().position) <=
                           out_.mapped(access_.columns().extent) - (own.columns + chunk_);
    const val end =
        window_.corner.at((window_.row_stride * (own.rows - 1)) + (own.columns + chunk_), size_).bits_as(u64);
    const val is_inner =
        (window_.first_column == 0) & (own.columns <= window_.end_column) & (0 <= window_.row_stride) &
        (lowest <= (window_.corner.bits_as(u64) & -chunk_bytes)) & (has_margin | (end <= highest));
    out_.when(is_inner, [&] { shift_inner_chunks(); }, [&] { shift_outer_chunks(lowest, highest); });
  }

  /// All columns lie in the matrix, and so do the aligned chunks around them.
  void shift_inner_chunks() {
    const gpu::run four{out_, u32, 4};
    const int across = access_.shape.columns / chunk_;
    const bool are_alike = copiers_.size % (across * chunk_) == 0;
    for_pieces(chunk_, std::clamp(copiers_.spare_registers / 10, 1, 8),
               [&](const std::vector<piece>& pieces) {
                 const auto shift_of = [&](const piece& p) {
                   return (are_alike ? pieces[0] : p).from.bits_as(u64).as(i32) & 15;
                 };
                 std::vector<std::vector<val>> words;
                 for (const piece& p : pieces) {
                   const val low = p.from.at(0 - shift_of(p), 1);
                   words.push_back(four.load_words(p.is_wanted, low));
                   std::ranges::copy(four.load_words(p.is_wanted, low.at(chunk_bytes)),
                                     std::back_inserter(words.back()));
                 }
                 for (std::size_t n = 0; n < pieces.size(); ++n)
                   four.store(pieces[n].is_in_tile, out_.pointer_to(place_of(pieces[n])),
                              shifted(words[n], shift_of(pieces[n])));
               });
  }

  void shift_outer_chunks(val lowest, val highest) {
    const gpu::run four{out_, u32, 4};
    for_pieces(
        chunk_, std::clamp(copiers_.spare_registers / 10, 1, 8), [&](const std::vector<piece>& pieces) {
          std::vector<std::vector<val>> words;
          std::vector<val> is_slow;
          for (const piece& p : pieces) {
            const val shift = p.from.bits_as(u64).as(i32) & 15;
            const val low = p.from.at(0 - shift, 1);
            const val is_needed =
                p.is_wanted & (0 < bytes_left(p)) & (window_.first_column < p.column.start + chunk_);
            const val is_safe = (window_.first_column <= p.column.start) & (lowest <= low.bits_as(u64)) &
                                (low.bits_as(u64) + (2 * chunk_bytes) <= highest);
            is_slow.push_back(is_needed & !is_safe);
            words.push_back(four.load_words(is_needed & is_safe, low));
            std::ranges::copy(four.load_words(is_needed & is_safe & (chunk_bytes < shift + bytes_left(p)),
                                              low.at(chunk_bytes)),
                              std::back_inserter(words.back()));
          }
          val is_any_slow = out_.truth(false);
          for (std::size_t n = 0; n < pieces.size(); ++n) {
            const piece& p = pieces[n];
            four.store(p.is_in_tile, out_.pointer_to(place_of(p)),
                       cut_off(shifted(words[n], p.from.bits_as(u64).as(i32) & 15), bytes_left(p)));
            is_any_slow = is_any_slow | is_slow[n];
          }
          out_.when(is_any_slow, [&] {
            for (std::size_t n = 0; n < pieces.size(); ++n)
              out_.when(is_slow[n], [&] { mend_chunk(pieces[n]); });
          });
        });
  }

  void mend_chunk(const piece& p) {
    out_.repeat(chunk_, 1, [&](val n) {
      out_.when(window_.has_column(p.column.start + n), [&] {
        out_.store(out_.pointer_to(place_of(p)).at(n, size_),
                   out_.load(access_.element, p.from.at(n, size_)));
      });
    });
  }

  thread_writer& out_;
  bool is_across_;
  tile_access access_;
  const std::optional<shared_value>& rows_;
  shared_value to_;
  team copiers_;
  window window_;
  int size_;
  int chunk_;
};

}  // namespace

void copy_by_threads(thread_writer& out, const tile_access& access, const std::optional<shared_value>& rows,
                     const placed_tile& to, team copiers, const std::function<void(bool)>& done) {
  tile_copy{out, access, rows, to, copiers}.run(done);
}

std::vector<val> engine_coordinates(thread_writer& out, const engine_access& engine) {
  // Past these, which keep its alignment, a tile lies outside any array of a small launch.
  constexpr std::int64_t lowest = -(1 << 20);
  std::vector<val> coordinates;
  for (const ir::value position : engine.source.positions)
    coordinates.push_back(max(min(out.mapped(position), small_limit), lowest).as(i32));
  return coordinates;
}

val suits_engine(thread_writer& out, const engine_access& engine, ir::type element) {
  if (engine.is_sure) return out.truth(true);
  return (out.mapped(engine.source.positions.front()) & ((chunk_bytes / ir::size_of(element)) - 1)) == 0;
}

void copy_by_engine(thread_writer& out, const tile_access& access, const engine_access& engine,
                    const placed_tile& to, val gate, std::optional<val> half) {
  const int rows = to.stored.rows / (half ? 2 : 1);
  const val first_row = half.value_or(out.integer(0)) * rows;
  std::vector<val> corner = engine_coordinates(out, engine);
  if (half) corner[1] = corner[1] + first_row;
  const val start = to.offset + (first_row * to.panel_bytes);
  for (int panel = 0; panel < to.panels(); ++panel) {
    for (int row = 0; row < rows; row += engine.box_rows) {
      std::vector operands{out.mapped(access.base),
                           out.address_of({start, (panel * to.panel_stride()) + (row * to.panel_bytes)}),
                           gate};
      operands.insert(operands.end(), corner.begin(), corner.end());
      operands[3] = operands[3] + (panel * to.panel_bytes / to.element_bytes());
      if (row != 0) operands[4] = operands[4] + row;
      out.intrinsic(
          {.kind = half ? intrinsic_kind::paired_load : intrinsic_kind::tensor_load, .detail = engine.map},
          {}, operands);
    }
  }
}

}  // namespace kerjit::jit::tiles::gpu
