"""Times writes: bulk loads, streams, single-row INSERTs, and a table after many small commits."""

import argparse
import contextlib
import dataclasses
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import flight

from bench import answers, contenders, measure, peers, report, stream_ingest, write_peers
from interop import processes, toolchain

FLIGHTD = "flightd"
STARTS: dict[str, Callable[[Path], processes.Server]] = {
    FLIGHTD: contenders.flightd(),
    "rust": contenders.python_peer("bench", "RustReader", "bench.write_peers"),
    "pypaimon": contenders.python_peer("interop", "Pypaimon", "bench.write_peers"),
    "java": lambda warehouse: contenders.java_peer(warehouse, "WritePeer"),
}
SMALL_TABLES = {
    "keyed": ", PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '4')",
    "appended": ")",
}
# What loadtest writes for each id.
SMALL_ROWS = "SELECT i, 'name-' || i % 1000, (i % 100 + 0.5)::DOUBLE FROM range({}) AS r (i)"
CALL = flight.FlightCallOptions(timeout=900)


@contextlib.contextmanager
def scratch_warehouse() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=toolchain.WORK, prefix="writes") as folder:
        yield Path(folder)


def check(warehouse: Path, table: str, model: str) -> None:
    """Compares a table, as pypaimon-rust reads it, with a query of DuckDB's."""
    builder = peers.RustReader(warehouse).table(f"default.{table}").new_read_builder()
    batches = builder.new_read().read_arrow(builder.new_scan().plan().splits())
    connection = duckdb.connect()
    rows = connection.from_arrow(peers.as_reader(peers.coalesced(batches)))
    got, expected = (answers.checksum(r, duckdb.sql(model)) for r in (rows, duckdb.sql(model)))
    if got != expected:
        raise answers.WrongAnswerError(f"{table}: {got}, expected {expected}")


def show(title: str, rows: list[list[str]]) -> None:
    print(f"\n### {title}\n", *report.markdown(rows), sep="\n", flush=True)


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@dataclasses.dataclass
class Loads:
    cold: list[float] = dataclasses.field(default_factory=list)
    warm: list[float] = dataclasses.field(default_factory=list)
    cpu: list[float] = dataclasses.field(default_factory=list)
    added_bytes: int = 0
    peak_bytes: int = 0


def copy_target(source: Path, target: Path) -> None:
    """An upsert goes into the key table as it is, an append into an empty table."""
    if source.name == "keyed":
        shutil.copytree(source, target, copy_function=os.link, ignore=lambda *_: ["snapshot"])
        shutil.copytree(source / "snapshot", target / "snapshot")  # its hints are rewritten
    else:
        shutil.copytree(source / "schema", target / "schema")


def put(client: flight.FlightClient, table: str, rows: pa.Table) -> int:
    """Loads rows, and returns the number of commits."""
    writer, _ = client.do_put(flight.FlightDescriptor.for_path("default", table), rows.schema, CALL)
    writer.write_table(rows, peers.BATCH_ROWS)
    writer.close()
    return 1


def shuffled(rows: pa.Table) -> pa.Table:
    return rows.take(np.random.default_rng(1).permutation(len(rows)))


def load_twice(name: str, source: Path, rows: pa.Table, loads: Loads, model: str | None) -> None:
    with scratch_warehouse() as warehouse, STARTS[name](warehouse) as server:
        client, pid = flight.connect(server.url), server.process.pid
        client.wait_for_available()
        for run, samples in enumerate([loads.cold, loads.warm]):
            target = warehouse / f"default.db/{source.name}{run}"
            copy_target(source, target)
            os.sync()  # or one contender would wait for another's unsynced files
            size, cpu, start = folder_bytes(target), measure.cpu_seconds(pid), time.perf_counter()
            put(client, target.name, rows)
            samples.append(time.perf_counter() - start)
            loads.cpu.append(measure.cpu_seconds(pid) - cpu)
            loads.added_bytes = folder_bytes(target) - size
        loads.peak_bytes = max(loads.peak_bytes, measure.peak_bytes(pid))
        if model:
            check(warehouse, target.name, model)


def bulk(arguments: argparse.Namespace) -> None:
    data = answers.Data(arguments.rows, java_written=False)
    model = data.warehouse.parent / "appended.parquet"
    for table in arguments.tables:
        rows = pq.read_table(model).combine_chunks()
        if table == "keyed":
            rows = shuffled(rows)
        results = {name: Loads() for name in arguments.only}
        for repeat in range(arguments.repeats):
            for name, loads in results.items():
                expected = None if repeat else f"FROM '{model}'"
                load_twice(name, data.warehouse / "bench.db" / table, rows, loads, expected)
        show(
            f"bulk {'upsert' if table == 'keyed' else 'append'}, {len(rows):,} rows",
            bulk_rows(results),
        )


def bulk_rows(results: dict[str, Loads]) -> list[list[str]]:
    rivals = [loads for name, loads in results.items() if name != FLIGHTD] or [results[FLIGHTD]]
    cold = min(statistics.median(loads.cold) for loads in rivals)
    warm = min(statistics.median(loads.warm) for loads in rivals)
    smallest = min(loads.added_bytes for loads in rivals)
    lines = [
        ["", "cold ms", "ratio", "warm ms", "ratio", "CPU ms", "peak MiB", "files MiB", "size"]
    ]
    for name, loads in results.items():
        line = [name]
        for samples, bar in [(loads.cold, cold), (loads.warm, warm)]:
            median = statistics.median(samples)
            line += [report.milliseconds(median), f"{bar / median:.2f}x"]
        line += [report.milliseconds(statistics.median(loads.cpu)), str(loads.peak_bytes >> 20)]
        line += [f"{loads.added_bytes / 2**20:.1f}", f"{loads.added_bytes / smallest:.1%}"]
        lines.append(line)
    return lines


def stream(arguments: argparse.Namespace) -> None:
    data = answers.Data(arguments.rows, java_written=False)
    model = data.warehouse.parent / "appended.parquet"
    rows = shuffled(pq.read_table(model).combine_chunks())
    ways = {
        "bulk": (put, rows),
        "stream": (stream_ingest.send, rows),
        "stream, 3 passes": (stream_ingest.send, pa.concat_tables([rows] * 3)),
    }
    samples: dict[str, list[tuple[float, float, int]]] = {name: [] for name in ways}
    for repeat in range(arguments.repeats):
        for name, (send, sent) in ways.items():
            with scratch_warehouse() as warehouse:
                copy_target(data.warehouse / "bench.db/keyed", warehouse / "default.db/t")
                os.sync()
                with STARTS[FLIGHTD](warehouse) as server, flight.connect(server.url) as client:
                    client.wait_for_available()
                    cpu, start = measure.cpu_seconds(server.process.pid), time.perf_counter()
                    commits = send(client, "t", sent)
                    rate = len(sent) / (time.perf_counter() - start)
                    cpu = (measure.cpu_seconds(server.process.pid) - cpu) / len(sent)
                    samples[name].append((rate, cpu, commits))
                if not repeat:
                    check(warehouse, "t", f"FROM '{model}'")
    medians = {n: [statistics.median(c) for c in zip(*s, strict=True)] for n, s in samples.items()}
    lines = [["", "rows/s", "of bulk", "CPU ns/row", "commits"]]
    for name, (rate, cpu, made) in medians.items():
        share = f"{rate / medians['bulk'][0]:.0%}"
        lines.append([name, f"{rate:,.0f}", share, f"{cpu * 1e9:.0f}", f"{made:.0f}"])
    show(f"streaming upserts, {len(rows):,} rows", lines)


def send_inserts(server: processes.Server, table: str, **flags: object) -> dict[str, float]:
    command = [str(contenders.loadtest()), f"-server={server.url}", f"-table=default.{table}"]
    return json.loads(subprocess.check_output(command + [f"-{k}={v}" for k, v in flags.items()]))


def run_sql(warehouse: Path, text: str) -> None:
    command = [str(toolchain.flightd()), "sql", "--warehouse", str(warehouse), "-c", text]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def create_small(warehouse: Path, name: str, like: str) -> None:
    columns = "id BIGINT NOT NULL, name STRING, amount DOUBLE"
    run_sql(warehouse, f"CREATE TABLE {name} ({columns}{SMALL_TABLES[like]}")


def insert_rate(name: str, like: str, table: str, arguments: argparse.Namespace) -> list[float]:
    """Returns statements a second, and the cores that the server and the clients kept busy."""
    with scratch_warehouse() as warehouse:
        create_small(warehouse, table, like)
        with STARTS[name](warehouse) as server:
            send = functools.partial(send_inserts, server, table, clients=arguments.clients)
            before = int(send(duration=f"{arguments.seconds / 3}s")["statements"])  # warms a JVM
            cpu = measure.cpu_seconds(server.process.pid)
            timed = send(duration=f"{arguments.seconds}s", first=before)
            cpu = measure.cpu_seconds(server.process.pid) - cpu
        check(warehouse, table, SMALL_ROWS.format(before + timed["statements"]))
    return [x / timed["seconds"] for x in (timed["statements"], cpu, timed["cpu_seconds"])]


def inserts(arguments: argparse.Namespace) -> None:
    for like in arguments.tables:
        rates = {}
        for name in arguments.only:
            for suffix in [""] if name == FLIGHTD else ["", write_peers.GROUPED]:
                rates[name + suffix] = insert_rate(name, like, like + suffix, arguments)
        lines = [["", "statements/s", "flightd's ratio", "server's cores", "clients' cores"]]
        for name, (rate, *cores) in rates.items():
            ratio = f"{rates[FLIGHTD][0] / rate:.1f}x" if FLIGHTD in rates else ""
            lines.append([name, f"{rate:,.0f}", ratio, *(f"{c:.2f}" for c in cores)])
        show(f"single-row INSERTs, {like}, {arguments.clients} clients", lines)


def timed_sql(client: flight.FlightClient, text: str) -> float:
    start = time.perf_counter()
    info = client.get_flight_info(flight.FlightDescriptor.for_command(text), CALL)
    client.do_get(info.endpoints[0].ticket, CALL).read_all()
    return time.perf_counter() - start


def history_times(warehouse: Path, table: str, rows: int, repeats: int) -> dict[str, float]:
    """Each kind of statement gets fresh servers. Commits come last, as they change the table."""
    ids = iter(range(rows, sys.maxsize))
    work: dict[str, Callable[[int], str]] = {
        "scan": lambda _: f"SELECT name, sum(amount) FROM {table} GROUP BY name",
        "lookup": lambda i: f"SELECT * FROM {table} WHERE id = {i * 7919 % rows}",
        "commit": lambda _: f"INSERT INTO {table} VALUES ({next(ids)}, 'late', 0.5)",
    }
    times: dict[str, float] = {}
    for kind, text in work.items():
        cold, warm = [], []
        for _ in range(repeats):
            with STARTS[FLIGHTD](warehouse) as server, flight.connect(server.url) as client:
                timed_sql(client, "SELECT 1")
                cold.append(timed_sql(client, text(0)))
                warm += [timed_sql(client, text(i)) for i in range(1, 30)]
        times |= {
            f"{kind}, cold": statistics.median(cold),
            f"{kind}, warm": statistics.median(warm),
        }
    return times


def history(arguments: argparse.Namespace) -> None:
    count = arguments.commits
    for like in arguments.tables:
        with scratch_warehouse() as warehouse:
            create_small(warehouse, "aged", like)
            create_small(warehouse, "fresh", like)
            with STARTS[FLIGHTD](warehouse) as server:
                # One client, so that no statements share a commit.
                sent = send_inserts(server, "aged", count=count, duration="12h")
            check(warehouse, "aged", SMALL_ROWS.format(count))
            run_sql(warehouse, "INSERT INTO fresh SELECT * FROM aged")
            run_sql(warehouse, "CALL sys.compact(table => 'default.fresh')")
            os.sync()
            aged, fresh = (
                history_times(warehouse, table, count, arguments.repeats)
                for table in ("aged", "fresh")
            )
        lines = [["", "aged ms", "fresh ms", "aged / fresh"]]
        for kind in aged:
            pair = [f"{times[kind] * 1000:.2f}" for times in (aged, fresh)]
            lines.append([kind, *pair, f"{aged[kind] / fresh[kind]:.2f}"])
        show(f"{like}, after {count:,} commits in {sent['seconds']:.0f} s", lines)


def main() -> None:
    commands = {command.__name__: command for command in (bulk, stream, inserts, history)}
    parser = argparse.ArgumentParser(
        "bench.writes", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("command", choices=commands)
    add("--tables", nargs="+", choices=SMALL_TABLES, default=list(SMALL_TABLES), help="kinds")
    add("--only", nargs="+", choices=STARTS, default=list(STARTS), help="contenders")
    add("--repeats", type=int, default=3, help="fresh processes, but for inserts")
    add("--rows", type=int, default=10_000_000, help="of a bulk load or a stream")
    add("--clients", type=int, default=64, help="for inserts")
    add("--seconds", type=float, default=10, help="of inserts")
    add("--commits", type=int, default=100_000, help="of a history")
    arguments = parser.parse_args()
    toolchain.flightd()
    commands[arguments.command](arguments)


if __name__ == "__main__":
    main()
