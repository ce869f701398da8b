"""Transformers, under torch.compile and as a CUDA graph, on the models of llama_gpu.cpp."""
import os
import tempfile
import time

import python_peers
from llama_shapes import SHAPES

PROMPT, POSITION, STEPS = 2048, 1024, 32
PEER = "Transformers, compiled"


def as_graph(call):
    import torch

    side = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        call()
        call()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    graph.call = call  # It keeps alive the tensors that the graph uses.
    return graph.replay


def prefill(name, model):
    """It keeps no cache, which is less work than kerjit's side does."""
    import torch

    prompt = torch.arange(1, PROMPT + 1, device=model.device)[None]
    pick = torch.compile(lambda: model(prompt, use_cache=False, logits_to_keep=1).logits.argmax())
    start = time.perf_counter()
    pick().item()
    print(f"llama {name}: first token, cold\t{PEER}\t{time.perf_counter() - start}", flush=True)
    return 1, [(f"llama {name}: prefill of {PROMPT}", PEER, as_graph(pick))]


def decode(name, model):
    import torch
    from transformers import StaticCache

    cache = StaticCache(config=model.config, max_cache_len=POSITION + STEPS)
    model(torch.arange(1, POSITION + 1, device=model.device)[None], past_key_values=cache, logits_to_keep=1)
    token = torch.ones((1, 1), dtype=torch.long, device=model.device)
    step = as_graph(torch.compile(lambda: token.copy_(model(token, past_key_values=cache).logits.argmax(-1))))

    def rewind():
        for layer in cache.layers:
            layer.cumulative_length.fill_(POSITION)

    rewind_at_once = as_graph(rewind)

    def steps():
        rewind_at_once()
        for _ in range(STEPS):
            step()

    return 1, [(f"llama {name}: {STEPS} tokens after {POSITION}", PEER, steps)]


def cases_of(name, work, caches):
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp(dir=caches)
    import torch
    from transformers import AutoModelForCausalLM, LlamaConfig

    torch.set_grad_enabled(False)
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(LlamaConfig(**SHAPES[name], tie_word_embeddings=True), dtype=torch.bfloat16)
    return work(name, model.eval())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        python_peers.run(cases_of, [(name, work, folder) for name in SHAPES for work in (prefill, decode)])
