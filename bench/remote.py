"""The key table in MinIO, behind a proxy that delays each request."""

import argparse
import contextlib
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pyarrow import flight

from bench import page, report
from bench.answers import Data
from bench.cases import CASES, lookup
from bench.contenders import Contender, Flight, InProcess, PeerFlight
from bench.figures import Run, Section, Target, count
from bench.measure import Settings, measure
from interop import minio, processes, toolchain
from interop.minio_upload import upload

WAREHOUSE = f"s3://{minio.BUCKET}/warehouse"
# Requests are counted under so long a delay that the time between round trips is plain to see.
COUNTING_DELAY = 0.15
# A commit is checked again in the background, which is not to count for the next statement.
QUIET_SECONDS = 1.6


def contenders(endpoint: str, disk_cache: Path, readers: int) -> list[Contender]:
    def flightd(*flags: str | Path) -> Callable[[Path], processes.Server]:
        return lambda _: minio.flightd(endpoint, WAREHOUSE, *flags)

    def peer(product: str, environment: str, name: str) -> list[Contender]:
        options = {"warehouse": WAREHOUSE, **minio.options(endpoint)}

        def start(_: Path) -> processes.Server:
            python, described = toolchain.python(environment), json.dumps([options, readers])
            return processes.Server(python, "-m", "bench.peer_server", name, described)

        return [
            Contender(product, "flight", start, PeerFlight, lambda c: c.transfer),
            Contender(product, "in-process", start, InProcess, lambda c: not c.transfer),
        ]

    return [
        Contender("flightd", "flight", flightd(), Flight),
        Contender("flightd", "disk-cache", flightd("--disk-cache", disk_cache), Flight),
        *peer("rust-sql", "bench", "RustSql"),
        *peer("rust-datafusion", "bench", "RustDataFusion"),
        *peer("rust-reader", "bench", "RustReader"),
        *peer("pypaimon", "interop", "Pypaimon"),
    ]


def run(client: flight.FlightClient, sql: str) -> int:
    info = client.get_flight_info(flight.FlightDescriptor.for_command(sql))
    return sum(client.do_get(part.ticket).read_all().num_rows for part in info.endpoints)


def round_trips(arrivals: list[float]) -> int:
    """Returns the longest chain of requests of which each came after the last one's delay."""
    trips, answered = 0, 0.0
    for arrival in sorted(arrivals):
        if arrival >= answered:
            trips, answered = trips + 1, arrival + COUNTING_DELAY
    return trips


def count_requests(store: minio.Minio, data: Data) -> list[str]:
    arrivals: list[float] = []
    methods = ["GET", "LIST", "HEAD", "PUT", "POST", "DELETE"]
    rows = [["", "requests", "round trips", *methods]]
    with contextlib.ExitStack() as stack:
        proxy = stack.enter_context(
            minio.Proxy(store, choose=lambda method, path: arrivals.append(time.monotonic()))
        )
        server = stack.enter_context(minio.flightd(proxy.url, WAREHOUSE))
        client = stack.enter_context(flight.connect(server.url))

        def tally(name: str, sql: str) -> int:
            proxy.delay = COUNTING_DELAY
            proxy.requests.clear()
            arrivals.clear()
            found = run(client, sql)
            # The statement cannot have waited for later ones, which are upkeep's.
            awaited = [at for at in arrivals if at <= time.monotonic() - COUNTING_DELAY]
            del proxy.requests[len(awaited) :]
            counts, trips = proxy.counts(), round_trips(awaited)
            rows.append([name, *map(str, [counts.total(), trips, *(counts[m] for m in methods)])])
            proxy.delay = 0
            return found

        for name, number in [("first", 0), ("another key", 1), ("that key again", 1)]:
            query = lookup(data.rows, number)
            data.check_count(query, tally(f"lookup, {name}", query.sql()))
            run(client, query.sql())  # pages are cached from a file's second reading on
        run(client, "CREATE TABLE bench.t (id INT PRIMARY KEY, v INT) WITH ('bucket' = '1')")
        run(client, "INSERT INTO bench.t VALUES (1, 1)")
        while time.monotonic() - arrivals[-1] < QUIET_SECONDS:
            time.sleep(0.05)
        tally("commit of one row", "INSERT INTO bench.t VALUES (2, 2)")
    return report.markdown(rows)


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench.remote", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    cases = ["key-group", "key-transfer", "requests"]
    add("--cases", nargs="+", choices=[*cases, "key-lookup"], default=cases, help="what to run")
    add(
        "--only",
        nargs="+",
        default=["flightd/flight", "rust-sql", "rust-reader"],
        metavar="NAME",
        help="products, or single rows of the report; also rust-datafusion, pypaimon and flightd",
    )
    add("--readers", type=int, default=12, help="splits that a peer reads at once")
    add("--rows", type=int, default=10_000_000, help="the table's size")
    add("--delay", type=float, default=20, help="milliseconds added to each request")
    add("--repeats", type=int, default=2, help="fresh processes for each contender")
    add("--warm-runs", type=int, default=1, help="runs in each process after the cold one")
    add("--timeout", type=float, default=20, help="seconds after which a run is stopped")
    return parser.parse_args(words)


def compare(arguments: argparse.Namespace) -> Section:
    settings = Settings(arguments.repeats, arguments.warm_runs, arguments.timeout)
    os.environ.update(minio.ENVIRONMENT)
    toolchain.flightd()
    data, rows = Data(arguments.rows, java_written=False), []
    notes = [f"The key table lies in MinIO, with {arguments.delay:g} ms added to each request."]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=toolchain.WORK)))
        store = stack.enter_context(minio.Minio(folder))
        upload(data.warehouse / "bench.db/keyed", store, f"{WAREHOUSE}/bench.db/keyed")
        proxy = stack.enter_context(minio.Proxy(store, arguments.delay / 1000))
        too_slow: set[tuple[str, str]] = set()
        for name in arguments.cases:
            if name == "requests":
                notes += ["", *count_requests(store, data)]
                continue
            entered = contenders(proxy.url, folder / name, arguments.readers)
            entered = [c for c in entered if {c.product, str(c)} & set(arguments.only)]
            results = measure(CASES[name], entered, data, settings, too_slow)
            headline = "Key table in an object store, GROUP BY" if name == "key-group" else ""
            rows += report.rows(name, count(data.rows), CASES[name], results, Target(), headline)
    return Section("Object stores", "Object stores", rows, "\n".join(notes))


def section(chosen: Run) -> Section:
    """Runs at the largest of the chosen sizes."""
    arguments = parse_arguments([])
    arguments.rows, arguments.repeats = chosen.rows(arguments.rows)[-1], chosen.rounds
    if not chosen.quick:
        arguments.only += ["flightd/disk-cache", "rust-datafusion"]
    arguments.warm_runs, arguments.timeout = 3, 120
    return compare(arguments)


if __name__ == "__main__":
    print(page.body(compare(parse_arguments())))
