"""marks.py < REPORT: holds each line of the report to the "is:" in its own comment."""

import json
import sys

report = json.load(sys.stdin)
assert (report["format"], report["version"]) == ("cotan-explain", 1)
count = 0
for source in report["sources"]:
    for line in source["lines"]:
        _, found, wanted = line["text"].rpartition(" is: ")
        if not found:
            continue
        facts = {line.get("activity", "unmarked"), str(line.get("tape_bytes"))}
        facts.update(line.get("marks", []))
        present, _, absent = wanted.partition(" not ")
        assert set(present.split()) <= facts, line
        assert not set(absent.split()) & facts, line
        count += 1
print(f"{report['built_as']}: {count} lines agree")
for request in report["requests"]:
    print(request["mode"], request["function"])
