"""Runs `cotan opt` on each case of a file, and checks the error that the case announces.

Cases are parted by blank lines. `// error: TEXT` at the end of a line says that the command must
exit with 1 and report TEXT at that line. Text before the line `// cases` is added to each case.
"""

import subprocess
import sys
from pathlib import Path

MARK = "// error: "


def holds(case, options):
    lines = enumerate(case.splitlines(), 1)
    number, wanted = next((n, line.split(MARK)[1]) for n, line in lines if MARK in line)
    command = ["cotan", "opt", "-", *options]
    done = subprocess.run(command, input=case, text=True, capture_output=True, check=False)
    first = done.stderr.partition("\n")[0]
    if done.returncode == 1 and first.startswith(f"<stdin>:{number}:") and wanted in first:
        return True
    print(f"{case}\nexit status {done.returncode}: {done.stderr}")
    return False


def main(path, *options):
    common, cases = Path(path).read_text().split("// cases\n")
    outcomes = [holds(common + case, options) for case in cases.strip().split("\n\n")]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
