"""flightd and DuckDB run the same changes; Java Paimon and pypaimon read ours and go on writing."""

import duckdb
import pyarrow as pa
import pytest

from interop import engines, processes, spelling

VECTORS = {"deletion-vectors.enabled": "true"}
TRACKED = {"row-tracking.enabled": "true"}
SUMS = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
SMALL_BLOBS = {"blob.target-file-size": "100 b"}
# By name: the primary key and the options.
TABLES = {
    "append": ("", {}),
    "bucketed": ("", {"bucket": "2", "bucket-key": "id"}),
    "vectors": ("", VECTORS),
    "wide_vectors": ("", VECTORS | {"deletion-vectors.bitmap64": "true"}),
    "tracked": ("", TRACKED),
    "tracked_vectors": ("", TRACKED | VECTORS),
    "evolution": ("", TRACKED | {"data-evolution.enabled": "true"}),
    "blobs": ("", SMALL_BLOBS),
    "blob_vectors": ("", SMALL_BLOBS | VECTORS),
    "keys": ("id, part", {"bucket": "2"}),
    "dynamic": ("id, part", {}),
    "cross_partition": ("id", {}),
    "key_vectors": ("id, part", {"bucket": "2"} | VECTORS),
    "sums": ("id, part", {"bucket": "2"} | SUMS),
    "summed_vectors": ("id, part", {"bucket": "2"} | SUMS | VECTORS),
    "first_row": ("id, part", {"bucket": "2", "merge-engine": "first-row"}),
    "partial": ("id, part", {"bucket": "2", "merge-engine": "partial-update"}),
    "sequence": ("id, part", {"bucket": "2", "sequence.field": "n"}),
}
OVERWRITE = "INSERT OVERWRITE t PARTITION (part = 2) SELECT"
OVERWRITE_IN_DUCKDB = "DELETE FROM t WHERE part = 2; INSERT INTO t (part, id, n, data) SELECT 2,"
CHANGES = [
    "UPDATE t SET n = n - 100 WHERE id % 3 = 0",
    "DELETE FROM t WHERE id % 7 = 2",
    "UPDATE t SET data = CASE WHEN id % 2 = 0 THEN 'changed'::BYTEA END WHERE id % 5 = 1",
    """MERGE INTO t USING (SELECT i AS id FROM range({first} - 6, {first} + 25) r(i)) s
       ON t.id = s.id WHEN MATCHED AND s.id % 4 = 0 THEN DELETE
       WHEN MATCHED AND s.id % 4 = 1 THEN UPDATE SET n = 0, data = 'merged'::BYTEA
       WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.id % 3, s.id, 'new'::BYTEA)""",
    "DELETE FROM t WHERE part = 1",
    OVERWRITE + " -1 - {first}, 7, 'overwritten'::BYTEA",
]


@pytest.fixture(scope="module")
def histories(warehouse):
    with processes.Java("Histories", warehouse, "-XX:TieredStopAtLevel=1") as program:
        yield program


@pytest.fixture
def java(histories, database):
    """Java Paimon with the assigners of dynamic buckets."""
    return engines.JavaPaimon(histories, database)


class Twins:
    """A table of flightd's, and one of DuckDB's that is kept the same."""

    def __init__(self, adbc, kind):
        self.adbc, self.duck, self.first = adbc, duckdb.connect(), 0
        key, options = TABLES[kind]
        has_blobs = kind.startswith("blob")
        self.changes = CHANGES[:-1] if kind == "cross_partition" else CHANGES
        columns = "id BIGINT NOT NULL, part BIGINT NOT NULL, n BIGINT, data"
        self.schema = pa.schema(
            [
                pa.field("id", pa.int64(), False),
                pa.field("part", pa.int64(), False),
                ("n", pa.int64()),
                ("data", pa.large_binary() if has_blobs else pa.binary()),
            ]
        )
        self.duck.execute(f"CREATE TABLE t ({columns} BLOB)")
        columns += " BLOB" if has_blobs else " BYTES"
        columns += f", PRIMARY KEY ({key})" if key else ""
        options = options | {"flightd.upkeep": "false"}
        listed = ", ".join(f"'{option}' = '{value}'" for option, value in options.items())
        adbc.execute(f"CREATE TABLE t ({columns}) PARTITIONED BY (part) WITH ({listed})")

    def new_rows(self):
        """Gives DuckDB rows with new keys, and returns them."""
        self.first += 100
        ids = range(self.first - 20, self.first + 20)
        columns = [list(ids), [i % 3 for i in ids], list(ids), [b"payload %d" % i for i in ids]]
        rows = pa.table(columns, self.schema)
        self.duck.from_arrow(rows).insert_into("t")
        return rows

    def change(self, check):
        for change in self.changes:
            statement = change.format(first=self.first)
            self.adbc.execute(statement)
            self.duck.execute(statement.replace(OVERWRITE, OVERWRITE_IN_DUCKDB))
            check()

    def check(self, *readers):
        expected = spelling.rows(self.duck.sql("SELECT * FROM t").to_arrow_table())
        for reader in (self.adbc, *readers):
            spelling.assert_same_rows(reader.read("t"), expected)


@pytest.mark.parametrize("kind", TABLES)
def test_java_takes_turns(adbc, java, kind):
    t = Twins(adbc, kind)
    adbc.write("t", t.new_rows())
    for full in (False, True):
        t.change(lambda: t.check(java))
        java.call("write", "t", rows=spelling.rows(t.new_rows()))
        t.check(java)
        java.call("compact", "t", full=full)
        t.check(java)
    t.change(lambda: t.check(java))
    adbc.execute("TRUNCATE TABLE t")
    assert java.read("t") == []


# pypaimon reads no 64-bit deletion vector.
@pytest.mark.parametrize("kind", [kind for kind in TABLES if kind != "wide_vectors"])
def test_pypaimon_takes_turns(adbc, pypaimon, kind):
    t = Twins(adbc, kind)
    adbc.write("t", t.new_rows())
    t.change(lambda: t.check(pypaimon))
    # It cannot place keys that cross partitions, and does not lift rows out of a hidden level 0.
    if kind not in ("cross_partition", "key_vectors", "summed_vectors", "first_row"):
        pypaimon.write("t", t.new_rows())
        t.change(lambda: t.check(pypaimon))


@pytest.mark.parametrize(
    "kind", ["tracked", "tracked_vectors", "evolution", "blobs", "blob_vectors"]
)
def test_java_sees_the_same_row_ids(adbc, java, kind):
    t = Twins(adbc, kind)
    adbc.write("t", t.new_rows())
    before = dict(adbc.rows("SELECT id, _ROW_ID FROM t"))
    for change in CHANGES[:3]:
        adbc.execute(change)
    rows = java.read("t$row_tracking")
    assert {row[0]: row[4] for row in rows} == {i: before[i] for i in before if i % 7 != 2}
    spelling.assert_same_rows(adbc.read("`t$row_tracking`"), rows)
    # A row that no statement changed keeps the number of the snapshot that wrote it.
    if kind.startswith("tracked"):
        assert all((row[5] == 1) == (row[0] % 3 != 0 and row[0] % 5 != 1) for row in rows)


def test_java_writes_to_a_table_made_from_a_query(adbc, java):
    adbc.execute(
        "CREATE TABLE t (PRIMARY KEY (id, part) NOT ENFORCED) PARTITIONED BY (part) "
        "AS SELECT i AS id, i % 2 AS part, 'ours' AS s FROM range(3) r(i)"
    )
    java.call("write", "t", rows=[[1, 1, "theirs"]])
    for reader in (java, adbc):
        assert sorted(reader.read("t")) == [[0, 0, "ours"], [1, 1, "theirs"], [2, 0, "ours"]]
