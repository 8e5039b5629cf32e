"""What `serve --demo` prints works as printed, and `sql` answers with or without a server."""

import collections
import shlex
import subprocess
import sys

import pytest

from interop import processes, toolchain
from interop.pypaimon_tables import Warehouse


@pytest.fixture(scope="module")
def demo(warehouse):
    with processes.flightd("--demo", "--warehouse", warehouse) as server:
        yield server


@pytest.fixture(scope="module")
def statuses(demo, warehouse):
    """Counts the demo's orders by status, as pypaimon reads them."""
    return collections.Counter(Warehouse(warehouse, "demo").read("orders")["status"].to_pylist())


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_the_demos_python(demo, statuses):
    result = run(sys.executable, "-c", demo.wait_for(r"(?s)(# Python.*?)\n\n"))
    assert (result.returncode, result.stderr) == (0, "")
    assert len(statuses) > 1
    for status, count in statuses.items():
        assert status in result.stdout
        assert str(count) in result.stdout


def test_the_demos_jdbc_url(demo, statuses):
    with processes.Java("Jdbc", demo.wait_for(r"(jdbc:\S+)\n")) as jdbc:
        result = jdbc.call("execute", sql="SELECT status, count(*) FROM demo.orders GROUP BY 1")
    assert dict(result["rows"]) == statuses


def test_the_demos_shell_command(demo, warehouse):
    result = run(toolchain.flightd(), *shlex.split(demo.wait_for(r"Shell: flightd (.*)\n")))
    assert result.returncode == 0, result.stderr
    for name in Warehouse(warehouse, "demo").read("images").column_names:
        assert name in result.stdout


def test_sql_without_a_server(warehouse, database, pypaimon):
    def sql(text):
        return run(
            toolchain.flightd(), "sql", "--warehouse", warehouse, "--format", "csv", "-c", text
        )

    assert sql(f"CREATE TABLE {database}.t (a INT, b STRING)").returncode == 0
    assert sql(f"INSERT INTO {database}.t VALUES (1, 'x,y')").returncode == 0
    assert pypaimon.read("t") == [[1, "x,y"]]
    assert sql(f"SELECT * FROM {database}.t").stdout == 'a,b\n1,"x,y"\n'
    failed = sql(f"SELECT c FROM {database}.t")
    assert failed.returncode != 0
    assert '"c"' in failed.stderr
