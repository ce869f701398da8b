#include "tests/cache/cache_fixture.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/print.hpp"
#include "jit/cache/key.hpp"
#include "jit/engine/compile_together.hpp"
#include "jit/passes/canonicalize.hpp"

namespace kerjit::cache_test {
namespace {

jit::request request_for(const ir::function& f, jit::variant variant) {
  return {std::make_shared<const jit::canonical_kernel>(jit::canonicalize(f)), std::move(variant),
          jit::target::cuda(90)};
}

}  // namespace

ir::function adding_function(const std::string& name, int addend, bool with_constant) {
  using enum ir::type;
  ir::builder b;
  ir::metadata& metadata = b.result.metadata;
  const auto add_parameter = [&](ir::parameter_kind kind, std::uint32_t size_bytes, std::uint32_t room) {
    metadata.parameters.push_back({kind, metadata.argument_bytes, size_bytes, 4, 4});
    metadata.argument_bytes += room;
    return metadata.parameters.back().offset;
  };
  metadata.name = name;
  const ir::value out = b.argument(pointer, add_parameter(ir::parameter_kind::span, 16, 16));
  const ir::value i = b.emit(ir::opcode::global_id, i64);
  ir::value sum = b.apply_number(ir::opcode::add, b.cast(i32, i), addend);
  if (with_constant) {
    const std::uint32_t offset = add_parameter(ir::parameter_kind::constant, 4, 8);
    sum = b.apply(ir::opcode::add, sum, b.emit(ir::opcode::specialization, i32, {}, offset));
  }
  const ir::value element = b.emit(ir::opcode::address, pointer, {out, i}, 4);
  b.emit(ir::opcode::store, none, {element, sum}, ir::encode(ir::access{.alignment = 4}));
  return std::move(b.result);
}

jit::request adding(const std::string& name, int addend, jit::launch_facts facts) {
  return request_for(adding_function(name, addend), {facts, {}});
}

jit::request adding_constant(const std::string& name, int value) {
  const auto bytes = std::as_bytes(std::span{&value, 1});
  return request_for(adding_function(name, 1, true), {{}, {bytes.begin(), bytes.end()}});
}

std::vector<jit::request> many_kernels(int count) {
  std::vector<jit::request> requests;
  for (int k = 0; k < count; ++k) requests.push_back(adding("add" + std::to_string(k), k));
  return requests;
}

cache::digest key_of(const jit::request& r) {
  return cache::key_of(r.kernel->function, r.variant, r.target, {});
}

jit::compiled_program fake_compiler::compile(std::span<const jit::compile_input> inputs,
                                             const jit::target& /*for_target*/) const {
  if (version.empty()) throw error{errc::feature_not_supported, "no compiler"};
  ++calls;
  while_compiling();
  on_program(inputs);
  jit::compiled_program program;
  std::string image;
  for (const jit::compile_input& kernel : inputs) {
    const std::string& name = kernel.lowered->metadata.name;
    kernel.show_source(ir::print(*kernel.lowered));
    if (name == "bad") throw error{errc::build, "bad kernel"};
    image += kernel.symbol + ' ';
    const jit::resource_usage usage{.registers = name == "heavy" ? 200U : 16U,
                                    .spill_bytes = name == "heavy" ? 8U : 0U};
    program.kernels.push_back({ir::print(*kernel.lowered), usage, {"a message"}});
  }
  image.resize(std::max(image.size(), image_bytes));
  const auto bytes = std::as_bytes(std::span{image});
  program.image.assign(bytes.begin(), bytes.end());
  return program;
}

bool serves(const jit::artifact& made, const jit::request& wanted) {
  const std::string& name = wanted.kernel->function.metadata.name;
  const std::string_view image{reinterpret_cast<const char*>(made.image->bytes.data()),
                               made.image->bytes.size()};
  return made.symbol == jit::symbol_for(name, key_of(wanted)) &&
         image.find(made.symbol) != std::string_view::npos && made.metadata.name == name &&
         made.usage.registers != 0 && made.messages.size() == 1;
}

std::string read_text(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

void write_text(const fs::path& path, const std::string& text) {
  std::ofstream{path, std::ios::binary} << text;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const error& failure) {
    return std::to_string(static_cast<int>(failure.code())) + ": " + failure.what();
  }
  return "nothing was thrown";
}

cache_fixture::cache_fixture() {
  std::string pattern = fs::temp_directory_path() / "kerjit-cache-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error{"cannot make " + pattern};
  scratch = pattern;
  settings.cache_directory = scratch / "cache";
}

cache_fixture::~cache_fixture() { fs::remove_all(scratch); }

std::unique_ptr<jit::engine> cache_fixture::new_engine() const {
  return std::make_unique<jit::engine>(settings, jit::toolchain{{compiler, compiler}});
}

std::string cache_fixture::get_anew(const std::vector<jit::request>& requests) const {
  const auto engine = new_engine();
  const std::vector<jit::outcome> outcomes = engine->get(requests);
  for (std::size_t n = 0; n < requests.size(); ++n) {
    if (outcomes[n].failure) std::rethrow_exception(outcomes[n].failure);
    if (!serves(*outcomes[n].artifact, requests[n])) throw std::runtime_error{"the wrong artifact"};
  }
  const auto [compiled, disk_hits] = engine->stats();
  return "compiled " + std::to_string(compiled) + ", disk hits " + std::to_string(disk_hits);
}

std::size_t cache_fixture::sound_entries() const {
  std::size_t count = 0;
  for (const cache::stored_file& file : folder().scan()) {
    for (const cache::digest& key : file.keys) count += folder().read(key) ? 1 : 0;
  }
  return count;
}

command_result cache_fixture::shell(const std::string& command) const {
  const std::string line = "cd '" + scratch.string() +
                           "' && unset KERJIT_CACHE KERJIT_CACHE_MAX_SIZE KERJIT_BUNDLE XDG_CACHE_HOME && "
                           "export PATH='" KJ_PROGRAM_PATH
                           "':\"$PATH\" KERJIT_CACHE_DIR=\"$PWD/cache\" && (" +
                           command + ") >stdout 2>stderr";
  const int status = std::system(line.c_str());  // NOLINT(concurrency-mt-unsafe)
  return {WEXITSTATUS(status), read_text(scratch / "stdout"), read_text(scratch / "stderr")};
}

}  // namespace kerjit::cache_test
