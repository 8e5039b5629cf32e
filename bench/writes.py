"""Times streams, single-row INSERTs and a table after many commits; also runs changes.py."""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import flight

from bench import answers, changes, contenders, measure, page, report, stream_ingest, write_peers
from bench.changes import FLIGHTD, STARTS, check, put, scratch_warehouse
from bench.figures import Run, Section
from bench.write_cases import WRITERS, run_sql, shuffled
from interop import processes, toolchain

SMALL_TABLES = {
    "keyed": ", PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '4')",
    "appended": ")",
}
# What loadtest writes for each id.
SMALL_ROWS = "SELECT i, 'name-' || i % 1000, (i % 100 + 0.5)::DOUBLE FROM range({}) AS r (i)"


def titled(title: str, rows: list[list[str]]) -> str:
    return "\n".join([f"{title}:", "", *report.markdown(rows)])


def stream(arguments: argparse.Namespace) -> Iterator[str]:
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
                changes.copy_table(data.warehouse / "bench.db/keyed", warehouse / "default.db/t")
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
    yield titled(f"Streaming upserts, {len(rows):,} rows", lines)


def send_inserts(server: processes.Server, table: str, **flags: object) -> dict[str, float]:
    command = [str(contenders.loadtest()), f"-server={server.url}", f"-table=default.{table}"]
    return json.loads(subprocess.check_output(command + [f"-{k}={v}" for k, v in flags.items()]))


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


def inserts(arguments: argparse.Namespace) -> Iterator[str]:
    for like in arguments.tables:
        rates = {}
        for name in arguments.only:
            for suffix in [""] if name == FLIGHTD else ["", write_peers.GROUPED]:
                rates[name + suffix] = insert_rate(name, like, like + suffix, arguments)
        lines = [["", "statements/s", "flightd's ratio", "server's cores", "clients' cores"]]
        for name, (rate, *cores) in rates.items():
            ratio = f"{rates[FLIGHTD][0] / rate:.1f}x" if FLIGHTD in rates else ""
            lines.append([name, f"{rate:,.0f}", ratio, *(f"{c:.2f}" for c in cores)])
        yield titled(f"Single-row INSERTs, {like}, {arguments.clients} clients", lines)


def timed_sql(client: flight.FlightClient, text: str) -> float:
    start = time.perf_counter()
    changes.execute(client, text)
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


def history(arguments: argparse.Namespace) -> Iterator[str]:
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
        yield titled(f"The {like} table after {count:,} commits in {sent['seconds']:.0f} s", lines)


COMMANDS = {command.__name__: command for command in (stream, inserts, history)}


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench.writes", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add, writers = parser.add_argument, [FLIGHTD, *WRITERS]
    add("command", choices=[*changes.GROUPS, *COMMANDS])
    add("--repeats", type=int, default=3, help="fresh processes, but for inserts")
    add("--rows", type=int, default=changes.ROWS, help="of the data; statements take a tenth")
    add("--matching", default="", help="part of the names of bulk's or the statements' cases")
    add("--quick", action="store_true", help="only the fastest peer of each of those cases")
    add("--tables", nargs="+", choices=SMALL_TABLES, default=list(SMALL_TABLES), help="kinds")
    add("--only", nargs="+", choices=writers, default=writers, help="contenders for inserts")
    add("--clients", type=int, default=64, help="for inserts")
    add("--seconds", type=float, default=10, help="of inserts")
    add("--commits", type=int, default=100_000, help="of a history")
    return parser.parse_args(words)


def section(run: Run) -> Section:
    words = [f"--repeats={run.rounds}", f"--rows={round(changes.ROWS * run.scale)}"]
    words += [f"--commits={round(100_000 * run.scale)}"]
    words += ["--only", FLIGHTD, "java"] if run.quick else []
    names = ["inserts"] if run.quick else list(COMMANDS)
    tables = [table for name in names for table in COMMANDS[name](parse([name, *words]))]
    return Section("Small commits and streams", "Writes", [], "\n\n".join(tables))


def main() -> None:
    arguments = parse(sys.argv[1:])
    toolchain.flightd()
    if arguments.command in changes.GROUPS:
        run = Run(("usual",), arguments.repeats, arguments.quick, arguments.rows / changes.ROWS)
        found = changes.section(run, (arguments.command,), arguments.matching)
        print(page.table(found.rows), found.notes, sep="\n\n")
    else:
        for table in COMMANDS[arguments.command](arguments):
            print(f"\n{table}", flush=True)


if __name__ == "__main__":
    main()
