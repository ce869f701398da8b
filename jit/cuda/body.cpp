#include "jit/cuda/body.hpp"

#include <fmt/format.h>
#include <kerjit/error.hpp>

#include <array>
#include <iterator>
#include <utility>
#include <vector>

#include "jit/analysis/gpu/pieces.hpp"
#include "jit/cuda/expressions.hpp"
#include "jit/cuda/intrinsics.hpp"
#include "jit/cuda/memory.hpp"
#include "jit/cuda/miscompiles.hpp"
#include "jit/cuda/piece_interfaces.hpp"
#include "support/words.hpp"

namespace kerjit::jit::cuda {
namespace {

using ir::opcode;
using ir::value;

constexpr std::string_view components = "xyzw";
/// Deeper blocks are not indented further, so that the text stays linear in the kernel.
constexpr std::size_t max_indent = 24;

/// What was being written when a piece began.
struct caller {
  value piece;
  std::string text;
  std::size_t depth;
};

class body_writer {
 public:
  body_writer(const ir::function& f, std::string_view symbol, int arch, bool line_info)
      : f_{f},
        symbol_{symbol},
        arch_{arch},
        line_info_{line_info},
        pointers_{f},
        regions_{f},
        interfaces_{find_piece_interfaces(f, regions_)},
        needs_label_(f.size()) {}

  kernel_body run() && {
    for (const value v : f_.values()) {
      if (line_info_ && f_[v].location != 0) place_ = &f_.locations[f_[v].location];
      operands_.clear();
      for (const value operand : f_.operands(v)) operands_.push_back(name(operand));
      write(v);
    }
    return {std::move(pieces_), std::move(text_)};
  }

 private:
  [[nodiscard]] std::string name(value v) const {
    const ir::instruction& in = f_[v];
    if (in.op == opcode::constant) return literal(in.type, in.immediate);
    if (in.op == opcode::argument && callers_.empty())
      return "in." + argument_name(f_.metadata, in.immediate);
    if (in.op == opcode::extract) {
      const value all = f_.operand(v, 0);
      return f_[all].op == opcode::load ? fmt::format("v{}.{}", all, components[in.immediate])
                                        : fmt::format("v{}_{}", all, in.immediate);
    }
    return fmt::format("{}{}", in.op == opcode::variable ? "var" : "v", v);
  }

  void line(std::string_view statement) {
    if (place_ != nullptr) text_ += line_directive(*place_);
    text_.append(2 * std::min(depth_, max_indent), ' ');
    text_ += statement;
    text_ += '\n';
  }
  template <class First, class... Rest>
  void line(fmt::format_string<First, Rest...> pattern, First&& first, Rest&&... rest) {
    line(fmt::format(pattern, std::forward<First>(first), std::forward<Rest>(rest)...));
  }
  /// Not `const`: NVRTC would try to evaluate each integer, back through all those that it is made of.
  void define(value v, std::string_view expression) {
    line("{} {} = {};", ir::name_of(f_[v].type), name(v), expression);
  }
  void open(std::string_view header) {
    line(header);
    ++depth_;
  }
  void close(std::string_view footer) {
    --depth_;
    line(footer);
  }

  void write(value v) {
    const ir::instruction& in = f_[v];
    const std::vector<std::string>& x = operands_;
    const auto operand_type = [&](std::size_t n) { return f_[f_.operand(v, n)].type; };
    const auto axis = [&] { return components[in.immediate]; };
    const auto access = [&] { return named_instruction{in, ir::moved_type(f_, v), name(v), x}; };
    const auto space = [&] { return pointers_.of[f_.operand(v, 0)].space; };
    switch (in.op) {
#define KJ_SCALAR(name, ...) case opcode::name:
#include <kerjit/dsl/operations.def>
      return define(v, scalar(v));
      case opcode::constant:
      case opcode::argument:
      case opcode::extract: return;
      case opcode::cast: return define(v, conversion(operand_type(0), in.type, x[0]));
      case opcode::bit_cast: return define(v, reinterpretation(operand_type(0), in.type, x[0]));
      case opcode::select: return define(v, fmt::format("{} ? {} : {}", x[0], x[1], x[2]));
      case opcode::variable: return line("{} {};", ir::name_of(in.type), name(v));
      case opcode::read: return define(v, x[0]);
      case opcode::write: return line("{} = {};", x[0], x[1]);

      case opcode::if_: return open(fmt::format("if ({}) {{", x[0]));
      case opcode::else_: --depth_; return open("} else {");
      case opcode::loop: return open_loop(v);
      case opcode::block: return is_piece(in) ? open_piece(v) : open("{");
      case opcode::end: return close_region(v);
      case opcode::leave: return leave(f_.operand(v, 0));
      case opcode::return_:
        return line(callers_.empty() ? "return;" : R"(asm volatile("exit;" ::: "memory"); return 0;)");

      case opcode::address: return define(v, address(v));
      case opcode::assume_aligned:
        return define(v, fmt::format("(ptr)__builtin_assume_aligned({}, {})", x[0], in.immediate));
      case opcode::load: return line(load_statement(access(), space()));
      case opcode::store: return line(store_statement(access(), space()));
      case opcode::local_memory: return declare_local_memory(v);
      case opcode::private_memory: return line("__align__({}) char {}[{}];", in.immediate, name(v), x[0]);
      case opcode::dynamic_memory:
        return define(v, fmt::format("{} + {}", dynamic_name(), launcher_bytes(f_.metadata)));
      case opcode::table: return define(v, "(ptr)" + table_name(symbol_, in.immediate));
      case opcode::argument_memory:
        return define(v, "(ptr)&" + (in.immediate == 0 ? "in" : tensor_map_name(in.immediate - 1)));
      case opcode::peer_address:
        return define_by_ptx(v, x[0],
                             fmt::format(R"("mapa.u64 %0, %0, %1;" : "+l"({}) : "r"({}))", name(v), x[1]));

      case opcode::atomic_load:
      case opcode::atomic_store:
      case opcode::atomic_exchange:
      case opcode::atomic_add:
      case opcode::atomic_min:
      case opcode::atomic_max:
      case opcode::atomic_and:
      case opcode::atomic_or:
      case opcode::atomic_xor:
      case opcode::atomic_cas:
        for (const std::string& statement : atomic_statements(access(), space(), arch_)) line(statement);
        return;
      case opcode::fence: return line(fence_statement(in.as<ir::access>(), arch_));

      case opcode::local_id: return define(v, fmt::format("threadIdx.{}", axis()));
      case opcode::local_size: return define(v, fmt::format("blockDim.{}", axis()));
      case opcode::group_id: return define(v, fmt::format("blockIdx.{}", axis()));
      case opcode::group_count: return define(v, fmt::format("gridDim.{}", axis()));
      case opcode::cluster_size:
        return define_by_ptx(
            v, "1", fmt::format(R"("mov.u32 %0, %%cluster_nctaid.{};" : "=r"({}))", axis(), name(v)));
      case opcode::lane: return define(v, fmt::format("{} % 32", linear_local_id()));
      case opcode::sub_group_id: return define(v, fmt::format("{} / 32", linear_local_id()));

      case opcode::barrier: return line(barrier_statement(static_cast<memory_scope>(in.immediate), arch_));
      case opcode::shuffle: return define(v, shuffle(v));
      case opcode::ballot: return define(v, fmt::format("__ballot_sync(~0U, {})", x[0]));
      case opcode::subword: return subword(v);
      case opcode::match: return define(v, fmt::format("__match_any_sync(~0U, {})", x[0]));
      case opcode::prefetch: return line(R"(asm volatile("prefetch.L2 [%0];" :: "l"({}) : "memory");)", x[0]);
      case opcode::shared_address: return define(v, fmt::format("__cvta_generic_to_shared({})", x[0]));
      case opcode::inline_ptx:
      case opcode::pure_ptx: return inline_ptx(v);
      case opcode::intrinsic: return intrinsic(v);
      case opcode::wait_for_predecessor: return line(R"(asm volatile("griddepcontrol.wait;" ::: "memory");)");
      case opcode::release_dependents: return line(R"(asm volatile("griddepcontrol.launch_dependents;");)");
      case opcode::print:
      case opcode::notify:
#define KJ_ABSTRACT(name, ...) case opcode::name:
#define KJ_PLANNED(name, ...) case opcode::name:
#include <kerjit/dsl/operations.def>
        break;
    }
    throw error{errc::internal, fmt::format("{} was not lowered", ir::describe(in.op).name)};
  }

  [[nodiscard]] std::string scalar(value v) const {
    const std::optional<value> negated = negated_by(f_, v);
    return negated ? fmt::format("kj_negate({})", name(*negated)) : scalar_expression(f_, v, operands_);
  }

  void open_loop(value v) {
    if (!operands_.empty()) line("#pragma unroll {}", operands_[0] == "0" ? "" : operands_[0]);
    loops_.push_back(v);
    open("for (;;) {");
  }

  void open_piece(value v) { callers_.push_back({v, std::exchange(text_, ""), std::exchange(depth_, 1)}); }

  /// A piece returns 0, or one more than the position of the region that it leaves.
  void close_piece() {
    const value start = callers_.back().piece;
    const piece_interface& interface = interfaces_.at(start);
    const std::string function = piece_prefix(symbol_) + std::to_string(start);
    std::vector<std::string> words;
    for (const value v : interface.parameters)
      words.push_back(fmt::format("{} {}", ir::name_of(f_[v].type), name(v)));
    pieces_ += fmt::format("static __device__ __noinline__ int {}({}) {{\n{}  return 0;\n}}\n", function,
                           fmt::join(words, ", "), text_);
    text_ = std::move(callers_.back().text);
    depth_ = callers_.back().depth;
    callers_.pop_back();

    words.clear();
    for (const value v : interface.parameters) words.push_back(name(v));
    line("int v{} = {}({});", start, function, fmt::join(words, ", "));
    for (const value region : interface.exits) {
      open(fmt::format("if (v{} == {}) {{", start, region + 1));
      leave(region);
      close("}");
    }
  }

  void close_region(value end) {
    if (!callers_.empty() && regions_.end[callers_.back().piece] == end) {
      close_piece();
      return;
    }
    if (!loops_.empty() && regions_.end[loops_.back()] == end) loops_.pop_back();
    close(needs_label_[end] ? fmt::format("}} end{}:;", end) : "}");
  }

  void leave(value region) {
    if (!callers_.empty() && region < callers_.back().piece) {
      line("return {};", region + 1);
      return;
    }
    if (!loops_.empty() && loops_.back() == region) {
      line("break;");
      return;
    }
    needs_label_[regions_.end[region]] = true;
    line("goto end{};", regions_.end[region]);
  }

  [[nodiscard]] std::string address(value v) const {
    const std::uint64_t stride = f_[v].immediate;
    if (stride == 1) return fmt::format("{} + {}", operands_[0], operands_[1]);
    // As an array's element, the address is known to be aligned and not to wrap.
    return fmt::format("(ptr)((char(*)[{}]){} + {})", stride, operands_[0], operands_[1]);
  }

  [[nodiscard]] std::string_view dynamic_name() const {
    return f_.metadata.local_alignment != 0 ? "kj_panels" : "kj_dynamic";
  }

  void declare_local_memory(value v) {
    const std::uint64_t alignment = f_[v].immediate;
    if (launcher_bytes(f_.metadata) == 0) {
      line("__shared__ __align__({}) char {}[{}];", alignment, name(v), operands_[0]);
      return;
    }
    local_bytes_ = ir::round_up(local_bytes_, alignment);
    define(v, fmt::format("{} + {}", dynamic_name(), local_bytes_));
    local_bytes_ += f_[f_.operand(v, 0)].immediate;
  }

  /// For what only a device with clusters has to ask; elsewhere `alone` is the answer.
  void define_by_ptx(value v, std::string_view alone, std::string_view instruction) {
    line("{} {} = {};", ir::name_of(f_[v].type), name(v), alone);
    if (arch_ >= 90) line("asm({});", instruction);
  }

  [[nodiscard]] std::string_view linear_local_id() const {
    constexpr std::array by_rank{"threadIdx.x", "(threadIdx.y * blockDim.x + threadIdx.x)",
                                 "((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x)"};
    return by_rank.at(f_.metadata.rank - 1);
  }

  /// Lanes that are absent or have returned may be named in the mask.
  [[nodiscard]] std::string shuffle(value v) const {
    const value source = f_.operand(v, 1);
    if (f_[source].op == opcode::bit_xor && f_[f_.operand(source, 0)].op == opcode::lane) {
      return fmt::format("__shfl_xor_sync(~0U, {}, {})", operands_[0], name(f_.operand(source, 1)));
    }
    return fmt::format("__shfl_sync(~0U, {}, {})", operands_[0], operands_[1]);
  }

  void subword(value v) {
    line("u32 {};", name(v));
    line(R"(asm("{}" : "=r"({}) : "r"({}));)", subword_ptx(static_cast<ir::extension>(f_[v].immediate)),
         name(v), fmt::to_string(fmt::join(operands_, R"(), "r"()")));
  }

  void intrinsic(value v) {
    const auto what = f_[v].as<ir::intrinsic>();
    for (std::uint32_t n = 0; n < what.outputs; ++n) {
      const std::string first = std::exchange(operands_[n], fmt::format("v{}_{}", v, n));
      line("{} {}{};", ir::name_of(f_[f_.operand(v, n)].type), operands_[n],
           what.accumulates() ? " = " + first : "");
    }
    line(intrinsic_statement(f_, v, operands_, symbol_, arch_));
  }

  void inline_ptx(value v) {
    const auto statement = f_[v].as<ir::assembly>();
    std::vector<std::string> outputs;
    std::vector<std::string> inputs;
    for (std::uint32_t n = 0; n < operands_.size(); ++n) {
      const ir::type t = f_[f_.operand(v, n)].type;
      if (n < statement.outputs) {
        line("{} v{}_{} = {};", ir::name_of(t), v, n, operands_[n]);
        outputs.push_back(fmt::format(R"("+{}"(v{}_{}))", register_class(t), v, n));
      } else {
        inputs.push_back(fmt::format(R"("{}"(({}){}))", register_class(t), ir::name_of(t), operands_[n]));
      }
    }
    const bool is_pure = f_[v].op == opcode::pure_ptx;
    line("asm{}({} : {} : {}{});", is_pure ? "" : " volatile", support::quote(f_.strings[statement.text]),
         fmt::join(outputs, ", "), fmt::join(inputs, ", "), is_pure ? "" : R"( : "memory")");
  }

  const ir::function& f_;
  std::string_view symbol_;
  int arch_;
  bool line_info_;
  const ir::location* place_ = nullptr;  ///< The user's line, if it is to be shown.
  origins pointers_;
  ir::region_map regions_;
  std::map<value, piece_interface> interfaces_;
  std::vector<caller> callers_;  ///< One for each open piece.
  std::string pieces_;
  std::vector<bool> needs_label_;
  std::vector<value> loops_;
  std::vector<std::string> operands_;
  std::uint64_t local_bytes_ = 0;
  std::size_t depth_ = 1;
  std::string text_;
};

}  // namespace

std::uint64_t launcher_bytes(const ir::metadata& metadata) {
  constexpr std::uint64_t max_static_shared_bytes = 48UL << 10;
  const std::uint64_t padded = ir::round_up(metadata.static_local_bytes, ir::local_alignment_of(metadata));
  return padded > max_static_shared_bytes ? padded : 0;
}

std::string argument_name(const ir::metadata& kernel, std::uint64_t offset) {
  using values = ir::launch_values;
  if (const ir::parameter* p = ir::parameter_around(kernel, offset)) {
    const std::ptrdiff_t index = p - kernel.parameters.data();
    const std::uint64_t inside = offset - p->offset;
    const bool is_bytes = p->kind == ir::parameter_kind::value || p->kind == ir::parameter_kind::constant;
    if (inside == 0) return fmt::format("p{}", index);
    return !is_bytes && inside == offsetof(ir::span_argument, size) ? fmt::format("p{}_size", index)
                                                                    : fmt::format("p{}_at{}", index, inside);
  }
  if (offset < offsetof(values, fault_record) && offset % 8 == 0) {
    return fmt::format("{}_{}", offset < offsetof(values, global_offset) ? "size" : "offset",
                       components[offset / 8 % 3]);
  }
  if (offset == offsetof(values, wait_mask)) return "wait_mask";
  if (offset == offsetof(values, release_early)) return "release_early";
  if (offset == offsetof(values, skew)) return "skew";
  return fmt::format("launch_at{}", offset);
}

std::string line_directive(const ir::location& place) {
  return fmt::format("#line {} {}\n", place.line, support::quote(place.file));
}

std::string table_name(std::string_view symbol, std::uint64_t string_index) {
  return fmt::format("{}_table{}", symbol, string_index);
}

std::string piece_prefix(std::string_view symbol) { return fmt::format("{}_piece", symbol); }

kernel_body emit_body(const ir::function& f, std::string_view symbol, int arch, bool line_info) {
  return body_writer{f, symbol, arch, line_info}.run();
}

}  // namespace kerjit::jit::cuda
