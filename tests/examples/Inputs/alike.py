"""alike.py TOLERANCE FIRST OTHER...: the files differ only in their numbers, by so much at most.

The tolerance is relative to each number, or to a thousandth of the first file's largest.
"""

import re
import sys
from pathlib import Path

NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
tolerance = float(sys.argv[1])
first, *others = (Path(name).read_text() for name in sys.argv[2:])
wanted = [float(number) for number in NUMBER.findall(first)]
fractions = [abs(number) for number in wanted if not number.is_integer()]
for other in others:
    assert NUMBER.sub("#", other) == NUMBER.sub("#", first), other
    for got, want in zip(map(float, NUMBER.findall(other)), wanted, strict=True):
        assert abs(got - want) <= tolerance * max(abs(want), max(fractions) / 1000), (got, want)
