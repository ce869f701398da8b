#include "jit/cpu/llvm/operations/code.hpp"

#include <kerjit/dsl/parameter.hpp>
#include <kerjit/error.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace kerjit::jit::cpu {
namespace {

template <class Code>
struct named {
  std::string_view name;
  Code code;
};

constexpr auto instructions = std::to_array<named<LLVMOpcode>>({{"add", LLVMAdd},
                                                                {"sub", LLVMSub},
                                                                {"mul", LLVMMul},
                                                                {"fadd", LLVMFAdd},
                                                                {"fsub", LLVMFSub},
                                                                {"fmul", LLVMFMul},
                                                                {"fdiv", LLVMFDiv},
                                                                {"and", LLVMAnd},
                                                                {"or", LLVMOr},
                                                                {"xor", LLVMXor},
                                                                {"shl", LLVMShl},
                                                                {"lshr", LLVMLShr},
                                                                {"ashr", LLVMAShr},
                                                                {"sdiv", LLVMSDiv},
                                                                {"udiv", LLVMUDiv}});
constexpr auto integer_predicates = std::to_array<named<LLVMIntPredicate>>({{"eq", LLVMIntEQ},
                                                                            {"ne", LLVMIntNE},
                                                                            {"slt", LLVMIntSLT},
                                                                            {"sle", LLVMIntSLE},
                                                                            {"ult", LLVMIntULT},
                                                                            {"ule", LLVMIntULE}});
constexpr auto float_predicates = std::to_array<named<LLVMRealPredicate>>({{"oeq", LLVMRealOEQ},
                                                                           {"one", LLVMRealONE},
                                                                           {"une", LLVMRealUNE},
                                                                           {"olt", LLVMRealOLT},
                                                                           {"ole", LLVMRealOLE},
                                                                           {"uno", LLVMRealUNO}});

template <class Code, std::size_t N>
Code look_up(const std::array<named<Code>, N>& table, std::string_view name) {
  const auto* found = std::ranges::find(table, name, &named<Code>::name);
  if (found == table.end()) throw error{errc::internal, "LLVM has no '" + std::string{name} + "'"};
  return found->code;
}

void match_lanes(term& a, term& b) {
  if (a.lanes() < b.lanes()) a = splat(a, b.lanes());
  if (b.lanes() < a.lanes()) b = splat(b, a.lanes());
}

LLVMTypeRef signature_for(LLVMTypeRef result, std::span<const term> arguments) {
  std::vector<LLVMTypeRef> types;
  for (const term& argument : arguments) types.push_back(argument.type());
  return LLVMFunctionType(result, types.data(), types.size(), 0);
}

}  // namespace

LLVMTypeRef term::element() const { return lanes() != 0 ? LLVMGetElementType(type()) : type(); }
unsigned term::lanes() const {
  return LLVMGetTypeKind(type()) == LLVMVectorTypeKind ? LLVMGetVectorSize(type()) : 0;
}

unsigned term::element_bits() const {
  const LLVMTypeKind kind = LLVMGetTypeKind(element());
  if (kind == LLVMIntegerTypeKind) return LLVMGetIntTypeWidth(element());
  if (kind == LLVMHalfTypeKind) return 16;
  return kind == LLVMFloatTypeKind ? 32 : 64;
}

bool term::is_float() const {
  const LLVMTypeKind kind = LLVMGetTypeKind(element());
  return kind != LLVMIntegerTypeKind && kind != LLVMPointerTypeKind;
}

LLVMTypeRef term::with_element(LLVMTypeRef t) const { return lanes() != 0 ? LLVMVectorType(t, lanes()) : t; }
term term::like(std::int64_t n) const { return splat(owner->integer(element_bits(), n), lanes()); }
term term::like_real(double x) const { return splat(owner->wrap(LLVMConstReal(element(), x)), lanes()); }

term term::to(LLVMOpcode conversion, LLVMTypeRef t) const {
  return owner->wrap(LLVMBuildCast(owner->builder(), conversion, ref, with_element(t), ""));
}

term term::resized(unsigned bits, bool is_signed) const {
  return to(bits < element_bits() ? LLVMTrunc : is_signed ? LLVMSExt : LLVMZExt, owner->integer_type(bits));
}

term term::as_bits() const {
  return to(element() == owner->pointer_type() ? LLVMPtrToInt : LLVMBitCast,
            owner->integer_type(element_bits()));
}

term term::as_float() const { return to(LLVMBitCast, owner->float_type(element_bits())); }

code::code(LLVMValueRef function, const isa& set)
    : isa_{set},
      function_{function},
      module_{LLVMGetGlobalParent(function)},
      context_{LLVMGetModuleContext(module_)},
      builder_{LLVMCreateBuilderInContext(context_)},
      slot_builder_{LLVMCreateBuilderInContext(context_)} {
  LLVMPositionBuilderAtEnd(slot_builder_, new_block());
  LLVMPositionBuilderAtEnd(builder_, new_block());
  LLVMPositionBuilderBefore(slot_builder_, LLVMBuildBr(slot_builder_, block()));
}

code::~code() {
  LLVMDisposeBuilder(builder_);
  LLVMDisposeBuilder(slot_builder_);
}

LLVMTypeRef code::float_type(unsigned bits) const {
  if (bits == 16) return LLVMHalfTypeInContext(context_);
  return bits == 32 ? LLVMFloatTypeInContext(context_) : LLVMDoubleTypeInContext(context_);
}

LLVMTypeRef code::type_of(ir::type t) const {
  if (t == ir::type::pointer) return pointer_type();
  if (t == ir::type::f32 || t == ir::type::f64) return float_type(8 * size_of(t));
  return integer_type(t == ir::type::boolean ? 1 : 8 * size_of(t));
}

term code::integer(unsigned bits, std::int64_t n) {
  const std::uint64_t kept = bits < 64 ? (std::uint64_t{1} << bits) - 1 : ~std::uint64_t{0};
  return wrap(LLVMConstInt(integer_type(bits), static_cast<std::uint64_t>(n) & kept, bits >= 64 ? 1 : 0));
}

term code::integers(unsigned bits, std::span<const int> each) {
  std::vector<LLVMValueRef> elements;
  for (const int n : each) elements.push_back(integer(bits, n).ref);
  return wrap(LLVMConstVector(elements.data(), elements.size()));
}

term code::constant_bytes(std::string_view bytes) {
  LLVMValueRef contents = LLVMConstStringInContext2(context_, bytes.data(), bytes.size(), 0);
  LLVMValueRef global = LLVMAddGlobal(module_, LLVMTypeOf(contents), "bytes");
  LLVMSetInitializer(global, contents);
  LLVMSetGlobalConstant(global, 1);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetAlignment(global, ir::max_alignment);
  return wrap(global);
}

term code::call(LLVMTypeRef signature, LLVMValueRef callee, std::span<const term> arguments) {
  std::vector<LLVMValueRef> refs;
  for (const term& argument : arguments) refs.push_back(argument.ref);
  return wrap(LLVMBuildCall2(builder_, signature, callee, refs.data(), refs.size(), ""));
}

term code::intrinsic(std::string_view name, std::initializer_list<LLVMTypeRef> types,
                     std::span<const term> arguments) {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  if (id == 0) throw error{errc::internal, "LLVM has no '" + std::string{name} + "'"};
  std::vector<LLVMTypeRef> overloads{types};
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size());
  return call(LLVMGlobalGetValueType(callee), callee, arguments);
}

LLVMValueRef code::declare(const std::string& name, LLVMTypeRef signature) {
  LLVMValueRef known = LLVMGetNamedFunction(module_, name.c_str());
  return known != nullptr ? known : LLVMAddFunction(module_, name.c_str(), signature);
}

term code::call_pure(const std::string& name, std::span<const term> arguments) {
  return call_pure(declare(name, signature_for(arguments[0].type(), arguments)), arguments);
}

term code::opaque(term value, std::string_view constraints) {
  const std::span<const term> arguments{&value, 1};
  return call_pure(LLVMGetInlineAsm(signature_for(value.type(), arguments), "", 0, constraints.data(),
                                    constraints.size(), 0, 0, LLVMInlineAsmDialectATT, 0),
                   arguments);
}

term code::call_pure(LLVMValueRef callee, std::span<const term> arguments) {
  const term result = call(signature_for(arguments[0].type(), arguments), callee, arguments);
  for (const std::string_view promise : {"memory", "nounwind", "willreturn"}) {
    LLVMAddCallSiteAttribute(result.ref, LLVMAttributeFunctionIndex, attribute(function_, promise));
  }
  return result;
}

term code::call(term callee, std::span<const term> arguments) {
  return call(signature_for(void_type(), arguments), callee.ref, arguments);
}

term code::slot(LLVMTypeRef t) { return wrap(LLVMBuildAlloca(slot_builder_, t, "")); }

term code::load(LLVMTypeRef t, term pointer, unsigned alignment) {
  const term loaded = wrap(LLVMBuildLoad2(builder_, t, pointer.ref, ""));
  if (alignment != 0) LLVMSetAlignment(loaded.ref, alignment);
  return loaded;
}

term code::store(term value, term pointer, unsigned alignment) {
  const term stored = wrap(LLVMBuildStore(builder_, value.ref, pointer.ref));
  if (alignment != 0) LLVMSetAlignment(stored.ref, alignment);
  return stored;
}

LLVMBasicBlockRef code::new_block() { return LLVMAppendBasicBlockInContext(context_, function_, ""); }

void code::move_to(LLVMBasicBlockRef next) {
  LLVMMoveBasicBlockAfter(next, block());
  LLVMPositionBuilderAtEnd(builder_, next);
}

void code::branch(term condition, LLVMBasicBlockRef if_true, LLVMBasicBlockRef if_false) {
  LLVMBuildCondBr(builder_, condition.ref, if_true, if_false);
}

void code::add_incoming(term phi, term value, LLVMBasicBlockRef from) {
  LLVMAddIncoming(phi.ref, &value.ref, &from, 1);
}

LLVMAttributeRef attribute(LLVMValueRef near, std::string_view name, std::uint64_t value) {
  return LLVMCreateEnumAttribute(LLVMGetTypeContext(LLVMTypeOf(near)),
                                 LLVMGetEnumAttributeKindForName(name.data(), name.size()), value);
}

term splat(term value, unsigned lanes) {
  if (lanes == 0 || value.lanes() != 0) return value;
  code& c = *value.owner;
  if (value.is_constant()) {
    std::vector copies(lanes, value.ref);
    return c.wrap(LLVMConstVector(copies.data(), lanes));
  }
  LLVMValueRef unset = LLVMGetPoison(LLVMVectorType(value.type(), lanes));
  LLVMValueRef first = LLVMBuildInsertElement(c.builder(), unset, value.ref, c.integer(64, 0).ref, "");
  LLVMValueRef zeros = LLVMConstNull(LLVMVectorType(c.integer_type(32), lanes));
  return c.wrap(LLVMBuildShuffleVector(c.builder(), first, unset, zeros, ""));
}

term binary(std::string_view instruction, term a, term b) {
  match_lanes(a, b);
  return a.owner->wrap(
      LLVMBuildBinOp(a.owner->builder(), look_up(instructions, instruction), a.ref, b.ref, ""));
}

term compare(std::string_view predicate, term a, term b) {
  match_lanes(a, b);
  LLVMBuilderRef builder = a.owner->builder();
  return a.owner->wrap(
      a.is_float() ? LLVMBuildFCmp(builder, look_up(float_predicates, predicate), a.ref, b.ref, "")
                   : LLVMBuildICmp(builder, look_up(integer_predicates, predicate), a.ref, b.ref, ""));
}

term select(term condition, term a, term b) {
  if (condition.lanes() != 0) match_lanes(a, condition);
  match_lanes(a, b);
  return condition.is_all_ones()
             ? a
             : a.owner->wrap(LLVMBuildSelect(a.owner->builder(), condition.ref, a.ref, b.ref, ""));
}

term apply(std::string_view intrinsic, std::initializer_list<term> operands) {
  return operands.begin()->owner->intrinsic(intrinsic, {operands.begin()->type()}, operands);
}

term offset(term pointer, term index, std::uint64_t scale_bytes) {
  code& c = *pointer.owner;
  LLVMTypeRef step = scale_bytes == 1 ? c.integer_type(8) : LLVMArrayType2(c.integer_type(8), scale_bytes);
  return c.wrap(LLVMBuildGEP2(c.builder(), step, pointer.ref, &index.ref, 1, ""));
}

term operator&(term a, term b) {
  match_lanes(a, b);
  if (a.is_all_ones()) return b;
  return b.is_all_ones() ? a : binary("and", a, b);
}

term operator-(term a) {
  return a.is_float() ? a.owner->wrap(LLVMBuildFNeg(a.owner->builder(), a.ref, "")) : a.like(0) - a;
}

}  // namespace kerjit::jit::cpu
