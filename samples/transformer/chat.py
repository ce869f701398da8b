"""Prints a language model's answer as it comes. Python only fetches the model and handles the text."""
import argparse
import os
import subprocess
import sys

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # It would say that PyTorch is missing.

from huggingface_hub import snapshot_download
from numpy import array
from transformers import AutoTokenizer, TextStreamer


def tokens_of(prompt, tokenizer):
    """A model that was not trained for chat has no template, and continues the text."""
    if not tokenizer.chat_template:
        return tokenizer.encode(prompt)
    turns = [{"role": "user", "content": prompt}]
    return tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False, epilog=(
        "Options after the prompt also go to the program: --weights f32|bf16|q4, --most-tokens, --temperature, "
        "--top-k, --top-p and --seed."))
    parser.add_argument("prompt")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder, or a name on Hugging Face")
    parser.add_argument("--program", default="build/samples/transformer")
    asked, options = parser.parse_known_args()
    try:
        folder = asked.model
        if not os.path.isdir(folder):
            folder = snapshot_download(folder, allow_patterns=["*.json", "*.jinja", "tokenizer.model", "model*.safetensors"])
        tokenizer = AutoTokenizer.from_pretrained(folder)
        prompt = tokens_of(asked.prompt, tokenizer)
    except Exception as problem:  # These libraries have no common base for their errors.
        sys.exit(f"chat: cannot load {asked.model}: {problem}")

    text = TextStreamer(tokenizer, skip_special_tokens=True)
    with subprocess.Popen([asked.program, *options, folder, *map(str, prompt)], stdout=subprocess.PIPE) as program:
        for line in program.stdout:
            text.put(array([int(line.split()[0])]))
    text.end()
    return program.returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (KeyboardInterrupt, BrokenPipeError):
        os._exit(1)  # Flushing a closed pipe would print a traceback.
