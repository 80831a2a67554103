"""Runs the code and the commands of a page of the manual, in order.

A page joins with a test like its neighbours. Each of its fenced blocks must be one of these:

- a file, whose first line is a comment with its name, as `// energy.c` or `# CMakeLists.txt`, or
  more of one, as `// energy.c, continued`;
- `diff`: an edit of the file that its first line names, as `# src/ir/ops.h`. The lines that it
  keeps or removes must stand there once;
- `console`: the lines after `$ ` run in one shell and must succeed, and the others are what they
  print. `...` stands for any text, and on a line of its own for any number of lines;
- `sh`: commands that must succeed, whatever they print;
- marked `<!-- not run: WHY -->` on the line above.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
FILE_NAME = re.compile(r"(?://|#|!|;) ((?:[\w-]+/)*[\w-]+\.\w+)(, continued)?\n")
SEPARATOR = "\x1e"
NOT_RUNNABLE = "this block is no file and no commands, and is not marked as not run"


def pattern_for(expected: str) -> str:
    lines = [re.escape(line).replace(re.escape("..."), ".*") for line in expected.splitlines()]
    return "".join("(?:.*\n)*" if line == ".*" else line + "\n" for line in lines)


def run_session(steps: list[tuple[str, str]], folder: Path) -> str | None:
    """Takes commands with what each should print, and gives what went wrong."""
    script = "".join(f"{{ {command}\n}} || exit\nprintf '{SEPARATOR}'\n" for command, _ in steps)
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", "exec 2>&1\n" + script],
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    *finished, rest = done.stdout.split(SEPARATOR)
    for (command, expected), printed in zip(steps, finished, strict=False):
        lines = "".join(line + "\n" for line in printed.splitlines())
        if not re.fullmatch(pattern_for(expected), lines):
            return f"$ {command}\nprinted\n{lines}in place of\n{expected}"
    return f"$ {steps[len(finished)][0]}\nfailed:\n{rest}" if len(finished) < len(steps) else None


def edit_of(diff: str) -> tuple[str, str, str]:
    """Gives the file, the text that it must hold, and the text that replaces that."""
    name, *lines = (line or " " for line in diff.splitlines())
    old = "".join(line[1:] + "\n" for line in lines if line[0] != "+")
    new = "".join(line[1:] + "\n" for line in lines if line[0] != "-")
    return name.removeprefix("# "), old, new


def misfit(diff: str, folder: Path) -> str | None:
    name, old, _ = edit_of(diff)
    fits = (folder / name).is_file() and (folder / name).read_text().count(old) == 1
    return None if fits else f"this edit does not fit {name}"


def is_runnable(language: str, text: str) -> bool:
    is_session = language == "console" and text.startswith("$ ")
    return language == "sh" or is_session or bool(FILE_NAME.match(text))


def try_block(language: str, text: str, folder: Path) -> str | None:
    if not is_runnable(language, text):
        return NOT_RUNNABLE
    if language == "diff":
        if fault := misfit(text, folder):
            return fault
        path, old, new = edit_of(text)
        (folder / path).write_text((folder / path).read_text().replace(old, new))
        return None
    if name := FILE_NAME.match(text):
        (folder / name[1]).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name[1]).open("a" if name[2] else "w") as file:
            file.write(text)
        return None
    if language == "console":
        step = r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)"
        return run_session(re.findall(step, text, re.MULTILINE), folder)
    commands = re.findall(r"^([^#\n](?:.*\\\n)*.*)", text, re.MULTILINE)
    return run_session([(command, "...") for command in commands], folder)


def examples(page: Path) -> Iterator[tuple[str, str, str]]:
    """The place, the language and the text of each block that is to run."""
    text = page.read_text()
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        if not block[1]:
            yield f"{page}:{line}", block[2], block[3]


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("folder", type=Path, help="is made anew, with a copy of examples/")
    parser.add_argument("--as-it-is", action="store_true", help="the test has filled the folder")
    options = parser.parse_args()
    if not options.as_it_is:
        shutil.rmtree(options.folder, ignore_errors=True)
        shutil.copytree(ROOT / "examples", options.folder / "examples")
    for place, language, text in examples(options.page):
        if fault := try_block(language, text, options.folder):
            return f"{place}: error: {fault}"
    return None


if __name__ == "__main__":
    sys.exit(main())
