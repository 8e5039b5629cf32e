"""Spark and Flink share key tables with flightd through its REST catalog. `make engines` runs it.

$PVFS_JAR names a build of Paimon's paimon-vfs-hadoop; without it the check of pvfs:// is skipped.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests
from adbc_driver_flightsql import DatabaseOptions, dbapi

from interop import engines, processes, secured, toolchain

SECONDS = 600
# What flightd leaves in ours, and what each engine leaves in theirs.
OURS = [[1, "one"], [2, "second"], [4, "four"]]
THEIRS = [{"id": 1, "v": "a"}, {"id": 2, "v": "B"}, {"id": 4, "v": "d"}]
CHANGES = [
    "INSERT INTO theirs VALUES (1, 'a'), (2, 'b'), (3, 'c')",
    "INSERT INTO theirs VALUES (2, 'B'), (4, 'd')",
    "DELETE FROM theirs WHERE id = 3",
]


@dataclass
class Hub:
    """A server with a login, whose database shop holds the key table ours."""

    sql: engines.Adbc
    url: str
    token: str

    @property
    def login(self) -> dict[str, str]:
        return {"uri": self.url, "token.provider": "bear", "token": self.token}

    @property
    def catalog(self) -> dict[str, str]:
        return {"metastore": "rest", "warehouse": "paimon", **self.login}

    def theirs(self) -> object:
        return self.sql.query("SELECT * FROM shop.theirs ORDER BY id").to_pylist()


@pytest.fixture
def hub(tmp_path: Path) -> Iterator[Hub]:
    users = secured.Users(tmp_path / "users.json")
    users.add("ada", "admin")
    token = users.token("ada")
    flags = ("--warehouse", tmp_path / "warehouse", "--users", users.path, "--http", "127.0.0.1:0")
    login = {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {token}"}
    with (
        processes.flightd(*flags) as server,
        dbapi.connect(server.url, db_kwargs=login, autocommit=True) as connection,
    ):
        sql = engines.Adbc(connection)
        sql.execute("CREATE DATABASE shop")
        sql.execute("CREATE TABLE shop.ours (id INT PRIMARY KEY, v STRING)")
        sql.execute("INSERT INTO shop.ours VALUES (1, 'one'), (2, 'two'), (3, 'three')")
        sql.execute("INSERT INTO shop.ours VALUES (2, 'second'), (4, 'four')")
        sql.execute("DELETE FROM shop.ours WHERE id = 3")
        yield Hub(sql, server.wait_for(r"(http://127\.0\.0\.1:\d+)\D"), token)


def jars(engine: str) -> list[str]:
    folder = toolchain.jars(f"jars-{engine}", toolchain.ROOT / f"interop/{engine}/pom.xml")
    return sorted(map(str, folder.glob("*.jar")))


def spark(folder: Path, statements: list[str], settings: dict[str, str], *more_jars: str) -> object:
    """Returns the rows of the last statement."""
    python, out = toolchain.python("interop/spark"), folder / "rows.json"
    settings["spark.driver.extraClassPath"] = os.pathsep.join([*jars("spark"), *more_jars])
    program = toolchain.ROOT / "interop/spark/run.py"
    subprocess.run(
        [python, program, json.dumps(statements), json.dumps(settings), out],
        env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": str(python)},
        cwd=folder,
        check=True,
        timeout=SECONDS,
    )
    return json.loads(out.read_text())[-1]


def test_spark_shares_key_tables(hub: Hub, tmp_path: Path) -> None:
    settings = {
        "spark.sql.extensions": "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions",
        "spark.sql.catalog.hub": "org.apache.paimon.spark.SparkCatalog",
        **{f"spark.sql.catalog.hub.{key}": value for key, value in hub.catalog.items()},
    }
    create = "CREATE TABLE theirs (id INT, v STRING) TBLPROPERTIES ('primary-key' = 'id')"
    statements = ["USE hub.shop", create, *CHANGES, "SELECT * FROM ours ORDER BY id"]
    assert spark(tmp_path, statements, settings) == OURS
    assert hub.theirs() == THEIRS


@pytest.mark.skipif("PVFS_JAR" not in os.environ, reason="PVFS_JAR is not set")
def test_spark_reads_parquet_by_a_virtual_path(hub: Hub, tmp_path: Path) -> None:
    hub.sql.execute("CREATE TABLE shop.files WITH ('type' = 'object-table')")
    for n in (1, 2):
        pq.write_table(pa.table({"n": [n, 10 * n]}), tmp_path / "part.parquet")
        requests.put(
            f"{hub.url}/pvfs/paimon/shop/files/in/{n}.parquet",
            data=(tmp_path / "part.parquet").read_bytes(),
            headers={"Authorization": f"Bearer {hub.token}"},
            timeout=SECONDS,
        ).raise_for_status()
    settings = {
        "spark.hadoop.fs.pvfs.impl": "org.apache.paimon.vfs.hadoop.PaimonVirtualFileSystem",
        **{f"spark.hadoop.fs.pvfs.{key}": value for key, value in hub.login.items()},
    }
    query = "SELECT n FROM parquet.`pvfs://paimon/shop/files/in` ORDER BY n"
    assert spark(tmp_path, [query], settings, os.environ["PVFS_JAR"]) == [[1], [2], [10], [20]]


def flink(hub: Hub, folder: Path, statements: list[str], *flags: str) -> list[str]:
    """Returns the rows of the last statement, which run in the database shop."""
    options = ", ".join(f"'{key}' = '{value}'" for key, value in hub.catalog.items())
    opening = [f"CREATE CATALOG hub WITH ('type' = 'paimon', {options})", "USE hub.shop"]
    java = ["java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-cp", os.pathsep.join(jars("flink"))]
    program, out = toolchain.ROOT / "interop/flink/Flink.java", folder / "rows"
    subprocess.run(
        [*java, *flags, program, out, *opening, *statements],
        cwd=folder,
        check=True,
        timeout=SECONDS,
    )
    return out.read_text().splitlines()


def test_flink_shares_key_tables(hub: Hub, tmp_path: Path) -> None:
    create = "CREATE TABLE theirs (id INT PRIMARY KEY NOT ENFORCED, v STRING) WITH ('bucket' = '2')"
    rows = flink(hub, tmp_path, [create, *CHANGES, "SELECT * FROM ours"])
    assert sorted(rows) == [f"+I[{key}, {v}]" for key, v in OURS]
    assert hub.theirs() == THEIRS


def test_flink_streams_our_changelogs(hub: Hub, tmp_path: Path) -> None:
    exact = ["+I[1, a]", "-U[1, a]", "+U[1, b]", "-D[1, b]"]
    expected = {
        "input": ["+I[1, a]", "+U[1, b]", "-D[1, b]"],
        "lookup": exact,
        "full-compaction": exact,
    }
    queries = []
    for n, producer in enumerate(expected):
        options = f"'changelog-producer' = '{producer}'"
        hub.sql.execute(f"CREATE TABLE shop.t{n} (id INT PRIMARY KEY, v STRING) WITH ({options})")
        hub.sql.execute(f"INSERT INTO shop.t{n} VALUES (1, 'a')")
        hub.sql.execute(f"UPDATE shop.t{n} SET v = 'b'")
        hub.sql.execute(f"DELETE FROM shop.t{n} WHERE id = 1")
        hint = "OPTIONS('scan.snapshot-id' = '1', 'continuous.discovery-interval' = '100 ms')"
        queries.append(f"SELECT *, CAST('{producer}' AS STRING) FROM t{n} /*+ {hint} */")
    total = sum(map(len, expected.values()))
    rows = flink(hub, tmp_path, [" UNION ALL ".join(queries)], f"-Dstream.rows={total}")
    for producer, changes in expected.items():
        end = f", {producer}]"
        assert [row.replace(end, "]") for row in rows if row.endswith(end)] == changes
