"""Whole tables over the wire. A ratio compares two servers that answer the same client."""

import dataclasses
import functools

from pyarrow import parquet

from bench import floors, page, report
from bench.answers import Data
from bench.cases import CASES
from bench.contenders import CONTENDERS, Contender, PeerAdbc, PeerFlight, python_peer
from bench.figures import NO_TARGET, SMALL_ROWS, Row, Run, Section, Target, Timing, count
from bench.measure import Result, Settings, measure

ROWS = 10_000_000
WARM_RUNS = 3
TIMEOUT = 120
KEYED, APPENDED = Target(2.5, 4), Target(1.5, 2)
TARGETS = {
    "key-transfer": KEYED,
    "append-transfer": APPENDED,
    "vectors-transfer": APPENDED,
    "orc-transfer": APPENDED,
    "partial-transfer": KEYED,
    "aggregation-transfer": KEYED,
}
HEADLINES = {
    "key-transfer": "Key table, full transfer",
    "append-transfer": "Append table, full transfer",
}
QUICK_CASES = ("key-transfer", "append-transfer", "vectors-transfer")
QUICK_PRODUCTS = ("flightd", "rust-reader")
# No peer answers these clients, which spend seconds on turning a large table into objects or text.
ROW_BY_ROW = ("jdbc", "cli")
REPLAY = Contender("replay", "flight", python_peer("bench", "Replay"), PeerFlight)


def entrants(name: str, data: Data, run: Run) -> list[Contender]:
    routes = ["flight"]
    if not CASES[name].java_written:
        routes += ["adbc", *(ROW_BY_ROW if data.rows == SMALL_ROWS or not run.quick else ())]
    chosen = [c for c in CONTENDERS if c.product == "flightd" or c.sets_the_bar(CASES[name])]
    chosen += [
        dataclasses.replace(c, route="adbc", client=PeerAdbc)
        for c in chosen
        if c.product not in ("flightd", "java")
    ]
    return [
        c for c in chosen if c.route in routes and (c.product in QUICK_PRODUCTS or not run.quick)
    ]


def rows(name: str, size: str, results: list[Result], headline: str) -> list[Row]:
    for result in results:
        if report.is_fault(CASES[name], result):
            raise RuntimeError(f"{name}, {result.contender}: {result.failure or 'out of time'}")
    found = []
    for ours in (result for result in results if result.contender.product == "flightd"):
        route = ours.contender.route
        alike = [r for r in results if r.contender.route == route and r is not ours]
        theirs = [Timing.of(r.contender, r) for r in alike if not r.failure]
        target = TARGETS[name] if theirs else NO_TARGET
        label = headline if route == "flight" else ""
        found.append(Row(name, size, Timing.of(ours.contender, ours), theirs, target, label))
    return found


def floor_notes(data: Data, settings: Settings) -> str:
    [replay] = measure(CASES["append-transfer"], [REPLAY], data, settings, set())
    if not (replayed := Timing.of(REPLAY, replay).median("warm")) or replay.failure:
        raise RuntimeError(f"{REPLAY}: {replay.failure or 'out of time'}")
    model = parquet.ParquetFile(data.warehouse.parent / "appended.parquet")
    size = sum(batch.nbytes for batch in model.iter_batches())
    files = (data.warehouse / "bench.db/appended").rglob("*.parquet")
    return f"""\
Floors of `append-transfer` at {count(data.rows)}, which are {size / 1e6:,.0f} MB of Arrow:

| Alone | Milliseconds |
|---|--:|
| Decompressing the pages with libzstd | {page.milliseconds(floors.decompression(files))} of CPU |
| A bare TCP connection on loopback, both ends | {page.milliseconds(floors.loopback(size))} of CPU |
| The client before a pyarrow server that replays from memory | {page.milliseconds(replayed)} |
"""


def section(run: Run) -> Section:
    settings, load = Settings(run.rounds, WARM_RUNS, TIMEOUT), functools.cache(Data)
    sizes, found = run.rows(ROWS), []
    usual = min((size for size in sizes if size > SMALL_ROWS), default=SMALL_ROWS)
    for size in sizes:
        too_slow: set[tuple[str, str]] = set()
        for name in QUICK_CASES if run.quick else TARGETS:
            case = CASES[name]
            if case.java_written and (size != usual or size == SMALL_ROWS):
                continue
            data = load(size, case.java_written)
            results = measure(case, entrants(name, data, run), data, settings, too_slow)
            headline = HEADLINES.get(name, "") if size == usual else ""
            found += rows(name, count(data.rows), results, headline)
    return Section("Full transfers", "Transfers", found, floor_notes(load(usual, False), settings))
