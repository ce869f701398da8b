"""Runs the transformer sample as a user would: check.py PROGRAM [TEST...]"""
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

import checkpoints
from checkpoints import CONFIG

PROGRAM = sys.argv.pop(1)
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
# The norm of the error in a token's logits, over that of the logits.
BOUNDS = {"f32": 1e-4, "bf16": 0.02, "q4": 0.05}


def prompt_of(length):
    return np.random.default_rng(2).integers(CONFIG["vocab_size"], size=length).tolist()


class Sample(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *words):
        return subprocess.run([PROGRAM, self.folder, *map(str, words)], capture_output=True, text=True, check=False)

    def generate(self, prompt, count, *options):
        """The tokens, and a row of logits for each."""
        done = self.start("--logits", "--most-tokens", count, *options, *prompt)
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = np.loadtxt(done.stdout.splitlines(), ndmin=2)
        return lines[:, 0].astype(int).tolist(), lines[:, 1:]

    def expect_logits(self, weights, length, changes=None, shards=("BF16",)):
        config = CONFIG | (changes or {})
        tensors = checkpoints.write(self.folder, config, shards)
        prompt = prompt_of(length)
        tokens, found = self.generate(prompt, 4, "--weights", weights)
        expected = checkpoints.logits(config, tensors, prompt + tokens[:-1])[length - 1 :]
        self.assertEqual(tokens, found.argmax(1).tolist())
        self.assertEqual(len(tokens), 4)
        errors = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
        self.assertLess(errors.max(), BOUNDS[weights])


class Brief(Sample):
    """Enough for slow tools: it reaches every kernel of the sample."""

    def test_bf16(self):
        self.expect_logits("bf16", 3)

    def test_four_bits(self):
        self.expect_logits("q4", 3)


class Models(Sample):
    def test_steps_that_cross_a_tile_of_keys(self):
        for weights in BOUNDS:
            with self.subTest(weights):
                self.expect_logits(weights, 127)

    def test_a_prompt_of_one_token(self):
        self.expect_logits("q4", 1)

    def test_a_prompt_of_several_chunks(self):
        self.expect_logits("f32", 2048 + 127, {"num_attention_heads": 2, "num_key_value_heads": 1})

    def test_shards_of_every_type_with_tied_embeddings(self):
        self.expect_logits("f32", 127, {"tie_word_embeddings": True}, ("F32", "F16", "BF16"))

    def test_llama3_rope_in_both_spellings(self):
        self.expect_logits("f32", 127, {"rope_scaling": LLAMA3})
        self.expect_logits("f32", 127, {"rope_theta": None, "rope_parameters": LLAMA3 | {"rope_theta": 900.0}})

    def test_heads_that_share_nothing_and_have_an_odd_size(self):
        self.expect_logits("f32", 127, {"num_key_value_heads": 4, "head_dim": 18})

    def test_any_end_token_of_either_file_stops_it(self):
        checkpoints.write(self.folder, CONFIG)
        tokens, _ = self.generate([1, 2, 3], 6)
        self.assertEqual(len(set(tokens[:4])), 4)
        checkpoints.write(self.folder, CONFIG | {"eos_token_id": tokens[3]})
        self.assertEqual(self.generate([1, 2, 3], 6)[0], tokens[:4])
        (self.folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [999, tokens[1]]}))
        self.assertEqual(self.generate([1, 2, 3], 6)[0], tokens[:2])

    def test_it_stops_when_the_context_is_full(self):
        checkpoints.write(self.folder, CONFIG | {"max_position_embeddings": 5})
        done = self.start(1, 2, 3)
        self.assertEqual((done.returncode, len(done.stdout.split())), (0, 3))
        self.assertIn("context is full", done.stderr)

    def test_draws_follow_the_probabilities_that_are_kept(self):
        checkpoints.write(self.folder, CONFIG)
        options = ["--temperature", 0.5, "--top-k", 8, "--top-p", 0.8, "--seed"]
        tokens, logits = self.generate([1, 2, 3], 1000, *options, 7)
        order = np.argsort(-logits)[:, :8]
        chances = np.exp(np.take_along_axis(logits, order, 1) / 0.5)
        chances *= chances.cumsum(1) - chances < 0.8001 * chances.sum(1, keepdims=True)
        chances /= chances.sum(1, keepdims=True)
        drawn = order == np.array(tokens)[:, None]
        self.assertTrue((drawn * chances).any(1).all())
        np.testing.assert_allclose(drawn.mean(0), chances.mean(0), atol=0.05)
        self.assertEqual(self.generate([1, 2, 3], 20, *options, 7)[0], tokens[:20])
        self.assertNotEqual(self.generate([1, 2, 3], 20, *options, 8)[0], tokens[:20])


class Refusals(Sample):
    def setUp(self):
        super().setUp()
        self.tensors = checkpoints.write(self.folder, CONFIG)
        self.file = self.folder / "model.safetensors"

    def expect_refusal(self, message, *words):
        done = self.start(*words, 1, 2, 3)
        self.assertGreater(done.returncode, 0)
        self.assertEqual(done.stdout, "")
        self.assertIn(message, done.stderr)

    def test_settings(self):
        for changes, message in [
            ({"model_type": "gpt2"}, 'model_type is "gpt2"'),
            ({"hidden_act": "gelu"}, 'hidden_act is "gelu"'),
            ({"attention_bias": True}, "attention_bias is true"),
            ({"quantization_config": {"quant_method": "awq"}}, "quantization_config"),
            ({"rope_scaling": {"type": "yarn"}}, 'rope_type is "yarn"'),
            ({"rope_scaling": {"rope_type": "llama3"}}, "low_freq_factor is missing"),
            ({"hidden_size": None}, "hidden_size is missing"),
            ({"vocab_size": "many"}, 'vocab_size is "many"'),
            ({"num_attention_heads": 0}, "num_attention_heads is 0"),
            ({"num_key_value_heads": 3}, "a divisor of num_attention_heads"),
            ({"eos_token_id": "</s>"}, "eos_token_id"),
            ({"num_hidden_layers": 3}, "no tensor model.layers.2."),
            ({"num_hidden_layers": 1}, "model.layers.1.input_layernorm.weight"),
            ({"intermediate_size": 256}, "gate_proj.weight has the shape [224, 160]"),
            ({"max_position_embeddings": 2}, "the prompt has 3 tokens, but the model's context holds 2"),
        ]:
            with self.subTest(message):
                (self.folder / "config.json").write_text(json.dumps(CONFIG | changes))
                self.expect_refusal(message)

    def test_damaged_files(self):
        whole = self.file.read_bytes()
        for contents, message in [
            (b"", "it is cut short"),
            (whole[:100], "it is cut short"),
            (whole[:-1], "it is cut short"),
            (b"version https://git-lfs.github.com/spec/v1\n", "it is not a safetensors file"),
            (whole[:8] + b"?" + whole[9:], "[json.exception.parse_error"),
        ]:
            self.file.write_bytes(contents)
            self.expect_refusal(f"model.safetensors: {message}")
        (self.folder / "config.json").write_text("{")
        self.expect_refusal("config.json: [json.exception.parse_error")

    def test_missing_files(self):
        self.file.unlink()
        self.expect_refusal("model.safetensors: it is missing")
        checkpoints.write(self.folder, CONFIG, ("BF16", "BF16"))
        (self.folder / "model-1.safetensors").unlink()
        self.expect_refusal("model-1.safetensors: it is missing")

    def test_tensors(self):
        name = "model.embed_tokens.weight"
        for changes, message in [({"dtype": "I8"}, "has the type I8"), ({"data_offsets": [0, 2]}, "has 2 bytes")]:
            checkpoints.save(self.file, self.tensors, edit_header=lambda header: header[name].update(changes))
            self.expect_refusal(f"{name} {message}")
        checkpoints.save(self.file, self.tensors | {"model.layers.0.self_attn.q_proj.bias": np.ones(96)})
        self.expect_refusal("q_proj.bias")
        self.tensors["model.layers.0.mlp.up_proj.weight"][3, 3] = np.nan
        checkpoints.save(self.file, self.tensors)
        for weights in ("bf16", "q4"):
            self.expect_refusal("not finite", "--weights", weights)

    def test_requests(self):
        self.expect_refusal("token 203 is not among", 203)
        self.expect_refusal("--temperature", "--temperature", "nan")
        checkpoints.write(self.folder, CONFIG | {"intermediate_size": 200})
        self.expect_refusal("multiples of 32, and this model has one of 200", "--weights", "q4")


unittest.main()
