"""write_reference.py COTAN: prints docs/commands.md, from what each command's --help says."""

import re
import subprocess
import sys
from dataclasses import dataclass

OPENING = """# Commands and options

<!-- `make docs` writes this page from --help. Change the tables of options in src/driver. -->
This is what `cotan COMMAND --help` and `man cotan` say. [Standalone libraries](library.md) explains
the options of `build`, `run` and `check`, and [variables](variables.md) lists the environment.

An option's value follows a space or `=`, but the three compilers need the `=`. The exit status is 0
on success, 1 for a fault in the input and 2 for wrong usage. `cotan --version` prints the version,
and `cotan --prefix` the folder that cotan is installed in.
"""
GROUPS = [["cc", "c++", "fortran"], ["build", "run", "check", "explain"]]  # each shares one table
OPTION = re.compile(r"^  (-\S+(?: \S+)?)\s\s+(.*)", re.MULTILINE)


@dataclass
class Command:
    name: str
    usage: str
    details: str
    options: list[tuple[str, str]]
    example: str


def help_of(*command: str) -> str:
    return subprocess.check_output([*command, "--help"], text=True)


def read_command(cotan: str, name: str) -> Command:
    text = help_of(cotan, name)
    usage, *details = text.split("\n\n")[0].splitlines()
    options = OPTION.findall(text)
    if len(options) != text.count("\n  -"):
        sys.exit(f"cannot read the options of cotan {name}")
    example = text.rpartition("\nexample: ")[2].strip()
    return Command(name, usage.removeprefix("usage: "), " ".join(details), options, example)


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section(group: list[Command]) -> list[str]:
    lines = ["## " + ", ".join(f"`cotan {command.name}`" for command in group), ""]
    for command in group:
        lines += [f"**`{command.usage}`** {command.details}", ""]
        lines += [f"Example: `{command.example}`", ""]
    takers: dict[tuple[str, str], list[str]] = {}
    for command in group:
        for option in command.options:
            takers.setdefault(option, []).append(command.name)
    if not takers:
        return lines
    differ = any(len(names) < len(group) for names in takers.values())
    lines += ["| Option | Meaning |" + " Only for |" * differ, "|---|---|" + "---|" * differ]
    for (synopsis, meaning), names in takers.items():
        only = ", ".join(names) if len(names) < len(group) else ""
        lines.append(row(f"`{synopsis}`", meaning, *[only] * differ))
    return [*lines, ""]


def main(cotan: str) -> None:
    lines = [OPENING]
    for name in re.findall(r"^  (\S+)  ", help_of(cotan), re.MULTILINE):
        group = next((group for group in GROUPS if name in group), [name])
        if name == group[0]:
            lines += section([read_command(cotan, member) for member in group])
    print("\n".join(lines), end="")


if __name__ == "__main__":
    main(sys.argv[1])
