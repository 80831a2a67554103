"""Checks and times the libraries of prepare.py on a GPU. It needs PyTorch, and no compiler.

A fault on a GPU spoils its process for good. So checks run in a child, which is replaced after a
failure, and which an alarm ends if it hangs.
"""

import argparse
import importlib
import json
import multiprocessing
import platform
import re
import signal
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

VERSION = 1
SECONDS_IN_ALL, SECONDS_FOR_ONE = 560, 120


def describe(seconds: int) -> str:
    signal.alarm(seconds)
    return importlib.import_module("checks").start()


def check(kind: str, folder: Path, is_small: bool, seconds: int) -> str:
    describe(seconds)
    try:
        return importlib.import_module("checks").BY_KIND[kind](folder, is_small)
    except Exception:  # its class may be unknown to the parent
        raise RuntimeError(traceback.format_exc(limit=-1)) from None


def new_child() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def read_kit(folder: Path) -> dict:
    advice = "`make gpu-kit` builds them, where there is LLVM"
    if not (folder / "kit.json").exists():
        sys.exit(f"there are no libraries in {folder}; {advice}")
    kit = json.loads((folder / "kit.json").read_text())
    if kit["version"] != VERSION or kit["host"] != platform.machine():
        sys.exit(f"the libraries in {folder} are for another version or processor; {advice}")
    return kit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="a regular expression, such as 'model|f16-any'")
    options = parser.parse_args()
    kit, deadline, child = read_kit(options.folder), time.monotonic() + SECONDS_IN_ALL, new_child()
    chosen = [words for words in kit["checks"] if re.search(options.only, " ".join(words))]
    try:
        print(kit["target"], "on", child.submit(describe, SECONDS_FOR_ONE).result(), flush=True)
    except Exception as error:
        sys.exit(f"this needs PyTorch, NVIDIA's driver and a GPU: {error}")
    passed = 0
    for kind, name in chosen:
        seconds = min(SECONDS_FOR_ONE, int(deadline - time.monotonic()))
        try:
            if seconds < 1:
                raise TimeoutError("no time is left")
            job = child.submit(check, kind, options.folder / kind / name, kit["is_small"], seconds)
            print(f"ok      {kind} {name}: {job.result()}", flush=True)
            passed += 1
        except Exception as error:
            print(f"FAILED  {kind} {name}: {error}", flush=True)
            child.shutdown()
            child = new_child()
    print(f"{passed} passed, {len(chosen) - passed} failed")
    return 0 if chosen and passed == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
