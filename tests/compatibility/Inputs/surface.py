"""Prints the public surface, one name on a line. The arguments are the sources and the build."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

ROOT, BUILD = map(Path, sys.argv[1:])
SPRING = [ROOT / "tests/compatibility/Inputs/version1/spring.mlir", "--weight=k=0,0", "--grad=x"]


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def found(pattern, text):
    return re.findall(pattern, text, re.MULTILINE)


def read(*patterns):
    return "\n".join(file.read_text() for pattern in patterns for file in ROOT.glob(pattern))


def commands():
    for command in found(r"^  (\S+)  ", output("cotan", "--help")):
        yield command
        text = output("cotan", command, "--help")
        for option, value, about in found(r"^  (-[\w-]+)(?:[ =](?! )(\S+))?\s+(.*)", text):
            if not about.startswith("(unstable)"):
                choices = value.split("|") if "|" in value else [""]
                yield from (f"{command} {option} {choice}".strip() for choice in choices)


def variables():
    return found(r"^\.B (COTAN\w*)$", output("cotan", "manual", "man"))


def header_names():
    for header in ("cotan.h", "compiler.h", "library.h"):
        text = re.sub(r"(?s:/\*.*?\*/)|//.*", "", read(f"include/cotan/{header}"))
        yield from found(r"\b((?:cotan|COTAN)_\w*[^\W_])\b(?<!_H)", text)
    for part in found(r"^namespace enzyme \{((?s:.*?))^\}  //", read("include/cotan/enzyme.hpp")):
        yield from (f"enzyme::{n}" for n in found(r"^(?:struct |using (?:std::)?)(\w+)", part))
        yield from (f"enzyme::{n}" for n in found(r"^COTAN_INLINED_ .*?(\w+)\(", part))


def exported(library):
    return output("llvm-nm", "-Dj", "--defined-only", library).split()


def built_library():
    output("cotan", "build", *SPRING, "--jvp=x", "--jacobian=x", "--hvp=x", "-o", "out")
    yield from (name.replace("spring", "NAME") for name in exported("out/libspring.so"))
    yield from (file.name.replace("spring", "NAME") for file in Path("out").iterdir())


def python_definitions(body, prefix):
    for node in body:
        name = getattr(node, "name", "_")
        if name.startswith("_") and name not in ("__init__", "__call__"):
            continue
        if isinstance(node, ast.ClassDef):
            yield prefix + name
            yield from python_definitions(node.body, f"{prefix}{name}.")
            continue
        for argument in ast.walk(node.args):
            argument.annotation = None
        yield f"{prefix}{name}({ast.unparse(node.args)})".replace('"', "'")


def python():
    package = "bindings/python/cotan"
    yield from python_definitions(ast.parse(read(f"{package}/_[cm]*.py")).body, "")
    yield from python_definitions(ast.parse(read(f"{package}/torch.py")).body, "torch.")


def rust():
    yield "version " + found(r'^version = "(0\.\d+|\d+)', read("bindings/rust/Cargo.toml"))[0]
    yield from found(r"^pub fn (\w+)", read("bindings/rust/**/src/lib.rs"))
    yield from found(r', "([A-Z]\w+)"\)', read("bindings/rust/macros/src/request.rs"))


def fortran():
    return found(r"^  public :: (.*)", read("bindings/fortran/cotan.f90"))[0].split(", ")


def cmake():
    text = read("bindings/cmake/cotanConfig.cmake")
    yield from found(r"add_\w+\((cotan::\w+)", text)
    for name, keywords in found(r"^function\((cotan_\w+).*\n.*PARSE_ARGV \d arg ([^)]*)", text):
        yield from (f"{name} {keyword}" for keyword in found(r"\w+", keywords))


def report():
    members = json.loads(output("cotan", "explain", *SPRING, "--json"))
    yield f"{members['format']} version {members['version']}"
    yield from set(members) - {"passes", "texts"}


KINDS = {
    "command": commands(),
    "variable": variables(),
    "header": header_names(),
    "libcotan": exported(BUILD / "lib/libcotan.so"),
    "built": built_library(),
    "python": python(),
    "rust": rust(),
    "fortran": fortran(),
    "cmake": cmake(),
    "explain": report(),
}
for kind, names in KINDS.items():
    print(*(f"{kind}: {name}" for name in sorted(set(names))), sep="\n")
