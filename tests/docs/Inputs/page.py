"""page.py PAGE FOLDER: runs the code and the commands of a page of the manual, in order.

A page joins with a test like its neighbours. Each of its fenced blocks must be one of these:

- a file, whose first line is a comment with its name, as `// energy.c` or `# CMakeLists.txt`, or
  more of one, as `// energy.c, continued`;
- `console`: the lines after `$ ` run in one shell and must succeed, and the others are what they
  print. `...` stands for any text, and on a line of its own for any number of lines;
- `sh`: commands that must succeed, whatever they print;
- marked `<!-- not run: WHY -->` on the line above.

FOLDER starts with a copy of examples/. Links to other pages and to their headings must lead there.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
FILE_NAME = re.compile(r"(?://|#|!|;) ((?:[\w-]+/)*[\w-]+\.\w+)(, continued)?\n")
SEPARATOR = "\x1e"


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


def try_block(language: str, text: str, folder: Path) -> str | None:
    if name := FILE_NAME.match(text):
        (folder / name[1]).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name[1]).open("a" if name[2] else "w") as file:
            file.write(text)
        return None
    if language == "console" and text.startswith("$ "):
        step = r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)"
        return run_session(re.findall(step, text, re.MULTILINE), folder)
    if language == "sh":
        commands = re.findall(r"^([^#\n](?:.*\\\n)*.*)", text, re.MULTILINE)
        return run_session([(command, "...") for command in commands], folder)
    return "this block is no file and no commands, and is not marked as not run"


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    broken = []
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page}: error: the link to {path}#{anchor} leads nowhere")
    return broken


def main(page: Path, folder: Path) -> str | None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "examples", folder / "examples")
    text = page.read_text()
    for block in BLOCK.finditer(text):
        fault = None if block[1] else try_block(block[2], block[3], folder)
        if fault:
            line = text.count("\n", 0, block.start()) + 1
            return f"{page}:{line}: error: {fault}"
    return "\n".join(broken_links(page)) or None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
