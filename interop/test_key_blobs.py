"""BLOBs of primary-key tables lie in packs, which Java Paimon and flightd share."""

import struct
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_flightsql import dbapi
from pypaimon.table.row.blob import Blob, BlobDescriptor

from interop import model, spelling

SCHEMA = pa.schema(
    [
        model.ID,
        pa.field("part", pa.string(), False),
        ("label", pa.string()),
        ("image", pa.large_binary()),
    ]
)
OPTIONS = {"bucket": "2", "blob.target-file-size": "3 kb", "flightd.upkeep": "false"}
BOTH_WRITERS = pytest.mark.parametrize("writer", ["java", "adbc"], indirect=True)


def commit(ids, version):
    images = [None if i % 7 == 0 else bytes([i, version]) * (i % 5 * 200) for i in ids]
    return pa.table([ids, ["a🙂b"[i % 3] for i in ids], ["old"] * len(ids), images], SCHEMA)


def images(**options):
    commits = [commit(range(30), 1), commit(range(20, 50), 2)]
    return model.Table("t", SCHEMA, commits, ("id", "part"), ("part",), OPTIONS | options)


@pytest.fixture
def folder(warehouse, database):
    return warehouse / f"{database}.db" / "t"


def packs(folder):
    return {path: path.stat().st_size for path in folder.rglob("*.managed.blob")}


def assert_read(expected, *readers, name="t"):
    for reader in readers:
        spelling.assert_same_rows(reader.read(name), expected)


def java_text(text):
    units = struct.iter_unpack(">H", text.encode("utf-16-be"))
    encoded = "".join(chr(unit) for (unit,) in units).encode("utf-8", "surrogatepass")
    return struct.pack(">H", len(encoded)) + encoded


def assert_sidecars(folder):
    """Each data file has the one that its descriptors call for, and there is no other."""
    files = list(folder.rglob("*.parquet"))
    assert files
    assert {Path(f"{file}.blobref") for file in files} == set(folder.rglob("*.blobref"))
    for file in files:
        stored = pq.ParquetFile(file).read(["image"])["image"].drop_null().to_pylist()
        uris = {BlobDescriptor.deserialize(d).uri for d in stored}
        body = struct.pack(">Bi", 1, len(uris))
        for place in sorted(uri.rsplit("/", 1) for uri in uris):
            body += b"".join(map(java_text, place))
        expected = b"PBLR" + body + struct.pack(">I", zlib.crc32(body))
        assert Path(f"{file}.blobref").read_bytes() == expected


@BOTH_WRITERS
def test_packs_and_sidecars(writer, adbc, java, folder):
    table = writer.fill(images())
    assert_read(table.rows(), adbc, java)
    assert_sidecars(folder)
    written = packs(folder)
    assert max(written.values()) < 3 * 1024 + 1700  # a pack ends with the record that fills it
    java.call("compact", "t")
    assert_read(table.rows(), adbc, java)


@BOTH_WRITERS
@pytest.mark.parametrize("engine", ["deduplicate", "partial-update"])
def test_other_columns_change_without_a_payload_being_written(writer, engine, adbc, java, folder):
    rows = writer.fill(images(**{"merge-engine": engine})).rows()
    rows = adbc.read("t") if engine == "partial-update" else rows
    assert_read(rows, java)
    before = packs(folder)
    adbc.execute("UPDATE t SET label = NULL WHERE id < 25")
    adbc.execute("DELETE FROM t WHERE id = 3")
    adbc.execute(
        "MERGE INTO t USING (SELECT 41 AS id) s ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET label = 'merged'"
    )
    adbc.execute("CALL sys.compact('t')")
    assert packs(folder) == before
    rows = [
        [i, part, None if i < 25 else "merged" if i == 41 else label, image]
        for i, part, label, image in rows
        if i != 3
    ]
    assert_read(rows, adbc, java)
    assert_sidecars(folder)
    adbc.execute("UPDATE t SET image = 'new' WHERE id = 4")
    assert [size for path, size in packs(folder).items() if path not in before] == [16 + 3 + 1 + 5]


@BOTH_WRITERS
def test_only_dead_packs_are_orphans(writer, adbc, java, folder):
    table = writer.fill(images())
    adbc.execute("CALL sys.create_tag('t', 'kept')")
    before = packs(folder)
    adbc.execute("UPDATE t SET image = 'new'")
    adbc.execute("CALL sys.compact('t')")
    adbc.execute("CALL sys.expire_snapshots('t', 1)")
    adbc.execute("CALL sys.remove_orphan_files('t', now())")
    assert_sidecars(folder)
    spelling.assert_same_rows(
        java.call("read", "t", options={"scan.tag-name": "kept"}), table.rows()
    )
    assert packs(folder).keys() >= before.keys()

    adbc.execute("CALL sys.delete_tag('t', 'kept')")
    sidecar = next(folder.rglob("*.blobref"))
    listed = sidecar.read_bytes()
    sidecar.write_bytes(listed[:-1])
    adbc.execute("CALL sys.remove_orphan_files('t', now())")
    assert packs(folder).keys() >= before.keys()

    sidecar.write_bytes(listed)
    adbc.execute("CALL sys.remove_orphan_files('t', now())")
    assert not packs(folder).keys() & before.keys()
    assert_read([[*row[:3], b"new".hex()] for row in table.rows()], adbc, java)


@pytest.mark.parametrize("options", ["'bucket' = '2'", "'deletion-vectors.enabled' = 'true'"])
def test_a_copy_owns_its_payloads(adbc, java, options):
    table = adbc.fill(images())
    for verb in ("CREATE", "CREATE OR REPLACE"):
        adbc.execute(f"{verb} TABLE u WITH ('primary-key' = 'id', {options}) AS SELECT * FROM t")
        assert_read(table.rows(), adbc, java, name="u")
    adbc.execute("DROP TABLE t")
    assert_read(table.rows(), adbc, java, name="u")


def test_a_moved_table_is_read_and_an_overwrite_mends_it_for_java(adbc, java, folder):
    table = java.fill(images())
    with pytest.raises(dbapi.NotSupportedError, match="CREATE TABLE"):
        adbc.execute("ALTER TABLE t RENAME TO u")
    folder.rename(folder.with_name("u"))
    assert_read(table.rows(), adbc, name="u")
    adbc.execute("INSERT OVERWRITE u SELECT * FROM u")
    assert_read(table.rows(), adbc, java, name="u")


@BOTH_WRITERS
def test_collections(writer, adbc, java, folder):
    adbc.execute(
        "CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT, frames ARRAY<BLOB>, "
        "files MAP<STRING, BLOB>) WITH ('bucket' = '1')"
    )
    schema = pa.schema(
        [
            model.ID,
            ("n", pa.int64()),
            ("frames", pa.list_(pa.large_binary())),
            ("files", pa.map_(pa.string(), pa.large_binary())),
        ]
    )
    frames = [[b"a", None, b""], None, [], [b"b" * 999]]
    files = [None, [("x", b"c"), ("y", None)], [("z", b"")], []]
    rows = pa.table([range(4), [0] * 4, frames, files], schema)
    writer.write("t", rows)
    assert_read(spelling.rows(rows), adbc, java)
    before = packs(folder)
    adbc.execute("UPDATE t SET n = 1")
    adbc.execute("CALL sys.compact('t')")
    assert packs(folder) == before
    assert_read(spelling.rows(rows.set_column(1, "n", [[1] * 4])), adbc, java)


@BOTH_WRITERS
def test_pypaimon_gets_descriptors_that_it_can_follow(writer, pypaimon):
    table = writer.fill(images())
    file_io = pypaimon.warehouse.table("t").file_io
    rows = [
        [*row, image and Blob.from_bytes(bytes.fromhex(image), file_io).to_data().hex()]
        for *row, image in pypaimon.read("t")
    ]
    spelling.assert_same_rows(rows, table.rows())


def test_pypaimon_writes_natively(adbc, pypaimon, java):
    table = images()
    adbc.create(table)
    for rows in table.commits:
        pypaimon.warehouse.write("t", rows, {"write.native.enabled": "true"})
    assert_read(table.rows(), adbc, java)
    adbc.execute("CALL sys.remove_orphan_files('t', now())")
    adbc.execute("CALL sys.compact('t')")
    assert_read(table.rows(), adbc, java)


def test_descriptor_fields_stay_apart_from_packs(adbc, java, folder):
    rows = adbc.fill(images()).rows()
    adbc.execute(
        "CREATE TABLE u (id BIGINT PRIMARY KEY, link BYTES COMMENT '__BLOB_DESCRIPTOR_FIELD', "
        "own BLOB) WITH ('bucket' = '1')"
    )
    for _ in range(2):
        adbc.execute("INSERT INTO u SELECT id, blob_descriptor(image), 'own' FROM t")
    adbc.execute("UPDATE u SET own = 'new' WHERE id = 1")
    adbc.execute("CALL sys.compact('u')")
    expected = [[i, image, (b"new" if i == 1 else b"own").hex()] for i, _, _, image in rows]
    assert_read(expected, adbc, java, name="u")
    assert sum(packs(folder.with_name("u")).values()) < 3 * 50 * 20
