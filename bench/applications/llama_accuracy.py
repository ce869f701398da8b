"""Compares the transformer sample with Transformers on a published model: llama_accuracy.py PROGRAM [MODEL]

It needs torch and transformers, and downloads the model. The reference computes in floats, on the CPU.
"""
import subprocess
import sys

import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer

program, name = (*sys.argv[1:], "HuggingFaceTB/SmolLM2-135M-Instruct")[:2]
folder = snapshot_download(name, allow_patterns=["*.json", "*.jinja", "model*.safetensors"])
question = [{"role": "user", "content": "Explain in detail why the sky is blue."}]
prompt = AutoTokenizer.from_pretrained(folder).apply_chat_template(question, add_generation_prompt=True)["input_ids"]
floats, halves = (AutoModelForCausalLM.from_pretrained(folder, dtype=each) for each in (torch.float32, torch.bfloat16))


@torch.no_grad()
def logits_of(model, tokens):
    return model(torch.tensor([prompt + tokens[:-1]])).logits[0, len(prompt) - 1 :].float().numpy()


def report(title, tokens, found):
    expected = logits_of(floats, tokens)
    same = (found.argmax(1) == expected.argmax(1)).sum()
    error = np.abs(found - expected)
    print(f"{title}: {same} of {len(tokens)} tokens are the reference's; logits are off by {error.mean():.2g}, at most {error.max():.2g}")
    return same, error.max()


results = {}
for weights in ("f32", "bf16", "q4"):
    command = [program, "--logits", "--most-tokens=32", f"--weights={weights}", folder, *map(str, prompt)]
    lines = np.loadtxt(subprocess.check_output(command, text=True).splitlines())
    tokens = lines[:, 0].astype(int).tolist()
    results[weights] = report(f"kerjit, {weights}", tokens, lines[:, 1:])
    if weights == "bf16":
        report("Transformers, bf16", tokens, logits_of(halves, tokens))
sys.exit(0 if results["f32"][0] == 32 and results["bf16"][1] < 0.5 else "the sample is further off than it should be")
