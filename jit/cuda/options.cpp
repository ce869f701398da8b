#include "jit/cuda/options.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "jit/analysis/gpu/pieces.hpp"

namespace kerjit::jit::cuda {
namespace {

struct option_spelling {
  bool program_options::* member;
  std::string_view text;
  int first_major_version = 0;
};

constexpr std::array option_spellings{
    option_spelling{&program_options::line_info, "--generate-line-info"},
    option_spelling{&program_options::streaming, "--Ofast-compile=mid", 13},
    option_spelling{&program_options::pieces, "--ptxas-options=-cloning=no"}};

}  // namespace

program_options program_options::of(std::span<const compile_input> inputs) {
  program_options options{.streaming = true};
  for (const compile_input& input : inputs) {
    options.line_info |= input.line_info && input.lowered->locations.size() > 1;
    options.pieces |= has_pieces(*input.lowered);
    options.streaming &= input.facts.coarsening == coarsening::packed && !options.pieces;
  }
  return options;
}

program_options program_options::in(std::span<const std::string> command_line) {
  program_options options;
  for (const option_spelling& each : option_spellings)
    options.*each.member = std::ranges::count(command_line, each.text) != 0;
  return options;
}

std::vector<std::string> program_options::command_line(int nvrtc_major_version) const {
  std::vector<std::string> words;
  for (const option_spelling& each : option_spellings) {
    if (this->*each.member && nvrtc_major_version >= each.first_major_version) words.emplace_back(each.text);
  }
  return words;
}

}  // namespace kerjit::jit::cuda
