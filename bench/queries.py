"""Times a set of SQL queries through ADBC against the peers', and checks every answer."""

import argparse
import contextlib
import dataclasses
import decimal
import functools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from bench import figures, measure, page, report, sql_peers
from bench.figures import PHASES, Row, Run, Section, Target, Timing
from interop import compare, processes

FLIGHTD = "flightd"
RUST_ROUTES = ["rust-sql", "rust-datafusion"]
DUCKDB = "duckdb"

# Runs a query, and returns the seconds and the result.
Ask = Callable[[str], tuple[float, pa.Table]]


@dataclasses.dataclass(frozen=True)
class Workload:
    title: str
    size: str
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


@dataclasses.dataclass(frozen=True)
class Settings:
    contenders: list[str]
    rounds: int
    warm_runs: int
    peer_warm_runs: int
    timeout: float


def one_round(timing: Timing, workload: Workload, query: str, settings: Settings) -> None:
    """Adds a cold run and the warm ones, in a fresh process."""
    name, warehouse, ours = timing.name, workload.warehouse, timing.name == FLIGHTD
    with start_flightd(warehouse) if ours else start_peer(warehouse, name) as (server, ask):
        for run in range(1 + (settings.warm_runs if ours else settings.peer_warm_runs)):
            sql, pid = workload.queries[query](run), server.process.pid
            cpu_before = measure.cpu_seconds(pid)
            with measure.time_limit(server, settings.timeout):
                seconds, result = ask(sql)
            samples = timing.warm if run else timing.cold
            samples.seconds.append(seconds)
            samples.cpu_seconds.append(measure.cpu_seconds(pid) - cpu_before)
            timing.peak_bytes = max(timing.peak_bytes, measure.peak_bytes(pid))
            check(name, result, workload.expected(sql))


def time_query(
    workload: Workload, query: str, settings: Settings, failures: list[str]
) -> dict[str, Timing]:
    """A peer that fails is left out and added to the failures. flightd's failure is raised."""
    print(query, end=" ", file=sys.stderr, flush=True)
    timings = {name: Timing(name) for name in settings.contenders}
    for _ in range(settings.rounds):
        for name, timing in list(timings.items()):
            try:
                one_round(timing, workload, query, settings)
            except Exception as error:
                if name == FLIGHTD:
                    raise RuntimeError(f"flightd failed {query}") from error
                cause = f"{type(error).__name__}: {' '.join(str(error).split()):.300}"
                failures.append(f"- {name} failed {query} at {workload.size}: {cause}")
                del timings[name]
    return timings


def fill_page_cache(warehouse: Path) -> None:
    for path in warehouse.glob("**/*.parquet"):
        path.read_bytes()


def duckdb_table(rows: list[Row]) -> str:
    lines = [[f"DuckDB, {rows[0].size}", "Cold ratio", "ms", "Warm ratio", "ms"]]
    for row in rows:
        lines.append([row.case])
        for phase in PHASES:
            lines[-1] += [f"{row.ratio(phase):.2f}", page.spread(row.peers[0].samples(phase))]
    return "\n".join(report.markdown(lines))


def timed(workload: Workload, settings: Settings) -> tuple[list[Row], list[str]]:
    """Returns the means and a row for each query, and notes. A mean leaves out failed queries."""
    fill_page_cache(workload.warehouse)
    workload = dataclasses.replace(workload, expected=functools.cache(workload.expected))
    failures: list[str] = []
    results = {query: time_query(workload, query, settings, failures) for query in workload.queries}

    def against(names: list[str]) -> list[Row]:
        return [
            Row(
                query,
                workload.size,
                Timing.of("flightd/adbc", timings[FLIGHTD]),
                [timings[name] for name in names if name in timings],
            )
            for query, timings in results.items()
        ]

    rust, duckdb = against(RUST_ROUTES), [row for row in against([DUCKDB]) if row.peers]
    means = []
    for rows, peer, target in (
        (rust, "pypaimon-rust", Target(1.5, 3)),
        (duckdb, "DuckDB", Target(1, 2)),
    ):
        if any(row.peers for row in rows):
            case = f"geometric mean against {peer}"
            headline = f"{workload.title}, {workload.size}, {peer}"
            means.append(figures.geometric_mean(case, rows, peer, target, headline))
    notes = [duckdb_table(duckdb) if duckdb else "", "\n".join(failures)]
    return means + rust, list(filter(None, notes))


def section(workloads: list[Workload], run: Run) -> Section:
    """The title is also the heading of the method. The chart shows the last workload."""
    contenders = [FLIGHTD, *(RUST_ROUTES[:1] if run.quick else RUST_ROUTES), DUCKDB]
    settings = Settings(contenders, run.rounds, 3, 1 if run.quick else 3, timeout=600)
    result, notes = Section(workloads[0].title, workloads[0].title, []), []
    for workload in workloads:
        for row in result.rows:
            row.headline = ""
        rows, more = timed(workload, settings)
        result.rows += rows
        notes += more
    result.notes = "\n\n".join(notes)
    return result


def speed(workload: Workload, arguments: argparse.Namespace) -> None:
    """Prints the figures of a run that the command line describes, and keeps none."""
    contenders = list(dict.fromkeys([FLIGHTD, *arguments.only]))
    warm_runs = arguments.warm_runs
    settings = Settings(contenders, arguments.repeats, warm_runs, warm_runs, arguments.timeout)
    rows, notes = timed(workload, settings)
    print("", page.table(rows), *notes, sep="\n\n")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `speed` reads."""
    add, names = parser.add_argument, [FLIGHTD, *sql_peers.PEERS]
    add("--only", nargs="+", choices=names, default=names, help="who runs beside flightd")
    add("--repeats", type=positive, default=3, help="fresh processes for each query")
    add("--warm-runs", type=positive, default=3, help="runs after each cold one")
    add("--timeout", type=float, default=60, help="seconds after which a run is stopped")
