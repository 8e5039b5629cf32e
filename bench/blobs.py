"""Blobs: scans, random fetches and one large value. README.md describes the method."""

import argparse
import contextlib
import dataclasses
import json
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from bench import contenders, peers, report
from bench.answers import WrongAnswerError
from bench.blob_peers import MANY
from bench.figures import NO_TARGET, Row, Run, Section, Target, Timing
from bench.measure import SLOW_SECONDS, cpu_seconds, peak_bytes, time_limit
from interop import processes, toolchain

IMAGE_BYTES = 100_000
IMAGES, FEW_IMAGES = 50_000, 500
LARGE_MIB = 1024
WARM_RUNS = 3
TIMEOUT = 120
# The ids that one call asks for, or None for all.
Request = list[int] | None


@dataclasses.dataclass(frozen=True)
class Case:
    # The last is the fastest peer.
    contenders: list[str]
    calls: int = 1
    ids: int | None = None
    by_descriptor: bool = False
    large: bool = False
    headline: str = ""


READERS = ["flightd/flight", "flightd/adbc", "pypaimon", "rust-reader"]
CASES = {
    "scan": Case(["flightd/jdbc", *READERS], headline="Blobs, scan"),
    "sql-1": Case(READERS, calls=20, ids=1),
    "sql-64": Case(READERS, calls=4, ids=64),
    "descriptor-1": Case(["flightd/flight", "pypaimon"], calls=400, ids=1, by_descriptor=True),
    "descriptor-64": Case(
        ["flightd/flight", "pypaimon"],
        calls=20,
        ids=64,
        by_descriptor=True,
        headline="Blobs, 64 by descriptor",
    ),
    "large": Case(["flightd/flight", "pyarrow-memory"], ids=1, by_descriptor=True, large=True),
}


def python_peer(environment: str, name: str) -> Callable[[Path], processes.Server]:
    return contenders.python_peer(environment, name, "bench.blob_peers")


PEERS = {
    "pypaimon": python_peer("interop", "Pypaimon"),
    "rust-reader": python_peer("bench", "RustReader"),
    "pyarrow-memory": python_peer("bench", "Memory"),
}


class Images:
    """The table of blob_data.py, made if it is missing."""

    def __init__(self, count: int, size: int) -> None:
        def make(folder: Path) -> None:
            module = [toolchain.python("interop"), "-m", "bench.blob_data"]
            toolchain.run(*map(str, [*module, folder, count, size]))

        source = toolchain.ROOT / "bench/blob_data.py"
        folder = toolchain.cached(f"bench-blobs-{count}-{size}", [source], make)
        self.count, self.size, self.warehouse = count, size, folder / "warehouse"
        self._checksums = np.load(folder / "checksums.npy")
        with contenders.flightd()(self.warehouse) as server, flight.connect(server.url) as client:
            ticket = flight.Ticket("SELECT blob_descriptor(image) FROM bench.images ORDER BY id")
            self.descriptors: list[bytes] = client.do_get(ticket).read_all()[0].to_pylist()

    def fill_page_cache(self) -> None:
        for path in self.warehouse.rglob("*.blob"):
            with path.open("rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass

    def requests(self, case: Case, run: int) -> list[Request]:
        if case.ids is None:
            return [None]
        random = np.random.default_rng(run)
        return [random.choice(self.count, case.ids, False).tolist() for _ in range(case.calls)]

    def check(self, request: Request, checksums: list[tuple[int, int]]) -> None:
        ids = range(self.count) if request is None else sorted(request)
        if sorted(checksums) != [(i, self._checksums[i]) for i in ids]:
            raise WrongAnswerError(f"other images than were written, for {request}")


def sql(request: Request) -> str:
    where = "" if request is None else f" WHERE id IN ({', '.join(map(str, request))})"
    return f"SELECT id, image FROM bench.images{where}"


class Client:
    """Asks one contender, by the route that its name gives."""

    def __init__(self, name: str, case: Case, images: Images, stack: contextlib.ExitStack) -> None:
        self._name, self._case, self._images = name, case, images
        self.server = stack.enter_context(PEERS.get(name, contenders.flightd())(images.warehouse))
        if name == "flightd/jdbc":
            self._java = stack.enter_context(processes.Java("JdbcClient", self.server.jdbc_url))
        elif name == "flightd/adbc":
            self._adbc = stack.enter_context(dbapi.connect(self.server.url, autocommit=True))
        else:
            self._flight = stack.enter_context(flight.connect(self.server.url))
            with contextlib.suppress(NotImplementedError):
                self._flight.list_actions()

    def _batches(self, request: Request) -> Iterator[pa.RecordBatch]:
        if self._name == "flightd/adbc":
            with self._adbc.cursor() as cursor:
                yield from cursor.execute(sql(request)).fetch_record_batch()
            return
        if request and self._case.by_descriptor:
            ticket = b"".join(self._images.descriptors[i] for i in request)
            ticket = ticket if len(request) == 1 else MANY + ticket
        else:
            ticket = (json.dumps(request) if self._name in PEERS else sql(request)).encode()
        yield from self._flight.do_get(flight.Ticket(ticket)).to_reader()

    def time(self, requests: list[Request]) -> float:
        if self._name == "flightd/jdbc":
            seconds, rows = self._java.call("time", sql=sql(requests[0]))
        else:
            start = time.perf_counter()
            rows = sum(len(batch) for request in requests for batch in self._batches(request))
            seconds = time.perf_counter() - start
        expected = self._case.calls * (self._case.ids or self._images.count)
        if rows != (-(-self._images.size >> 20) if self._case.large else expected):
            raise WrongAnswerError(f"{rows} rows")
        return float(seconds)

    def checksums(self, request: Request) -> list[tuple[int, int]]:
        """The id and the CRC-32 of each image."""
        if self._name == "flightd/jdbc":
            return [(i, crc) for i, crc in self._java.call("checksums", sql=sql(request))]
        batches = self._batches(request)
        if request and self._case.by_descriptor:
            return by_position(request, (v.as_buffer() for b in batches for v in b["data"]))
        pairs = (pair for b in batches for pair in zip(b["id"], b["image"], strict=True))
        return [(i.as_py(), zlib.crc32(image.as_buffer())) for i, image in pairs]


def by_position(ids: list[int], values: Iterable[pa.Buffer]) -> list[tuple[int, int]]:
    """A single value may come in chunks."""
    if len(ids) > 1:
        return list(zip(ids, map(zlib.crc32, values), strict=True))
    checksum = 0
    for chunk in values:
        checksum = zlib.crc32(chunk, checksum)
    return [(ids[0], checksum)]


def one_round(name: str, case: Case, images: Images, result: Timing) -> None:
    is_first = not result.cold.seconds
    with contextlib.ExitStack() as stack:
        client = Client(name, case, images, stack)
        pid = client.server.process.pid
        for run in range(1 + WARM_RUNS):
            requests, samples = images.requests(case, run), result.warm if run else result.cold
            before = cpu_seconds(pid)
            with time_limit(client.server, TIMEOUT):
                samples.seconds.append(client.time(requests))
            samples.cpu_seconds.append(cpu_seconds(pid) - before)
            if run and samples.seconds[-1] > SLOW_SECONDS:
                break
        result.peak_bytes = max(result.peak_bytes, peak_bytes(pid))
        for request in requests if is_first else []:
            with time_limit(client.server, TIMEOUT):
                images.check(request, client.checksums(request))


def table(results: dict[str, Timing]) -> str:
    cold = report.fastest({name: r.cold for name, r in results.items() if name in PEERS})
    warm = report.fastest({name: r.warm for name, r in results.items() if name in PEERS})
    rows = [
        [name, *report.cells(r.cold, cold), *report.cells(r.warm, warm), str(r.peak_bytes >> 20)]
        for name, r in results.items()
    ]
    return "\n".join(report.markdown([report.HEADINGS, *rows]))


def measure(case: Case, images: Images, only: list[str], repeats: int) -> dict[str, Timing]:
    results = {contender: Timing(contender) for contender in case.contenders if contender in only}
    for _ in range(repeats):
        images.fill_page_cache()
        for contender, result in results.items():
            one_round(contender, case, images, result)
    return results


def rows(name: str, size: str, images: Images, run: Run) -> list[Row]:
    """The peers answer pyarrow.flight, so only that interface has a ratio."""
    case = CASES[name]
    fastest = ["flightd/flight", case.contenders[-1]]
    results = measure(case, images, fastest if run.quick else case.contenders, run.rounds)
    theirs = [results.pop(peer) for peer in PEERS if peer in results]
    headline = case.headline if images.count == run.rows(IMAGES, FEW_IMAGES)[-1] else ""
    target = NO_TARGET if case.large else Target(2, 2)
    first = Row(name, size, results.pop("flightd/flight"), theirs, target, headline)
    return [first, *(Row(name, size, ours, [], NO_TARGET) for ours in results.values())]


def section(run: Run) -> Section:
    found = []
    for count in run.rows(IMAGES, FEW_IMAGES):
        images = Images(count, IMAGE_BYTES)
        for name in (name for name, case in CASES.items() if not case.large):
            found += rows(name, f"{count:,} images", images, run)
    if "usual" in run.sizes:
        size = max(1, round(LARGE_MIB * run.scale))
        found += rows("large", f"{size:,} MiB", Images(1, size << 20), run)
    notes = "The peer of `large` reads nothing: it sends the blob from memory, which is the floor."
    return Section("Blobs", "Blobs", found, notes)


def run_case(name: str, images: Images, only: list[str], repeats: int) -> None:
    case = CASES[name]
    results = measure(case, images, only, repeats)
    print(f"\n### {name}: {case.calls} calls a run, of {images.count:,} x {images.size:,} bytes")
    print(f"\n{table(results)}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        "blobs", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    names = sorted({name for case in CASES.values() for name in case.contenders})
    add(
        "--cases",
        nargs="+",
        choices=CASES,
        default=list(CASES),
        metavar="CASE",
        help="what to time",
    )
    add("--only", nargs="+", choices=names, default=names, metavar="NAME", help="whom to time")
    add("--images", nargs="+", type=int, default=[FEW_IMAGES, IMAGES], help="table sizes")
    add("--large-mib", type=int, default=LARGE_MIB, help="the size of the large blob")
    add("--repeats", type=int, default=1, help="fresh processes for each contender")
    arguments = parser.parse_args()
    print(f"Blobs on {peers.CORES} cores. A ratio above 1 is faster than the fastest peer.")
    cases = [name for name in arguments.cases if not CASES[name].large]
    for count in arguments.images if cases else []:
        images = Images(count, IMAGE_BYTES)
        for name in cases:
            run_case(name, images, arguments.only, arguments.repeats)
    if "large" in arguments.cases:
        run_case("large", Images(1, arguments.large_mib << 20), arguments.only, arguments.repeats)
    return 0


if __name__ == "__main__":
    sys.exit(main())
