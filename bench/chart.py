"""Draws ratios as bars on a logarithmic scale, in SVG."""

import math
from xml.sax.saxutils import escape

from bench.figures import PHASES, Row

WIDTH, LEFT, RIGHT, TOP = 880, 360, 80, 64
BAR, ROW = 12, 38
# It has its own background, since a page's theme need not be the system's.
STYLE = """
svg { --paper: #fff; --ink: #1f2328; --grid: #d8dee4; --cold: #0969da; --warm: #d4690a }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --grid: #30363d; --cold: #4493f8; --warm: #f0983e }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
.paper { fill: var(--paper) } .cold { fill: var(--cold) } .warm { fill: var(--warm) }
.grid { stroke: var(--grid) } .even { stroke: var(--ink) }
.target { stroke: var(--ink); stroke-width: 2.5 } .figure { font-size: 11px }
"""


def text(x: float, y: float, words: str, anchor: str = "start", kind: str = "label") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text class="{kind}" {place}>{escape(words)}</text>'


def line(kind: str, x: float, top: float, bottom: float) -> str:
    return f'<path class="{kind}" d="M{x:.1f} {top}V{bottom}"/>'


def box(kind: str, x: float, y: float, width: float, height: float) -> str:
    return f'<rect class="{kind}" x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}"/>'


def legend() -> list[str]:
    parts = [text(16, 26, "Times as fast as the peer")]
    for x, phase in zip((LEFT, LEFT + 80), PHASES, strict=True):
        parts += [box(phase, x, 15, 18, BAR), text(x + 24, 26, phase)]
    return [*parts, line("target", LEFT + 170, 14, 28), text(LEFT + 180, 26, "target")]


def draw(rows: list[Row]) -> str:
    values = [v for row in rows for p in PHASES for v in (row.ratio(p), row.goal(p)) if v]
    low = math.floor(math.log2(min([*values, 1])))
    high = math.ceil(math.log2(max([*values, 2])))
    bottom = TOP + ROW * len(rows)

    def x(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [box("paper", 0, 0, WIDTH, bottom + 10), *legend()]
    for power in range(low, high + 1):
        label = f"{2**power}x" if power >= 0 else f"1/{2**-power}"
        parts.append(line("grid" if power else "even", x(2**power), TOP - 6, bottom))
        parts.append(text(x(2**power), TOP - 12, label, "middle", "figure"))
    for number, row in enumerate(rows):
        top = TOP + number * ROW
        parts.append(text(LEFT - 14, top + BAR + 6, row.headline, "end"))
        ratios = [(phase, ratio) for phase in PHASES if (ratio := row.ratio(phase))]
        for place, (phase, ratio) in enumerate(ratios):
            y = top + (place * (BAR + 2) if len(ratios) > 1 else BAR // 2 + 1)
            parts.append(box(phase, min(x(1), x(ratio)), y, abs(x(ratio) - x(1)), BAR))
            if goal := row.goal(phase):
                parts.append(line("target", x(goal), y - 1, y + BAR + 1))
            spelled = f"{ratio:.{2 if ratio < 2 else 1}f}"
            parts.append(text(WIDTH - 16, y + 10, f"{spelled}x", "end", "figure"))
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 10}" role="img">'
    )
    title = "<title>flightd's speed as a multiple of its peer's</title>"
    return "\n".join([head, title, f"<style>{STYLE}</style>", *parts, "</svg>\n"])
