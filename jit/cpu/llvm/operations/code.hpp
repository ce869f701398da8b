// Writes LLVM IR. It goes through LLVM's C interface, which is stable and quick to compile.
#pragma once

#include <llvm-c/Core.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/ir/operation.hpp"
#include "jit/cpu/isa.hpp"

namespace kerjit::jit::cpu {

class code;

/// An LLVM value, scalar or vector. Operations on it append instructions to its owner.
struct term {
  code* owner = nullptr;
  LLVMValueRef ref = nullptr;

  explicit operator bool() const { return ref != nullptr; }
  [[nodiscard]] LLVMTypeRef type() const { return LLVMTypeOf(ref); }
  [[nodiscard]] LLVMTypeRef element() const;
  [[nodiscard]] unsigned lanes() const;  ///< 0 for a scalar.
  [[nodiscard]] unsigned element_bits() const;
  [[nodiscard]] bool is_float() const;
  [[nodiscard]] bool is_constant() const { return LLVMIsConstant(ref) != 0; }
  [[nodiscard]] bool is_all_ones() const {
    return LLVMGetTypeKind(element()) == LLVMIntegerTypeKind && ref == LLVMConstAllOnes(type());
  }

  /// `t`, as a vector if this is one.
  [[nodiscard]] LLVMTypeRef with_element(LLVMTypeRef t) const;
  /// A constant of this type.
  [[nodiscard]] term like(std::int64_t n) const;
  [[nodiscard]] term like_real(double x) const;

  /// An LLVM conversion to elements of type `t`.
  [[nodiscard]] term to(LLVMOpcode conversion, LLVMTypeRef t) const;
  /// Extends or truncates integers.
  [[nodiscard]] term resized(unsigned bits, bool is_signed) const;
  [[nodiscard]] term as_bits() const;
  [[nodiscard]] term as_float() const;
};

/// Builds one function.
class code {
 public:
  code(LLVMValueRef function, const isa& set);
  code(const code&) = delete;
  code& operator=(const code&) = delete;
  ~code();

  [[nodiscard]] const isa& instruction_set() const { return isa_; }
  [[nodiscard]] bool has(isa_level level) const { return isa_.level >= level; }
  [[nodiscard]] LLVMBuilderRef builder() const { return builder_; }
  term wrap(LLVMValueRef ref) { return {this, ref}; }

  [[nodiscard]] LLVMTypeRef integer_type(unsigned bits) const { return LLVMIntTypeInContext(context_, bits); }
  [[nodiscard]] LLVMTypeRef float_type(unsigned bits) const;
  [[nodiscard]] LLVMTypeRef pointer_type() const { return LLVMPointerTypeInContext(context_, 0); }
  [[nodiscard]] LLVMTypeRef void_type() const { return LLVMVoidTypeInContext(context_); }
  /// The 16-bit floats are held as integers.
  [[nodiscard]] LLVMTypeRef type_of(ir::type t) const;

  term integer(unsigned bits, std::int64_t n);
  term integers(unsigned bits, std::span<const int> each);
  term zero(LLVMTypeRef t) { return wrap(LLVMConstNull(t)); }
  /// The address of a copy of `bytes` and a terminating zero, aligned for any element.
  term constant_bytes(std::string_view bytes);

  /// An intrinsic, given the types that its name leaves open.
  term intrinsic(std::string_view name, std::initializer_list<LLVMTypeRef> types,
                 std::span<const term> arguments);
  term intrinsic(std::string_view name, std::initializer_list<LLVMTypeRef> types,
                 std::initializer_list<term> arguments) {
    return intrinsic(name, types, std::span{arguments.begin(), arguments.size()});
  }
  /// A function of the C library or SLEEF, which for our purposes touches no memory.
  term call_pure(const std::string& name, std::span<const term> arguments);
  /// The value itself, through empty inline assembly, so that LLVM knows nothing of it.
  term opaque(term value, std::string_view constraints);
  term call(term callee, std::span<const term> arguments);

  /// Memory on the stack, for one value of this type.
  term slot(LLVMTypeRef t);
  term load(LLVMTypeRef t, term pointer, unsigned alignment = 0);
  term store(term value, term pointer, unsigned alignment = 0);

  LLVMBasicBlockRef new_block();
  [[nodiscard]] LLVMBasicBlockRef block() const { return LLVMGetInsertBlock(builder_); }
  void move_to(LLVMBasicBlockRef next);
  void jump(LLVMBasicBlockRef to) { LLVMBuildBr(builder_, to); }
  void branch(term condition, LLVMBasicBlockRef if_true, LLVMBasicBlockRef if_false);
  term phi(LLVMTypeRef t) { return wrap(LLVMBuildPhi(builder_, t, "")); }
  static void add_incoming(term phi, term value, LLVMBasicBlockRef from);

  /// Branches to the code of one of two functions, each of which gives a term, or an empty one.
  template <std::invocable Usual, std::invocable Rare>
  term choose(term condition, Usual usual, Rare rare) {
    LLVMBasicBlockRef usual_block = new_block();
    LLVMBasicBlockRef rare_block = new_block();
    LLVMBasicBlockRef after = new_block();
    branch(intrinsic("llvm.expect", {condition.type()}, {condition, condition.like(1)}), usual_block,
           rare_block);
    const auto arm = [&](LLVMBasicBlockRef& where, auto body) {
      move_to(where);
      const term result = body();
      where = block();
      jump(after);
      return result;
    };
    const term usual_result = arm(usual_block, usual);
    const term rare_result = arm(rare_block, rare);
    move_to(after);
    if (!usual_result) return {};
    const term merged = phi(usual_result.type());
    add_incoming(merged, usual_result, usual_block);
    add_incoming(merged, rare_result, rare_block);
    return merged;
  }

  /// Emits `body(i)` for i from 0 up to `count`, which is positive.
  template <std::invocable<term> Body>
  void repeat(term count, Body body) {
    LLVMBasicBlockRef before = block();
    LLVMBasicBlockRef head = new_block();
    LLVMBasicBlockRef after = new_block();
    jump(head);
    move_to(head);
    const term i = phi(count.type());
    add_incoming(i, count.like(0), before);
    body(i);
    const term next = wrap(LLVMBuildNSWAdd(builder_, i.ref, count.like(1).ref, ""));
    add_incoming(i, next, block());
    branch(wrap(LLVMBuildICmp(builder_, LLVMIntSLT, next.ref, count.ref, "")), head, after);
    move_to(after);
  }

 private:
  term call_pure(LLVMValueRef callee, std::span<const term> arguments);
  LLVMValueRef declare(const std::string& name, LLVMTypeRef signature);
  term call(LLVMTypeRef signature, LLVMValueRef callee, std::span<const term> arguments);

  const isa& isa_;
  LLVMValueRef function_;
  LLVMModuleRef module_;
  LLVMContextRef context_;
  LLVMBuilderRef builder_;
  LLVMBuilderRef slot_builder_;
};

/// An attribute of a function (`LLVMAttributeFunctionIndex`) or of its parameter `index - 1`.
LLVMAttributeRef attribute(LLVMValueRef near, std::string_view name, std::uint64_t value = 0);

/// Gives a vector, and a scalar when `lanes` is 0, as it is.
term splat(term value, unsigned lanes);
/// Takes LLVM's name for the instruction or the predicate. A scalar operand is repeated to match a vector.
term binary(std::string_view instruction, term a, term b);
term compare(std::string_view predicate, term a, term b);
term select(term condition, term a, term b);
/// An intrinsic whose operands and result have one type.
term apply(std::string_view intrinsic, std::initializer_list<term> operands);
/// `pointer + index * scale_bytes`, for a signed index.
term offset(term pointer, term index, std::uint64_t scale_bytes = 1);

inline term operator+(term a, term b) { return binary(a.is_float() ? "fadd" : "add", a, b); }
inline term operator-(term a, term b) { return binary(a.is_float() ? "fsub" : "sub", a, b); }
inline term operator*(term a, term b) { return binary(a.is_float() ? "fmul" : "mul", a, b); }
inline term operator/(term a, term b) { return binary("fdiv", a, b); }
inline term operator|(term a, term b) { return binary("or", a, b); }
inline term operator^(term a, term b) { return binary("xor", a, b); }
inline term operator~(term a) { return a ^ a.like(-1); }
inline term operator<<(term a, int count) { return binary("shl", a, a.like(count)); }
inline term operator>>(term a, int count) { return binary("lshr", a, a.like(count)); }
term operator&(term a, term b);
term operator-(term a);

}  // namespace kerjit::jit::cpu
