"""Compares `flightd import` with DuckDB turning the same text file into zstd Parquet."""

import argparse
import dataclasses
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench import measure, page
from bench.answers import WrongAnswerError
from bench.figures import Row, Run, Section, Timing
from interop import processes, toolchain

# Orders: ids, codes with leading zeros, money, dates, few and many distinct strings, NULLs, and
# notes with commas, quotes, accents and line breaks.
ROWS = """
    WITH words AS (SELECT string_split('please leave the parcel at front door back gate with our '
        || 'neighbour call before delivery after noon gift wrap fragile café Straße invoice '
        || 'second floor office closed on Monday ring twice thanks urgent return damaged box',
        ' ') w)
    SELECT i AS id, hash(i) % 1000000 AS customer,
        'user' || hash(i) % 1000000 || '@example.' || ['com', 'org', 'net'][1 + i % 3] AS email,
        lpad((hash(i, 1) % 40000)::TEXT, 5, '0') AS zip,
        ['Lima', 'Oslo', 'Washington, D.C.', 'São Paulo', 'Kyoto'][1 + (hash(i, 2) % 5)::INT]
            AS city,
        1 + hash(i, 3) % 20 AS quantity, (hash(i, 4) % 1000000) / 100 AS price,
        CASE WHEN hash(i, 5) % 4 = 0 THEN (hash(i, 6) % 50) / 100 END AS discount,
        hash(i, 7) % 10 > 0 AS paid, DATE '2020-01-01' + (hash(i, 8) % 1500)::INT AS day,
        TIMESTAMP '2020-01-01' + to_seconds((10 * i + hash(i, 9) % 600)::BIGINT) AS seen,
        md5(i::TEXT)[:16] AS token,
        CASE WHEN hash(i, 10) % 5 > 0 THEN
            array_to_string([w[1 + (hash(i * 8 + n) % len(w))::INT]
                FOR n IN range(2 + (hash(i, 11) % 6)::INT)], ' ')
            || CASE hash(i, 12) % 50 WHEN 0 THEN ' "asap"' WHEN 1 THEN chr(10) || 'bye'
                ELSE ['', '', ', ok'][1 + i % 3] END
        END AS note
    FROM range({}) t(i), words
"""
ROW_BYTES = {"csv": 142, "jsonl": 262}
ANSWER = """
    SELECT count(*), sum(hash(id::BIGINT, customer::BIGINT, email, zip, city, quantity::BIGINT,
        price::DOUBLE, discount::DOUBLE, paid, day, seen::TIMESTAMP, token, note)) FROM {}
"""
# DuckDB's time leaves out the start of Python and the loading of its module.
DUCKDB = """
import duckdb, sys, time
began, cpu = time.perf_counter(), time.process_time()
duckdb.execute(f"SET preserve_insertion_order = {sys.argv[3]}")
duckdb.execute(f"COPY (FROM '{sys.argv[1]}') TO '{sys.argv[2]}/a.parquet' (COMPRESSION zstd)")
print(time.perf_counter() - began, time.process_time() - cpu)
"""


@dataclasses.dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(*command: str | Path) -> tuple[Usage, str]:
    """GNU time reports the peak: a child of this process would inherit this one's."""
    with tempfile.NamedTemporaryFile("r") as usage:
        began = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, *command]
        output = subprocess.check_output(timed, text=True)
        seconds = time.perf_counter() - began
        user, system, kibibytes = map(float, usage.read().split())
    return Usage(seconds, user + system, int(kibibytes) * 1024), output


def local(flightd: Path, file: Path, out: Path) -> Usage:
    return run(flightd, "import", "--warehouse", out, file, "d.t")[0]


def served(flightd: Path, file: Path, out: Path) -> Usage:
    """CPU time and memory are the client's and the server's together."""
    with processes.Server(
        flightd, "serve", "--listen", "127.0.0.1:0", "--warehouse", out
    ) as server:
        pid = server.process.pid
        before = measure.cpu_seconds(pid)
        client, _ = run(flightd, "import", "--server", server.url, file, "d.t")
        client.cpu_seconds += measure.cpu_seconds(pid) - before
        client.peak_bytes += measure.peak_bytes(pid)
        return client


def peer(ordered: bool, file: Path, out: Path) -> Usage:
    whole, output = run(sys.executable, "-c", DUCKDB, file, out, str(ordered))
    seconds, cpu_seconds = map(float, output.split()[-2:])
    return Usage(seconds, cpu_seconds, whole.peak_bytes)


def compare(
    flightd: Path, kind: str, megabytes: int, rounds: int, scratch: Path
) -> tuple[list[Row], str]:
    """Returns the rows, and a line on the sizes of what was stored."""
    file, out = scratch / f"orders.{kind}", scratch / "out"
    duckdb.execute(
        f"CREATE OR REPLACE TABLE t AS {ROWS.format(megabytes * 10**6 // ROW_BYTES[kind])}"
    )
    duckdb.execute(f"COPY t TO '{file}' (FORMAT {'csv' if kind == 'csv' else 'json'})")
    expected = duckdb.execute(ANSWER.format("t")).fetchall()
    duckdb.execute("DROP TABLE t")
    os.sync()
    contenders: dict[str, Callable[[], Usage]] = {
        "flightd/import": lambda: local(flightd, file, out),
        "flightd/import --server": lambda: served(flightd, file, out),
        "DuckDB": lambda: peer(True, file, out),
        "DuckDB, any order": lambda: peer(False, file, out),
    }
    timings = {name: Timing(name) for name in contenders}
    sizes = {}
    for _ in range(rounds):
        for name, load in contenders.items():
            out.mkdir()
            usage, timing = load(), timings[name]
            timing.cold.seconds.append(usage.seconds)
            timing.cold.cpu_seconds.append(usage.cpu_seconds)
            timing.peak_bytes = max(timing.peak_bytes, usage.peak_bytes)
            if name not in sizes:
                sizes[name] = sum(f.stat().st_size for f in out.rglob("*") if f.is_file())
                answer = duckdb.execute(ANSWER.format(f"'{out}/**/*.parquet'")).fetchall()
                if answer != expected:
                    raise WrongAnswerError(f"{name} stored other rows: {answer}, not {expected}")
            shutil.rmtree(out)
    file.unlink()
    ours, theirs = list(timings.values())[:2], list(timings.values())[2:]
    rows = [Row(f"{kind} to a table", f"{megabytes:,} MB", own, theirs) for own in ours]
    stored = f"{sizes['flightd/import'] / 1e6:.1f} MB, and DuckDB {sizes['DuckDB'] / 1e6:.1f} MB"
    return rows, f"- Of {megabytes:,} MB, flightd stores {stored}."


def compare_sizes(flightd: Path, kind: str, sizes: list[int], rounds: int) -> Section:
    with tempfile.TemporaryDirectory() as scratch:
        compared = [compare(flightd, kind, size, rounds, Path(scratch)) for size in sizes]
    notes = "\n".join(line for _, line in compared)
    return Section("Importing", "Import", [row for rows, _ in compared for row in rows], notes)


def section(chosen: Run) -> Section:
    return compare_sizes(toolchain.flightd(), "csv", chosen.rows(1000, small=10), chosen.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=ROW_BYTES, default="csv")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--flightd", type=Path, help="a binary, in place of building one")
    args = parser.parse_args()
    flightd = args.flightd or toolchain.flightd()
    print(page.body(compare_sizes(flightd, args.format, args.megabytes, args.rounds)))


if __name__ == "__main__":
    main()
