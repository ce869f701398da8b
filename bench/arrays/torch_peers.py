"""PyTorch and torch.compile, on the cases of arrays_gpu."""
import functools

import torch
import torch.nn.functional as F

import python_peers


def noise(*extents, dtype=torch.float32):
    return torch.randn(*extents, device="cuda", dtype=dtype)


def rows(width):
    x, gain, bias = noise((1 << 26) // width, width), noise(width), noise(width)
    kinds = {"softmax": lambda x: x.softmax(-1), "layer norm": lambda x: F.layer_norm(x, (width,), gain, bias),
             "rms norm": lambda x: F.rms_norm(x, (width,), gain, 1e-5)}
    return [(f"{kind}, rows of {width}", "torch.compile", functools.partial(torch.compile(f), x)) for kind, f in kinds.items()]


def epilogues():
    x, w, up, bias = (noise(*extents, dtype=torch.bfloat16) for extents in ((4096, 4096), (14336, 4096), (14336, 4096), (14336,)))
    relu = torch.compile(lambda x: F.relu(F.linear(x, w, bias)))
    swiglu = torch.compile(lambda x: F.silu(F.linear(x, w)) * F.linear(x, up))
    return [("bias and ReLU", "torch.compile", lambda: relu(x)), ("SwiGLU", "torch.compile", lambda: swiglu(x))]


def sample(logits):
    best, ids = logits.topk(50)
    chances = (best / 0.8).softmax(-1)
    chances = chances * (chances.cumsum(-1) - chances < 0.9)
    return ids.gather(-1, (chances / torch.empty_like(chances).exponential_()).argmax(-1, keepdim=True))


def sorts():
    cases = [(f"sampler, batch {batch}", "PyTorch", functools.partial(sample, noise(batch, 128256))) for batch in (1, 32)]
    for lines, length, k in (4096, 1000, 1000), (32, 128256, 128256), (1, 128256, 50), (32, 128256, 50), (1, 1 << 26, 50), (16384, 256, 8):
        x = noise(lines, length)
        call = functools.partial(x.sort, descending=True) if k == length else functools.partial(x.topk, k)
        cases.append((f"first {k} of {lines} x {length}", "PyTorch", call))
    return cases


def gathers():
    """Its scatters leave equal indices in any order."""
    cases = []
    for count, length, width in (32768, 128256, 1024), (1 << 24, 1 << 24, 1), (32, 4096, 128):
        table, some, indices = noise(length, width), noise(count, width), torch.randint(length, (count,), device="cuda")
        calls = {"take": functools.partial(table.index_select, 0, indices), "scatter": functools.partial(table.index_copy_, 0, indices, some),
                 "scatter with plus": functools.partial(table.index_add_, 0, indices, some)}
        cases += [(f"{kind}, {count} of {length} x {width}", "PyTorch", call) for kind, call in calls.items()]
    return cases


def short_calls():
    x, w, keys = noise(32, 768, dtype=torch.bfloat16), noise(2304, 768, dtype=torch.bfloat16), noise(32, 1000)
    calls = {"product of 32 x 2304 x 768": lambda: F.linear(x, w), "softmax of 32 x 1000": lambda: keys.softmax(-1),
             "sort of 32 x 1000": keys.sort, "softmax of 32 x 1000 through elementwise": lambda: (keys / 0.8).softmax(-1)}
    return [(name, "PyTorch", call) for name, call in calls.items()]


def eager():
    samplers = [case for case in sorts() if case[0].startswith("sampler")]
    return [(f"{name}, eager", peer, call) for name, peer, call in samplers + gathers() + short_calls()]


def cases_of(make, *arguments):
    return 50 if make is eager else None, make(*arguments)


if __name__ == "__main__":
    python_peers.run(cases_of, [*((rows, width) for width in (128, 1000, 4096, 12345, 32768, 131072)), (epilogues,), (sorts,), (gathers,),
                                (short_calls,), (eager,)])
