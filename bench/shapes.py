"""Times the tables of shape_tables.py against the peers, and flightd against itself."""

import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path

from bench import report
from bench.answers import Data
from bench.cases import CASES, Case, Query
from bench.contenders import CONTENDERS, Contender
from bench.figures import SMALL_ROWS, Row, Run, Section, Target, Timing, count, geometric_mean
from bench.measure import Result, Settings, measure, one_round
from bench.shape_tables import SHAPES
from interop import processes, toolchain

ROWS = 2_000_000
WARM_RUNS = 3
TIMEOUT = 120
# flightd alone is quick, and its ratios to itself lie close to their targets.
LEAST_OWN_ROUNDS = 5
KEY_TARGETS = {"aggregate": Target(4, 10), "transfer": Target(2.5, 4), "lookup": Target(3, 20)}
APPEND_TARGETS = {"aggregate": Target(), "transfer": Target(1.5, 2)}
QUICK_PEERS = {"aggregate": "rust-sql", "transfer": "rust-reader", "lookup": "rust-reader"}
[FLIGHTD] = [contender for contender in CONTENDERS if str(contender) == "flightd/flight"]


class ShapeData(Data):
    def __init__(self, name: str, size: int) -> None:
        self.rows = SHAPES[name].rows(size)
        sources = ["data.py", "shape_tables.py", "shape_data.py"]
        self._open(f"bench-shape-{name}-{self.rows}", "shape_data", sources, name)


def case_of(name: str, work: str) -> Case:
    shape = SHAPES[name]

    def aggregate(rows: int, run: int) -> Query:
        return Query(name, grouped=True, column="l_quantity", low=1 + run, high=25 + run)

    def lookup(rows: int, run: int) -> Query:
        number = int(CASES["key-lookup"].query(rows, run).low)
        key = shape.key(number) if shape.key else number
        group = number % shape.groups if shape.groups else None
        return Query(name, column="l_id", low=key, high=key, partition=group)

    queries = {"aggregate": aggregate, "transfer": lambda rows, run: Query(name), "lookup": lookup}
    return Case(queries[work], transfer=work == "transfer", java_written=True)


def entrants(name: str, work: str, run: Run) -> list[Contender]:
    peers = [c for c in CONTENDERS if c.sets_the_bar(case_of(name, work))]
    if SHAPES[name].columns == "nested" and work != "aggregate":
        peers = [c for c in peers if c.product != "java"]  # ArrowRows.java has no nested types
    return [FLIGHTD, *(c for c in peers if c.product == QUICK_PEERS[work] or not run.quick)]


def against_peers(name: str, data: Data, run: Run, failures: list[str]) -> dict[str, Row]:
    rows, settings = {}, Settings(run.rounds, WARM_RUNS, TIMEOUT)
    too_slow: set[tuple[str, str]] = set()
    for work, target in (KEY_TARGETS if SHAPES[name].buckets else APPEND_TARGETS).items():
        case, label = case_of(name, work), f"{name}, {work}"
        results = measure(case, entrants(name, work, run), data, settings, too_slow)
        target = Target() if data.rows <= SMALL_ROWS else target
        [rows[work]] = report.rows(label, count(data.rows), case, results, target)
        failures += [f"- {label}: {r.contender}: {r.failure}" for r in results if r.failure]
    return rows


@dataclasses.dataclass(frozen=True)
class Side:
    """flightd under one of two conditions."""

    name: str
    case: Case
    data: Data
    contender: Contender = FLIGHTD


def against_itself(label: str, ours: Side, other: Side, target: Target, run: Run) -> Row:
    sides = [(side, Result(side.contender)) for side in (ours, other)]
    for repeat in range(max(run.rounds, LEAST_OWN_ROUNDS)):
        for side, result in sides:
            one_round(result, side.case, side.data, Settings(1, WARM_RUNS, TIMEOUT), repeat == 0)
    first, second = (Timing.of(side.name, result) for side, result in sides)
    return Row(label, count(ours.data.rows), first, [second], target)


def on_one_core(warehouse: Path) -> processes.Server:
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    serve = ["serve", "--listen", "127.0.0.1:0", "--warehouse", str(warehouse)]
    return processes.Server(*pinned, toolchain.flightd(), *serve)


def own_rows(size: int, load: Callable[[str, int], Data], run: Run) -> list[Row]:
    def side(label: str, name: str) -> Side:
        return Side(label, case_of(name, "aggregate"), load(name, size))

    def keyed(label: str, rows: int) -> Side:
        return Side(label, CASES["key-group"], Data(rows, java_written=False))

    own = str(FLIGHTD)
    pinned = dataclasses.replace(FLIGHTD, start=on_one_core)
    one_core = dataclasses.replace(side("flightd, one core", "buckets_1"), contender=pinned)
    runs = side(own, "base"), side("flightd, compacted", "compacted")
    sizes = keyed(own, 5 * size), keyed("flightd, a tenth", size // 2)
    return [
        against_itself("five runs against compacted", *runs, Target(1 / 3, 1 / 1.3), run),
        against_itself(
            "all cores against one", side(own, "buckets_1"), one_core, Target(1.7, 1.7), run
        ),
        against_itself("ten times the rows", *sizes, Target(1 / 12, None), run),
    ]


def section(run: Run) -> Section:
    load, sizes = functools.cache(ShapeData), run.rows(ROWS)
    usual = min((size for size in sizes if size > SMALL_ROWS), default=SMALL_ROWS)
    found, failures = own_rows(usual, load, run), list[str]()
    for size in sizes:
        shapes = {name: against_peers(name, load(name, size), run, failures) for name in SHAPES}
        for work, target in KEY_TARGETS.items() if size == usual else ():
            keyed = [rows[work] for name, rows in shapes.items() if SHAPES[name].buckets]
            headline = "Key tables of all shapes, filter and aggregate" * (work == "aggregate")
            label = f"key tables, {work}, geometric mean"
            found.append(geometric_mean(label, keyed, "the fastest", target, headline))
        found += [row for rows in shapes.values() for row in rows.values()]
    notes = "\n".join(["Peers that failed:", "", *failures]) if failures else ""
    return Section("Shapes of tables", "Shapes", found, notes)
