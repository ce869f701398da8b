"""Writes a model with random weights for llama.cpp: llama_gguf.py SHAPE TYPE FILE"""
import sys

import gguf
import numpy as np

from llama_shapes import SHAPES

name, type_name, path = sys.argv[1:]
layers, width, hidden, heads, kv_heads, vocabulary = SHAPES[name].values()
stored_type = gguf.GGMLQuantizationType[type_name]
random = np.random.default_rng(1)

out = gguf.GGUFWriter(path, "llama")
out.add_block_count(layers)
out.add_embedding_length(width)
out.add_feed_forward_length(hidden)
out.add_head_count(heads)
out.add_head_count_kv(kv_heads)
out.add_vocab_size(vocabulary)
out.add_context_length(8192)
out.add_layer_norm_rms_eps(1e-5)
out.add_tokenizer_model("none")


def add_matrix(tensor, rows, columns):
    weights = (random.random((rows, columns), np.float32) - 0.5) * (12 / columns) ** 0.5
    out.add_tensor(f"{tensor}.weight", gguf.quantize(weights, stored_type), raw_dtype=stored_type)


def add_gain(tensor):
    out.add_tensor(f"{tensor}.weight", np.ones(width, np.float32))


add_matrix("token_embd", vocabulary, width)
add_gain("output_norm")
for n in range(layers):
    add_gain(f"blk.{n}.attn_norm")
    add_gain(f"blk.{n}.ffn_norm")
    for part, count in {"q": heads, "k": kv_heads, "v": kv_heads, "output": heads}.items():
        add_matrix(f"blk.{n}.attn_{part}", count * width // heads, width)
    add_matrix(f"blk.{n}.ffn_gate", hidden, width)
    add_matrix(f"blk.{n}.ffn_up", hidden, width)
    add_matrix(f"blk.{n}.ffn_down", width, hidden)
out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
