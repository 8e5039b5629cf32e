"""Prints results as Markdown tables, or turns them into rows of docs/performance.md."""

import statistics

from bench.cases import Case
from bench.figures import Row, Samples, Target, Timing
from bench.measure import Result

HEADINGS = [
    "",
    "cold ms",
    "range",
    "ratio",
    "CPU ms",
    "warm ms",
    "range",
    "ratio",
    "CPU ms",
    "peak MiB",
]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{0 if seconds >= 0.1 else 1}f}"


def fastest(candidates: dict[str, Samples]) -> tuple[str, float] | None:
    medians = [(name, statistics.median(s.seconds)) for name, s in candidates.items() if s.seconds]
    return min(medians, key=lambda median: median[1], default=None)


def cells(samples: Samples, bar: tuple[str, float] | None) -> list[str]:
    if not samples.seconds:
        return [""] * 4
    median = statistics.median(samples.seconds)
    return [
        milliseconds(median),
        f"{milliseconds(min(samples.seconds))}-{milliseconds(max(samples.seconds))}",
        f"{bar[1] / median:.2f}x" if bar else "",
        milliseconds(statistics.median(samples.cpu_seconds)),
    ]


def markdown(rows: list[list[str]]) -> list[str]:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return [
        f"| {' | '.join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])} |"
        for row in [rows[0], rule, *rows[1:]]
    ]


def table(case: Case, results: list[Result], timeout: float) -> str:
    counted = [result for result in results if not result.failure]
    peers = [result for result in counted if result.contender.sets_the_bar(case)]
    cold = fastest({str(peer.contender): peer.cold for peer in peers})
    warm = fastest({str(peer.contender): peer.warm for peer in peers})

    rows = [HEADINGS]
    for result in counted:
        if result.cold.seconds:
            peak = str(result.peak_bytes >> 20)
            rows.append(
                [str(result.contender), *cells(result.cold, cold), *cells(result.warm, warm), peak]
            )
    rounds = max((len(result.cold.seconds) for result in counted), default=0)
    notes = [
        f"- Ratios, {when}: against {bar[0]}"
        for when, bar in (("cold", cold), ("warm", warm))
        if bar
    ]
    notes += [f"- {r.contender}: stopped after {timeout:g} s" for r in results if r.timed_out]
    notes += [f"- {r.contender}: not run, too slow on this table" for r in results if r.skipped]
    notes += [f"- {r.contender}: one round" for r in counted if len(r.cold.seconds) == 1 < rounds]
    notes += [f"- {r.contender}: {r.failure}" for r in results if r.failure]
    return "\n".join([*markdown(rows), "", *notes])


def is_fault(case: Case, result: Result) -> bool:
    """A peer may be slow, and may be unable to read Java's tables."""
    if result.contender.product == "flightd":
        return bool(result.failure or result.timed_out)
    return bool(result.failure) and not case.java_written


def rows(
    name: str, size: str, case: Case, results: list[Result], target: Target, headline: str = ""
) -> list[Row]:
    """Returns a row for each of flightd's interfaces, of which the first gets the headline."""
    for result in results:
        if is_fault(case, result):
            raise RuntimeError(f"{name}, {result.contender}: {result.failure or 'out of time'}")
    counted = [result for result in results if not result.failure]
    peers = [Timing.of(r.contender, r) for r in counted if r.contender.sets_the_bar(case)]
    ours = [Timing.of(r.contender, r) for r in counted if r.contender.product == "flightd"]
    return [
        Row(name, size, own, peers, target, "" if n else headline) for n, own in enumerate(ours)
    ]
