"""Point lookups of random keys, alone and under load. README.md describes the method."""

import argparse
import concurrent.futures
import contextlib
import dataclasses
import functools
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from bench import contenders, peers
from bench.answers import Data, WrongAnswerError
from bench.cases import Query
from bench.measure import cpu_seconds
from interop import processes, toolchain

LOOKUP = "SELECT * FROM bench.keyed WHERE l_id = ?"
# Enough lookups to touch every bucket, so that no peer is timed while it builds its indexes.
FIRST_LOOKUPS = 30
KEYS = 200_000
CONNECTIONS = 200
SCANS = {"none": None, "transfer": Query("keyed"), "group": Query("keyed", grouped=True)}

# Looks up a key, or runs SELECT 1 for None. Returns the seconds and the rows.
Ask = Callable[[int | None], tuple[float, Any]]


def timed(fetch: Callable[[int | None], pa.Table]) -> Ask:
    def ask(key: int | None) -> tuple[float, Any]:
        start = time.perf_counter()
        rows = fetch(key)
        return time.perf_counter() - start, rows

    return ask


@contextlib.contextmanager
def adbc(server: processes.Server) -> Iterator[Ask]:
    """A cursor prepares its statement once, and keeps it while the text stays the same."""
    with (
        dbapi.connect(server.url, autocommit=True) as connection,
        connection.cursor() as lookup,
        connection.cursor() as constant,
    ):

        def fetch(key: int | None) -> pa.Table:
            if key is None:
                return constant.execute("SELECT 1").fetch_arrow_table()
            return lookup.execute(LOOKUP, (key,)).fetch_arrow_table()

        yield timed(fetch)


@contextlib.contextmanager
def pyarrow(server: processes.Server) -> Iterator[Ask]:
    """It cannot prepare, so the key is in the text."""
    with flight.connect(server.url) as client:
        client.list_actions()

        def fetch(key: int | None) -> pa.Table:
            text = "SELECT 1" if key is None else LOOKUP.replace("?", str(key))
            [endpoint] = client.get_flight_info(flight.FlightDescriptor.for_command(text)).endpoints
            return client.do_get(endpoint.ticket).read_all()

        yield timed(fetch)


@contextlib.contextmanager
def jdbc(server: processes.Server) -> Iterator[Ask]:
    with processes.Java("JdbcClient", server.jdbc_url) as java:
        yield lambda key: java.call("prepared", sql="SELECT 1" if key is None else LOOKUP, key=key)


def python_peer(environment: str, name: str) -> Callable[[Path, str], processes.Server]:
    return lambda path, _: contenders.python_peer(environment, name, "bench.lookup_peers")(path)


def flightd(warehouse: Path, _: str = "") -> processes.Server:
    return contenders.flightd()(warehouse)


# How to start a server, given the warehouse and a temporary folder, and how to ask it.
CONTENDERS: dict[str, tuple[Callable[[Path, str], processes.Server], Any]] = {
    "flightd/adbc": (flightd, adbc),
    "flightd/jdbc": (flightd, jdbc),
    "flightd/flight": (flightd, pyarrow),
    "rust-sql": (python_peer("bench", "RustSql"), adbc),
    "rust-datafusion": (python_peer("bench", "RustDataFusion"), adbc),
    "rust-reader": (python_peer("bench", "RustReader"), adbc),
    "pypaimon": (python_peer("interop", "Pypaimon"), adbc),
    "java-reader": (lambda path, _: contenders.java_peer(path, "LookupPeer"), adbc),
    "java-local-query": (lambda path, temp: contenders.java_peer(path, "LookupPeer", temp), adbc),
}


@dataclasses.dataclass
class Keys:
    """Uniformly random keys, and the model's row for each."""

    keys: list[int]
    rows: pa.Table

    def check(self, position: int, answer: Any) -> None:
        expected = self.rows.slice(position, 1).to_pylist()
        if isinstance(answer, pa.Table):
            answer = answer.to_pylist()
        else:  # JDBC's rows as text, in which only Java spells times so
            for row in expected:
                row["l_updated"] = f"{row['l_updated']}.0"
            expected = [[v if v is None else str(v) for v in row.values()] for row in expected]
        if answer != expected:
            raise WrongAnswerError(f"{answer}, expected {expected}")


def measure(name: str, data: Data, keys: Keys, seconds: float) -> dict[str, float]:
    start, connect = CONTENDERS[name]
    positions = iter(range(KEYS))
    with (
        tempfile.TemporaryDirectory(dir=toolchain.WORK) as temp,
        start(data.warehouse, temp) as server,
        connect(server) as ask,
    ):

        def repeat(limit: float, most: int, constant: bool = False) -> list[float]:
            """Asks for new keys, and checks the answers afterwards."""
            answers: dict[int, tuple[float, Any]] = {}
            end = time.monotonic() + limit
            while len(answers) < most and time.monotonic() < end:
                position = next(positions)
                answers[position] = ask(None if constant else keys.keys[position])
            for position, (_, rows) in answers.items():
                if not constant:
                    keys.check(position, rows)
            return [spent for spent, _ in answers.values()]

        figures = {"cold": repeat(60, 1)[0]}
        repeat(120, FIRST_LOOKUPS)
        repeat(seconds * 2, KEYS // 4)
        lookups: list[float] = []
        constants: list[float] = []
        cpu = 0.0
        for _ in range(10):  # in turns, so that both meet the same noise
            before = cpu_seconds(server.process.pid)
            lookups += repeat(seconds / 10, KEYS // 40)
            cpu += cpu_seconds(server.process.pid) - before
            if name.startswith("flightd"):
                constants += repeat(seconds / 20, KEYS // 40, constant=True)
    figures |= {"warm": statistics.median(lookups), "p99": float(np.quantile(lookups, 0.99))}
    figures["cpu"] = cpu / len(lookups)
    return figures | ({"constant": statistics.median(constants)} if constants else {})


def alone(data: Data, names: list[str], seconds: float) -> None:
    chosen = np.random.default_rng(1).integers(0, data.rows, KEYS)
    keys = Keys(chosen.tolist(), data.keyed_rows(chosen))
    print("\n| Milliseconds | Cold | Warm | p99 | Server's CPU | `SELECT 1` | Warm, of that |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    warm = {}
    for name in names:
        figures = measure(name, data, keys, seconds)
        warm[name] = figures["warm"]
        cells = [f"{value * 1000:,.2f}" for value in figures.values()]
        cells += [f"{warm[name] / figures['constant']:.2f}"] if "constant" in figures else ["", ""]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    print()
    for name in sorted(warm, key=warm.__getitem__):
        if "flightd/adbc" in warm and not name.startswith("flightd"):
            print(f"- `{name}` takes {warm[name] / warm['flightd/adbc']:.1f} times as long.")


@contextlib.contextmanager
def scanning(server: processes.Server, data: Data, query: Query | None) -> Iterator[list[float]]:
    """Repeats a scan until the block ends, and lists the seconds of each."""
    times: list[float] = []
    stop = threading.Event()

    def scan(query: Query) -> None:
        with contextlib.ExitStack() as stack:
            client = contenders.Flight(server, stack)
            while not stop.is_set():
                spent, rows = client.time(query)
                data.check_count(query, rows)
                times.append(spent)

    if query is None:
        yield times
        return
    data.expected_rows(query)  # which DuckDB must not work out during the load
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        task = pool.submit(scan, query)
        try:
            yield times
        finally:
            stop.set()
        task.result()


def send(server: processes.Server, data: Data, seconds: float, rate: int) -> dict[str, float]:
    flags = {
        "server": server.url,
        "lookup": LOOKUP,
        "clients": CONNECTIONS,
        "count": data.rows,
        "first": time.time_ns(),
        "rate": rate,
        "duration": f"{seconds}s",
    }
    command = [str(contenders.loadtest()), *(f"-{flag}={value}" for flag, value in flags.items())]
    report: dict[str, float] = json.loads(subprocess.check_output(command))
    return report


def under_load(data: Data, seconds: float, rate: int) -> int:
    """Returns the number of lookups that failed."""
    print(
        f"\n| {CONNECTIONS} connections | Scan | Lookups/s | Failed | p50 | p99 | Of no scan's |",
        end="",
    )
    print(" Scan, ms | Client's cores |\n|---|---|--:|--:|--:|--:|--:|--:|--:|")
    with flightd(data.warehouse) as server:
        load = functools.partial(send, server, data, seconds)
        # A cache that was still filling would flatter the ratios.
        failures = int(send(server, data, seconds * 3, 0)["failures"])
        for label, pace in {"paced": rate, "flat out": 0}.items():
            p99 = {}
            for name, query in SCANS.items():
                with scanning(server, data, query) as scans:
                    report = load(pace)
                failures += int(report["failures"])
                p99[name] = report["p99"]
                cells = [
                    f"{report['statements'] / report['seconds']:,.0f}",
                    f"{report['failures']}",
                    f"{report['p50'] * 1000:.2f}",
                    f"{report['p99'] * 1000:.2f}",
                    f"{report['p99'] / p99['none']:.1f}",
                    f"{statistics.median(scans) * 1000:,.0f}" if scans else "",
                    f"{report['cpu_seconds'] / report['seconds']:.2f}",
                ]
                print(f"| {label} | {name} | {' | '.join(cells)} |", flush=True)
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(
        "lookups", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    parts = [*CONTENDERS, "load"]
    add("--only", nargs="+", choices=parts, default=parts, metavar="NAME", help="what to run")
    add("--rows", type=int, default=10_000_000, help="the table's size")
    add("--seconds", type=float, default=4, help="for each measurement")
    add("--rate", type=int, default=500, help="lookups a second in the paced load")
    arguments = parser.parse_args()
    data = Data(arguments.rows, java_written=False)
    print(f"Lookups in {data.rows:,} rows, on {peers.CORES} cores.")
    if names := [name for name in arguments.only if name in CONTENDERS]:
        alone(data, names, arguments.seconds)
    failed = "load" in arguments.only and under_load(data, arguments.seconds, arguments.rate) > 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
