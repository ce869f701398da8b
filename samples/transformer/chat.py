"""Prints a language model's answer as it comes. Python only fetches the model and handles the text."""
import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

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


PROGRAMS_OPTIONS = {
    "--weights": "bf16 (the default), f32 or q4",
    "--most-tokens": "stop after so many (default: 256)",
    "--temperature": "0, the default, takes the likeliest token, and more draws at random",
    "--top-k": "draw from so many of the likeliest tokens (default: 50)",
    "--top-p": "and from only this share of their probability (default: 1)",
    "--seed": "the same seed gives the same draws (default: 0)",
}


def folder_of(model):
    if os.path.isdir(model):
        return model
    if model.startswith((".", "/", "~")) or model.count("/") > 1:
        raise FileNotFoundError("there is no such folder")
    return snapshot_download(model, allow_patterns=["*.json", "*.jinja", "tokenizer.model", "model*.safetensors"])


def tokenizer_in(folder):
    """Transformers' errors name no file, and without its settings it would silently drop the chat template."""
    for name in "tokenizer.json", "tokenizer_config.json":
        try:
            json.loads(Path(folder, name).read_bytes())
        except ValueError as problem:
            raise ValueError(f"{name} is not JSON: {problem}") from None
    return AutoTokenizer.from_pretrained(folder)


def main():
    parser = argparse.ArgumentParser(prog="./dev chat", description=__doc__, allow_abbrev=False)
    parser.add_argument("prompt", nargs="+")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder, or a name on Hugging Face")
    parser.add_argument("--program", default="build/samples/transformer", help=argparse.SUPPRESS)
    for name, meaning in PROGRAMS_OPTIONS.items():
        parser.add_argument(name, dest=name, metavar="X", help=meaning)
    asked = parser.parse_intermixed_args()
    options = [f"{name}={value}" for name in PROGRAMS_OPTIONS if (value := getattr(asked, name)) is not None]
    try:
        words = os.fsencode(" ".join(asked.prompt)).decode()
    except UnicodeDecodeError as problem:
        sys.exit(f"chat: the prompt is not UTF-8: {problem}")
    try:
        folder = folder_of(asked.model)
        tokenizer = tokenizer_in(folder)
        prompt = tokens_of(words, tokenizer)
    except Exception as problem:  # These libraries have no common base for their errors.
        sys.exit(f"chat: cannot load {asked.model}: {problem}")

    text = TextStreamer(tokenizer, skip_special_tokens=True)
    command = [asked.program, *options, folder, *map(str, prompt)]
    with tempfile.TemporaryFile() as notes:  # They would otherwise land before the answer's last word.
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=notes) as program:
            for line in program.stdout:
                text.put(array([int(line.split()[0])]))
        text.end()
        notes.seek(0)
        sys.stderr.buffer.write(notes.read())
    return program.returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (KeyboardInterrupt, BrokenPipeError):
        os._exit(1)  # Flushing a closed pipe would print a traceback.
