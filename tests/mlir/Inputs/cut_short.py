"""Gives `cotan opt` beginnings of each file, and checks the form of its errors."""

import re
import subprocess
import sys
from pathlib import Path

CUTS = 12
ERROR = re.compile(rb"<stdin>:\d+:\d+: error: .+\n.*\n\s*\^\n")

for path in sys.argv[1:]:
    text = Path(path).read_bytes()
    refusals = 0
    for length in range(1, len(text), len(text) // CUTS):
        command = ["cotan", "opt", "-"]
        done = subprocess.run(command, input=text[:length], capture_output=True, check=False)
        refusals += done.returncode
        if done.returncode and (done.returncode != 1 or not ERROR.fullmatch(done.stderr)):
            sys.exit(f"{path}, cut at {length}: status {done.returncode}, {done.stderr!r}")
    if refusals < CUTS // 2:
        sys.exit(f"{path}: only {refusals} cuts were refused")
