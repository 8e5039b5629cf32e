"""PyIceberg reads the metadata that commits publish; Java Paimon writes and continues it."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyiceberg.table import StaticTable

from interop import engines, model, processes

PUBLISHED = "'metadata.iceberg.storage' = 'table-location'"
IN_CATALOG = "'metadata.iceberg.storage' = 'hadoop-catalog'"
VECTORS = "'deletion-vectors.enabled' = 'true'"
VERSION_3 = "'metadata.iceberg.format-version' = '3', 'deletion-vectors.bitmap64' = 'true'"
SCHEMA_OF_INTS = pa.schema([("id", pa.int32()), ("v", pa.int32())])


@pytest.fixture
def folder(warehouse, database):
    return warehouse / f"{database}.db"


def load(location):
    return StaticTable.from_metadata(str(location))


def rows(location, *arguments, **keywords):
    found = load(location).scan(*arguments, **keywords).to_arrow().to_pylist()
    return sorted((tuple(row.values()) for row in found), key=lambda row: row[0])


def run(adbc, *statements):
    for statement in statements:
        adbc.execute(statement)


def newest(location):
    hint = (location / "metadata/version-hint.text").read_text()
    return json.loads((location / f"metadata/v{hint}.metadata.json").read_text())


def records(path):
    with open(path.removeprefix("file:"), "rb") as file:
        return list(fastavro.reader(file))


def assert_tidy(location):
    """Every file of the newest version is there, and no other."""
    metadata = newest(location)
    used = {"version-hint.text", f"v{metadata['current-snapshot-id']}.metadata.json"}
    for snapshot in metadata["snapshots"]:
        used.add(Path(snapshot["manifest-list"]).name)
        for manifest in records(snapshot["manifest-list"]):
            used.add(Path(manifest["manifest_path"]).name)
            for entry in records(manifest["manifest_path"]):
                path = Path(entry["data_file"]["file_path"].removeprefix("file:"))
                assert entry["status"] == 2 or path.exists()
                used |= {path.name} if path.suffix == ".puffin" else set()
    assert {path.name for path in (location / "metadata").iterdir()} == used


# A type, a low and a high value, and a literal of PyIceberg that lies between them.
BOUNDED = [
    ("TINYINT", "-5", "7", "0"),
    ("INT", "-70000", "70000", "0"),
    ("BIGINT", "-5000000000", "5000000000", "0"),
    ("FLOAT", "-1.5", "2.5", "0.5"),
    ("DOUBLE", "-1e300", "1e300", "0.5"),
    ("DECIMAL(5, 2)", "-1.29", "1.28", "0.50"),
    ("DECIMAL(30, 1)", "-99999999999999999999.5", "99999999999999999999.5", "0.5"),
    ("STRING", "''", "'ünïcode, and longer than a bound'", "'m'"),
    ("DATE", "'1969-12-31'", "'2030-01-01'", "'2000-01-01'"),
    ("TIMESTAMP(3)", "'1999-12-31 23:59:59.999'", "'2000-01-01 00:00:01'", "'2000-01-01T00:00:00'"),
    ("TIMESTAMP(6)", "'1960-01-01 00:00:00'", "'2000-01-01 00:00:01'", "'2000-01-01T00:00:00'"),
]


def test_an_append_table_is_read_and_pruned_by_its_bounds(adbc, folder):
    columns = ", ".join(f"c{i} {kind[0]}" for i, kind in enumerate(BOUNDED))
    adbc.execute(f"CREATE TABLE t (id INT, {columns}) WITH ({PUBLISHED})")
    for id in (1, 2):
        values = ", ".join(f"CAST({kind[id]} AS {kind[0]})" for kind in BOUNDED)
        adbc.execute(f"INSERT INTO t VALUES ({id}, {values})")
    adbc.execute("INSERT INTO t (id) VALUES (3)")
    assert rows(folder / "t") == [
        tuple(row.values()) for row in adbc.query("SELECT * FROM t ORDER BY id").to_pylist()
    ]
    table = load(folder / "t")
    for i, kind in enumerate(BOUNDED):
        for id, condition in enumerate([f"< {kind[3]}", f"> {kind[3]}", "IS NULL"], 1):
            scan = table.scan(f"c{i} {condition}", selected_fields=("id",))
            # As in Java, the file of NULLs has no bounds by which to skip it.
            assert len(list(scan.plan_files())) == (1 if id == 3 else 2), (kind, condition)
            assert scan.to_arrow()["id"].to_pylist() == [id], (kind, condition)


def test_nested_columns_and_nan(adbc, folder):
    run(
        adbc,
        "CREATE TABLE t (id INT, x DOUBLE, a ARRAY<ARRAY<INT>>, m MAP<STRING, INT>, "
        f"r ROW<b BYTES, l ARRAY<BOOLEAN>>) WITH ({PUBLISHED})",
        "INSERT INTO t VALUES (1, 5, [[1, NULL]], MAP['k', 2], ROW(X'00ff', [true])), "
        "(2, 'NaN'::DOUBLE, NULL, NULL, NULL)",
    )
    assert rows(folder / "t", "x < 6") == [
        (1, 5.0, [[1, None]], [("k", 2)], {"b": b"\x00\xff", "l": [True]})
    ]


def test_partitions_overwrites_and_deletes(adbc, folder):
    run(
        adbc,
        "CREATE TABLE t (id INT, `a b` STRING, day DATE) PARTITIONED BY (`a b`, day) "
        f"WITH ({PUBLISHED})",
        "INSERT INTO t VALUES (1, 'x/y%20', '2024-01-01'), (2, NULL, NULL), (3, 'z', '2024-01-02')",
        "INSERT INTO t VALUES (4, 'z', '2024-01-03'), (5, 'z', '2024-01-03')",
        "INSERT INTO t VALUES (7, '', '2024-01-01')",
        "INSERT OVERWRITE t VALUES (6, 'z', '2024-01-02')",
        "DELETE FROM t WHERE id = 4",
    )
    expected = [(1, "x/y%20"), (2, None), (5, "z"), (6, "z"), (7, "")]
    assert [row[:2] for row in rows(folder / "t")] == expected
    assert len(list(load(folder / "t").scan("day = '2024-01-02'").plan_files())) == 1
    assert [row[0] for row in rows(folder / "t", "day IS NULL")] == [2]
    assert [row[0] for row in rows(folder / "t", snapshot_id=1)] == [1, 2, 3]
    adbc.execute("TRUNCATE TABLE t")
    assert rows(folder / "t") == []
    assert_tidy(folder / "t")


def test_a_key_table_shows_its_last_full_compaction(adbc, folder):
    run(
        adbc,
        f"CREATE TABLE t (id INT PRIMARY KEY, v STRING) WITH ('bucket' = '2', {PUBLISHED})",
        "INSERT INTO t SELECT range, 'old' FROM range(6)",
        "INSERT INTO t VALUES (1, 'new'), (9, 'new')",
        "DELETE FROM t WHERE id = 2",
    )
    assert rows(folder / "t") == [(id, "old") for id in range(6)]
    adbc.execute("CALL sys.compact('t')")
    compacted = [(0, "old"), (1, "new"), (3, "old"), (4, "old"), (5, "old"), (9, "new")]
    assert rows(folder / "t") == compacted
    assert len(list(load(folder / "t").scan("id > 5").plan_files())) == 1
    adbc.execute("INSERT INTO t VALUES (9, 'newer')")
    assert rows(folder / "t") == compacted
    adbc.execute("CALL sys.compact('t')")
    assert rows(folder / "t", "id > 5") == [(9, "newer")]


@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
def test_deletion_vectors_in_version_3(adbc, folder, key):
    run(
        adbc,
        f"CREATE TABLE s (id INT {key}, v INT) WITH ({PUBLISHED}, {VECTORS}, {VERSION_3})",
        "INSERT INTO s SELECT range, 0 FROM range(1000)",
        "DELETE FROM s WHERE id = 3",
        "ALTER TABLE s RENAME TO t",
    )
    assert rows(folder / "t") == [(id, 0) for id in range(1000) if id != 3]
    run(adbc, "UPDATE t SET v = 1 WHERE id = 5", "INSERT INTO t VALUES (1000, 0)")
    assert rows(folder / "t") == [(id, int(id == 5)) for id in range(1001) if id != 3]
    adbc.execute("CALL sys.expire_snapshots('t', 1)")
    assert newest(folder / "t")["snapshots"][-1]["summary"]["total-position-deletes"] == "2"
    assert_tidy(folder / "t")


def test_tags_schemas_expiry_and_rollback(adbc, folder):
    t = folder / "t"
    run(
        adbc,
        "CREATE TABLE t (id INT, gone INT, v STRING)",
        "INSERT INTO t VALUES (1, 1, 'a')",
        f"ALTER TABLE t SET ({PUBLISHED})",
        "CALL sys.create_tag('t', 'first')",
        "ALTER TABLE t DROP COLUMN gone",
        "ALTER TABLE t RENAME COLUMN v TO w",
        "ALTER TABLE t ADD COLUMN gone INT",
        "ALTER TABLE t MODIFY id BIGINT",
    )
    assert load(t).scan("id = 1").to_arrow().to_pylist() == [{"id": 1, "w": "a", "gone": None}]
    with pytest.raises(dbapi.Error, match='column "id" as STRING, while files hold it as INT'):
        adbc.execute("ALTER TABLE t MODIFY id STRING")
    run(adbc, *(f"INSERT OVERWRITE t VALUES ({id}, 'b', 0)" for id in (2, 3, 4)))
    adbc.execute("CALL sys.rollback_to('t', snapshot_id => 3)")
    assert rows(t) == [(3, "b", 0)]
    assert_tidy(t)
    run(
        adbc,
        "INSERT INTO t VALUES (5, 'c', 0)",
        "CALL sys.expire_snapshots('t', 1)",
        "CALL sys.remove_orphan_files('t', now())",
    )
    assert rows(t) == [(3, "b", 0), (5, "c", 0)]
    assert [snapshot.snapshot_id for snapshot in load(t).snapshots()] == [1, 4]
    assert rows(t, snapshot_id=load(t).snapshot_by_name("first").snapshot_id) == [(1, 1, "a")]
    adbc.execute("CALL sys.delete_tag('t', 'first')")
    assert newest(t)["refs"] == {}
    assert_tidy(t)
    adbc.execute("ALTER TABLE t RESET ('metadata.iceberg.storage')")
    assert not (t / "metadata").exists()


def test_a_hadoop_catalog_follows_its_tables(adbc, warehouse, database):
    catalog = warehouse / "iceberg" / database
    adbc.execute(f"CREATE TABLE a WITH ({IN_CATALOG}) AS SELECT 1 AS id")
    assert rows(catalog / "a") == [(1,)]
    adbc.execute("ALTER TABLE a RENAME TO b")
    assert rows(catalog / "b") == [(1,)]
    adbc.execute(f"CREATE OR REPLACE TABLE b WITH ({IN_CATALOG}) AS SELECT 2 AS id")
    assert rows(catalog / "b") == [(2,)]
    assert_tidy(catalog / "b")
    run(adbc, f"CREATE TABLE c WITH ({IN_CATALOG}) AS SELECT 3 AS id", "DROP TABLE b")
    assert [path.name for path in catalog.iterdir()] == ["c"]
    adbc.execute(f"DROP DATABASE {database} CASCADE")
    assert list(catalog.iterdir()) == []


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("(a INT) WITH ('metadata.iceberg.storage' = 'hive-catalog')", "hive-catalog"),
        ("(a INT) WITH ('metadata.iceberg.storage' = 'rest-catalog')", "rest-catalog"),
        (f"(a INT) WITH ({PUBLISHED}, {VECTORS})", "would see deleted rows"),
        (f"(a INT, b BLOB) WITH ({PUBLISHED})", "type BLOB"),
        (f"(a ARRAY<TIMESTAMP(9)>) WITH ({PUBLISHED})", r"type TIMESTAMP\(9\)"),
        (f"(a TIME) WITH ({PUBLISHED})", "type TIME"),
        (f"(a INT, b DOUBLE) PARTITIONED BY (b) WITH ({PUBLISHED})", "partition column"),
        (f"(a INT PRIMARY KEY, b INT) PARTITIONED BY (b) WITH ({PUBLISHED})", "a key twice"),
        (
            f"(a INT) WITH ({PUBLISHED}, 'row-tracking.enabled' = 'true', "
            "'data-evolution.enabled' = 'true')",
            "parts of rows",
        ),
    ],
)
def test_what_would_be_misread_is_refused(adbc, definition, message):
    with pytest.raises(dbapi.Error, match=message):
        adbc.execute(f"CREATE TABLE t {definition}")


def test_files_without_field_ids_wait_for_a_compaction(adbc, pypaimon, folder):
    adbc.execute("CREATE TABLE t (id INT, v INT)")
    pypaimon.write("t", pa.table({"id": [1], "v": [2]}, SCHEMA_OF_INTS))
    with pytest.raises(dbapi.Error, match="without field ids"):
        adbc.execute(f"ALTER TABLE t SET ({PUBLISHED})")
    run(adbc, "INSERT OVERWRITE t SELECT * FROM t", f"ALTER TABLE t SET ({PUBLISHED})")
    pypaimon.write("t", pa.table({"id": [3], "v": [4]}, SCHEMA_OF_INTS))
    adbc.execute("INSERT INTO t VALUES (5, 6)")
    assert rows(folder / "t") == [(1, 2)]
    adbc.execute("CALL sys.compact('t')")
    assert rows(folder / "t") == [(1, 2), (3, 4), (5, 6)]
    assert_tidy(folder / "t")


def test_two_servers_race(adbc, warehouse, database, folder):
    merging = "'metadata.iceberg.compaction.max.file-num' = '10', 'write-only' = 'true'"
    adbc.execute(f"CREATE TABLE t (id INT) WITH ({PUBLISHED}, {merging})")

    def insert(engine, first):
        run(engine, *(f"INSERT INTO {database}.t VALUES ({id})" for id in range(first, 50, 2)))

    with (
        processes.flightd("--warehouse", warehouse) as other,
        dbapi.connect(other.url, autocommit=True) as connection,
        ThreadPoolExecutor() as pool,
    ):
        list(pool.map(insert, [adbc, engines.Adbc(connection)], [0, 1]))
    assert rows(folder / "t") == [(id,) for id in range(50)]
    snapshots = newest(folder / "t")["snapshots"]
    assert all(s["summary"]["total-records"] == str(s["snapshot-id"]) for s in snapshots)
    assert len(records(snapshots[-1]["manifest-list"])) < 10


def comparable(location):
    """The metadata without names, times, sizes and the order of files."""
    metadata = newest(location)
    for snapshot in metadata["snapshots"]:
        files = [
            {**entry, **entry["data_file"]}
            for manifest in records(snapshot["manifest-list"])
            for entry in records(manifest["manifest_path"])
            if entry["status"] != 2
        ]
        snapshot["files"] = sorted(str(sorted(in_order(file).items())) for file in files)
        # Java's totals for a key table subtract files that it never listed.
        snapshot["summary"] = [snapshot["summary"][key] for key in ("operation", "added-records")]
        del snapshot["manifest-list"], snapshot["timestamp-ms"]
    del metadata["table-uuid"], metadata["location"], metadata["last-updated-ms"]
    return metadata


def in_order(file):
    ignored = ("data_file", "file_path", "file_size_in_bytes", "first_row_id", "status")
    kept = {key: value for key, value in file.items() if key not in ignored}
    return {k: sorted(map(str, v)) if isinstance(v, list) else v for k, v in kept.items()}


@pytest.mark.parametrize(("keys", "version"), [((), 3), (("id", "part"), 2)])
def test_java_writes_the_same_and_each_continues_the_other(adbc, java, folder, keys, version):
    schema = pa.schema(
        [
            pa.field("id", pa.int64(), nullable=False),
            pa.field("part", pa.string(), nullable=False),
            ("text", pa.string()),
            ("day", pa.date32()),
        ]
    )
    options = {
        "metadata.iceberg.storage": "table-location",
        "metadata.iceberg.format-version": str(version),
        "metadata.iceberg.manifest-compression": "deflate",
        "metadata.iceberg.compaction.min.file-num": "3",
        "metadata.iceberg.compaction.max.file-num": "3",
        **({"bucket": "1"} if keys else {}),
    }
    for name, writers in {"j": [java] * 6, "f": [adbc] * 6, "jf": [java, adbc] * 3}.items():
        java.create(model.Table(name, schema, [], keys, ("part",), options))
        for n, writer in enumerate(writers):
            columns = [[n, n + 1], ["a", "b"], [f"text {n}", None], [n, -n]]
            writer.write(name, pa.table(columns, schema=schema))
            if keys and n in (2, 5) and writer is java:
                java.call("compact", name)
            elif keys and n in (2, 5):
                adbc.execute(f"CALL sys.compact('{name}')")
        assert len(rows(folder / name)) == 12
        assert sorted(rows(folder / name, "id = 3", ("id", "part"))) == [(3, "a"), (3, "b")]
    assert newest(folder / "f")["snapshots"][-1]["summary"]["total-records"] == "12"
    assert comparable(folder / "f") == comparable(folder / "j")
    assert comparable(folder / "jf") == comparable(folder / "j")
