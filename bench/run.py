#!/usr/bin/env python3
"""Runs benchmarks one after another, as one table and one JSON file, and lists what fell short."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

PAR = 0.95
STATUSES = {0: "ran", 77: "skipped"}
MISUSED = 2


def run(program, options):
    """The program's own JSON, with its name and its status. It prints its own rows."""
    with tempfile.NamedTemporaryFile("r") as file:
        code = subprocess.run([program, "--json", file.name, *options], check=False).returncode
        text = file.read()
    if code == MISUSED:
        sys.exit(MISUSED)
    measured = json.loads(text) if text else {"rows": [], "skipped": []}
    return {"program": program.name, "status": STATUSES.get(code, "failed"), **measured}


def shortfalls(benchmarks):
    """The rows that miss their target or are slower than their peer, worst first."""
    short = [
        {"program": benchmark["program"], **row}
        for benchmark in benchmarks
        for row in benchmark["rows"]
        if row["speed_up"] < max(row["target"], 0 if row["is_yardstick"] else PAR)
    ]
    return sorted(short, key=lambda row: row["speed_up"])


def describe(row):
    missed = f"; the target is {row['target']:.3g}x" if row["speed_up"] < row["target"] else ""
    return f"{row['speed_up']:.3f}x  {row['program']}: {row['name']}, against {row['peer']}{missed}"


def print_list(title, lines):
    if lines:
        print(f"\n{title}:", *lines, sep="\n  ")


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("name", nargs="?", default="", help="run the benchmarks whose name contains this")
    parser.add_argument("--filter", default="", metavar="TEXT", help="run the cases whose name contains this")
    parser.add_argument("--json", type=Path, metavar="FILE", help="default: results.json, beside the folder")
    parser.add_argument("--folder", type=Path, default="build/bench/bin", help="where the programs are")
    arguments = parser.parse_args()
    known = sorted(file for file in arguments.folder.glob("*") if file.is_file() and not file.suffix)
    programs = [file for file in known if arguments.name in file.name]
    if not programs:
        parser.error(f"no benchmark's name contains '{arguments.name}'; there are: " + " ".join(f.name for f in known))
    path = arguments.json or arguments.folder.parent / "results.json"
    try:
        path.touch()
    except OSError as error:
        parser.error(f"cannot write {path}: {error.strerror}")

    benchmarks = []
    for program in programs:
        benchmarks.append(run(program, ["--filter", arguments.filter, *(["--no-heading"] if benchmarks else [])]))
    short = shortfalls(benchmarks)
    path.write_text(json.dumps({"benchmarks": benchmarks, "shortfalls": short}, indent=2) + "\n")

    failed = [each["program"] for each in benchmarks if each["status"] == "failed"]
    print_list("Skipped", [f"{each['program']}: {why}" for each in benchmarks for why in each["skipped"]])
    print_list(f"Below {PAR}x of the peer, or short of the target", [describe(row) for row in short])
    print_list("FAILED", failed)
    print(f"\n{sum(len(each['rows']) for each in benchmarks)} rows, of which {len(short)} fell short. The JSON is {path}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
