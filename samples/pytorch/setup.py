"""Builds the operators with the host's C++ compiler alone. pkg-config must be able to find kerjit."""

import shlex
import subprocess

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension


def kerjit_flags(kind):
    return shlex.split(subprocess.check_output(["pkg-config", kind, "kerjit"], text=True))


operators = CppExtension(
    "kerjit_ops._operators",
    ["operators.cpp"],
    extra_compile_args=["-O2", "-g0", *kerjit_flags("--cflags")],
    extra_link_args=kerjit_flags("--libs"),
    # It calls nothing of Python's, so one build serves every version of that.
    py_limited_api=True,
)
setup(
    ext_modules=[operators],
    cmdclass={"build_ext": BuildExtension},
    # Without `force`, an earlier build would stand after kerjit or PyTorch has changed.
    options={"build_ext": {"force": True}, "bdist_wheel": {"py_limited_api": "cp310"}},
)
