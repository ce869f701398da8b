#!/usr/bin/env python3
"""Runs clang-tidy on every C++ file of a build, several files at a time.

Most of clang-tidy's time goes to the headers that all files share, so files with the same flags are pasted
into one. Each file that a batch's findings point into is then checked alone, and that verdict
counts. Names that merely collide between two files therefore cost time, and never fail.
"""

import argparse
import bisect
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FILES_PER_BATCH = 24
# Other people's headers, which are parsed once for all batches.
SHARED_HEADERS = """algorithm array atomic chrono cmath complex condition_variable deque filesystem fstream functional map
    memory mutex optional random ranges set span thread unordered_map variant vector fmt/format.h gtest/gtest.h
    boost/multi_index_container.hpp""".split()
# Flags that change no finding, and flags with which the precompiled headers would not be accepted.
IDLE_FLAGS = re.compile(r"-O|-fPI[CE]|-ffp-contract|-fno-semantic-interposition|-DFMT_SHARED|-DGTEST_|-DBOOST_")
OWN_DIALECT = re.compile(r"-f|-m")


def compile_flags(entry):
    """The command without its compiler, input and output."""
    words = shlex.split(entry["command"])[1:]
    output = words.index("-o")
    words = words[:output] + words[output + 2 :]
    return tuple(w for w in words if w not in ("-c", entry["file"]) and not IDLE_FLAGS.match(w))


def precompile(build):
    """Returns the flags that use the result."""
    header = build / "shared.hpp"
    header.write_text("".join(f"#include <{name}>\n" for name in SHARED_HEADERS))
    command = ["clang++-22", "-std=c++20", "-fpch-instantiate-templates", "-xc++-header", header, "-o", f"{header}.pch"]
    subprocess.run(command, check=True)
    return ("-include-pch", f"{header}.pch")


def is_users_program(text):
    """Whether it has a main() and declares nothing for other files, so that it can move into a namespace."""
    return "\nint main() {" in text and not re.search(r'^namespace \w+(::\w+)* \{|^#include "', text, re.M)


def is_benchmark(text):
    """Whether it is a program whose main() only starts what the file defines."""
    return "\n  return kerjit::bench::run(" in text and "\n}  // namespace\n}  // namespace kerjit::bench\n" in text


def as_pasted(text, number):
    """Its lines keep their numbers."""
    if is_users_program(text):
        body = text.index("\n", text.rindex("#include")) + 1
        text = f"{text[:body]}namespace program_{number} {{ {text[body:]}}}"
    elif is_benchmark(text):
        text = text.replace("namespace kerjit::bench {", f"namespace kerjit::bench::program_{number} {{")
        body, main = text.split("}  // namespace kerjit::bench\n")
        text = f"{body}\n{main.replace('kerjit::bench::', '')}}}"
    # The #undef ends the run of includes that readability-duplicate-include looks at.
    return text.replace("KJ_THIS_FILE", f"file_{number}") + "\n#undef KJ_NEXT_FILE\n"


def plan(build, chosen):
    """Batches of files that share flags and a folder, as (flags, files), largest first."""
    groups = defaultdict(list)
    seen = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if file.suffix != ".cpp" or build in file.parents or file in seen or (chosen and file not in chosen):
            continue
        seen.add(file)
        text = file.read_text()
        stands_alone = re.search(r"^int main\(|LLVMFuzzerTestOneInput", text, re.M) and not is_users_program(text)
        place = "benchmarks" if is_benchmark(text) else file if stands_alone else file.parent
        groups[compile_flags(entry), place].append(file)
    batches = []
    for (flags, _), files in groups.items():
        count = -(-len(files) // FILES_PER_BATCH)
        batches += [(flags, files[n::count]) for n in range(count)]
    return sorted(batches, key=lambda batch: -sum(f.stat().st_size for f in batch[1]))


def tidy(file, flags):
    command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", file, "--", *flags]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def check(flags, files):
    """Returns the findings that are certain, and the smaller batches still to check."""
    if len(files) == 1:
        result = tidy(files[0], flags)
        return (result.stdout + result.stderr if result.returncode else ""), []

    texts = [as_pasted(f.read_text(), n) for n, f in enumerate(files)]
    first_lines = [1]
    for text in texts:
        first_lines.append(first_lines[-1] + text.count("\n"))
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as pasted:
        pasted.write("".join(texts))
        pasted.flush()
        result = tidy(pasted.name, (*flags, "-iquote", files[0].parent, "-ferror-limit=0", "-Wno-return-type"))
    if result.returncode == 0:
        return "", []
    if pasted.name + ":" not in "".join(re.findall(r"^\S+: error", result.stdout, re.M)):
        if result.stdout and "clang-diagnostic" not in result.stdout:  # Only headers are at fault.
            return result.stdout, []
    lines = re.findall(rf"^{re.escape(pasted.name)}:(\d+):\d+: error", result.stdout, re.M)
    suspects = {files[bisect.bisect_right(first_lines, int(line)) - 1] for line in lines} or set(files)
    rest = [f for f in files if f not in suspects]
    print(f"{files[0].parent.name}: together,", *re.findall(r"error: (.*)", result.stdout)[:1], flush=True)
    return "", [(flags, part) for part in [rest, *([f] for f in sorted(suspects))] if part]


def timed_check(flags, files):
    start = time.monotonic()
    complaints, more = check(flags, files)
    name = files[0] if len(files) == 1 else f"{files[0].parent} ({len(files)} files)"
    verdict = "FAILED" if complaints else "split" if more else "ok"
    print(f"{time.monotonic() - start:5.0f} s  {verdict:6} {Path(name).relative_to(ROOT)}\n{complaints}", end="", flush=True)
    return complaints, more


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("files", type=Path, nargs="*", help="only these")
    arguments = parser.parse_args()
    batches = plan(arguments.build.resolve(), {f.resolve() for f in arguments.files})
    if not batches:
        sys.exit("tidy.py: the build compiles none of these files")

    shared = precompile(arguments.build.resolve())
    batches = [(flags if any(map(OWN_DIALECT.match, flags)) else flags + shared, files) for flags, files in batches]
    failed = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        running = {pool.submit(timed_check, *batch) for batch in batches}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for complaints, more in (future.result() for future in done):
                failed += bool(complaints)
                running |= {pool.submit(timed_check, *batch) for batch in more}
    print(f"clang-tidy: {sum(len(files) for _, files in batches)} files, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
