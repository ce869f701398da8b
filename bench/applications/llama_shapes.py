"""As in random_model.hpp, under the names that config.json gives them."""

KEYS = "num_hidden_layers hidden_size intermediate_size num_attention_heads num_key_value_heads vocab_size".split()
SHAPES = {
    "135M": dict(zip(KEYS, (30, 576, 1536, 9, 3, 49152))),
    "1B": dict(zip(KEYS, (16, 2048, 8192, 32, 8, 128256))),
}
