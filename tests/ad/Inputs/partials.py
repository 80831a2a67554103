"""Writes one function for each elementwise op in src/ir/ops.h that has a rule for its partials."""

import re
import sys
from pathlib import Path

ROW = r'X\(\w+, +"([\w.]+)", +(UNARY|BINARY|TERNARY), +\w+, +\w+,'
OPERANDS = {"UNARY": ["%x"], "BINARY": ["%x", "%y"], "TERNARY": ["%x", "%y", "%z"]}

rows = re.findall(ROW, Path(sys.argv[1]).read_text())
for name, form in rows:
    if name == "cotan.surrogate":  # its derivative is not that of its value
        continue
    operands = OPERANDS[form]
    types = ", ".join(["f64"] * len(operands))
    shift = {"math.acosh": 1.0, "arith.remf": 7.0, "math.absf": -1.0}.get(name, 0.0)
    print(f"""func.func @{name.replace(".", "_")}(%a: f64, %y: f64, %z: f64) -> f64 {{
  %shift = arith.constant {shift} : f64
  %x = arith.addf %a, %shift : f64
  %r = "{name}"({", ".join(operands)}) : ({types}) -> f64
  return %r : f64
}}""")
