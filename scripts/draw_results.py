"""draw_results.py PAGE: prints the README's picture, from the tables of docs/performance.md.

Each bar is a peer's time over cotan's, on one logarithmic scale. The picture has its own
background, so it is legible on a page of any colour.
"""

import math
import re
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

WIDTH, HEIGHT, ROW, HEADING = 860, 304, 18, 39
STYLE = """<style>
svg { font: 12.5px system-ui, sans-serif; fill: #1f2328 }
.card { fill: #fff; stroke: #d1d9e0 } .faint { fill: #59636e } .bar { fill: #2f6fd0 }
.rule { stroke: #818b98 } .strong { font-weight: 600 }
@media (prefers-color-scheme: dark) {
  svg { fill: #f0f6fc } .card { fill: #0d1117; stroke: #3d444d } .faint { fill: #9198a1 }
  .bar { fill: #4493f8 }
}
</style>"""
LABELS, DECADE = 132, 132  # the room for names, and the length of a bar of ten times


@dataclass
class Panel:
    title: str
    setting: str
    gains: dict[str, float]


def fact(page: str, pattern: str) -> str:
    found = re.search(pattern, " ".join(page.split()))
    return found[1] if found else sys.exit(f"the page no longer says /{pattern}/")


def column(page: str, corner: str, heading: str) -> dict[str, float]:
    """From the table whose first heading is `corner`, by the names of its rows."""
    table = page[page.index(f"\n| {corner} |") :].split("\n\n")[0].strip().replace("`", "")
    headings, _, *rows = ([c.strip() for c in line.split("|")[1:]] for line in table.splitlines())
    at = headings.index(heading)
    return {row[0]: float(row[at].split(",")[0]) for row in rows if row[0] != "Geometric mean"}


def read_panels(page: str) -> list[Panel]:
    enzyme = fact(page, r"Enzyme is the snapshot of \d+ (\w+ \d+)")
    runtime = fact(page, r"against ONNX Runtime ([\d.]+\d)")
    torch = fact(page, r"against ONNX Runtime [\d.]+ and PyTorch ([\d.]+\d)")
    source = fact(page, r"source code are from (one thread of an .*?),")
    models = fact(page, r"are in fp32, on (.*?),") + ", fp32"
    own, peer = column(page, "Eval", "cotan"), column(page, "Eval", "Enzyme")
    return [
        Panel(
            f"GradBench's gradients, against Enzyme of {enzyme}",
            source,
            {name: peer[name] / own[name] for name in own},
        ),
        Panel(
            f"Inference, against ONNX Runtime {runtime}",
            models,
            column(page, "Inference, ms", "ONNX Runtime over cotan"),
        ),
        Panel(
            f"Forward and backward, against eager PyTorch {torch}",
            models,
            column(page, "Forward and backward", "Eager over cotan"),
        ),
    ]


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    return (
        f'<text x="{x:.0f}" y="{y}" class="{style}" text-anchor="{anchor}">{escape(words)}</text>'
    )


def draw(panel: Panel, left: int, top: int) -> Iterator[str]:
    yield text(left, top, panel.title, "strong")
    yield text(left, top + 17, panel.setting, "faint")
    mean = statistics.geometric_mean(panel.gains.values())
    rows, axis = [*panel.gains.items(), ("geometric mean", mean)], left + LABELS
    for i, (name, gain) in enumerate(rows):
        y, end = top + HEADING + i * ROW, axis + DECADE * math.log10(gain)
        style = "strong" if i == len(panel.gains) else ""
        yield text(axis - 8, y, name, style, "end")
        place = f'x="{min(axis, end):.0f}" y="{y - 11}" width="{abs(end - axis):.1f}"'
        yield f'<rect class="bar" {place} height="13"/>'
        yield text(
            max(axis, end) + 6, y, f"{gain:.{int(gain < 10)}f}\N{MULTIPLICATION SIGN}", style
        )
    yield f'<path class="rule" d="M{axis} {top + HEADING - 14}v{len(rows) * ROW}"/>'


def main(page: Path) -> None:
    gradients, inference, training = read_panels(page.read_text())
    title = "How many times as fast cotan is"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}">',
        f"<title>{title}</title>",
        STYLE,
        f'<rect class="card" x=".5" y=".5" width="{WIDTH - 1}" height="{HEIGHT - 1}" rx="6"/>',
        *draw(gradients, 18, 28),
        *draw(inference, 470, 28),
        *draw(training, 470, 28 + HEADING + (len(inference.gains) + 1) * ROW + 14),
        text(18, HEIGHT - 35, f"{title}: the peer's time over cotan's.", "faint"),
        text(18, HEIGHT - 18, "The scale is logarithmic, and starts at equal speed.", "faint"),
        "</svg>",
    ]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
