"""TPC-H through ADBC: its speed against the peers', or its memory under a limit."""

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

from bench import measure, peers, report, tpch_peers
from interop import compare, processes, toolchain
from interop.tpc import Suite

FLIGHTD = "flightd"
RUST_ROUTES = ["rust-sql", "rust-datafusion"]
# Resident memory may be this many times the limit.
MEMORY_ALLOWANCE = 1.25

# Runs a query, and returns the seconds and the result.
Ask = Callable[[str], tuple[float, pa.Table]]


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
        processes.Server(sys.executable, "-m", "bench.tpch_peers", name, warehouse) as server,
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


def time_query(suite: Suite, number: int, arguments: argparse.Namespace) -> dict[str, Times]:
    sql, warehouse = suite.query(number), suite.warehouse()
    expected = suite.oracle().sql(sql).fetchall()
    times = {name: Times() for name in arguments.only}
    for _ in range(arguments.repeats):
        for name, own in times.items():
            if own.failure:
                continue
            started = start_flightd(warehouse) if name == FLIGHTD else start_peer(warehouse, name)
            try:
                with started as (server, ask):
                    for run in range(1 + arguments.warm_runs):
                        with measure.time_limit(server, arguments.timeout):
                            seconds, result = ask(sql)
                        check(name, result, expected)
                        (own.warm if run else own.cold).append(seconds)
            except Exception as error:
                own.failure = f"{type(error).__name__}: {' '.join(str(error).split()):.300}"
    return times


def speed_table(results: dict[int, dict[str, Times]], when: str) -> list[str]:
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

    cells = [[when, *(f"Q{number}" for number in results), "geometric mean"]]
    for heading, values, spell in columns:
        known = [value for value in values if 0 < value < math.inf]
        mean = spell(statistics.geometric_mean(known)) if known else "-"
        cells.append([heading, *(spell(v) if v in known else "-" for v in values), mean])
    return report.markdown([list(row) for row in zip(*cells, strict=True)])


def speed(suite: Suite, arguments: argparse.Namespace) -> bool:
    print(
        f"TPC-H SF{suite.scale:g}, medians of {arguments.repeats} rounds on {peers.CORES} cores. "
        "Above 1, flightd is faster."
    )
    results = {}
    for number in arguments.queries:
        print(f"Q{number}", end=" ", file=sys.stderr, flush=True)
        results[number] = time_query(suite, number, arguments)
    for when in "cold", "warm":
        print("", *speed_table(results, when), sep="\n")
    failures = [(n, name, t) for n, ts in results.items() for name, t in ts.items() if t.failure]
    print("", *(f"- Q{n}, {name}: {times.failure}" for n, name, times in failures), sep="\n")
    return all(name != FLIGHTD for _, name, _ in failures)


def memory(suite: Suite, arguments: argparse.Namespace) -> bool:
    """Runs the queries in turn on one server, so that its caches fill."""
    limit = f"{arguments.limit_mib}MiB"
    print(f"TPC-H SF{suite.scale:g} with --memory-limit {limit} on {peers.CORES} cores.\n")
    rows, peak = [["", "ms", "peak MiB so far"]], 0
    with start_flightd(suite.warehouse(), "--memory-limit", limit) as (server, ask):
        for number in arguments.queries:
            print(f"Q{number}", end=" ", file=sys.stderr, flush=True)
            with measure.time_limit(server, arguments.timeout):
                seconds, result = ask(suite.query(number))
            check(FLIGHTD, result, suite.oracle().sql(suite.query(number)).fetchall())
            peak = measure.peak_bytes(server.process.pid) >> 20
            rows.append([f"Q{number}", report.milliseconds(seconds), str(peak)])
    print("", *report.markdown(rows), sep="\n")
    print(f"\nPeak resident memory: {peak} MiB, {peak / arguments.limit_mib:.2f}x the limit.")
    return peak <= MEMORY_ALLOWANCE * arguments.limit_mib


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench.tpch", description=__doc__)
    commands = parser.add_subparsers(required=True)
    defaults = argparse.ArgumentDefaultsHelpFormatter
    timed, limited = (commands.add_parser(n, formatter_class=defaults) for n in ("speed", "memory"))
    for command, run, scale, timeout in (timed, speed, 1, 60), (limited, memory, 10, 600):
        command.set_defaults(run=run)
        add, numbers = command.add_argument, list(range(1, 23))
        add("--scale", type=float, default=scale, help="the scale factor")
        add("--queries", nargs="+", type=int, choices=numbers, default=numbers, metavar="N")
        add("--timeout", type=float, default=timeout, help="seconds after which a run is stopped")
    names = [FLIGHTD, *tpch_peers.PEERS]
    timed.add_argument("--only", nargs="+", choices=names, default=names, help="contenders")
    timed.add_argument("--repeats", type=int, default=3, help="fresh processes for each query")
    timed.add_argument("--warm-runs", type=int, default=2, help="runs after each cold one")
    limited.add_argument("--limit-mib", type=int, default=2048, help="the server's --memory-limit")
    arguments = parser.parse_args()
    if arguments.run is speed and min(arguments.repeats, arguments.warm_runs) < 1:
        parser.error("--repeats and --warm-runs must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    toolchain.flightd()
    suite = Suite("tpch", arguments.scale)
    for path in suite.warehouse().glob("**/*.parquet"):  # fills the page cache
        path.read_bytes()
    return 0 if arguments.run(suite, arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
