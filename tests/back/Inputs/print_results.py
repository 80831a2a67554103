"""Turns a module whose `main` returns many doubles into a program that prints them.

The first results are constants, and so arrive in the first `insertvalue` as a whole.
"""

import re
import sys

inserts = r"^  %\d+ = insertvalue \{.*?\} (?:%\d+|\{(.*)\}), (double \S+), \d+\n"
results = []


def collect(match):
    results.extend([*re.findall(r"double (?!poison)[^, ]+", match[1] or ""), match[2]])
    return ""


module = re.sub(inserts, collect, sys.stdin.read(), flags=re.MULTILINE)
prints = "".join(f"  call i32 (ptr, ...) @printf(ptr @format, {result})\n" for result in results)
module = re.sub(r"define \{.*\} @main", "define i32 @main", module)
print(re.sub(r"  ret \{.*", prints + "  ret i32 0", module))
print('@format = constant [7 x i8] c"%.17g\\0A\\00"\ndeclare i32 @printf(ptr, ...)')
