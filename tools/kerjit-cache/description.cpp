#include "tools/kerjit-cache/description.hpp"

#include <fmt/core.h>

#include <kerjit/error.hpp>

#include <cstring>
#include <ctime>
#include <map>

#include "dsl/ir/print.hpp"
#include "jit/cache/fields.hpp"
#include "jit/cuda/compiler.hpp"

namespace kerjit::tool {
namespace {

template <class T>
json as_json(const T& value) {
  if constexpr (cache::record<T>) {
    json object = json::object();
    cache::fields<T>::for_each(value, [&](std::string_view name, const auto& member) {
      object[std::string{name}] = as_json(member);
    });
    return object;
  } else if constexpr (std::is_enum_v<T>) {
    return cache::value_names(value).at(static_cast<std::size_t>(value));
  } else if constexpr (requires { requires cache::record<typename T::value_type>; }) {
    json list = json::array();
    for (const auto& each : value) list.push_back(as_json(each));
    return list;
  } else {
    return value;
  }
}

std::string ptx_of([[maybe_unused]] const context& c, const found_entry& found) {
  const jit::target& t = found.program->target;
  if (t.backend != jit::backend::cuda) {
    throw negative_answer{
        fmt::format("{} is for the {}, so it has no PTX; `export --target sm_90` rebuilds it for a GPU",
                    found.short_key(), jit::traits_of(t.backend).title)};
  }
#if KJ_WITH_CUDA
  return jit::cuda::to_ptx(found.entry->code.generated_source, t,
                           jit::cuda::program_options::in(found.program->compiler_options),
                           c.settings.nvrtc_library);
#else
  throw error{errc::feature_not_supported, "this kerjit was built without its CUDA back end"};
#endif
}

void add_leaves(const std::string& path, const json& node,
                std::vector<std::pair<std::string, json>>& leaves) {
  const bool lists_objects = node.is_array() && !node.empty() && node.front().is_object();
  if (!node.is_object() && !lists_objects) {
    leaves.emplace_back(path, node);
    return;
  }
  for (const auto& item : node.items())
    add_leaves(path.empty() ? item.key() : path + '.' + item.key(), item.value(), leaves);
}

}  // namespace

void print_json(const json& document) {
  fmt::print("{}\n", document.dump(2, ' ', true, json::error_handler_t::replace));
}

json summary_of(const found_entry& found) {
  const jit::resource_usage& usage = found.entry->code.usage;
  json summary;
  summary["key"] = found.entry->key.hex();
  summary["name"] = found.name();
  summary["target"] = found.program->target.name;
  summary["variant"] = jit::describe(found.entry->variant.facts);
  summary["registers"] = found.program->target.has().register_counts ? json(usage.registers) : json();
  summary["spill_bytes"] = usage.spill_bytes;
  summary["size_bytes"] = found.size_bytes;
  summary["compile_ms"] = found.compile_ms();
  summary["created"] = timestamp(found.created());
  summary["last_used"] = timestamp(found.last_used);
  return summary;
}

json details_of(const found_entry& found) {
  const cache::program& p = *found.program;
  const cache::entry& e = *found.entry;
  json details = summary_of(found);
  details["symbol"] = e.symbol;
  details["constants"] = json::object();
  for (const auto& [position, value] : constants_of(checked_ir(p, e), e.variant)) {
    details["constants"][std::to_string(position)] = value;
  }
  details["stack_bytes"] = e.code.usage.stack_bytes;
  details["launcher_bytes"] = e.code.usage.launcher_bytes;
  details["kernels_in_program"] = p.entries.size();
  details["from_bundle"] = p.bundled;
  details["kerjit_build"] = p.build;
  details["compiler"] = p.compiler;
  details["compiler_options"] = p.compiler_options;
  details["disabled_passes"] = p.options.disabled_passes;
  details["facts"] = as_json(e.variant.facts);
  details["metadata"] = as_json(e.metadata);
  return details;
}

std::string timestamp(cache::time_point when) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(when);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&seconds, &parts))};
}

std::vector<std::pair<std::size_t, std::string>> constants_of(const ir::function& f, const jit::variant& v) {
  // A parameter has no type of its own: the instructions that read it say what lies at each offset.
  std::map<std::uint64_t, ir::type> read_as;
  for (const ir::instruction& in : f.instructions) {
    if (in.op == ir::opcode::specialization) read_as[in.immediate] = in.type;
  }
  std::vector<std::pair<std::size_t, std::string>> constants;
  std::span<const std::byte> rest = v.constants;
  for (std::size_t position = 0; position < f.metadata.parameters.size(); ++position) {
    const ir::parameter& p = f.metadata.parameters[position];
    if (p.kind != ir::parameter_kind::constant) continue;
    std::string text;
    for (std::size_t at = 0; at < p.size_bytes;) {
      const auto known = read_as.find(p.offset + at);
      const bool typed = known != read_as.end() && at + ir::size_of(known->second) <= p.size_bytes;
      const std::size_t size = typed ? std::max(ir::size_of(known->second), 1U) : 1;
      std::uint64_t bits = 0;
      std::memcpy(&bits, &rest[at], size);
      text += fmt::format("{}{}", at == 0 ? "" : " ",
                          typed ? ir::format_value(known->second, bits) : fmt::format("{:#04x}", bits));
      at += size;
    }
    constants.emplace_back(position, std::move(text));
    rest = rest.subspan(p.size_bytes);
  }
  return constants;
}

std::vector<std::pair<std::string, std::string>> texts_of(const context& c, const found_entry& found,
                                                          text_choice choice) {
  std::vector<std::pair<std::string, std::string>> texts;
  if (choice.ir) texts.emplace_back("ir", ir::print(checked_ir(*found.program, *found.entry)));
  if (choice.source) texts.emplace_back("source", found.entry->code.generated_source);
  if (choice.ptx) texts.emplace_back("ptx", ptx_of(c, found));
  return texts;
}

std::vector<std::pair<std::string, json>> leaves_of(const json& document) {
  std::vector<std::pair<std::string, json>> leaves;
  add_leaves("", document, leaves);
  return leaves;
}

std::string plain_text(const json& leaf) {
  if (leaf.is_string()) return leaf.get<std::string>();
  if (leaf.is_boolean()) return leaf.get<bool>() ? "yes" : "no";
  if (leaf.empty()) return "-";
  if (!leaf.is_array()) return leaf.dump();
  std::string text;
  for (const json& element : leaf) text += fmt::format("{}{}", text.empty() ? "" : " ", plain_text(element));
  return text;
}

}  // namespace kerjit::tool
