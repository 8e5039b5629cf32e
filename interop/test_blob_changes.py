"""Changes to an append table with BLOBs write only the payloads that change."""

import pyarrow as pa
import pytest
from pyarrow import flight

from interop import model, spelling

SCHEMA = pa.schema([model.ID, ("label", pa.string()), ("image", pa.large_binary())])
OPTIONS = model.BLOB_OPTIONS | {"flightd.upkeep": "false", "blob.target-file-size": "4 kb"}
VECTORS = {"deletion-vectors.enabled": "true"}
JOINING = {"blob-compaction.enabled": "true"}
EVERY_WRITER = pytest.mark.parametrize("writer", ["pypaimon", "java", "adbc"], indirect=True)
PAYLOAD = 1000
OVERHEAD = 60  # of a file with one record: its framing, an index of a few rows and the footer


def rows_of(ids):
    return pa.table([ids, ["old"] * len(ids), [bytes([i]) * PAYLOAD for i in ids]], SCHEMA)


def fetch(server, descriptor):
    with flight.connect(server.url) as client:
        return b"".join(client.do_get(flight.Ticket(descriptor)).read_all()["data"].to_pylist())


class Images:
    """The table t, its model, and the blob files that each statement writes."""

    def __init__(self, folder, readers):
        self.folder, self.readers, self.rows = folder, readers, {}

    def fill(self, writer, commits, options):
        table = model.Table("t", SCHEMA, list(map(rows_of, commits)), options=OPTIONS | options)
        self.rows = {row[0]: row for row in writer.fill(table).rows()}

    def run(self, statement):
        """Returns the sizes of the new blob files. The model must have been changed."""
        before = set(self.folder.rglob("*.blob"))
        self.readers[0].execute(statement)
        for reader in self.readers:
            spelling.assert_same_rows(reader.read("t"), list(self.rows.values()))
        return [path.stat().st_size for path in set(self.folder.rglob("*.blob")) - before]

    def live_files(self):
        return self.readers[0].rows("SELECT count(*) FROM t$files WHERE file_path LIKE '%.blob'")[
            0
        ][0]


@pytest.fixture
def t(warehouse, database, adbc, java, pypaimon):
    return Images(warehouse / f"{database}.db" / "t", [adbc, java, pypaimon])


@EVERY_WRITER
def test_only_changed_payloads_are_written(writer, t):
    t.fill(writer, [range(10), range(10, 20)], VECTORS)
    t.rows[3][1] = "new"
    assert t.run("UPDATE t SET label = 'new' WHERE id = 3") == []
    t.rows[4][2] = b"four".hex()
    [size] = t.run("UPDATE t SET image = 'four' WHERE id = 4")
    assert size < OVERHEAD
    t.rows[5][2] = None
    [size] = t.run("UPDATE t SET image = NULL WHERE id = 5")
    assert size < OVERHEAD
    del t.rows[6]
    assert t.run("DELETE FROM t WHERE id = 6") == []
    t.rows[7][1], t.rows[12][2] = "merged", b"".hex()
    [size] = t.run(
        "MERGE INTO t USING (VALUES (7), (12)) s(id) ON t.id = s.id "
        "WHEN MATCHED AND s.id = 7 THEN UPDATE SET label = 'merged' "
        "WHEN MATCHED THEN UPDATE SET image = ''"
    )
    assert size < OVERHEAD
    assert t.run("CALL sys.compact('t')") == []


def test_without_deletion_vectors_a_delete_copies_one_file(adbc, t):
    t.fill(adbc, [range(20)], {})
    del t.rows[6]
    assert sum(t.run("DELETE FROM t WHERE id = 6")) < 4 * (PAYLOAD + OVERHEAD)


@EVERY_WRITER
def test_added_columns(writer, adbc, t):
    t.fill(writer, [range(5), range(5, 10)], JOINING)
    for row in t.rows.values():
        row += [None, None]
    assert t.run("ALTER TABLE t ADD COLUMNS (score BIGINT, mask BLOB)") == []
    t.rows[2][3] = 9
    assert t.run("UPDATE t SET score = 9 WHERE id = 2") == []
    t.rows[3][4] = b"mask".hex()
    [size] = t.run("UPDATE t SET mask = 'mask' WHERE id = 3")
    assert size < OVERHEAD
    t.rows[10] = [10, None, None, None, b"ten".hex()]
    t.run("INSERT INTO t (id, mask) VALUES (10, 'ten')")
    t.run("CALL sys.compact('t')")
    del t.rows[4]
    t.run("DELETE FROM t WHERE id = 4")


@EVERY_WRITER
def test_compaction_joins_blob_files(writer, adbc, server, t):
    t.fill(writer, [[0], [1], [2], [3], [4], [5, 6], [7], [8], [9]], JOINING | VECTORS)
    t.rows[4][2] = b"four".hex()
    t.run("UPDATE t SET image = 'four' WHERE id = 4")
    del t.rows[6]
    t.run("DELETE FROM t WHERE id = 6")
    descriptor = adbc.query("SELECT blob_descriptor(image) FROM t WHERE id = 1")[0][0].as_py()
    assert t.live_files() == 10
    assert len(t.run("CALL sys.compact('t')")) == t.live_files() == 2
    assert t.run("CALL sys.compact('t')") == []
    assert fetch(server, descriptor).hex() == t.rows[1][2]
    t.rows[8][2] = b"eight".hex()
    t.run("UPDATE t SET image = 'eight' WHERE id = 8")
    t.run("CALL sys.compact('t')")
    t.run("CALL sys.expire_snapshots('t', 1)")
    assert len(list(t.folder.rglob("*.blob"))) == t.live_files() == 2
