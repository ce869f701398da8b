#!/usr/bin/env python3
"""Runs clang-tidy on every C++ file of a build, several files at a time.

Most of clang-tidy's time goes to the headers that all files share, so neighbouring files are pasted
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
FILES_PER_BATCH = 48
# Other people's headers, which are parsed once for all batches.
SHARED_HEADERS = """algorithm array atomic chrono cmath complex condition_variable deque filesystem fstream functional map
    memory mutex optional random ranges set span thread unordered_map variant vector fmt/format.h gtest/gtest.h
    boost/multi_index_container.hpp""".split()
# Flags that change no finding, and flags with which the precompiled headers would not be accepted.
IDLE_FLAGS = re.compile(r"-O|-fPI[CE]|-ffp-contract|-fno-sanitize|-fno-semantic|-DFMT_SHARED|-DGTEST_|-DBOOST_")
OWN_DIALECT = re.compile(r"-f|-m")


def compile_flags(entry):
    """The command without its compiler, input and output. Each flag is one word."""
    words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))[1:]
    output = words.index("-o")
    words = words[:output] + words[output + 2 :]
    return [w for w in words if w not in ("-c", entry["file"]) and not IDLE_FLAGS.match(w)]


def precompile(build):
    """Returns the flags that use the result."""
    header = build / "shared.hpp"
    header.write_text("".join(f"#include <{name}>\n" for name in SHARED_HEADERS))
    command = ["clang++-22", "-std=c++20", "-fpch-instantiate-templates", "-xc++-header", header, "-o", f"{header}.pch"]
    subprocess.run(command, check=True)
    return ["-include-pch", f"{header}.pch"]


def is_users_program(text):
    """Whether it has a main() and declares nothing for other files, so that it can move into a namespace."""
    return "\nint main() {" in text and not re.search(r'^namespace \w+(::\w+)* \{|^#include "', text, re.M)


def is_benchmark(text):
    """Whether it is a program whose main() only starts what the file defines."""
    return "\n  return kerjit::bench::run(" in text and "\n}  // namespace\n}  // namespace kerjit::bench\n" in text


def as_pasted(file, number):
    """Its lines keep their numbers."""
    text = file.read_text()
    if is_users_program(text):
        body = text.index("\n", text.rindex("#include")) + 1
        text = f"{text[:body]}namespace program_{number} {{ {text[body:]}}}"
    elif is_benchmark(text):
        text = text.replace("namespace kerjit::bench {", f"namespace kerjit::bench::program_{number} {{")
        body, main = text.split("}  // namespace kerjit::bench\n")
        text = f"{body}\n{main.replace('kerjit::bench::', '')}}}"
    for name in re.findall(r'^#include "(.*)"', text, re.M):
        if (file.parent / name).exists():
            text = text.replace(f'#include "{name}"', f'#include "{file.parent / name}"')
    # The #undef ends the run of includes that readability-duplicate-include looks at.
    return text.replace("KJ_THIS_FILE", f"file_{number}") + "\n#undef KJ_NEXT_FILE\n"


def read_flags(build, chosen):
    """Each file of the build, with its flags."""
    flags_of = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if file.suffix == ".cpp" and build not in file.parents and (not chosen or file in chosen):
            flags_of.setdefault(file, compile_flags(entry))
    return flags_of


def family_of(file):
    """Files of one family are unlikely to use one name for two things."""
    text = file.read_text()
    top = file.relative_to(ROOT).parts[0]
    if is_benchmark(text) or is_users_program(text):
        return f"programs in {top}"
    if re.search(r"^int main\(|LLVMFuzzerTestOneInput", text, re.M):
        return str(file)
    return str(file.parent) if top in ("bench", "samples") else top


def plan(flags_of):
    """Batches of whole folders that share a family and a dialect, largest first."""
    folders = defaultdict(list)
    for file, flags in sorted(flags_of.items()):
        folders[family_of(file), tuple(filter(OWN_DIALECT.match, flags)), file.parent].append(file)
    groups = defaultdict(lambda: [[]])
    for (family, dialect, _), files in sorted(folders.items()):
        group = groups[family, dialect]
        if group[-1] and len(group[-1]) + len(files) > FILES_PER_BATCH:
            group.append([])
        group[-1] += files
    batches = [batch for group in groups.values() for batch in group]
    return sorted(batches, key=lambda batch: -sum(f.stat().st_size for f in batch))


def name_of(files):
    first = files[0].relative_to(ROOT)
    return f"{first} and {len(files) - 1} more" if len(files) > 1 else first


def tidy(file, flags):
    command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", file, "--", *flags]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def check(files, flags_of):
    """Returns the findings that are certain, and the smaller batches still to check."""
    flags = list(dict.fromkeys(flag for file in files for flag in flags_of[file]))
    if len(files) == 1:
        result = tidy(files[0], flags)
        return (result.stdout + result.stderr if result.returncode else ""), []

    texts = [as_pasted(f, n) for n, f in enumerate(files)]
    first_lines = [1]
    for text in texts:
        first_lines.append(first_lines[-1] + text.count("\n"))
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as pasted:
        pasted.write("".join(texts))
        pasted.flush()
        result = tidy(pasted.name, (*flags, "-ferror-limit=0", "-Wno-return-type"))
    if result.returncode == 0:
        return "", []
    if pasted.name + ":" not in "".join(re.findall(r"^\S+: error", result.stdout, re.M)):
        if result.stdout and "clang-diagnostic" not in result.stdout:  # Only headers are at fault.
            return result.stdout, []
    lines = re.findall(rf"^{re.escape(pasted.name)}:(\d+):\d+: error", result.stdout, re.M)
    suspects = {files[bisect.bisect_right(first_lines, int(line)) - 1] for line in lines} or set(files)
    rest = [f for f in files if f not in suspects]
    print(f"{name_of(files)}: together,", *re.findall(r"error: (.*)", result.stdout)[:1], flush=True)
    return "", [part for part in [rest, *([f] for f in sorted(suspects))] if part]


def timed_check(files, flags_of):
    start = time.monotonic()
    complaints, more = check(files, flags_of)
    verdict = "FAILED" if complaints else "split" if more else "ok"
    print(f"{time.monotonic() - start:5.0f} s  {verdict:6} {name_of(files)}\n{complaints}", end="", flush=True)
    return complaints, more


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("files", type=Path, nargs="*", help="only these")
    arguments = parser.parse_args()
    flags_of = read_flags(arguments.build.resolve(), {f.resolve() for f in arguments.files})
    if not flags_of:
        sys.exit("tidy.py: the build compiles none of these files")

    shared = precompile(arguments.build.resolve())
    for flags in flags_of.values():
        flags += [] if any(map(OWN_DIALECT.match, flags)) else shared
    failed = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        running = {pool.submit(timed_check, batch, flags_of) for batch in plan(flags_of)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for complaints, more in (future.result() for future in done):
                failed += bool(complaints)
                running |= {pool.submit(timed_check, batch, flags_of) for batch in more}
    print(f"clang-tidy: {len(flags_of)} files, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
