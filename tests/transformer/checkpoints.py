"""Tiny checkpoints with random weights, and their logits straight from the model's definition.

As a program, it writes one into the folder that it is given.
"""
import json
import sys
from pathlib import Path

import numpy as np

# No size is usual, and head_dim is not hidden_size / num_attention_heads.
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 160,
    "intermediate_size": 224,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 24,
    "vocab_size": 203,
    "max_position_embeddings": 2200,
    "rms_norm_eps": 0.01,
    "rope_theta": 500.0,
}


def random_tensors(config):
    """Each matrix is exact in 4 bits, and so in every other type."""
    random = np.random.default_rng(1)
    width, hidden, size = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    queries, keys = config["num_attention_heads"] * size, config["num_key_value_heads"] * size

    def matrix(rows, columns):
        levels = random.integers(-7, 8, (rows, columns))
        levels[:, 5::32] = -8
        scales = random.choice([-1 / 32, -1 / 64, 1 / 64, 1 / 128], (rows, -(-columns // 32)))
        return levels * scales.repeat(32, 1)[:, :columns]

    def gain():
        return random.integers(8, 24, width) / 16

    tensors = {"model.embed_tokens": matrix(config["vocab_size"], width), "model.norm": gain()}
    if not config.get("tie_word_embeddings"):
        tensors["lm_head"] = matrix(config["vocab_size"], width)
    for n in range(config["num_hidden_layers"]):
        layer = {
            "input_layernorm": gain(),
            "self_attn.q_proj": matrix(queries, width),
            "self_attn.k_proj": matrix(keys, width),
            "self_attn.v_proj": matrix(keys, width),
            "self_attn.o_proj": matrix(width, queries),
            "post_attention_layernorm": gain(),
            "mlp.gate_proj": matrix(hidden, width),
            "mlp.up_proj": matrix(hidden, width),
            "mlp.down_proj": matrix(width, hidden) / 4,
        }
        tensors |= {f"model.layers.{n}.{name}": each for name, each in layer.items()}
    return {f"{name}.weight": each for name, each in tensors.items()}


def save(path, tensors, dtype="BF16", edit_header=lambda header: None):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, each in tensors.items():
        stored = each.astype("<f2" if dtype == "F16" else "<f4")
        stored = (stored.view("<u4") >> 16).astype("<u2") if dtype == "BF16" else stored
        header[name] = {"dtype": dtype, "shape": each.shape, "data_offsets": [len(data), len(data) + stored.nbytes]}
        data += stored.tobytes()
    edit_header(header)
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write(folder, config, shards=("BF16",)):
    """There is a file for each type in `shards`. Returns the tensors."""
    (folder / "config.json").write_text(json.dumps(config))
    tensors = random_tensors(config)
    files = [f"model-{n}.safetensors" for n in range(len(shards))] if len(shards) > 1 else ["model.safetensors"]
    places = {name: files[n % len(files)] for n, name in enumerate(tensors)}
    for file, dtype in zip(files, shards):
        save(folder / file, {name: each for name, each in tensors.items() if places[name] == file}, dtype)
    if len(shards) > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return tensors


def frequencies(config):
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    plain = rope.get("rope_theta", config.get("rope_theta")) ** -np.arange(0, 1, 2 / config["head_dim"])
    if rope.get("rope_type") != "llama3":
        return plain
    turns = plain * rope["original_max_position_embeddings"] / (2 * np.pi)
    return plain * np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])


def logits(config, tensors, tokens):
    """A row for each token."""
    count, size = len(tokens), config["head_dim"]
    turns = np.exp(1j * np.outer(range(count), frequencies(config)))

    def normed(x, name):
        return x / np.sqrt((x * x).mean(1, keepdims=True) + config["rms_norm_eps"]) * tensors[f"{name}.weight"]

    def times(x, name):
        return x @ tensors[f"{name}.weight"].T

    def heads(x):
        own = x.reshape(count, -1, size).swapaxes(0, 1)
        return own.repeat(config["num_attention_heads"] // len(own), 0)

    def turned(x):
        pairs = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * turns
        return np.concatenate([pairs.real, pairs.imag], -1)

    x = tensors["model.embed_tokens.weight"][tokens]
    for n in range(config["num_hidden_layers"]):
        layer = f"model.layers.{n}"
        h = normed(x, f"{layer}.input_layernorm")
        q, k, v = (heads(times(h, f"{layer}.self_attn.{each}_proj")) for each in "qkv")
        weights = np.tril(np.exp(turned(q) @ turned(k).swapaxes(1, 2) / np.sqrt(size)))
        mixed = weights @ v / weights.sum(-1, keepdims=True)
        x = x + times(mixed.swapaxes(0, 1).reshape(count, -1), f"{layer}.self_attn.o_proj")
        h = normed(x, f"{layer}.post_attention_layernorm")
        gate = times(h, f"{layer}.mlp.gate_proj")
        x = x + times(gate / (1 + np.exp(-gate)) * times(h, f"{layer}.mlp.up_proj"), f"{layer}.mlp.down_proj")
    return times(normed(x, "model.norm"), "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head")


if __name__ == "__main__":
    write(Path(sys.argv[1]), CONFIG)
