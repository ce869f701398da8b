// What config.json says about a model of the Llama architecture.
#pragma once

#include <filesystem>
#include <set>
#include <vector>

namespace transformer {

struct config {
  int layers = 0;
  int width = 0;
  int hidden = 0;  ///< The feed-forward network's width.
  int heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int vocabulary = 0;
  int context = 0;
  bool ties_embeddings = false;
  float norm_epsilon = 0;
  /// For each pair of a head's elements, the angle by which it turns from one position to the next.
  std::vector<float> frequencies;
  std::set<int> end_tokens;
};

std::vector<float> rope_frequencies(int head_size, double base);

/// Throws if the folder's settings are damaged, or ask for something that this program does not compute.
config read_config(const std::filesystem::path& folder);

}  // namespace transformer
