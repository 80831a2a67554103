"""same_ir.py REPORT FILE: the IR of a report's last pass is that of a build without a journal."""

import json
import sys
from pathlib import Path

report, built = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]).read_text()
last = next(step for step in report["passes"] if step["name"] == "prune")
texts = [report["texts"][function["text"]] for function in last["functions"]]
assert not last["cut"] and len(texts) == built.count("\n}") > 0
assert all(text in built for text in texts)
