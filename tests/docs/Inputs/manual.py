"""manual.py ROOT: checks all pages of the manual against each other and the tree, and runs nothing.

Links and their anchors lead somewhere, the files that a page names exist, and the README lists each
page. A page with examples has a test that gives it to page.py. Each variable of the environment
that the product reads is in docs/variables.md.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from page import BLOCK, FILE_NAME, NOT_RUNNABLE, examples, is_runnable, misfit

LINK = re.compile(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)")
PATH = re.compile(r"`((?:bench|bindings|examples|plugin|runtime|scripts|src|tests)/[\w./-]+)[` ]")
VARIABLE = re.compile(r'(?:getenv|is_on|environ\.get)\("(COTAN(?!_INTERNAL)\w*)"')


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def texts(root: Path, folders: list[str], suffixes: list[str]) -> str:
    files = (file for folder in folders for file in (root / folder).rglob("*"))
    return "".join(file.read_text() for file in files if file.suffix in suffixes)


def broken_references(page: Path, root: Path) -> Iterator[str]:
    for path, anchor in LINK.findall(prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page}: error: the link to {path}#{anchor} leads nowhere"
    written = {name[1] for *_, text in examples(page) if (name := FILE_NAME.match(text))}
    for path in PATH.findall(prose(page)):
        if path not in written and not (root / path).exists():
            yield f"{page}: error: there is no {path}"


def untested_examples(page: Path, root: Path, tests: str) -> Iterator[str]:
    if "```" in prose(page) or "~~~" in prose(page):
        yield f"{page}: error: a block is indented, or not fenced as page.py reads it"
    for place, language, text in examples(page):
        if not is_runnable(language, text):
            yield f"{place}: error: {NOT_RUNNABLE}"
        elif language == "diff" and (fault := misfit(text, root)):
            yield f"{place}: error: {fault}"
    is_run = re.search(rf"^RUN:.* %root/{page.relative_to(root)} %t", tests, re.MULTILINE)
    if any(examples(page)) and not is_run:
        yield f"{page}: error: no test in tests/docs or tests/full runs its examples"


def faults(root: Path) -> Iterator[str]:
    readme, pages = root / "README.md", sorted(root.glob("docs/*.md"))
    tests = texts(root, ["tests/docs", "tests/full"], [".test"])
    for page in [readme, *pages]:
        yield from broken_references(page, root)
        yield from untested_examples(page, root, tests)
    for page in pages:
        if f"](docs/{page.name})" not in readme.read_text():
            yield f"{readme}: error: it does not list {page.name}"
    sources = texts(root, ["src", "runtime", "bindings"], [".c", ".h", ".py"])
    for name in sorted(set(VARIABLE.findall(sources))):
        if not re.search(rf"`{name}\b", (root / "docs/variables.md").read_text()):
            yield f"{root}/docs/variables.md: error: it lacks {name}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
