"""flightd as the client of Paimon's own test server. Name this file to pytest to run it."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from interop import rest_client, toolchain

PEER = toolchain.ROOT / "interop/restpeer"
LOGIN = {"token.provider": "bear", "token": "sesame"}
Peer = tuple[rest_client.Sql, dict[str, str]]


def download(out: Path) -> None:
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
    maven = "mvn", "--batch-mode", "--quiet", "--file", PEER / "pom.xml"
    toolchain.run(*maven, goal, f"-DoutputDirectory={out}")


@pytest.fixture(scope="module")
def peer(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Peer]:
    folder = tmp_path_factory.mktemp("peer")
    jars = toolchain.cached("jars-rest-peer", [PEER / "pom.xml"], download)
    java = ["java", "-cp", f"{jars}/*", str(PEER / "RestPeer.java"), f"file://{folder}/lake"]
    java += [f"{name}={value}" for name, value in LOGIN.items()]
    with subprocess.Popen(java, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdin
        assert server.stdout
        uri = f"http://127.0.0.1:{int(server.stdout.readline())}"
        options = {"uri": uri, "warehouse": "lake", **LOGIN}
        allowed = {"allowed-locations": str(folder / "lake")}
        with rest_client.client(folder, lake=options | allowed) as sql:
            sql("CREATE DATABASE lake.shop")
            sql("USE lake.shop")
            yield sql, options
        server.stdin.close()  # which ends it


def test_rows_and_columns(peer: Peer) -> None:
    rest_client.share_a_table(*peer)


def test_history(peer: Peer) -> None:
    rest_client.change_history(peer[0])


def test_views_and_drops(peer: Peer) -> None:
    """No renames: that server moves a table's files, and goes on giving their old path."""
    sql = peer[0]
    before = sql("SHOW TABLES")
    sql("CREATE TABLE made (n INT)")
    sql("INSERT INTO made VALUES (2)")
    sql("CREATE VIEW seen (k) AS SELECT n FROM made")
    assert sql("SELECT k FROM seen") == [(2,)]
    sql("DROP VIEW seen")
    sql("DROP TABLE made")
    assert sql("SHOW TABLES") == before


def test_blobs(peer: Peer) -> None:
    rest_client.store_blobs(peer[0])
