#include "tests/unit/runtime/cuda/nvrtc/pretended_nvrtc.hpp"

#include <algorithm>
#include <array>
#include <string>

kerjit::test::pretended_nvrtc kerjit_pretended_nvrtc;

namespace {

constexpr std::array architectures{75, 80, 90};

template <class Action>
nvrtcResult unless_it_fails(const char* name, Action action) {
  auto& state = kerjit_pretended_nvrtc;
  if (state.calls_until_failure-- == 1) {
    state.failed_call = name;
    return state.failure;
  }
  action();
  return NVRTC_SUCCESS;
}

const std::string& canonical_of(nvrtcProgram program) { return *reinterpret_cast<std::string*>(program); }

nvrtcResult give_size(const char* name, nvrtcProgram program, std::size_t* size) {
  return unless_it_fails(name, [&] { *size = canonical_of(program).size() + 1; });
}

nvrtcResult give_text(const char* name, nvrtcProgram program, char* text) {
  return unless_it_fails(
      name, [&] { std::copy_n(canonical_of(program).c_str(), canonical_of(program).size() + 1, text); });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "a planted failure"; }

nvrtcResult nvrtcVersion(int* major, int* minor) {
  return unless_it_fails(__func__, [&] {
    *major = kerjit_pretended_nvrtc.major;
    *minor = 0;
  });
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  return unless_it_fails(__func__, [&] { *count = architectures.size(); });
}

nvrtcResult nvrtcGetSupportedArchs(int* all) {
  return unless_it_fails(__func__, [&] { std::ranges::copy(architectures, all); });
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/, int /*count*/,
                               const char* const* /*headers*/, const char* const* /*header_names*/) {
  return unless_it_fails(__func__, [&] {
    *program = reinterpret_cast<nvrtcProgram>(new std::string{source});
    ++kerjit_pretended_nvrtc.live_programs;
  });
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete &canonical_of(*program);
  --kerjit_pretended_nvrtc.live_programs;
  return unless_it_fails(__func__, [] {});
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram /*program*/, int /*count*/, const char* const* /*options*/) {
  return unless_it_fails(__func__, [] {});
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return give_size(__func__, program, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return give_text(__func__, program, log); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return give_size(__func__, program, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* code) { return give_text(__func__, program, code); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) {
  return give_size(__func__, program, size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* code) { return give_text(__func__, program, code); }
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
