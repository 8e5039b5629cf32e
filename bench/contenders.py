"""Each way to get an answer: a server process, and the client that asks it."""

import abc
import contextlib
import dataclasses
import functools
import http.client
import io
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pyarrow import csv, flight

from bench.cases import Case, Query
from interop import processes, toolchain


class Client(abc.ABC):
    @abc.abstractmethod
    def __init__(self, server: processes.Server, stack: contextlib.ExitStack) -> None:
        """Connects; the stack closes the connection."""

    @abc.abstractmethod
    def batches(self, query: Query) -> Iterable[pa.RecordBatch]: ...

    def time(self, query: Query) -> tuple[float, int]:
        """Returns the seconds until the last row has arrived, and the number of rows."""
        start = time.perf_counter()
        rows = sum(batch.num_rows for batch in self.batches(query))
        return time.perf_counter() - start, rows


class Adbc(Client):
    def __init__(self, server: processes.Server, stack: contextlib.ExitStack) -> None:
        self._connection = stack.enter_context(dbapi.connect(server.url, autocommit=True))

    def text(self, query: Query) -> str:
        return query.sql()

    def batches(self, query: Query) -> Iterator[pa.RecordBatch]:
        with self._connection.cursor() as cursor:
            cursor.execute(self.text(query))
            yield from cursor.fetch_record_batch()


class PeerAdbc(Adbc):
    """The same client, before peer_server.py."""

    def text(self, query: Query) -> str:
        return json.dumps(dataclasses.asdict(query))


class Flight(Client):
    """pyarrow.flight."""

    def __init__(self, server: processes.Server, stack: contextlib.ExitStack) -> None:
        self._client = stack.enter_context(flight.connect(server.url))
        # The first call connects, whether or not the server implements it.
        with contextlib.suppress(NotImplementedError):
            self._client.list_actions()

    def tickets(self, query: Query) -> list[flight.Ticket]:
        info = self._client.get_flight_info(flight.FlightDescriptor.for_command(query.sql()))
        return [endpoint.ticket for endpoint in info.endpoints]

    def batches(self, query: Query) -> Iterator[pa.RecordBatch]:
        for ticket in self.tickets(query):
            yield from self._client.do_get(ticket).to_reader()


class PeerFlight(Flight):
    """The same client, before a server of peer_server.py's protocol."""

    def tickets(self, query: Query) -> list[flight.Ticket]:
        return [flight.Ticket(json.dumps(dataclasses.asdict(query)))]


class InProcess(PeerFlight):
    """The peer times itself, with nothing on the wire."""

    def time(self, query: Query) -> tuple[float, int]:
        [reply] = self._client.do_action(("time", self.tickets(query)[0].ticket))
        seconds, rows = json.loads(reply.body.to_pybytes())
        return seconds, rows


def read_csv(source: Path | io.BytesIO) -> Iterable[pa.RecordBatch]:
    return csv.read_csv(
        source, convert_options=csv.ConvertOptions(strings_can_be_null=True)
    ).to_batches()


class Jdbc(Client):
    """Reads every value of every row, timed inside the JVM."""

    def __init__(self, server: processes.Server, stack: contextlib.ExitStack) -> None:
        self._java = stack.enter_context(processes.Java("JdbcClient", server.jdbc_url))

    def time(self, query: Query) -> tuple[float, int]:
        seconds, rows = self._java.call("time", sql=query.sql())
        return seconds, rows

    def batches(self, query: Query) -> Iterable[pa.RecordBatch]:
        with tempfile.NamedTemporaryFile(dir=toolchain.WORK) as file:
            self._java.call("export", sql=query.sql(), path=file.name)
            return read_csv(Path(file.name))


class Cli(Client):
    """`flightd sql`. A command cannot start and connect beforehand, so its time includes both."""

    def __init__(self, server: processes.Server, stack: contextlib.ExitStack) -> None:
        self._command = [str(toolchain.flightd()), "sql", "--server", server.url, "--format", "csv"]

    def time(self, query: Query) -> tuple[float, int]:
        start = time.perf_counter()
        with subprocess.Popen([*self._command, "-c", query.sql()], stdout=subprocess.PIPE) as shell:
            assert shell.stdout
            pieces = iter(functools.partial(shell.stdout.read, 1 << 16), b"")
            lines = sum(piece.count(b"\n") for piece in pieces)
        if shell.returncode:
            raise subprocess.CalledProcessError(shell.returncode, shell.args)
        return time.perf_counter() - start, lines - 1

    def batches(self, query: Query) -> Iterable[pa.RecordBatch]:
        return read_csv(io.BytesIO(subprocess.check_output([*self._command, "-c", query.sql()])))


class Console(Client):
    """The request that the console's page makes. The time includes parsing its JSON."""

    def __init__(self, server: processes.Server, stack: contextlib.ExitStack) -> None:
        self._connection = http.client.HTTPConnection(server.http_url.removeprefix("http://"))
        self._connection.connect()
        stack.callback(self._connection.close)

    def _answer(self, query: Query) -> tuple[list[str], list[list[str | None]]]:
        body, headers = json.dumps({"sql": query.sql()}), {"Content-Type": "application/json"}
        self._connection.request("POST", "/console/api/query", body.encode(), headers)
        *lines, ending = map(json.loads, self._connection.getresponse().read().splitlines())
        if ending.get("error") or ending.get("capped"):
            raise RuntimeError(ending.get("error", "the console shows only some of the rows"))
        names = [column["name"] for column in lines[0]["columns"]]
        return names, [row for line in lines[1:] for row in line["rows"]]

    def time(self, query: Query) -> tuple[float, int]:
        start = time.perf_counter()
        _, rows = self._answer(query)
        return time.perf_counter() - start, len(rows)

    def batches(self, query: Query) -> Iterable[pa.RecordBatch]:
        names, rows = self._answer(query)
        columns = [pa.array([row[i] for row in rows], pa.string()) for i in range(len(names))]
        return [pa.record_batch(columns, names)]


@dataclasses.dataclass(frozen=True)
class Contender:
    product: str
    route: str
    start: Callable[[Path], processes.Server]
    client: type[Client]
    enters: Callable[[Case], bool] = lambda case: True

    def __str__(self) -> str:
        return f"{self.product}/{self.route}"

    def sets_the_bar(self, case: Case) -> bool:
        """Says whether ratios may be taken against it: a transfer must cross the wire."""
        reads_paimon = self.product not in ("flightd", "duckdb", "pyarrow")
        return reads_paimon and (self.client is PeerFlight or not case.transfer)


@functools.cache
def loadtest() -> Path:
    binary = toolchain.WORK / "bin/loadtest"
    toolchain.run("go", "build", "-o", binary, "./bench/loadtest")
    return binary


def flightd(*flags: str) -> Callable[[Path], processes.Server]:
    return lambda warehouse: processes.flightd("--warehouse", warehouse, *flags)


def python_peer(
    environment: str, name: str, module: str = "bench.peer_server"
) -> Callable[[Path], processes.Server]:
    return lambda warehouse: processes.Server(
        toolchain.python(environment), "-m", module, name, warehouse
    )


def java_peer(warehouse: Path, main_class: str = "PaimonPeer", *more: str) -> processes.Server:
    java, *arguments = toolchain.java()
    # The throughput collector, and room enough that it seldom runs.
    return processes.Server(
        java, "-XX:+UseParallelGC", "-Xms2g", "-Xmx8g", *arguments, main_class, warehouse, *more
    )


def peer(
    product: str,
    start: Callable[[Path], processes.Server],
    enters: Callable[[Case], bool] = lambda case: True,
) -> list[Contender]:
    return [
        Contender(
            product, "flight", start, PeerFlight, lambda case: case.transfer and enters(case)
        ),
        Contender(product, "in-process", start, InProcess, enters),
    ]


def reads(case: Case) -> bool:
    return not case.target_like


CONTENDERS = [
    Contender("flightd", "flight", flightd(), Flight),
    Contender("flightd", "no-cache", flightd("--cache-size", "0"), Flight),
    Contender("flightd", "adbc", flightd(), Adbc),
    Contender("flightd", "jdbc", flightd(), Jdbc),
    Contender("flightd", "cli", flightd(), Cli),
    Contender(
        "flightd",
        "console",
        flightd("--http", "127.0.0.1:0"),
        Console,
        lambda case: reads(case) and not case.transfer,
    ),
    *peer("rust-sql", python_peer("bench", "RustSql")),
    *peer("rust-datafusion", python_peer("bench", "RustDataFusion"), reads),
    *peer("rust-reader", python_peer("bench", "RustReader")),
    *peer("pypaimon", python_peer("interop", "Pypaimon")),
    *peer("java", java_peer),
    *peer("duckdb", python_peer("bench", "Duckdb"), lambda c: reads(c) and not c.java_written),
    *peer("pyarrow", python_peer("bench", "PyarrowOrc"), lambda case: case.table == "orc"),
]
