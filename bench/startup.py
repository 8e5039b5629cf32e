"""How soon a new server answers its first query. README.md describes the method."""

import argparse
import re
import statistics
import subprocess
import time
from pathlib import Path

from pyarrow import flight

from bench import answers, changes, page
from bench.figures import Row, Run, Section, Target, Timing, count
from interop import toolchain

TABLES = 1000
RUNS_A_ROUND = 7
ALLOWED_RATIO = 3
ALLOWED_EXTRA_SECONDS = 0.1


def create(warehouse: Path, tables: int) -> None:
    """Table t<n> has the one row (n, 'row <n>')."""
    script = "".join(
        f"CREATE TABLE t{n} (id INT PRIMARY KEY, name STRING);"
        f"INSERT INTO t{n} VALUES ({n}, 'row {n}');\n"
        for n in range(tables)
    )
    command: list[str | Path] = [toolchain.flightd(), "sql", "--warehouse", warehouse]
    subprocess.run(command, input=script.encode(), stdout=subprocess.DEVNULL, check=True)


def time_version(binary: Path) -> float:
    start = time.perf_counter()
    subprocess.run([binary, "version"], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def time_first_answer(binary: Path, warehouse: Path, table: int) -> float:
    command: list[str | Path] = [binary, "serve", "--warehouse", warehouse]
    command += ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout
            url = re.search(r"grpc://\S+", server.stdout.readline())
            assert url, "the server did not start"
            with flight.connect(url[0]) as client:
                query = flight.Ticket(f"SELECT id, name FROM t{table}")
                rows = client.do_get(query, changes.CALL).read_all()
                seconds = time.perf_counter() - start
        finally:
            server.kill()
    if rows.to_pylist() != [{"id": table, "name": f"row {table}"}]:
        raise answers.WrongAnswerError(f"t{table}: {rows.to_pylist()}")
    return seconds


def measure(tables: int, runs: int) -> Section:
    binary = toolchain.flightd()
    ours, version = Timing("flightd/flight"), Timing("`flightd version`")
    with changes.scratch_warehouse() as warehouse:
        create(warehouse, tables)
        for run in range(runs):
            version.cold.seconds.append(time_version(binary))
            ours.cold.seconds.append(time_first_answer(binary, warehouse, run * tables // runs))
    bare = statistics.median(version.cold.seconds)
    target = Target(bare / (ALLOWED_RATIO * bare + ALLOWED_EXTRA_SECONDS))
    row = Row("launch to first answer", count(tables, "tables"), ours, [version], target)
    return Section("Start-up", "Start-up", [row])


def section(run: Run) -> Section:
    return measure(run.rows(TABLES, small=10)[-1], RUNS_A_ROUND * run.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(
        "bench.startup", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--tables", type=int, default=TABLES, help="in the warehouse")
    parser.add_argument("--runs", type=int, default=21, help="of each command, in turn")
    arguments = parser.parse_args()
    print(page.body(measure(arguments.tables, arguments.runs)))


if __name__ == "__main__":
    main()
