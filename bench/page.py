"""Keeps each suite's last figures in bench/results, and writes docs/performance.md from them."""

import dataclasses
import json
import re
import statistics
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from bench import chart
from bench.figures import PHASES, Row, Samples, Section, Target, Timing

INTRODUCTION = """\
# Performance

`make performance` measures everything here and rewrites this page; `ARGS=--help` lists its suites
and sizes. The [benchmark](../bench/README.md) has the method.

A ratio is the peer's median time divided by flightd's, so above 1 flightd is faster. The peer is
the fastest that reads or writes Paimon, unless the case names another. *Cold* is a fresh process
with the files in the page cache, and *warm* a running one. Times are medians in milliseconds,
with the range of the runs; the first warm run fills flightd's cache, so it is often the slowest.
CPU time and peak memory are flightd's, and then the peer's. A ratio in bold is below its target.
"""
HEADINGS = [
    "Case",
    "Size",
    "Through",
    "",
    "Ratio",
    "Target",
    "flightd",
    "Peer",
    "",
    "CPU",
    "Peak MiB",
]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"


def spread(samples: Samples) -> str:
    seconds = samples.seconds
    ends = f" ({milliseconds(min(seconds))} to {milliseconds(max(seconds))})"
    return milliseconds(statistics.median(seconds)) + (ends if len(seconds) > 1 else "")


def both(timings: Iterable[Timing | None], spell: Callable[[Timing], str]) -> str:
    cells = [spell(timing) for timing in timings if timing]
    return " / ".join(cell or "-" for cell in cells) if any(cells) else ""


def misses(row: Row, phase: str) -> bool:
    ratio, goal = row.ratio(phase), row.goal(phase)
    return ratio is not None and goal is not None and ratio < goal


def cells(row: Row, phase: str) -> list[str]:
    def cpu(timing: Timing) -> str:
        seconds = timing.samples(phase).cpu_seconds
        return milliseconds(statistics.median(seconds)) if seconds else ""

    ratio, goal, peer = row.ratio(phase), row.goal(phase), row.peer(phase)
    spelled = f"{ratio:.2f}" if ratio else ""
    return [
        phase,
        f"**{spelled}**" if misses(row, phase) else spelled,
        f"{goal:.3g}" if goal and ratio else "",
        spread(row.ours.samples(phase)),
        spread(peer.samples(phase)) if peer else "",
        peer.name if peer else "",
        both([row.ours, peer], cpu),
        both([row.ours, peer], lambda timing: str(timing.peak_bytes >> 20 or "")),
    ]


def interface(row: Row) -> str:
    return row.ours.name.removeprefix("flightd/")


def table(rows: list[Row]) -> str:
    lines = [HEADINGS, ["---"] * 4 + ["--:"] * 4 + ["---", "--:", "--:"]]
    for row in rows:
        names = [row.case, row.size, interface(row)]
        for phase in PHASES:
            if row.ours.median(phase):
                lines.append([cell.replace("|", r"\|") for cell in names + cells(row, phase)])
                names = [""] * len(names)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def anchor(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def listed(sections: list[Section], chosen: Callable[[Row, str], bool]) -> str:
    """Names the chosen rows of each section, with their size and interface where those vary."""
    lines = []
    for section in sections:
        names = []
        for row in section.rows:
            phases = [phase for phase in PHASES if chosen(row, phase)]
            alike = [other for other in section.rows if other.case == row.case]
            details = [row.size] * any(other.size != row.size for other in alike)
            details += [interface(row)] * any(other.ours.name != row.ours.name for other in alike)
            if phases:
                names.append(f"{row.case} ({', '.join([*details, ' and '.join(phases)])})")
        if names:
            lines.append(f"- [{section.title}](#{anchor(section.title)}): {'; '.join(names)}.")
    return "\n".join(lines) or "None."


def loses(row: Row, phase: str) -> bool:
    """A target below 1 is a handicap, as against flightd's own time on easier data."""
    return misses(row, phase) and (row.ratio(phase) or 0) < 1 <= (row.goal(phase) or 0)


def body(section: Section) -> str:
    method = f"[Method](../bench/README.md#{anchor(section.method)})."
    parts = [f"## {section.title}", f"{section.conditions} {method}".strip()]
    parts += [table(section.rows) if section.rows else "", section.notes.strip()]
    return "\n\n".join(filter(None, parts))


def render(sections: list[Section], charted: bool) -> str:
    parts = [INTRODUCTION.strip()]
    if charted:
        parts.append("![The main ratios, cold and warm, beside their targets](performance.svg)")
    if any(section.rows for section in sections):
        parts += ["## Losses", "Slower than the peer:", listed(sections, loses)]
        short = listed(sections, lambda row, phase: misses(row, phase) and not loses(row, phase))
        parts += ["Otherwise short of the target:", short]
    return "\n\n".join([*parts, *map(body, sections)]) + "\n"


def save(root: Path, suite: str, section: Section) -> None:
    """Writes a row to a line, with times to the microsecond."""
    plain = json.dumps(dataclasses.asdict(section))
    fields = json.loads(plain, parse_float=lambda text: round(float(text), 6))
    rows = ",".join(f"\n{json.dumps(row)}" for row in fields.pop("rows"))
    path = root / f"bench/results/{suite}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'{json.dumps(fields)[:-1]}, "rows": [{rows}\n]}}\n')


def load(path: Path) -> Section:
    def timing(name: str, cold: Any, warm: Any, peak_bytes: int) -> Timing:
        return Timing(name, Samples(**cold), Samples(**warm), peak_bytes)

    def row(ours: Any, peers: Any, target: Any, **rest: str) -> Row:
        theirs = [timing(**peer) for peer in peers]
        return Row(ours=timing(**ours), peers=theirs, target=Target(**target), **rest)

    fields = json.loads(path.read_text())
    return Section(**fields | {"rows": [row(**each) for each in fields["rows"]]})


def write(root: Path, suites: Iterable[str]) -> None:
    """Rewrites the page and its chart, with the sections in the order of the suites."""
    paths = [root / f"bench/results/{suite}.json" for suite in suites]
    sections = [load(path) for path in paths if path.exists()]
    headlines = [row for section in sections for row in section.rows if row.headline]
    (root / "docs/performance.md").write_text(render(sections, bool(headlines)))
    if headlines:
        (root / "docs/performance.svg").write_text(chart.draw(headlines))
