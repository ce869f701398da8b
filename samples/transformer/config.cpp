#include "config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "files.hpp"

namespace transformer {
namespace {

using nlohmann::json;

/// A setting that is null counts as absent.
json setting(const json& all, const char* key, const json& otherwise = {}) {
  return all.contains(key) && !all[key].is_null() ? all[key] : otherwise;
}

void require(bool holds, const char* key, const json& found, const std::string& wanted) {
  if (holds) return;
  throw std::runtime_error{
      fmt::format("{} is {}, but must be {}", key, found.is_null() ? "missing" : found.dump(), wanted)};
}

int count(const json& all, const char* key, int most, const json& otherwise = {}) {
  const json found = setting(all, key, otherwise);
  require(found.is_number_integer() && found >= 1 && found <= most, key, found,
          fmt::format("a whole number from 1 to {}", most));
  return found;
}

double positive(const json& all, const char* key, const json& otherwise = {}) {
  const json found = setting(all, key, otherwise);
  require(found.is_number() && found > 0, key, found, "a positive number");
  return found;
}

void require_usual(const json& all, const char* key, const json& usual) {
  const json found = setting(all, key, usual);
  require(found == usual, key, found, usual.dump() + ": nothing else is supported");
}

std::vector<float> read_frequencies(const json& all, int head_size) {
  // Transformers 5 has the first name, and keeps the base under it too.
  const json rope = setting(all, "rope_parameters", setting(all, "rope_scaling", json::object()));
  require(rope.is_object(), "rope_scaling", rope, "an object");
  require_usual(rope, "partial_rotary_factor", 1);
  const json type = setting(rope, "rope_type", setting(rope, "type", "default"));
  require(type == "default" || type == "llama3", "rope_type", type, R"("default" or "llama3")");
  std::vector<float> frequencies =
      rope_frequencies(head_size, positive(rope, "rope_theta", setting(all, "rope_theta", 10000)));
  if (type == "default") return frequencies;

  // Pairs that turned only a few times within the original context are slowed down.
  const double low = positive(rope, "low_freq_factor");
  const double high = positive(rope, "high_freq_factor");
  require(high > low, "high_freq_factor", high, "above low_freq_factor");
  for (float& each : frequencies) {
    const double turns = each * positive(rope, "original_max_position_embeddings") / (2 * std::numbers::pi);
    const double kept = std::clamp((turns - low) / (high - low), 0.0, 1.0);
    each = static_cast<float>(std::lerp(each / positive(rope, "factor"), each, kept));
  }
  return frequencies;
}

std::set<int> read_end_tokens(const json& all) {
  const json found = setting(all, "eos_token_id", json::array());
  // A number iterates as a list of itself.
  require(std::ranges::all_of(found, &json::is_number_integer), "eos_token_id", found,
          "a token or a list of them");
  return {found.begin(), found.end()};
}

config read_settings(const json& all) {
  const json type = setting(all, "model_type");
  require(type == "llama", "model_type", type, R"("llama")");
  require_usual(all, "quantization_config", nullptr);
  require_usual(all, "hidden_act", "silu");
  require_usual(all, "partial_rotary_factor", 1);
  for (const char* key : {"attention_bias", "mlp_bias", "rope_interleaved"}) require_usual(all, key, false);

  config c;
  c.layers = count(all, "num_hidden_layers", 1 << 10);
  c.width = count(all, "hidden_size", 1 << 15);
  c.hidden = count(all, "intermediate_size", 1 << 17);
  c.heads = count(all, "num_attention_heads", 1 << 10);
  c.kv_heads = count(all, "num_key_value_heads", c.heads, c.heads);
  require(c.heads % c.kv_heads == 0, "num_key_value_heads", c.kv_heads, "a divisor of num_attention_heads");
  c.head_size = count(all, "head_dim", 256, c.width / c.heads);
  require(c.head_size % 2 == 0, "head_dim", c.head_size, "even");
  c.vocabulary = count(all, "vocab_size", 1 << 20);
  c.context = count(all, "max_position_embeddings", 1 << 24, 2048);
  const json ties = setting(all, "tie_word_embeddings", false);
  require(ties.is_boolean(), "tie_word_embeddings", ties, "true or false");
  c.ties_embeddings = ties;
  c.norm_epsilon = static_cast<float>(positive(all, "rms_norm_eps", 1e-6));
  c.frequencies = read_frequencies(all, c.head_size);
  c.end_tokens = read_end_tokens(all);
  return c;
}

}  // namespace

std::vector<float> rope_frequencies(int head_size, double base) {
  std::vector<float> all;
  for (int n = 0; n < head_size; n += 2)
    all.push_back(static_cast<float>(std::pow(base, -1.0 * n / head_size)));
  return all;
}

config read_config(const std::filesystem::path& folder) {
  config c = read_json(folder / "config.json", read_settings);
  // A model for chat often names the end of its turn only here.
  if (const auto more = folder / "generation_config.json"; exists(more))
    c.end_tokens.merge(read_json(more, read_end_tokens));
  return c;
}

}  // namespace transformer
