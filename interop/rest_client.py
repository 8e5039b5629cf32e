"""flightd as the client of a REST catalog, and what it must be able to do with any."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from adbc_driver_flightsql import dbapi
from pypaimon import CatalogFactory

from interop import minio, processes, toolchain

Sql = Callable[[str], list[tuple[Any, ...]]]


@contextlib.contextmanager
def client(folder: Path, **catalogs: dict[str, str]) -> Iterator[Sql]:
    """Starts a server that has those catalogs, and whose own storage keys are wrong."""
    file = folder / "catalogs.json"
    file.write_text(json.dumps({n: {"metastore": "rest", **o} for n, o in catalogs.items()}))
    environment = {**minio.ENVIRONMENT, "AWS_ACCESS_KEY_ID": "own-key"}
    variables = [f"{name}={value}" for name, value in environment.items()]
    serve = "serve", "--listen", "127.0.0.1:0", "--warehouse", folder / "own", "--catalogs", file
    with (
        processes.Server("env", *variables, toolchain.flightd(), *serve) as server,
        dbapi.connect(server.url, autocommit=True) as connection,
    ):

        def sql(text: str) -> list[tuple[Any, ...]]:
            with connection.cursor() as cursor:
                cursor.execute(text)
                return sorted(cursor.fetchall())

        yield sql


def share_a_table(sql: Sql, options: dict[str, str]) -> None:
    """flightd and pypaimon take turns at a table of the current database, `shop`."""
    peer = CatalogFactory.create({"metastore": "rest", **options})

    def read() -> list[tuple[Any, ...]]:
        builder = peer.get_table("shop.items").new_read_builder()
        rows = builder.new_read().to_arrow(builder.new_scan().plan().splits()).to_pylist()
        return sorted(tuple(row.values()) for row in rows)

    sql(
        "CREATE TABLE items (id BIGINT, day STRING, n INT, PRIMARY KEY (id, day) NOT ENFORCED)"
        " PARTITIONED BY (day) WITH ('bucket' = '1', 'flightd.upkeep' = 'false')"
    )
    sql("INSERT INTO items VALUES (1, 'mon', 10), (2, 'tue', 20), (3, 'tue', 30)")
    builder = peer.get_table("shop.items").new_batch_write_builder()
    writer = builder.new_write()
    key = pa.field("id", pa.int64(), False), pa.field("day", pa.string(), False)
    writer.write_arrow(pa.table([[4], ["mon"], [40]], schema=pa.schema([*key, ("n", pa.int32())])))
    builder.new_commit().commit(writer.prepare_commit())
    writer.close()
    sql("UPDATE items SET n = n + 1 WHERE id > 2")
    sql("DELETE FROM items WHERE id = 2")
    sql("CALL sys.compact('shop.items')")
    assert sql("SELECT * FROM items") == read() == [(1, "mon", 10), (3, "tue", 31), (4, "mon", 41)]
    sql("ALTER TABLE items ADD COLUMN note STRING AFTER day")
    sql("ALTER TABLE items RENAME COLUMN n TO amount")
    sql("ALTER TABLE items ALTER COLUMN amount TYPE BIGINT")
    sql("INSERT INTO items VALUES (1, 'mon', 'new', 5000000000)")
    rows = [(1, "mon", "new", 5000000000), (3, "tue", None, 31), (4, "mon", None, 41)]
    assert sql("SELECT id, day, note, amount FROM items") == read() == rows


def change_history(sql: Sql) -> None:
    """Uses tags, branches, rollback and expiry in the current database, `shop`."""
    sql("CREATE TABLE log (n INT) WITH ('flightd.upkeep' = 'false')")
    for n in 1, 2, 3:
        sql(f"INSERT INTO log VALUES ({n})")
    sql("CALL sys.create_tag('shop.log', 'one', 1, '1 d')")
    assert sql("SELECT * FROM log VERSION AS OF 'one'") == [(1,)]
    sql("CALL sys.rollback_to(table => 'shop.log', snapshot_id => 2)")
    sql("INSERT INTO log VALUES (4)")
    assert sql("SELECT * FROM log") == [(1,), (2,), (4,)]
    sql("CALL sys.expire_snapshots(table => 'shop.log', retain_max => 1, retain_min => 1)")
    assert sql('SELECT snapshot_id FROM "log$snapshots"') == [(3,)]
    sql("CALL sys.create_tag('shop.log', 'tip')")
    sql("CALL sys.create_branch('shop.log', 'dev', 'tip')")
    sql('INSERT INTO "log$branch_dev" VALUES (5)')
    assert sql('SELECT * FROM "log$branch_dev"') == [(1,), (2,), (4,), (5,)]
    assert sql("SELECT * FROM log") == [(1,), (2,), (4,)]
    sql("CALL sys.delete_branch('shop.log', 'dev')")
    sql("CALL sys.delete_tag('shop.log', 'one,tip')")
    assert sql('SELECT * FROM "log$tags"') == sql('SELECT * FROM "log$branches"') == []


def change_names(sql: Sql) -> None:
    """Fills, replaces, renames and drops tables and views in the current database, `shop`."""
    before = sql("SHOW TABLES")
    sql("CREATE TABLE made AS SELECT 1 AS n")
    sql("CREATE OR REPLACE TABLE made AS SELECT n + 1 AS m FROM made")
    sql("ALTER TABLE made RENAME TO moved")
    sql("CREATE VIEW seen (k) AS SELECT m FROM moved")
    assert sql("SELECT k FROM seen") == [(2,)]
    sql("DROP VIEW seen")
    sql("DROP TABLE moved")
    assert sql("SHOW TABLES") == before


def store_blobs(sql: Sql) -> None:
    """Reads a BLOB of the current database, by value and by descriptor."""
    sql("CREATE TABLE files (n INT, data BLOB)")
    sql("INSERT INTO files VALUES (1, 'payload')")
    assert sql("SELECT data FROM files") == [(b"payload",)]
    [(descriptor,)] = sql("SELECT blob_descriptor(data) FROM files")
    sql(f"INSERT INTO files VALUES (2, blob_from_descriptor(X'{descriptor.hex()}'))")
    assert sql("SELECT * FROM files") == [(1, b"payload"), (2, b"payload")]
