// What the DSL's templates call in the compiled library. Each function acts on the kernel that the calling
// thread is tracing, and throws errc::invalid if there is none or a value is used where it does not exist.
#pragma once

#include <kerjit/dsl/opcode.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

/// As a default argument, the caller's file and line.
#define KJ_HERE ::kerjit::detail::site::current()

namespace kerjit::detail {

struct site {
  static site current(const char* name = __builtin_FILE(), int number = __builtin_LINE()) {
    return {name, number};
  }

  const char* file;
  int line;
};

/// Names a node of the expression graph: a value, a variable or a place in memory. As an operand it stands
/// for what that holds at the time of the call.
struct handle {
  std::uint32_t node = 0;
  std::uint32_t trace = 0;
  std::uint32_t identity =
      0;  ///< Of the object: the same in every run of the lambda, whatever it is assigned.
};

/// std::span, without its header's weight.
template <class T>
struct list {
  T* first = nullptr;
  std::size_t size = 0;

  [[nodiscard]] T* begin() const { return first; }
  [[nodiscard]] T* end() const { return first + size; }
};

/// Where the scalars of a new object come from.
struct initializer {
  enum class kind : std::uint8_t { zero, unset, host_bytes, argument, specialization, formal, memory };

  initializer::kind from = kind::zero;
  cache_hint hint = cache_hint::none;
  std::uint32_t alignment = 1;  ///< Of the whole object in memory.
  std::int64_t offset = 0;
  handle address{};
  const void* bytes = nullptr;

  [[nodiscard]] initializer at(std::size_t member_offset) const {
    initializer member = *this;
    member.offset += static_cast<std::int64_t>(member_offset);
    return member;
  }
};

/// Attributes what is traced next to this line, unless it is one of kerjit's own.
void locate(site where);

ir::type type_held(const handle& object);
handle literal(ir::type type, std::uint64_t bits);
handle bind(const initializer& from, ir::type type);
initializer parameter_initializer(std::size_t parameter);
initializer memory_initializer(handle address, std::size_t alignment, cache_hint hint = cache_hint::none);

/// Where an array lies: in the storage that its source names, or else in private memory that has to be
/// filled.
struct array_home {
  initializer place;
  bool is_filled;
};
/// An argument's array has one home, however often it is declared.
array_home home_of_array(const initializer& from, std::size_t size_bytes, std::size_t alignment);

/// A new value that equals what `from` holds now.
handle copy(const handle& from, site where);
void assign(handle& target, handle value);
handle convert(ir::type type, const handle& value);
/// With `in_memory_only`, a local variable is refused instead of being moved to private memory.
handle address_of(const handle& object, bool in_memory_only = false);

/// A KJ_SCALAR operation on operands converted to `type`, which may be any number type.
handle compute(ir::opcode op, ir::type type, std::initializer_list<handle> operands,
               std::uint64_t immediate = 0);
/// Any other operation. One that has an effect is a statement, and keeps its place in the program.
handle emit(ir::opcode op, ir::type type, std::initializer_list<handle> operands = {},
            std::uint64_t immediate = 0);
handle emit(ir::opcode op, ir::type type, list<const handle> operands, std::uint64_t immediate);
/// Likewise, with a string whose index joins the immediate.
handle emit_with_text(ir::opcode op, ir::type type, list<const handle> operands, std::string_view text,
                      std::uint64_t immediate = 0);

/// `base + index * stride_bytes`. `bound` is the number of elements, or null if unknown.
handle element_address(const handle& base, handle index, std::size_t stride_bytes, const handle* bound);
/// `base + index * stride * element_bytes`, for an index below `bound`.
handle strided_address(handle base, handle index, handle stride, handle bound, std::size_t element_bytes);
/// `base + offset * element_bytes`, the start of `count` elements that lie among the `bound` at `base`.
handle part_address(handle base, handle offset, handle count, handle bound, std::size_t element_bytes);
handle scratch_address();
/// `op` is private_memory or local_memory.
handle allocate(ir::opcode op, handle count, std::size_t element_bytes, std::size_t alignment);
/// Private memory that outlasts the current block, until the kernel or the call of the function ends.
handle allocate_lasting(std::size_t size_bytes, std::size_t alignment);
/// Reads the bytes of one list of like scalars as another.
void repack(list<const handle> from, ir::type to, list<handle> results);

/// Host storage that lives as long as the trace, for the objects that `a[i]` refers to.
void* trace_storage(std::size_t size_bytes, std::size_t alignment);

/// Of the kernel being traced; 0 inside a function.
std::size_t kernel_rank();
/// Whether what is traced now can run more than once per item.
bool may_repeat();

[[noreturn]] void refuse(std::string_view problem);

/// Whether what is being traced is a kernel with that property.
bool has_fast_math();

}  // namespace kerjit::detail
