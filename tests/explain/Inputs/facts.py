"""facts.py REPORT: checks what must hold of any report, and prints the rest for FileCheck."""

import itertools
import json
import sys
from pathlib import Path

report = json.loads(Path(sys.argv[1]).read_text())
sources = [{line["line"]: line for line in source["lines"]} for source in report["sources"]]


def names(places):
    return sorted(sources[p["source"]][p["line"]]["text"].split(" = ")[0] for p in places)


def collide(a, b):
    if a["last"] < b["first"] or b["last"] < a["first"] or "local" in (a["home"], b["home"]):
        return False
    if a["offset"] is None or b["offset"] is None:
        return a.get("allocation", "a") == b.get("allocation", "b")
    return a["offset"] < b["offset"] + b["bytes"] and b["offset"] < a["offset"] + a["bytes"]


for source in report["sources"]:
    print("source", source["kind"], Path(source["path"]).name)
    for line in source["lines"]:
        print(" ", line["line"], line["text"], line.get("activity"), line.get("tape_bytes"))
for plan in report["plans"]:
    print("plan", plan["function"], "workspace", plan["workspace_bytes"])
    assert not any(collide(*pair) for pair in itertools.combinations(plan["buffers"], 2))
    assert all(0 <= b["first"] <= b["last"] < len(plan["kernels"]) for b in plan["buffers"])
    for part in (part for kernel in plan["kernels"] for part in kernel["parts"]):
        print(" ", part["kind"], *part["arithmetic"], "from", *names(part["places"]))
for kernel in report["gpu_kernels"]:
    shipped, steps = kernel["shipped"], kernel["occupancy_steps"]
    print(
        "kernel",
        kernel["name"],
        "registers",
        shipped["registers"],
        "shared",
        kernel["shared_bytes"],
    )
    if shipped["registers"] is not None:
        step = next(step for step in steps if shipped["registers"] <= step["registers"])
        assert step["occupancy"] == shipped["occupancy"], (step, shipped)
    if kernel["original"]:
        assert max(kernel["original"]["pressure"]) >= max(shipped["pressure"]) > 0
        print("  first", kernel["original"]["registers"], "then", *kernel["trials"])
    for pipeline in kernel["pipelines"]:
        print(" ", pipeline.get("refused") or f"{pipeline['schedule']}, depth {pipeline['depth']}")
        for run in pipeline.get("round", []):
            print("   ", run["stage"], run["ops"], run["work"])
for step in report["passes"]:
    texts = [report["texts"][function["text"]] for function in step["functions"]]
    assert step["ms"] >= 0 and sum(len(text.encode()) for text in texts) <= 1 << 18
    assert step["cut"] or not any(function["cut"] for function in step["functions"])
    print("pass", step["name"], "cut" if step["cut"] else "whole")
