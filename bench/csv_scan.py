"""Compares the time that flightd and DuckDB take to infer and aggregate one CSV file.

python -m bench.csv_scan FLIGHTD [ROWS]
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

RUNS = 5
ROWS = """
    SELECT i AS id, hash(i) % 100000 AS customer, (hash(i, 1) % 1000000) / 100 AS price,
        DATE '2020-01-01' + (hash(i, 2) % 1500)::INT AS day,
        TIMESTAMP '2020-01-01' + to_seconds((hash(i, 3) % 100000000)::BIGINT) AS seen,
        ['Lima', 'Oslo', 'Washington, D.C.'][1 + i % 3] AS city, md5(i::TEXT) AS note
    FROM range({}) t(i)
"""
QUERY = """
    SELECT count(id), sum(customer), max(price), min(day), max(seen), max(city), min(note) FROM '{}'
"""


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(name: str, run: Callable[[], str]) -> str:
    cpu, wall = [], []
    for _ in range(RUNS):
        before, began = cpu_seconds(), time.perf_counter()
        answer = run()
        cpu.append(cpu_seconds() - before)
        wall.append(time.perf_counter() - began)
    print(f"{name}: {statistics.median(cpu):.2f} s of CPU, {statistics.median(wall):.2f} s in all")
    return answer


def main(flightd: str, rows: str = "1050000") -> None:
    with tempfile.TemporaryDirectory() as warehouse:

        def ours(sql: str) -> str:
            command = [flightd, "sql", "--warehouse", warehouse, "--format", "csv", "-c", sql]
            output = subprocess.check_output(command, text=True)
            return output.strip().rpartition("\n")[2].replace('"', "")

        def theirs(sql: str) -> str:
            return ",".join(map(str, duckdb.execute(sql).fetchall()[0]))

        ours("CREATE DATABASE d; CREATE TABLE d.o WITH ('type' = 'object-table')")
        file = Path(warehouse, "d.db/.tables/o/files/a.csv")
        file.parent.mkdir(exist_ok=True)
        duckdb.execute(f"COPY ({ROWS.format(int(rows))}) TO '{file}'")
        print(f"{file.stat().st_size / 1e6:.0f} MB, medians of {RUNS} runs")
        answer = measure("flightd", lambda: ours(QUERY.format("pvfs://paimon/d/o/a.csv")))
        expected = measure(f"DuckDB {duckdb.__version__}", lambda: theirs(QUERY.format(file)))
        if answer != expected:
            sys.exit(f"the answers differ:\n{answer}\n{expected}")


if __name__ == "__main__":
    main(*sys.argv[1:])
