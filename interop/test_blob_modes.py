"""Collections of BLOBs, descriptor fields and views, written and read by every engine."""

import datetime
import decimal

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pypaimon.table.row.blob import Blob, BlobDescriptor, BlobViewStruct

from interop import model, spelling

BLOB = pa.large_binary()
ENGINES = ["pypaimon", "java", "adbc"]
EVERY_WRITER = pytest.mark.parametrize("writer", ENGINES, indirect=True)
AS_DESCRIPTORS = "/*+ OPTIONS('blob-as-descriptor' = 'true') */"
PAYLOADS = [b"first", None, b"", bytes(range(256)) * 5]
KEYS = {
    pa.bool_(): [True, False],
    pa.int8(): [-128, 127],
    pa.int16(): [-2, 300],
    pa.int32(): [-(2**31), 1],
    pa.int64(): [2**63 - 1, -1],
    pa.decimal128(10, 2): [decimal.Decimal("-1.25"), decimal.Decimal("0.00")],
    pa.decimal128(30, 0): [decimal.Decimal(n) for n in (0, 128, -129, -(10**27))],
    pa.date32(): [datetime.date(1969, 12, 31), datetime.date(2024, 2, 29)],
    pa.time32("ms"): [datetime.time(0), datetime.time(23, 59, 59, 999_000)],
    pa.string(): ["", "ключ", "k" * 400, "z"],
    pa.binary(): [b"", b"\x00\xff"],
}


def collections():
    columns = {
        "id": pa.array(range(4), pa.int64()),
        "pages": pa.array([PAYLOADS, None, [], [None]], pa.list_(BLOB)),
    }
    for n, (kind, keys) in enumerate(KEYS.items()):
        pairs = list(zip(keys, PAYLOADS, strict=False))
        columns[f"m{n}"] = pa.array([pairs, [], None, pairs[1:2]], pa.map_(kind, BLOB))
    rows = pa.table(columns)
    options = {**model.BLOB_OPTIONS, "blob.target-file-size": "1 kb"}
    return model.Table("t", rows.schema, [rows], options=options)


def ingest(adbc, rows, mode="create", **options):
    with adbc.connection.cursor() as cursor:
        header = "adbc.flight.sql.rpc.call_header.ingest."
        cursor.adbc_statement.set_options(**{header + k: v for k, v in options.items()})
        cursor.adbc_ingest("t", rows, mode)


def assert_same_collections(rows, expected):
    """Java leaves the pairs of a map, in the columns after the second, in stored order."""

    def ordered(rows):
        return [[*row[:2], *(m and sorted(m, key=str) for m in row[2:])] for row in rows]

    spelling.assert_same_rows(ordered(rows), ordered(expected))


def column_types(adbc):
    return [row[1] for row in adbc.rows("DESCRIBE t")]


@EVERY_WRITER
def test_collections(writer, adbc, pypaimon, java):
    table = writer.fill(collections())
    for reader in [adbc, pypaimon, java] if writer is adbc else [adbc]:
        assert_same_collections(reader.read("t"), table.rows())
    assert len(list(pypaimon.warehouse.folder.glob("t/*/*.blob"))) > len(KEYS) + 1

    io = pypaimon.warehouse.table("t").file_io
    row = adbc.query(f"SELECT pages, m9 FROM t {AS_DESCRIPTORS} WHERE id = 0").to_pylist()[0]
    for descriptors in (row["pages"], [dict(row["m9"])[key] for key in KEYS[pa.string()]]):
        assert all(BlobDescriptor.is_blob_descriptor(d) for d in descriptors if d is not None)
        assert [d and Blob.from_bytes(d, io).to_data() for d in descriptors] == PAYLOADS


def test_damage_to_a_collection_is_reported(adbc, pypaimon):
    adbc.execute("CREATE TABLE t (id INT, m MAP<STRING, BLOB>)")
    adbc.execute("INSERT INTO t VALUES (1, map('key', 'payload', 'other', 'more'))")
    assert adbc.rows("SELECT [m['key'], m['other']] FROM t") == [
        [[b"payload".hex(), b"more".hex()]]
    ]
    (file,) = pypaimon.warehouse.folder.glob("t/*/*.blob")
    sound = file.read_bytes()
    for at in range(4, len(sound) - 6):
        file.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        for sql in ("SELECT m FROM t", "CREATE TABLE copied AS SELECT * FROM t"):
            with pytest.raises(dbapi.Error, match=r"checksum|damaged"):
                adbc.query(sql)


@EVERY_WRITER
@pytest.mark.parametrize("option", ["blob-descriptor-field", "blob-view-field"])
def test_pointer_fields(writer, option, adbc, pypaimon, java, database):
    schema = pa.schema([model.ID, ("image", BLOB)])
    rows = pa.table([range(4), PAYLOADS], schema=schema)
    writer.fill(model.Table("source", schema, [rows], options=model.BLOB_OPTIONS))
    if option == "blob-view-field":
        pointers = [BlobViewStruct(f"{database}.source", 1, n).serialize() for n in range(4)]
        made = adbc.query("SELECT blob_view('source', 'image', id) FROM source ORDER BY id")
        assert made[0].to_pylist() == pointers
        as_stored = "/*+ OPTIONS('blob-view.resolve.enabled' = 'false') */"
    else:
        pointers = adbc.query(f"SELECT image FROM source {AS_DESCRIPTORS} ORDER BY id")[0]
        pointers, as_stored = pointers.to_pylist(), AS_DESCRIPTORS
    stored = pa.table([range(4), pointers], schema=schema)
    writer.create(model.Table("t", schema, [], options={**model.BLOB_OPTIONS, option: "image"}))
    if writer is java:
        java.call(
            "write", "t", rows=[[n, p and {"pointer": p.hex()}] for n, p in enumerate(pointers)]
        )
    else:
        writer.write("t", stored)

    assert not list(pypaimon.warehouse.folder.glob("t/*/*.blob"))
    spelling.assert_same_rows(adbc.rows(f"SELECT * FROM t {as_stored}"), spelling.rows(stored))
    for reader in [adbc, pypaimon, java] if writer is adbc else [adbc]:
        spelling.assert_same_rows(reader.read("t"), spelling.rows(rows))


def test_a_stored_descriptor_cannot_name_any_file(adbc, pypaimon, tmp_path):
    (tmp_path / "private").write_bytes(b"private")
    descriptor = BlobDescriptor(str(tmp_path / "private"), 0, 7).serialize()
    schema = pa.schema([model.ID, ("image", BLOB)])
    rows = pa.table([[1], [descriptor]], schema=schema)
    options = {**model.BLOB_OPTIONS, "blob-descriptor-field": "image"}
    pypaimon.fill(model.Table("t", schema, [rows], options=options))
    assert adbc.query("SELECT blob_descriptor(image) FROM t")[0].to_pylist() == [descriptor]
    for attempt in (
        lambda: adbc.read("t"),
        lambda: adbc.write("t", rows),
        lambda: ingest(adbc, rows, "append"),
    ):
        with pytest.raises(dbapi.Error, match="--blob-path"):
            attempt()


def test_directives_survive_show_create_table(adbc, java):
    adbc.execute(
        "CREATE TABLE t (id INT, a ARRAY<BYTES> COMMENT '__BLOB_FIELD; pages',"
        " d BYTES COMMENT '__BLOB_DESCRIPTOR_FIELD')"
    )
    adbc.execute("ALTER TABLE t ADD v BYTES COMMENT '__BLOB_VIEW_FIELD; a view'")
    adbc.execute("INSERT INTO t (id, a) VALUES (1, ['x'])")
    assert java.read("t") == [[1, [b"x".hex()], None, None]]
    ((text,),) = adbc.rows("SHOW CREATE TABLE t")
    assert "'blob-view-field' = 'v'" in text
    adbc.execute("DROP TABLE t")
    adbc.execute(text)
    assert adbc.rows("SHOW CREATE TABLE t") == [[text]]


@pytest.mark.parametrize(
    ("options", "leaf"),
    [
        ({}, "BLOB"),
        ({"primary-key": "id"}, "BLOB"),
        ({"large-binary-as-blob": "false"}, "BYTES"),
        ({"bucket": "2", "bucket-key": "id"}, "BYTES"),
    ],
)
def test_ingest_of_collections(adbc, java, options, leaf):
    rows = collections().commits[0].select(["id", "pages", "m9"])
    ingest(adbc, rows, **options)
    assert column_types(adbc)[1:] == [f"ARRAY<{leaf}>", f"MAP<STRING, {leaf}>"]
    for reader in (adbc, java):
        assert_same_collections(reader.read("t"), spelling.rows(rows))
