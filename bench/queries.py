"""Times a set of SQL queries through ADBC against the peers', and checks every answer."""

import argparse
import contextlib
import dataclasses
import decimal
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from bench import measure, peers, report, sql_peers
from interop import compare, processes

FLIGHTD = "flightd"
RUST_ROUTES = ["rust-sql", "rust-datafusion"]

# Runs a query, and returns the seconds and the result.
Ask = Callable[[str], tuple[float, pa.Table]]


@dataclasses.dataclass(frozen=True)
class Workload:
    title: str
    # Its database `default` holds the tables.
    warehouse: Path
    # Each query's text by its name, given the run: 0 is cold, and later ones may ask other values.
    queries: dict[str, Callable[[int], str]]
    # The right answer to a text.
    expected: Callable[[str], list[compare.Row]]


@contextlib.contextmanager
def start_flightd(warehouse: Path, *flags: str) -> Iterator[tuple[processes.Server, Ask]]:
    def ask(sql: str) -> tuple[float, pa.Table]:
        start = time.perf_counter()
        with connection.cursor() as cursor:
            cursor.execute(sql)
            result = cursor.fetch_arrow_table()
        return time.perf_counter() - start, result

    with (
        processes.flightd("--warehouse", warehouse, *flags) as server,
        dbapi.connect(server.url, autocommit=True) as connection,
    ):
        yield server, ask


@contextlib.contextmanager
def start_peer(warehouse: Path, name: str) -> Iterator[tuple[processes.Server, Ask]]:
    def ask(sql: str) -> tuple[float, pa.Table]:
        seconds, result = (reply.body for reply in client.do_action(("run", sql.encode())))
        return float(seconds.to_pybytes()), pa.ipc.open_stream(result).read_all()

    with (
        processes.Server(sys.executable, "-m", "bench.sql_peers", name, warehouse) as server,
        flight.connect(server.url) as client,
    ):
        yield server, ask


def check(name: str, result: pa.Table, expected: list[compare.Row]) -> None:
    """DataFusion cuts an average or a quotient of decimals short, so its last digit may be off."""
    rows = compare.tuples(result)
    if name in RUST_ROUTES and len(rows) == len(expected):
        rows = [tuple(map(forgive_cut, a, b)) for a, b in zip(rows, expected, strict=True)]
    if problem := compare.difference(rows, expected):
        raise ValueError(f"wrong answer: {problem}")


def forgive_cut(value: object, expected: object) -> object:
    if isinstance(value, decimal.Decimal) and isinstance(expected, float):
        last_place = 10.0 ** int(value.as_tuple().exponent)
        return expected if abs(float(value) - expected) <= last_place else value
    return value


@dataclasses.dataclass
class Times:
    """One contender's seconds on one query."""

    cold: list[float] = dataclasses.field(default_factory=list)
    warm: list[float] = dataclasses.field(default_factory=list)
    failure: str | None = None

    def median(self, when: str) -> float:
        return math.inf if self.failure else statistics.median(getattr(self, when))


def time_query(workload: Workload, query: str, arguments: argparse.Namespace) -> dict[str, Times]:
    warehouse = workload.warehouse
    texts = [workload.queries[query](run) for run in range(1 + arguments.warm_runs)]
    expected = {sql: workload.expected(sql) for sql in set(texts)}
    times = {name: Times() for name in arguments.only}
    for _ in range(arguments.repeats):
        for name, own in times.items():
            if own.failure:
                continue
            started = start_flightd(warehouse) if name == FLIGHTD else start_peer(warehouse, name)
            try:
                with started as (server, ask):
                    for run, sql in enumerate(texts):
                        with measure.time_limit(server, arguments.timeout):
                            seconds, result = ask(sql)
                        check(name, result, expected[sql])
                        (own.warm if run else own.cold).append(seconds)
            except Exception as error:
                own.failure = f"{type(error).__name__}: {' '.join(str(error).split()):.300}"
    return times


def speed_table(results: dict[str, dict[str, Times]], when: str) -> list[str]:
    """A mean leaves out the queries on which its column has no figure."""
    medians = [{name: t.median(when) for name, t in times.items()} for times in results.values()]
    seconds = {name: [query[name] for query in medians] for name in medians[0]}
    bars = {"rust": [name for name in RUST_ROUTES if name in seconds], "duckdb": ["duckdb"]}
    columns: list[tuple[str, list[float], Callable[[float], str]]] = [
        (f"{name} ms", values, report.milliseconds) for name, values in seconds.items()
    ]
    for bar, names in bars.items():
        if names and {FLIGHTD, *names} <= seconds.keys():
            ratios = [min(query[name] for name in names) / query[FLIGHTD] for query in medians]
            columns.append((f"{bar} / flightd", ratios, "{:.2f}x".format))

    cells = [[when, *results, "geometric mean"]]
    for heading, values, spell in columns:
        known = [value for value in values if 0 < value < math.inf]
        mean = spell(statistics.geometric_mean(known)) if known else "-"
        cells.append([heading, *(spell(v) if v in known else "-" for v in values), mean])
    return report.markdown([list(row) for row in zip(*cells, strict=True)])


def fill_page_cache(warehouse: Path) -> None:
    for path in warehouse.glob("**/*.parquet"):
        path.read_bytes()


def speed(workload: Workload, arguments: argparse.Namespace) -> bool:
    """Prints the cold and warm tables, and reports whether flightd answered every query rightly."""
    print(
        f"{workload.title}, medians of {arguments.repeats} rounds on {peers.CORES} cores. "
        "Above 1, flightd is faster."
    )
    fill_page_cache(workload.warehouse)
    results = {}
    for query in workload.queries:
        print(query, end=" ", file=sys.stderr, flush=True)
        results[query] = time_query(workload, query, arguments)
    for when in "cold", "warm":
        print("", *speed_table(results, when), sep="\n")
    failures = [(q, name, t) for q, ts in results.items() for name, t in ts.items() if t.failure]
    print("", *(f"- {q}, {name}: {times.failure}" for q, name, times in failures), sep="\n")
    return all(name != FLIGHTD for _, name, _ in failures)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `speed` reads."""
    add, names = parser.add_argument, [FLIGHTD, *sql_peers.PEERS]
    add("--only", nargs="+", choices=names, default=names, help="contenders")
    add("--repeats", type=positive, default=3, help="fresh processes for each query")
    add("--warm-runs", type=positive, default=2, help="runs after each cold one")
    add("--timeout", type=float, default=60, help="seconds after which a run is stopped")
