#!/usr/bin/env python3
"""usage: check.py COMPILER [ARGUMENT...]. Checks the manual's links, and compiles each of its C++ blocks.

A block with a main() is built and run as it stands. The others go into one program, after given.hpp, each in a
namespace of its own inside one named after its page. A block of definitions stands there as it is, so running the
program traces its kernels. Any other becomes the body of a function, which is only compiled. A page that
needs a library which may be missing instead quotes a sample, word for word.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("samples/**/*.md")]
QUOTED = {ROOT / "docs/pytorch.md": ROOT / "samples/pytorch/operators.cpp"}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)
DEFINITION = re.compile(r"const kj::(kernel|function) |struct |KJ_STRUCT|template |[\s}]|//|$")


def blocks(page):
    text = page.read_text()
    for match in FENCED.finditer(text):
        if match[1] == "cpp":
            line = text.count("\n", 0, match.start(2)) + 1
            is_listing = all(re.match(r" ?\d+ ", each) for each in match[2].splitlines())
            yield line, re.sub(r"^ ?\d+  ?", "", match[2], flags=re.M) if is_listing else match[2]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page}: a link to {path}#{anchor} leads nowhere"


def build_and_run(source):
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        program.with_suffix(".cpp").write_text(source)
        options = ["-std=c++20", "-Wall", "-Wextra", "-Wno-unused", "-Werror", f"-I{ROOT}", f"-I{ROOT}/include"]
        command = [sys.argv[1], *options, program.with_suffix(".cpp"), "-o", program, *sys.argv[2:]]
        return subprocess.run(command, check=False).returncode == 0 and subprocess.run(program, check=False).returncode == 0


def main():
    problems = [problem for page in PAGES for problem in broken_links(page)]
    fragments = []
    programs = []
    for page in PAGES:
        for line, code in blocks(page):
            if page in QUOTED:
                if code not in QUOTED[page].read_text():
                    problems.append(f"{page}:{line}: this block is not in {QUOTED[page]}")
                continue
            located = f'\n#line {line} "{page}"\n{code}'
            if "int main(" in code:
                programs.append((f"{page}:{line}", located))
                continue
            if not all(DEFINITION.match(each) for each in code.splitlines()):
                located = f"inline void statements() {{{located}}}"
            name = re.sub(r"\W", "_", page.stem)
            fragments.append(f"namespace manual::{name}::block_{len(fragments)} {{ {located} }}")
    print(f"{len(programs)} programs and {len(fragments)} fragments in {len(PAGES)} pages", flush=True)
    if not programs or not fragments:
        problems.append("the manual's blocks were not found")
    whole = "\n".join(['#include "tests/manual/given.hpp"', *fragments, "int main() {}\n"])
    programs.append(("a fragment (the names that fragments take as given are in tests/manual/given.hpp)", whole))
    problems += [f"{name} failed" for name, source in programs if not build_and_run(source)]
    return "\n".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main())
