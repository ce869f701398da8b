#!/usr/bin/env python3
"""usage: public_headers.py FOLDER. Writes the headers there as Doxygen should see them: only what a user may name.

Many functions are declared by macros that Doxygen's own preprocessor cannot expand, so the compiler's does that.
The rest relies on the layout that clang-format gives.
"""

import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
INTERNAL = r"(?:kerjit::)?(?:detail|ir|runtime|algorithms|std)"
INTERNAL_NAMESPACE = re.compile(rf"^namespace ({INTERNAL}) \{{$.*?^\}} // namespace \1$", re.M | re.S)
# What is there to refuse a mistake, to serve the library itself or to extend another.
INTERNAL_DECLARATION = re.compile(
    r"unavailable\(|\bkj_\w+ ?[=(;]|\bir::|detail::(handle|initializer|kernel_recipe|counted|operand)\b"
    r"|void operator=|^(struct|class) (std|fmt|boost)::|Eigen::|^namespace hana =|^ *static_assert",
    re.M,
)
INTERNAL_BASE = re.compile(r" : (?:public )?detail::(\w+)(?:<.*>)? \{\n")
CALL_SITE = re.compile(r"(,\s*)?(const )?detail::site&? [\w/*]+ =\s+::kerjit::detail::site::current\(\)")
PROPERTY_TYPE = re.compile(r"detail::declared_\w+<[^>]*>")
BODY = re.compile(r"\)[\s\w&]*(\{|: )|\bconcept ")
NOT_CODE = re.compile(r"""//.*|/\*.*?\*/|"(\\.|[^"\\])*"|'(\\.|[^'\\])'""")
OPENING = re.compile(r"^(  )?(class|struct|namespace|enum) [^;]*\{\n\Z", re.M)


def preprocessed(folder):
    """Each header's text. Other libraries' headers are left out, as they need not be installed."""
    for source in INCLUDE.rglob("*.*"):
        copy = folder / source.relative_to(INCLUDE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(re.sub(r"^#include <(?!kerjit/).*", "", source.read_text(), flags=re.M))
    whole = "".join(f"#include <{header.relative_to(INCLUDE)}>\n" for header in sorted(INCLUDE.rglob("*.hpp")))
    command = [os.environ.get("CXX", "g++"), "-std=c++20", "-E", "-C", "-dD", f"-I{folder}", "-xc++", "-"]
    pieces = re.split(r'^# \d+ "(.*)".*\n', subprocess.check_output(command, input=whole, text=True), flags=re.M)
    texts = defaultdict(str)
    for name, text in zip(pieces[1::2], pieces[2::2]):
        texts[Path(name)] += text
    return {path: text for path, text in texts.items() if path.suffix == ".hpp"}


def with_inherited_members(text):
    """A class takes the public members of an internal base in the same header, in place of that base."""

    def members(base):
        public = re.search(rf"^class {base[1]} \{{\n( public:\n.*?)^( protected:|\}};)", text, re.M | re.S)
        return " {\n" + (public[1] + " private:\n" if public else "")

    return INTERNAL_BASE.sub(members, text)


def declarations(text):
    """Each with its comment, and without. A class or a namespace comes as its opening, its members and its end."""
    whole = code = ""
    for line in text.splitlines(keepends=True):
        whole += line
        code += NOT_CODE.sub("", line).rstrip() + "\n"
        is_closed = code.count("{") <= code.count("}") and code.count("(") == code.count(")")
        has_ended = is_closed and re.search(r"([;}]|(public|protected|private):)\n\Z", code)
        if has_ended or line.startswith("#") or (code.count("{") == 1 and OPENING.search(code)):
            yield whole, code
            whole = code = ""


def macro(definition, header):
    """Those for users have a comment, and some have a shorter name."""
    found = re.search(r"((?:^///.*\n)+)(#define (?!KJ_MISTAKE)(\w+)(\(.*?\))?).*\n\Z", definition, re.M)
    if not found:
        return ""
    alias = re.search(rf"^#define (\$\w+) {found[3]}$", header, re.M)
    return (f"/// `{alias[1]}`:\n" if alias else "") + found[1] + found[2] + "\n"


def public_declarations(text):
    hidden_depth = 0
    for whole, code in declarations(text):
        if re.search(r"^#.*\n\Z", code, re.M):
            yield macro(whole, text)
        elif hidden_depth or INTERNAL_DECLARATION.search(BODY.split(code)[0]):
            hidden_depth += code.count("{") - code.count("}")
        else:
            yield whole


def as_plain_text(comment):
    """The headers' comments know no markup but backquotes and indented code."""
    return re.sub(r"(`[^`]*`|^     .*)|[<>@#%&\\]", lambda found: found[1] or "\\" + found[0], comment[0])


def for_doxygen(text):
    purpose, text = re.fullmatch(r"\s*((?://[^\n]*\n)+)(.*)", text, re.S).groups()
    purpose = re.sub(r"^//", "///", purpose, flags=re.M)
    text = INTERNAL_NAMESPACE.sub("", with_inherited_members(text))
    text = PROPERTY_TYPE.sub("auto", CALL_SITE.sub("", text))
    # Doxygen would merge specialisations that differ only in their constraints.
    text = re.sub(r"(template <(\w+) T>\nclass \w+)<T>", r"\1<\2 T>", text)
    text = re.sub(r"(::)?(kerjit::)?(?<!namespace )\bdetail::", "", "".join(public_declarations(text)))
    return "/// @file\n" + re.sub(r"(?<=///)(?!<).*|(?<=///<).*", as_plain_text, f"{purpose}\n\n{text}")


def main():
    for path, text in preprocessed(Path(sys.argv[1])).items():
        path.write_text(for_doxygen(text))


if __name__ == "__main__":
    main()
