"""tape.py PROGRAM < REPORT: the memory that loops.c really takes is what its report says."""

import json
import os
import subprocess
import sys

STEPS = 8_000_000


def peak_bytes(steps):
    child = subprocess.Popen([sys.argv[1], str(steps)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return 1024 * usage.ru_maxrss


lines = json.load(sys.stdin)["sources"][0]["lines"]
saved = [item for line in lines for item in line.get("saved", [])]
each = sum(i["bytes"] * i["count"] for i in saved if "chain" in i["function"] and i["loops"])
measured = (peak_bytes(2 * STEPS) - peak_bytes(STEPS)) / STEPS
assert abs(measured - each) < 1, (measured, each)
