"""Times each of write_cases.py's changes to a table, and checks it with another reader."""

import contextlib
import dataclasses
import functools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from bench import answers, contenders, measure, peers, report, write_cases
from bench.figures import SMALL_ROWS, Row, Run, Section, Target, Timing, count
from bench.write_cases import Case
from interop import processes, toolchain

ROWS = 10_000_000
FLIGHTD = "flightd"
STARTS: dict[str, Callable[[Path], processes.Server]] = {
    FLIGHTD: contenders.flightd(),
    "rust": contenders.python_peer("bench", "RustReader", "bench.write_peers"),
    "rust-sql": contenders.python_peer("bench", "RustSql", "bench.write_peers"),
    "pypaimon": contenders.python_peer("interop", "Pypaimon", "bench.write_peers"),
    "java": lambda warehouse: contenders.java_peer(warehouse, "WritePeer"),
}
CALL = flight.FlightCallOptions(timeout=900)
# Each gives the cases for a size of the generator's data, and their number of rows.
GROUPS: dict[str, Callable[[int], tuple[list[Case], int]]] = {
    "bulk": lambda rows: (write_cases.bulk(rows), rows),
    "compact": lambda rows: (write_cases.compact(rows), rows),
    "statements": lambda rows: (write_cases.statements(tenth(rows), rows), tenth(rows)),
}


def tenth(rows: int) -> int:
    return max(rows // 10, min(rows, SMALL_ROWS))


@contextlib.contextmanager
def scratch_warehouse() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=toolchain.WORK, prefix="writes") as folder:
        yield Path(folder)


@functools.cache
def expected(model: str) -> answers.Checksum:
    return answers.checksum(duckdb.sql(model), duckdb.sql(model))


def check(warehouse: Path, table: str, model: str) -> None:
    """Compares a table, as pypaimon-rust reads it, with a query of DuckDB's."""
    builder = peers.RustReader(warehouse).table(f"default.{table}")
    builder = builder.new_read_builder(peers.READ_OPTIONS)
    splits = builder.new_scan().plan().splits()
    batches = peers.in_parallel(lambda split: builder.new_read().read_arrow([split]), splits)
    connection = duckdb.connect()
    rows = connection.from_arrow(peers.as_reader(peers.coalesced(batches)))
    if (got := answers.checksum(rows, duckdb.sql(model))) != expected(model):
        raise answers.WrongAnswerError(f"{table}: {got}, expected {expected(model)}")


def data_bytes(table: Path) -> int:
    return sum(path.stat().st_size for path in table.glob("bucket-*/*"))


def copy_table(source: Path, target: Path, empty: bool = False) -> None:
    if empty:
        shutil.copytree(source / "schema", target / "schema")
    else:
        shutil.copytree(source, target, copy_function=os.link, ignore=lambda *_: ["snapshot"])
        shutil.copytree(source / "snapshot", target / "snapshot")  # its hints are rewritten


def put(client: flight.FlightClient, table: str, rows: pa.Table) -> int:
    """Loads rows, and returns the number of commits."""
    writer, _ = client.do_put(flight.FlightDescriptor.for_path("default", table), rows.schema, CALL)
    writer.write_table(rows, peers.BATCH_ROWS)
    writer.close()
    return 1


def execute(client: flight.FlightClient, text: str) -> None:
    for endpoint in client.get_flight_info(
        flight.FlightDescriptor.for_command(text), CALL
    ).endpoints:
        client.do_get(endpoint.ticket, CALL).read_all()


def rows_to_load(case: Case) -> pa.Table:
    rows = pq.read_table(case.load).combine_chunks()
    rows = rows.cast(rows.schema.set(0, rows.schema[0].with_nullable(False)))
    return rows if case.empty else write_cases.shuffled(rows)


@dataclasses.dataclass
class Result:
    timing: Timing
    added_bytes: int = 0
    refusal: str = ""


def connect(
    name: str, server: processes.Server, case: Case, rows: pa.Table, stack: contextlib.ExitStack
) -> Callable[[str], object]:
    """Returns what makes the change to a table. No peer answers ADBC's ingest."""
    if case.adbc and name == FLIGHTD:
        connection = stack.enter_context(dbapi.connect(server.url, autocommit=True))
        cursor = stack.enter_context(connection.cursor())
        return lambda t: cursor.adbc_ingest(t, rows.to_reader(peers.BATCH_ROWS), mode="append")
    client = stack.enter_context(flight.connect(server.url))
    client.wait_for_available()
    if case.load:
        return lambda table: put(client, table, rows)
    return lambda table: execute(client, case.statement.format(t=table))


def one_round(name: str, case: Case, rows: pa.Table, result: Result, checked: bool) -> None:
    """A fresh process changes one copy of the table cold, and then another warm."""
    timing = result.timing
    with scratch_warehouse() as warehouse, contextlib.ExitStack() as stack:
        for table in case.beside:
            copy_table(table, warehouse / "default.db" / table.name)
        server = stack.enter_context(STARTS[name](warehouse))
        change, pid = connect(name, server, case, rows, stack), server.process.pid
        for run, samples in enumerate([timing.cold, timing.warm]):
            target = warehouse / f"default.db/{case.table.name if case.table else 'created'}{run}"
            if case.table:
                copy_table(case.table, target, case.empty)
            os.sync()  # or one contender would wait for another's unsynced files
            size, cpu, start = data_bytes(target), measure.cpu_seconds(pid), time.perf_counter()
            change(target.name)
            samples.seconds.append(time.perf_counter() - start)
            samples.cpu_seconds.append(measure.cpu_seconds(pid) - cpu)
            result.added_bytes = data_bytes(target) - size
        timing.peak_bytes = max(timing.peak_bytes, measure.peak_bytes(pid))
        if checked:
            check(warehouse, target.name, case.model)


def time_case(case: Case, rounds: int, quick: bool) -> list[Result]:
    """Returns flightd's result and then the peers'. Only a statement may be beyond a peer."""
    print(case.name, file=sys.stderr, flush=True)
    rows = rows_to_load(case) if case.load else pa.table({})
    results = {FLIGHTD: Result(Timing("flightd/adbc" if case.adbc else "flightd/flight"))}
    results |= {name: Result(Timing(name)) for name in case.peers[: 1 if quick else None]}
    for repeat in range(rounds):
        for name, result in results.items():
            try:
                if not result.refusal:
                    checked = repeat == 0 and (name == FLIGHTD or not quick)
                    one_round(name, case, rows, result, checked)
            except pa.ArrowException as error:
                if name != "rust-sql" or "support" not in str(error):
                    raise
                result.refusal = str(error)
    return list(results.values())


def section(run: Run, groups: tuple[str, ...] = tuple(GROUPS), matching: str = "") -> Section:
    rows, sizes, refused = [], [["Case", "Size", "MiB", "Of the smallest peer's"]], []
    for size in reversed(run.rows(ROWS)):
        for cases, held in (GROUPS[group](size) for group in groups):
            for case in (case for case in cases if matching in case.name):
                ours, *others = time_case(case, run.rounds, run.quick)
                able = [other for other in others if not other.refusal]
                refused += [case.name] * (len(able) < len(others))
                target = case.target if held > SMALL_ROWS else Target()
                headline = case.name * (case.headline and size == round(ROWS * run.scale))
                timings = [other.timing for other in able]
                rows.append(Row(case.name, count(held), ours.timing, timings, target, headline))
                if able and held > SMALL_ROWS:
                    share = ours.added_bytes / min(other.added_bytes for other in able)
                    added = f"{ours.added_bytes / 2**20:.1f}"
                    sizes.append([case.name, count(held), added, f"{share:.0%}"])
    notes = ["flightd syncs its commits and the peers do not."]
    if refused:
        notes[0] += f" pypaimon-rust's SQL refuses: {'; '.join(dict.fromkeys(refused))}."
    if len(sizes) > 1:
        notes += ["The data files that flightd added:", "\n".join(report.markdown(sizes))]
    return Section("Writing", "Writes", rows, "\n\n".join(notes))
