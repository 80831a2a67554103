"""Checks each command that `cotan --help` lists against the man page and bash's completion.

It also runs the commands' examples, but for those of other languages.
"""

import re
import shlex
import subprocess

OTHER_LANGUAGES = {"cc", "c++", "fortran", "cargo"}
COMPLETE = """eval "$(cotan manual bash)"; COMP_LINE=$1 COMP_POINT=${#1}; _cotan
echo "${COMPREPLY[@]}"
"""


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def completions(line):
    return output("bash", "-c", COMPLETE, "-", line).split()


overview = output("cotan", "--help")
commands = re.findall(r"^  (\S+)  ", overview, re.MULTILINE)
assert {"cc", "build", "run", "check", "opt", "doctor"} <= set(commands), commands
assert "\nexample: cotan " in overview
assert completions("cotan ") == commands

page = output("cotan", "manual", "man").replace("\\-", "-").replace("\\&", "")
sections = dict(re.findall(r"\.SS\ncotan (\S+)(.*?)(?=\.S[SH])", page, re.DOTALL))
for command in commands:
    text = output("cotan", command, "--help")
    assert text.startswith(f"usage: cotan {command}"), text
    options = re.findall(r"^  (-[\w-]+)", text, re.MULTILINE)
    offered = [word.rstrip("=") for word in completions(f"cotan {command} -")]
    assert offered == [*options, "--help"], (command, offered, options)
    assert all(option in sections[command] for option in options), command
    (example,) = re.findall(rf"^example: (cotan {re.escape(command)}.*)", text, re.MULTILINE)
    if command not in OTHER_LANGUAGES | {"doctor"}:
        output(*shlex.split(example.partition(">")[0]))

assert output("cotan", "help", "run") == output("cotan", "run", "-h")
assert completions("cotan build x.c --remat ") == ["on", "off"]
assert completions("cotan build --pipeline-epilogue=pe") == ["peeled"]
assert completions("cotan run --target cpu:aa") == ["aarch64"]
assert completions("/opt/bin/cotan-cc --cotan-ta") == ["--cotan-tape-budget="]
assert completions("cotan build mod") == []
