"""What the blob examples of pypaimon's manual do, on tables that flightd shares with it.

Left out are the examples that need Daft, Ray or an object store, none of which is installed.
"""

import io

import pyarrow as pa
import pytest
from pypaimon import multimodal
from pypaimon.table.row.blob import Blob

from interop import model

SCHEMA = pa.schema(
    [("id", pa.int32()), ("name", pa.string())]
    + [(column, pa.large_binary()) for column in ("image", "audio")]
)
IMAGES = [bytes(range(256)) * 40, None, b"", b"dog"]
AUDIO = [b"meow", b"blub", None, b"woof"]
ROWS = pa.table([range(4), ["cat", "fish", "ant", "dog"], IMAGES, AUDIO], schema=SCHEMA)
TABLE = model.Table("t", SCHEMA, [ROWS], options=model.BLOB_OPTIONS)


@pytest.fixture
def ours(adbc, pypaimon):
    """pypaimon's handle of a table that flightd made and filled."""
    with adbc.connection.cursor() as cursor:
        cursor.adbc_ingest("t", ROWS)
    return pypaimon.warehouse.table("t")


@pytest.fixture
def connection(warehouse, database):
    return multimodal.connect(database=database, options={"warehouse": str(warehouse)})


def reading(table):
    builder = table.new_read_builder()
    return builder.new_read(), builder.new_scan().plan().splits()


def assert_images(adbc, pypaimon, expected):
    """flightd gives them inline, and descriptors of them."""
    file_io = pypaimon.warehouse.table("t").file_io
    adbc.execute("SET 'blob-as-descriptor' = 'false'")  # the multimodal API stores 'true'
    result = adbc.query("SELECT name, image, blob_descriptor(image) AS d FROM t").to_pylist()
    assert len(result) == len(expected)
    assert {row["name"]: row["image"] for row in result} == expected
    for row in result:
        assert (row["d"] and Blob.from_bytes(row["d"], file_io).to_data()) == row["image"]


@pytest.mark.parametrize("creator", ["pypaimon", "adbc"])
def test_creating_and_writing(creator, adbc, pypaimon, request):
    request.getfixturevalue(creator).create(TABLE)
    pypaimon.write("t", ROWS)
    assert_images(adbc, pypaimon, dict(zip(ROWS["name"].to_pylist(), IMAGES, strict=True)))


def test_reading_batches(ours):
    read, splits = reading(ours)
    batches = read.to_arrow_batch_reader(splits, blob_parallelism=16)
    assert [image.as_py() for batch in batches for image in batch["image"]] == IMAGES
    assert read.to_arrow(splits, blob_parallelism=16)["audio"].to_pylist() == AUDIO


def test_reading_rows(ours):
    read, splits = reading(ours)
    blobs = (row.get_blob(2) for row in read.to_iterator(splits))
    assert [None if blob is None else blob.to_data() for blob in blobs] == IMAGES


def test_streaming_and_descriptors(ours):
    table = ours.copy({"blob-as-descriptor": "true"})
    read, splits = reading(table)
    for row, image in zip(read.to_iterator(splits), IMAGES, strict=True):
        if image is None:
            assert row.get_blob(2) is None
            continue
        with row.get_blob(2).new_input_stream() as stream:
            assert stream.read(4096) == image[:4096]
    descriptors = read.to_arrow(splits)["image"].to_pylist()
    assert [d and Blob.from_bytes(d, table.file_io).to_data() for d in descriptors] == IMAGES


def test_multimodal_reads(adbc, connection):
    adbc.fill(TABLE)
    docs = connection.get_table("t")
    scalars, blobs = docs.scan().where("name = 'cat'").read_blobs("image", parallelism=4)
    assert (scalars["id"].to_pylist(), blobs["image"]) == ([0], IMAGES[:1])
    _, blobs = docs.scan().where("name IN ('fish', 'dog')").read_blobs(["image", "audio"])
    assert blobs == {"image": IMAGES[1::2], "audio": AUDIO[1::2]}
    batches = docs.scan().where("id > 0").stream_blobs("image")
    assert [image for _, blobs in batches for image in blobs["image"]] == IMAGES[1:]


@pytest.mark.parametrize("creator", ["pypaimon", "adbc"])
def test_object_store(creator, adbc, pypaimon, connection):
    if creator == "pypaimon":
        connection.create_table("t", schema=SCHEMA).add(ROWS)
    else:
        adbc.execute(
            "CREATE TABLE t (id INT, name STRING, image BLOB, audio BLOB)"
            " WITH ('deletion-vectors.enabled' = 'true')"
        )
        adbc.write("t", ROWS)
    store = connection.get_table("t").blobs(column="image", key_column="name")
    with store.get_object("cat", range="bytes=3-9").open() as stream:
        assert stream.read() == IMAGES[0][3:10]
    assert store.head_object("dog").size == 3
    assert [found.key for found in store.list_objects(prefix="d")] == ["dog"]

    store.put_object("owl", body=io.BytesIO(b"hoot"), columns={"id": 4})
    store.put_objects([{"key": "dog", "body": b"puppy", "columns": {"id": 5}}])
    store.update_object_columns("cat", {"id": 6})
    store.delete_objects(["fish", "ant"])
    assert_images(adbc, pypaimon, {"cat": IMAGES[0], "dog": b"puppy", "owl": b"hoot"})
    assert adbc.rows("SELECT id FROM t ORDER BY id") == [[4], [5], [6]]


def test_objects_by_reference(adbc, pypaimon, connection):
    adbc.execute("CREATE TABLE source (id INT, image BLOB)")
    adbc.execute("INSERT INTO source VALUES (1, 'a whole film')")
    (file,) = pypaimon.warehouse.folder.glob("source/*/*.blob")
    connection.create_table("t", schema=SCHEMA, options={"blob-descriptor-field": "image"})
    store = connection.get_table("t").blobs(column="image", key_column="name")
    store.put_object("trailer", uri=str(file), offset=6, length=5)
    assert_images(adbc, pypaimon, {"trailer": b"whole"})
