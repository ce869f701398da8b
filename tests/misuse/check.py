"""Usage: check.py COMPILER [FLAG...]. Each case of cases.cpp must fail to compile with its one sentence."""
import concurrent.futures
import os
import pathlib
import re
import subprocess
import sys

CASES = pathlib.Path(__file__).with_name("cases.cpp")


def errors_of(case):
    command = [*sys.argv[1:], "-std=c++20", "-fsyntax-only", f"-DCASE={case}", str(CASES)]
    run = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}, check=False)
    return [line for line in run.stderr.splitlines() if "error: " in line]


def main():
    sentences = dict(re.findall(r"if CASE == (\d+) +// (.*)", CASES.read_text()))
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        errors = dict(zip(["0", *sentences], pool.map(errors_of, ["0", *sentences])))
    wrong = [case for case, text in sentences.items() if len(errors[case]) != 1 or text not in errors[case][0]]
    if errors["0"]:
        wrong.append("0")
    for case in wrong:
        print(f"case {case}: expected only {sentences.get(case)!r}, got", *errors[case], sep="\n  ")
    print(f"{len(errors) - len(wrong)} passed, {len(wrong)} failed")
    return 1 if wrong else 0


sys.exit(main())
