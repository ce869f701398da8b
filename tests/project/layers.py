#!/usr/bin/env python3
"""usage: layers.py ROOT. Fails, naming the lines, unless dependencies run one way.

The map in docs/architecture.md lists the library's folders, and each may include only from those above it.
Within a folder, units must form no cycle. A unit is a header with the source file of its name.
"""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(sys.argv[1])
LAYERS = ["support", "dsl", "jit", "runtime", "algorithms"]
CUDA = r"cuda\w*\.h|nvrtc\.h"
# A rule, the files that it is for, and the headers that it forbids them.
RULES = [
    ("a public header must need no internal, CUDA or LLVM header", "include/", rf"({'|'.join(LAYERS)})/|llvm|nvtx|{CUDA}"),
    ("this must not depend on the runtime", "support/|dsl/|jit/|include/kerjit/dsl/", r"kerjit/(runtime/|kerjit\.hpp)"),
    ("this must not depend on the algorithms", "(support|dsl|jit|runtime)/|include/kerjit/(dsl|runtime)/", "kerjit/algorithms"),
    ("jit must not need the CUDA driver", "jit/", r"cuda\w*\.h"),
    ("only the CUDA back end may include CUDA's headers", "(?!.*/cuda/)", CUDA),
    ("only the LLVM module may include LLVM's headers", "(?!.*/llvm/)", "llvm"),
    ("the library must not depend on its tools, tests or benchmarks", "(?!tools/)", "tools/|tests/|bench/"),
    ("a relative path would hide a dependency", "", r"\.\./"),
]


def includes():
    """Each as (file, line number, header)."""
    for top in [*LAYERS, "include", "tools"]:
        for path in sorted((ROOT / top).rglob("*.[ch]pp")):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if match := re.match(r'\s*#\s*include\s*["<](.*?)[">]', line):
                    yield path.relative_to(ROOT), number, Path(match[1])


def problems():
    manual = (ROOT / "docs/architecture.md").read_text()
    order = re.findall(rf"^\| `((?:{'|'.join(LAYERS)})[\w/]*)` \|", manual, re.M)
    yield from (f"the map lists {folder}, which does not exist" for folder in order if not (ROOT / folder).is_dir())
    units = graphlib.TopologicalSorter()
    for file, number, header in includes():
        place = f"{file}:{number}: {header}"
        yield from (f"{place}: {rule}" for rule, files, headers in RULES if re.match(files, str(file)) and re.match(headers, str(header)))
        if file.parts[0] not in LAYERS:
            continue
        folder, used = str(file.parent), str(header.parent)
        if folder not in order:
            yield f"{place}: the map lacks {folder}"
        elif used in order and order.index(used) > order.index(folder):
            yield f"{place}: {used} is below {folder} in the map"
        if used == folder and header.stem != file.stem:
            units.add(f"{folder}/{file.stem}", f"{used}/{header.stem}")
    try:
        units.prepare()
    except graphlib.CycleError as cycle:
        yield "these units include each other: " + ", ".join(cycle.args[1][1:])


sys.exit("\n".join(problems()) or 0)
