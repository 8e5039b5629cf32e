"""Java Paimon reads and goes on with tables that flightd altered, branched or expired."""

import json
import os
import shutil
import time

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

from interop import engines, processes, spelling

KINDS = {
    "append": ([], {}),
    "key": (["id", "p"], {"bucket": "2"}),
    "changelog": (["id", "p"], {"bucket": "1", "changelog-producer": "lookup"}),
    "deletion": (["id", "p"], {"bucket": "1", "deletion-vectors.enabled": "true"}),
    "sidecars": (
        [],
        {"file-index.bloom-filter.columns": "id", "file-index.in-manifest-threshold": "1 b"},
    ),
}
TYPES = [
    *["BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(9, 2)"],
    *["CHAR(3)", "STRING", "BINARY(3)", "BYTES", "DATE", "TIME(3)", "TIMESTAMP(3)"],
    "TIMESTAMP(6) WITH LOCAL TIME ZONE",
]


@pytest.fixture(scope="module")
def versions_program(warehouse):
    with processes.Java("Versions", warehouse) as program:
        yield program


@pytest.fixture
def versions(versions_program, database):
    return engines.JavaPaimon(versions_program, database)


def run(adbc, script):
    for statement in script.split(";"):
        adbc.execute(statement)


def same(adbc, java, name="t", version=None):
    """Returns the rows, on which both must agree."""
    clause = f"VERSION AS OF '{version}'" if version else ""
    rows = adbc.rows(f"SELECT * FROM `{name}` {clause}")
    options = {"scan.version": version} if version else {}
    spelling.assert_same_rows(rows, java.call("read", name, options=options))
    return sorted(rows, key=str)


def test_java_goes_on_with_an_altered_table(adbc, java, versions):
    run(
        adbc,
        """CREATE TABLE t (id INT PRIMARY KEY, n INT, r ROW<a INT, b INT>, s INT, gone INT)
             WITH ('bucket' = '2', 'bucket-key' = 'id', 'sequence.field' = 's');
           INSERT INTO t VALUES (1, 383, {'a': 1, 'b': 2}, 5, 9), (2, NULL, NULL, 5, 9);
           ALTER TABLE t RENAME COLUMN id TO k;
           ALTER TABLE t RENAME COLUMN s TO seen;
           ALTER TABLE t DROP COLUMNS (gone, r.b);
           ALTER TABLE t ADD COLUMNS (gone STRING, r.c STRING FIRST);
           ALTER TABLE t MODIFY (n TINYINT AFTER seen, r.a STRING);
           ALTER TABLE t ALTER COLUMN gone SET DEFAULT 'it''s';
           ALTER TABLE t SET ('snapshot.time-retained' = '2 H', 'sort-engine' = 'MIN-HEAP');
           INSERT INTO t (k, seen) VALUES (3, 1)""",
    )
    before = same(adbc, java)
    java.call("write", "t", rows=[[1, None, 4, 0, "stale"], [4, None, 1, 7, None]], kinds=[])
    java.call("compact", "t")
    assert same(adbc, java) == [*before, [4, None, 1, 7, "it's"]]
    assert adbc.rows("SELECT n, r.a, gone FROM t WHERE k = 1") == [[127, "1", None]]
    change = {"action": "addColumn", "fieldNames": ["late"], "dataType": "INT"}
    versions.call("alter", "t", change=change)
    run(adbc, "ALTER TABLE t ADD later INT; ALTER TABLE t RENAME TO u")
    assert len(same(adbc, java, "u")) == 4


@pytest.mark.parametrize("explicit", [True, False])
def test_the_same_changes_of_type_pass_as_in_java(adbc, versions, explicit):
    def passes(action, refusal):
        try:
            action()
        except refusal:
            return False
        return True

    differences = []
    for n, old in enumerate(TYPES):
        columns = ", ".join(f"{side}{i} {old}" for side in "fj" for i in range(len(TYPES)))
        option = f"'disable-explicit-type-casting' = '{not explicit}'"
        adbc.execute(f"CREATE TABLE t{n} ({columns}) WITH ({option})")
        for i, new in enumerate(TYPES):
            change = {"action": "updateColumnType", "fieldNames": [f"j{i}"], "newDataType": new}
            sql = f"ALTER TABLE t{n} MODIFY f{i} {new}"
            ours = passes(lambda sql=sql: adbc.execute(sql), dbapi.Error)
            theirs = passes(
                lambda n=n, change=change: versions.call("alter", f"t{n}", change=change),
                processes.JavaError,
            )
            if ours != theirs and old != new:
                differences.append((old, new, "flightd" if ours else "Java"))
    assert differences == []


def test_java_goes_on_with_tags_branches_and_rollbacks(adbc, java, versions):
    run(
        adbc,
        """CREATE TABLE t (id INT PRIMARY KEY, n INT)
             WITH ('bucket' = '1', 'flightd.upkeep' = 'false');
           INSERT INTO t VALUES (1, 1);
           ALTER TABLE t CREATE TAG one RETAIN 2 DAYS;
           INSERT OVERWRITE t VALUES (2, 2);
           CALL sys.create_tag('t', 'two');
           CALL sys.create_branch('t', 'dev', 'two');
           INSERT INTO t$branch_dev VALUES (3, 3);
           INSERT OVERWRITE t VALUES (4, 4);
           CALL sys.rename_tag('t', 'one', 'first');
           CALL sys.expire_snapshots('t', 1)""",
    )
    assert same(adbc, java, version="first") == [[1, 1]]
    assert [tag[-1] for tag in sorted(java.read("t$tags"))] == ["PT48H", None]
    java.call("write", "t$branch_dev", rows=[[5, 5]], kinds=[])
    assert same(adbc, java, "t$branch_dev") == [[2, 2], [3, 3], [5, 5]]

    adbc.execute("CALL sys.fast_forward('t', 'dev')")
    java.call("write", "t", rows=[[2, 6]], kinds=[])
    assert same(adbc, java) == [[2, 6], [3, 3], [5, 5]]

    run(adbc, "CALL sys.delete_branch('t', 'dev'); CALL sys.rollback_to('t', 'first')")
    java.call("write", "t", rows=[[7, 7]], kinds=[])
    java.call("compact", "t")
    versions.call("expire", "t", keep=1)
    assert same(adbc, java) == [[1, 1], [7, 7]]

    adbc.execute("DROP TABLE t")
    with pytest.raises(processes.JavaError, match="not exist"):
        java.read("t")


@pytest.mark.parametrize("kind", KINDS)
def test_expiry_leaves_the_same_files_as_javas(adbc, java, versions, warehouse, database, kind):
    keys, options = KINDS[kind]
    columns = [("id", "INT NOT NULL"), ("p", "STRING NOT NULL"), ("n", "INT")]
    fields = [{"id": i, "name": n, "type": t} for i, (n, t) in enumerate(columns)]
    schema = {"fields": fields, "partitionKeys": ["p"], "primaryKeys": keys, "options": options}
    java.call("create", "t", schema=json.dumps(schema))
    for n in range(6):
        java.call("write", "t", rows=[[i, f"a:{i % 2}", n] for i in range(n, n + 4)], kinds=[])
        if n == 1:
            versions.call("tag", "t", tag="early", snapshot=1)
        if n == 3 and keys:
            java.call("compact", "t")
    if not keys:
        adbc.execute("ALTER TABLE t DROP PARTITION (p = 'a:0')")
        java.call("write", "t", rows=[[9, "a:1", 9]], kinds=[])
    before = same(adbc, java), same(adbc, java, version="early")
    ours, theirs = (warehouse / f"{database}.db" / name for name in "tu")
    shutil.copytree(ours, theirs)

    def files(table):
        return {str(f.relative_to(table)) for f in table.rglob("*") if f.is_file()}

    adbc.execute("CALL sys.expire_snapshots('t', 1)")
    versions.call("expire", "u", keep=1)
    assert files(ours) == files(theirs)

    (ours / "manifest" / "manifest-lost").touch()
    for name in files(ours):
        os.utime(ours / name, (0, time.time() - 2 * 86400))
    adbc.execute("CALL sys.remove_orphan_files('t')")
    assert files(ours) == files(theirs)
    assert (same(adbc, java), same(adbc, java, version="early")) == before
    java.call("write", "t", rows=[[99, "b", 0]], kinds=[])
    assert len(same(adbc, java)) == len(before[0]) + 1


def test_a_read_only_server_refuses_ingest(warehouse, database):
    with (
        processes.flightd("--warehouse", warehouse, "--read-only") as server,
        dbapi.connect(server.url, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        with pytest.raises(dbapi.Error, match="read-only"):
            cursor.adbc_ingest("t", pa.table({"n": [1]}), db_schema_name=database)
        assert not list((warehouse / f"{database}.db").iterdir())
