"""How soon a new server answers its first query. README.md describes the method."""

import argparse
import re
import statistics
import subprocess
import time
from pathlib import Path

from pyarrow import flight

from bench import answers, writes
from interop import toolchain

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
                rows = client.do_get(query, writes.CALL).read_all()
                seconds = time.perf_counter() - start
        finally:
            server.kill()
    if rows.to_pylist() != [{"id": table, "name": f"row {table}"}]:
        raise answers.WrongAnswerError(f"t{table}: {rows.to_pylist()}")
    return seconds


def summary(name: str, seconds: list[float]) -> list[str]:
    return [name, *(f"{pick(seconds) * 1000:.1f}" for pick in (statistics.median, min, max))]


def main() -> None:
    parser = argparse.ArgumentParser(
        "bench.startup", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--tables", type=int, default=1000, help="in the warehouse")
    parser.add_argument("--runs", type=int, default=21, help="of each command, in turn")
    arguments = parser.parse_args()
    binary = toolchain.flightd()
    versions, firsts = [], []
    with writes.scratch_warehouse() as warehouse:
        create(warehouse, arguments.tables)
        for run in range(arguments.runs):
            table = run * arguments.tables // arguments.runs
            versions.append(time_version(binary))
            firsts.append(time_first_answer(binary, warehouse, table))
    allowed = ALLOWED_RATIO * statistics.median(versions) + ALLOWED_EXTRA_SECONDS
    rows = [summary("`flightd version`", versions), summary("first answer", firsts)]
    head = ["", "median", "least", "most"]
    writes.show(f"Start-up on {arguments.tables:,} tables, in ms", [head, *rows])
    verdict = "met" if statistics.median(firsts) <= allowed else "MISSED"
    print(f"\nThe target of {allowed * 1000:.1f} ms is {verdict}.")


if __name__ == "__main__":
    main()
