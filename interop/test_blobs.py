"""BLOB columns come as bytes, or as descriptors that pypaimon can follow."""

import dataclasses

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pypaimon.table.row.blob import Blob, BlobDescriptor

from interop import engines, model, spelling

BLOBS = model.blobs()
IMAGES = pa.concat_tables(BLOBS.commits)["image"].to_pylist()
EVERY_WRITER = pytest.mark.parametrize("writer", ["pypaimon", "java", "adbc"], indirect=True)


def images(adbc, source="blobs"):
    return adbc.query(f"SELECT image FROM {source} ORDER BY id")["image"].to_pylist()


def follow(pypaimon, descriptors):
    file_io = pypaimon.warehouse.table("blobs").file_io
    assert all(BlobDescriptor.is_blob_descriptor(d) for d in descriptors if d is not None)
    return [d and Blob.from_bytes(d, file_io).to_data() for d in descriptors]


@EVERY_WRITER
def test_descriptors_by_hint(writer, adbc, pypaimon):
    writer.fill(BLOBS)
    descriptors = images(adbc, "blobs /*+ OPTIONS('blob-as-descriptor' = 'true') */")
    assert follow(pypaimon, descriptors) == IMAGES
    assert images(adbc) == IMAGES


@EVERY_WRITER
def test_descriptors_by_table_option(writer, adbc, pypaimon):
    options = {**BLOBS.options, "blob-as-descriptor": "true"}
    writer.fill(dataclasses.replace(BLOBS, options=options))
    assert follow(pypaimon, images(adbc)) == IMAGES
    assert images(adbc, "blobs /*+ OPTIONS('blob-as-descriptor' = 'false') */") == IMAGES


def test_descriptors_by_set_stay_in_their_session(pypaimon, adbc, server, database):
    pypaimon.fill(BLOBS)
    adbc.execute("SET 'blob-as-descriptor' = 'true'")
    assert follow(pypaimon, images(adbc)) == IMAGES
    with dbapi.connect(server.url, autocommit=True) as other:
        assert images(engines.Adbc(other), f"{database}.blobs") == IMAGES


def test_a_copy_holds_payloads_even_in_descriptor_mode(adbc, pypaimon):
    adbc.fill(BLOBS)
    adbc.create(dataclasses.replace(BLOBS, name="copied"))
    adbc.execute("SET 'blob-as-descriptor' = 'true'")
    adbc.execute("INSERT INTO copied SELECT * FROM blobs")
    spelling.assert_same_rows(pypaimon.read("copied"), BLOBS.rows())


@EVERY_WRITER
def test_filters_keep_blobs_with_their_rows(writer, adbc):
    writer.fill(BLOBS)
    rows = adbc.rows("SELECT * FROM blobs WHERE id % 3 = 1 AND id > 20 AND label IS NOT NULL")
    expected = [
        row for row in BLOBS.rows() if row[0] % 3 == 1 and row[0] > 20 and row[2] is not None
    ]
    spelling.assert_same_rows(rows, expected)


def test_bytes_that_look_like_a_descriptor_stay_bytes(adbc, java, tmp_path):
    outside = tmp_path / "outside"
    outside.write_bytes(b"not a part of the table")
    payload = BlobDescriptor(str(outside), 0, 10).serialize()
    adbc.create(BLOBS)
    adbc.query("INSERT INTO blobs (id, image) VALUES (1, ?)", payload)
    assert images(adbc) == [payload]
    assert java.read("blobs") == [[1, payload.hex(), None, None]]


def test_blobs_beyond_one_message_arrive_with_default_limits(pypaimon, adbc):
    payloads = [bytes([i]) * 3_000_000 for i in range(12)]
    schema = pa.schema([model.ID, ("image", pa.large_binary())])
    rows = pa.table([range(len(payloads)), payloads], schema=schema)
    pypaimon.fill(model.Table("blobs", schema, [rows], options=model.BLOB_OPTIONS))
    assert [image == payload for image, payload in zip(images(adbc), payloads, strict=True)] == [
        True
    ] * 12
