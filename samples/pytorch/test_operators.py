"""Checks the installed operators against PyTorch's own, on the CPU and on each GPU. Run it with pytest."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from kerjit_ops import linear_gelu, rms_norm

EPS = 1e-5
GPUS = [f"cuda:{n}" for n in range(torch.cuda.device_count())]
on_each_device = pytest.mark.parametrize("device", ["cpu", *GPUS])
on_each_gpu = pytest.mark.parametrize("device", GPUS)


def noise(device, *shape, dtype=torch.bfloat16):
    return torch.randn(shape, device=device, dtype=dtype)


def block_arguments(device, rows=130):
    return noise(device, rows, 72), noise(device, 72), noise(device, 264, 72) / 8, noise(device, 264)


def block(x, scale, weight, bias):
    """Has PyTorch's operators before, between and after ours."""
    return linear_gelu(rms_norm(x + 1, scale, EPS) * 2, weight, bias) - 1


def expected_linear(x, weight, bias):
    return F.gelu(F.linear(x.float(), weight.float(), bias.float()), approximate="tanh").bfloat16()


def check_block(result, x, scale, weight, bias):
    normal = F.rms_norm((x + 1).float(), scale.shape, scale.float(), EPS).bfloat16()
    torch.testing.assert_close(result, expected_linear(normal * 2, weight, bias) - 1, atol=0.05, rtol=0.02)


def run_in_new_process(device, program):
    start = f"import torch, kerjit_ops; x = torch.ones(4, 64, device='{device}'); w = x[0] * 3\n"
    start += "def check(): assert torch.allclose(kerjit_ops.rms_norm(x, w, 0), x * 3)\n"
    command = [sys.executable, "-W", "ignore", "-c", start + textwrap.dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T.contiguous().T,
    "misaligned with gaps": lambda x: x.repeat_interleave(2, 1)[1:, 1::2],
    "expanded": lambda x: x[:1].expand(5, -1),
    "one row": lambda x: x[3:4],
    "no rows": lambda x: x[:0],
}


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("width", [1, 100, 4096])
def test_rms_norm(device, dtype, width):
    x, weight = noise(device, 33, width, dtype=dtype), noise(device, width, dtype=dtype)
    expected = F.rms_norm(x.float(), [width], weight.float(), EPS).to(dtype)
    torch.testing.assert_close(rms_norm(x, weight, EPS), expected)


@on_each_device
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(device, layout):
    x, scale, weight, bias = block_arguments(device)
    x = LAYOUTS[layout](x)
    torch.testing.assert_close(rms_norm(x, scale, EPS), F.rms_norm(x.float(), [72], scale.float(), EPS).bfloat16())
    torch.testing.assert_close(linear_gelu(x, weight, bias), expected_linear(x, weight, bias), atol=0.01, rtol=0.02)


@on_each_device
def test_no_columns(device):
    x, weight, bias = noise(device, 3, 0), noise(device, 5, 0), noise(device, 5)
    assert rms_norm(x, x[0], EPS).shape == (3, 0)
    torch.testing.assert_close(linear_gelu(x, weight, bias), expected_linear(x, weight, bias), atol=0.01, rtol=0.02)


@on_each_device
def test_mistakes_raise_and_do_no_harm(device):
    arguments = x, scale, weight, bias = block_arguments(device)
    with pytest.raises(RuntimeError, match="weight: its dtype is float32, but the view's is bfloat16"):
        rms_norm(x, scale.float(), EPS)
    with pytest.raises(RuntimeError, match=r"x: its shape is \[1, 130, 72\], but the view has 2 dimensions"):
        rms_norm(x[None], scale, EPS)
    with pytest.raises(RuntimeError, match=r"are not \[m, k\]"):
        linear_gelu(x, weight.T, bias)
    with pytest.raises(RuntimeError, match='kernel "rms_norm"'):  # The compiler refuses so long a row.
        rms_norm(noise(device, 1, 1 << 20), noise(device, 1 << 20), EPS)
    with pytest.raises(RuntimeError, match="derivative for kerjit_ops::rms_norm is not implemented"):
        rms_norm(x.clone().requires_grad_(), scale, EPS).sum().backward()
    check_block(block(*arguments), *arguments)


@on_each_gpu
def test_a_tensor_on_another_device(device):
    with pytest.raises(RuntimeError, match=f"weight: it is on cpu, but the queue is on {device}"):
        rms_norm(noise(device, 2, 8), noise("cpu", 8), EPS)


@on_each_device
def test_threads(device):
    def work(rows):
        with torch.cuda.stream(torch.cuda.Stream(device) if device in GPUS and rows % 2 else None):
            arguments = block_arguments(device, rows)
            for result in [block(*arguments) for _ in range(20)]:
                check_block(result, *arguments)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(100, 108)))


@on_each_gpu
@pytest.mark.parametrize("is_external", [False, True])
def test_work_stays_in_order_on_a_side_stream(device, is_external):
    x, *rest = block_arguments(device)
    block(x, *rest)  # Loading a kernel would wait for the whole GPU.
    late = torch.zeros_like(x)
    torch.cuda.synchronize(device)
    side = torch.cuda.Stream(device)
    with torch.cuda.stream(torch.cuda.ExternalStream(side.cuda_stream, device) if is_external else side):
        torch.cuda._sleep(100_000_000)
        result = block(late.copy_(x), *rest)
    torch.cuda.synchronize(device)
    check_block(result, x, *rest)


@on_each_gpu
def test_an_external_stream_may_be_destroyed(device):
    program = """
        import ctypes
        torch.cuda.set_device(x.device)
        torch.cuda.synchronize()
        driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        for _ in range(3):
            assert driver.cuStreamCreate(ctypes.byref(handle), 1) == 0
            with torch.cuda.stream(torch.cuda.ExternalStream(handle.value)):
                check()
            assert driver.cuStreamDestroy_v2(handle) == 0
        check()
    """
    assert run_in_new_process(device, program) == ""


@on_each_gpu
def test_graph_capture(device):
    arguments = block_arguments(device)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.device(device), torch.cuda.graph(graph, stream=torch.cuda.Stream()):
        result = block(*arguments)
    for _ in range(3):
        arguments[0].normal_()
        graph.replay()
        check_block(result, *arguments)


@on_each_gpu
def test_the_first_call_may_be_captured(device, monkeypatch):
    monkeypatch.setenv("KERJIT_CACHE", "off")
    program = """
        torch.cuda.set_device(x.device)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = kerjit_ops.rms_norm(x, w, 0)
        w.fill_(5)
        graph.replay()
        print(round(y.mean().item(), 3))
    """
    assert run_in_new_process(device, program) == "5.0\n"


@on_each_device
@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compile(device, mode):
    torch.compiler.reset()
    compiled = torch.compile(block, fullgraph=True, dynamic=True, mode=mode)
    for rows in [130, 130, 130, 7]:
        arguments = block_arguments(device, rows)
        # Rounding between the operators is what the compiler is free to change.
        torch.testing.assert_close(compiled(*arguments), block(*arguments), atol=0.05, rtol=0.02)


@on_each_device
def test_the_registrations(device):
    x, scale, weight, bias = block_arguments(device)
    torch.library.opcheck(rms_norm, (x.T.contiguous().T, scale, EPS))
    torch.library.opcheck(linear_gelu, (x, weight, bias))


@on_each_device
def test_exit_is_quiet_with_work_running(device):
    program = """
        import atexit, threading
        thread = threading.Thread(target=check)
        thread.start()
        thread.join()
        atexit.register(lambda: (check(), print("checked"), [kerjit_ops.rms_norm(x, w, 0) for _ in range(1000)]))
    """
    assert run_in_new_process(device, program) == "checked\n"


def test_a_child_works_unless_it_was_forked_after_a_call():
    program = """
        import os, sys
        for _ in range(2):
            if os.fork() == 0:
                try:
                    check()
                    print("worked")
                except RuntimeError as refusal:
                    print("refused" if "fork" in str(refusal) else refusal)
                sys.exit()
            assert os.wait()[1] == 0
            check()
    """
    assert run_in_new_process("cpu", program) == "worked\nrefused\n"
