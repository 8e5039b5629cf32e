"""Point lookups of random keys, alone and under load. README.md describes the method."""

import argparse
import concurrent.futures
import contextlib
import dataclasses
import json
import statistics
import subprocess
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

from bench import contenders, page, report
from bench.answers import Data, WrongAnswerError
from bench.cases import Query
from bench.figures import NO_TARGET, Row, Run, Section, Target, Timing, count
from bench.measure import cpu_seconds, peak_bytes
from interop import processes, toolchain

LOOKUP = "SELECT * FROM bench.keyed WHERE l_id = ?"
# Enough lookups to touch every bucket, so that no peer is timed while it builds its indexes.
FIRST_LOOKUPS = 30
ROWS = 10_000_000
RATE = 500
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


LOCAL_QUERY = "java-local-query"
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
    LOCAL_QUERY: (lambda path, temp: contenders.java_peer(path, "LookupPeer", temp), adbc),
}
QUICK = ["flightd/adbc", "flightd/flight", "rust-sql", "rust-reader", LOCAL_QUERY, "load"]
ABOUT = """\
`java-local-query` copies the files into a local store, plans nothing and looks for no newer
snapshot. Warm, most of its time and of flightd's is the client's, as `SELECT 1` shows."""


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


@dataclasses.dataclass
class Lookups(Timing):
    """Each round adds its median as one warm sample."""

    p99: list[float] = dataclasses.field(default_factory=list)
    constant: list[float] = dataclasses.field(default_factory=list)


def one_round(result: Lookups, data: Data, keys: Keys, seconds: float) -> None:
    start, connect = CONTENDERS[result.name]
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

        before = cpu_seconds(server.process.pid)
        result.cold.seconds += repeat(60, 1)
        result.cold.cpu_seconds.append(cpu_seconds(server.process.pid) - before)
        repeat(120, FIRST_LOOKUPS)
        repeat(seconds * 2, KEYS // 4)
        lookups: list[float] = []
        constants: list[float] = []
        cpu = 0.0
        for _ in range(10):  # in turns, so that both meet the same noise
            before = cpu_seconds(server.process.pid)
            lookups += repeat(seconds / 10, KEYS // 40)
            cpu += cpu_seconds(server.process.pid) - before
            if result.name.startswith("flightd"):
                constants += repeat(seconds / 20, KEYS // 40, constant=True)
        result.peak_bytes = max(result.peak_bytes, peak_bytes(server.process.pid))
    result.warm.seconds.append(statistics.median(lookups))
    result.warm.cpu_seconds.append(cpu / len(lookups))
    result.p99.append(float(np.quantile(lookups, 0.99)))
    result.constant += [statistics.median(constants)] if constants else []


def alone(data: Data, names: list[str], seconds: float, rounds: int) -> list[Lookups]:
    chosen = np.random.default_rng(1).integers(0, data.rows, KEYS)
    keys = Keys(chosen.tolist(), data.keyed_rows(chosen))
    results = [Lookups(name) for name in names]
    for _ in range(rounds):
        for result in results:
            one_round(result, data, keys, seconds)
    return results


def rows_of(results: list[Lookups], size: str) -> list[Row]:
    """Only ADBC has ratios, since the peers answer no other client."""
    timings = [Timing.of(result.name, result) for result in results]
    peers = [timing for timing in timings if not timing.name.startswith("flightd")]
    in_place = [peer for peer in peers if peer.name != LOCAL_QUERY]
    rows = []
    for ours in (timing for timing in timings if timing not in peers):
        if ours.name != "flightd/adbc":
            rows.append(Row("lookup", size, ours, [], NO_TARGET))
            continue
        rows.append(Row("lookup", size, ours, peers, Target(3, 20)))
        if 0 < len(in_place) < len(peers):
            warm = Timing(ours.name, warm=ours.warm, peak_bytes=ours.peak_bytes)
            rows.append(Row("lookup, peers with no local copy", size, warm, in_place, NO_TARGET))
    return rows


def floors(results: list[Lookups], size: str) -> list[list[str]]:
    return [
        [
            f"{r.name}, {size}",
            *(page.milliseconds(statistics.median(t)) for t in (r.p99, r.constant)),
        ]
        for r in results
        if r.constant
    ]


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
    sent: dict[str, float] = json.loads(subprocess.check_output(command))
    if sent["failures"]:
        raise WrongAnswerError(f"{sent['failures']} lookups failed under load")
    return sent


def under_load(data: Data, seconds: float, rate: int) -> list[str]:
    head = ["Beside", "Lookups/s", "p50", "p99", "Of no scan's", "Scan", "Client's cores"]
    lines = [[f"{CONNECTIONS} connections", *head]]
    with flightd(data.warehouse) as server:
        send(
            server, data, seconds * 3, 0
        )  # a cache that was still filling would flatter the ratios
        for label, pace in {"paced": rate, "flat out": 0}.items():
            p99 = {}
            for name, query in SCANS.items():
                with scanning(server, data, query) as scans:
                    sent = send(server, data, seconds, pace)
                p99[name] = sent["p99"]
                cells = [
                    f"{sent['statements'] / sent['seconds']:,.0f}",
                    page.milliseconds(sent["p50"]),
                    page.milliseconds(sent["p99"]),
                    f"{sent['p99'] / p99['none']:.1f}",
                    page.milliseconds(statistics.median(scans)) if scans else "",
                    f"{sent['cpu_seconds'] / sent['seconds']:.2f}",
                ]
                lines.append([label, name, *cells])
    return report.markdown(lines)


def compare(sizes: list[int], only: list[str], seconds: float, rounds: int, rate: int) -> Section:
    """The load runs once, on the last size."""
    rows, floor_lines = [], [["", "p99 of a lookup", "`SELECT 1`"]]
    for size in sizes:
        data = Data(size, java_written=False)
        results = alone(data, [name for name in only if name in CONTENDERS], seconds, rounds)
        rows += rows_of(results, count(size))
        floor_lines += floors(results, count(size))
    for row in [row for row in rows if row.peers and row.target != NO_TARGET][-1:]:
        row.headline = "Point lookup"
    notes = [ABOUT, "", *report.markdown(floor_lines)]
    notes += ["", *under_load(data, seconds, rate)] if "load" in only else []
    return Section("Point lookups", "Lookups", rows, "\n".join(notes))


def section(run: Run) -> Section:
    only = QUICK if run.quick else [*CONTENDERS, "load"]
    return compare(run.rows(ROWS), only, 2 if run.quick else 4, run.rounds, RATE)


def main() -> None:
    parser = argparse.ArgumentParser(
        "lookups", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    parts = [*CONTENDERS, "load"]
    add("--only", nargs="+", choices=parts, default=parts, metavar="NAME", help="what to run")
    add("--rows", type=int, default=ROWS, help="the table's size")
    add("--seconds", type=float, default=4, help="for each measurement")
    add("--rate", type=int, default=RATE, help="lookups a second in the paced load")
    given = parser.parse_args()
    print(page.body(compare([given.rows], given.only, given.seconds, 1, given.rate)))


if __name__ == "__main__":
    main()
