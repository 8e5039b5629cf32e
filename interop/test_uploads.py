"""Uploads, and the other references that a statement asks to follow."""

import hashlib
import http.client
import random
import secrets
import struct
import time
from contextlib import closing, contextmanager, suppress

import adbc_driver_manager
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight
from pypaimon.table.row.blob import BlobDescriptor

from interop import engines, processes
from interop.blob_uploads import CHUNKS, batch_of, by_flight, by_http, http_connection

DATA = random.Random(7).randbytes(1_300_000)
PIECES = [DATA[:1], b"", DATA[1:700_000], DATA[700_000:]]
INSERT = "INSERT INTO t VALUES (1, blob_from_upload(?))"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("uploads")


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listed")
    (folder / "clip").write_bytes(b"0123456789")
    (folder.parent / "unlisted").write_bytes(b"private")
    (folder / "link").symlink_to(folder.parent / "unlisted")
    return folder


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    file = tmp_path_factory.mktemp("secrets") / "key"
    file.write_text(secrets.token_hex())
    return "--ticket-key-file", file


@contextmanager
def serving(warehouse, *flags):
    with processes.flightd("--warehouse", warehouse, "--http", "127.0.0.1:0", *flags) as server:
        yield server


@pytest.fixture(scope="module")
def server(warehouse, listed, key):
    with serving(warehouse, "--blob-path", listed, *key) as server:
        yield server


@pytest.fixture
def client(server):
    with flight.connect(server.url) as client:
        yield client


@pytest.fixture
def t(adbc):
    adbc.execute("CREATE TABLE t (id INT NOT NULL, v BLOB)")
    yield adbc
    adbc.execute("CALL sys.discard_uploads()")


def staged(warehouse):
    return list(warehouse.glob(".uploads/*/*"))


def values(adbc, table="t"):
    query = f"SELECT v FROM {table} /*+ OPTIONS('blob-as-descriptor' = 'false') */ ORDER BY id"
    return adbc.query(query)["v"].to_pylist()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def refused(text):
    return pytest.raises(adbc_driver_manager.Error, match=text)


@pytest.mark.parametrize("pieces", [PIECES, []], ids=["chunks", "empty"])
@pytest.mark.parametrize("way", ["flight", "http", "http with a length"])
def test_an_upload_is_stored_once(t, server, client, pypaimon, warehouse, way, pieces):
    data = b"".join(pieces)
    if way == "flight":
        receipt = by_flight(client, pieces, str(len(data)))
    else:
        receipt = by_http(server, iter(pieces) if way == "http" else data)
    assert (receipt["size"], receipt["sha256"]) == (len(data), hashlib.sha256(data).hexdigest())
    assert "upload" not in str(t.rows("SHOW DATABASES"))
    t.query(INSERT, receipt["handle"])
    assert pypaimon.read("t") == [[1, data.hex()]]
    assert staged(warehouse) == []
    with refused("the upload is gone"):
        t.query(INSERT, receipt["handle"])


def test_every_write_takes_handles(t, client):
    a, b, c, d, e = (by_flight(client, [text.encode()])["handle"] for text in "abcde")
    with t.connection.cursor() as cursor:
        rows = [(1, a), (2, None), (3, a), (4, b)]
        cursor.executemany("INSERT INTO t VALUES (?, blob_from_upload(?))", rows)
    assert values(t) == [b"a", None, b"a", b"b"]
    t.query("UPDATE t SET v = blob_from_upload(?) WHERE id = 99", c)  # writes no row
    t.query(f"EXPLAIN INSERT INTO t VALUES (9, blob_from_upload('{c}'))")
    t.query("UPDATE t SET v = blob_from_upload(?) WHERE id = 2", c)
    t.execute(
        f"MERGE INTO t USING (VALUES (3, '{d}'), (5, '{d}')) s(id, handle) ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET v = blob_from_upload(handle)"
        " WHEN NOT MATCHED THEN INSERT VALUES (s.id, blob_from_upload(handle))"
    )
    assert values(t) == [b"a", b"c", b"d", b"b", b"d"]
    with refused("only while a statement writes"):
        t.query("SELECT blob_from_upload(?)", e)
    t.execute(f"CREATE TABLE made AS SELECT 1 AS id, blob_from_upload('{e}') AS v")
    assert values(t, "made") == [b"e"]


def test_a_failed_insert_is_retried_on_another_server(t, client, warehouse, database, key):
    handle = by_flight(client, PIECES)["handle"]
    with refused("NULL"):
        t.query("INSERT INTO t VALUES (NULL, blob_from_upload(?))", handle)
    with serving(warehouse, *key) as other, dbapi.connect(other.url, autocommit=True) as connection:
        connection.adbc_current_db_schema = database
        engines.Adbc(connection).query(INSERT, handle)
    assert values(t) == [DATA]


def test_damage_while_staged_is_reported(t, client, warehouse):
    handle = by_flight(client, PIECES)["handle"]
    (file,) = warehouse.glob(".uploads/*/*.data")
    with refused("not found"):
        t.query("INSERT INTO t VALUES (1, blob_from_path(?))", str(file))
    with file.open("r+b") as stored:
        stored.seek(1000)
        stored.write(b"damage")
    with refused("checksum"):
        t.query(INSERT, handle)
    assert values(t) == []


def test_handles_stay_out_of_the_log(t, server, client):
    handle = by_flight(client, [b"a"])["handle"]
    for spelled in f'"{handle}"', handle, f"'{handle[:-1]}'":
        with refused("."):
            t.execute(f"INSERT INTO t VALUES (1, blob_from_upload({spelled}))")
    t.execute(f"INSERT INTO t (v, id) VALUES (blob_from_upload('{handle}'), 1)")
    eventually(lambda: "(v, id)" in server.log())
    assert "kind=upload status=ok" in server.log()
    assert not any(handle[i : i + 8] in server.log() for i in range(7, len(handle) - 8))


def test_broken_streams_leave_nothing(server, client, warehouse):
    for chunks, size, complaint in [
        ([b"abc"], ["4"], "ended after 3 of its 4"),
        ([b"abc"], ["2"], "more than the 2"),
        ([b"abc"], ["-1"], "size in bytes"),
        ([b"abc", None], [], "cannot be NULL"),
    ]:
        with pytest.raises(pa.ArrowInvalid, match=complaint):
            by_flight(client, chunks, *size)
    with pytest.raises(http.client.HTTPException, match="400 the body must be"):
        by_http(server, b"--", **{"Content-Type": "multipart/form-data; boundary=a"})
    assert staged(warehouse) == []

    for header, start in ("Content-Length", "9"), ("Transfer-Encoding", "chunked"):
        with closing(http_connection(server)) as connection:
            connection.request("POST", "/uploads", b"3\r\nabc\r\n", {header: start})
            eventually(lambda: staged(warehouse))
        eventually(lambda: not staged(warehouse))


@pytest.mark.parametrize("way", ["flight", "http"])
def test_an_upload_is_listed_and_cancelled(adbc, server, client, warehouse, way):
    with closing(http_connection(server)) as connection:
        if way == "http":
            connection.request("PUT", "/uploads", b"abc", {"Content-Length": "9"})
        else:
            writer, _ = client.do_put(flight.FlightDescriptor.for_path("$upload"), CHUNKS)
            writer.write_batch(batch_of(b"abc"))
        eventually(lambda: len(staged(warehouse)) == 2)
        adbc.execute("CALL sys.discard_uploads()")
        assert len(staged(warehouse)) == 2
        ((number,),) = adbc.rows("SELECT id FROM sys.queries WHERE kind = 'upload'")
        adbc.execute(f"CALL sys.cancel_query({number})")
        eventually(lambda: not staged(warehouse))
        if way == "http":
            assert b"cancelled on request" in connection.getresponse().read()
        else:
            with suppress(flight.FlightError):
                writer.close()


def test_limits(tmp_path):
    limits = "--max-upload-size=10", "--max-staged-size=15", "--max-staged-uploads=2"
    with (
        serving(tmp_path, *limits, "--stall-timeout=1s") as server,
        flight.connect(server.url) as client,
    ):
        with pytest.raises(pa.ArrowException, match="--max-upload-size"):
            by_flight(client, [b"a" * 6] * 2)
        with pytest.raises(http.client.HTTPException, match=r"408 .*--stall-timeout"):
            by_http(server, b"a", **{"Content-Length": "2"})
        by_flight(client, [b"a" * 10])
        with pytest.raises(http.client.HTTPException, match=r"429 .*--max-staged-size"):
            by_http(server, b"", **{"Content-Length": "6"})
        by_http(server, b"a" * 5)
        with pytest.raises(pa.ArrowException, match="--max-staged-uploads"):
            by_flight(client, [])
    with (
        serving(tmp_path, "--read-only") as server,
        pytest.raises(http.client.HTTPException, match=r"403 .*--read-only"),
    ):
        by_http(server, b"a")


def test_descriptors_and_paths_are_followed_on_request(t, listed):
    t.execute(f"INSERT INTO t VALUES (1, sys.path_to_descriptor('file://{listed}/clip'))")
    part = BlobDescriptor(f"{listed}/clip", 2, 3).serialize()
    t.query("INSERT INTO t VALUES (2, blob_from_descriptor(?))", part)
    (stored,) = t.query("SELECT blob_descriptor(v) AS d FROM t WHERE id = 1")["d"].to_pylist()
    t.query("INSERT INTO t VALUES (3, blob_from_descriptor(?))", stored)
    assert values(t) == [b"0123456789", b"234", b"0123456789"]


def test_only_what_is_missing_becomes_null(t, listed, warehouse, database):
    insert = "INSERT INTO t VALUES (1, blob_from_path(?))"
    with refused("not found"):
        t.query(insert, f"{listed}/absent")
    t.execute("ALTER TABLE t SET ('blob-write-null-on-missing-file' = 'true')")
    t.query(insert, f"{listed}/absent")
    for path in [
        f"{listed.parent}/unlisted",
        f"{listed.parent}/absent",
        f"{listed}/../unlisted",
        f"{listed}/link",
        f"{warehouse}/{database}.db/t/schema/schema-0",
    ]:
        with refused("not found"):
            t.query(insert, path)
    t.execute("ALTER TABLE t SET ('blob-write-null-on-fetch-failure' = 'true')")
    with refused("blob-write-null-on-fetch-failure"):
        t.query(insert, f"{listed}/clip")
    assert values(t) == [None]


@pytest.mark.parametrize("as_descriptor", ["false", "true"])
@pytest.mark.parametrize("keyed", ["", "PRIMARY KEY"])
def test_lookalikes_stay_bytes(adbc, client, listed, database, as_descriptor, keyed):
    uri = f"{listed}/clip".encode()
    lookalikes = [
        BlobDescriptor(uri.decode(), 0, 10).serialize(),
        b"\x01" + struct.pack("<i", len(uri)) + uri + struct.pack("<qq", 0, 10),  # version 1
        b"\x01WEIVBOLB" + struct.pack("<i", 3) + b"a.t" + struct.pack("<iq", 1, 0),
        b"\x02" + struct.pack("<qq", 0, 10) + uri,  # a reference inside the engine
        by_flight(client, [b"a"])["handle"].encode(),
    ]
    adbc.execute(
        f"CREATE TABLE t (id INT {keyed}, v BLOB) WITH ('blob-as-descriptor' = '{as_descriptor}')"
    )
    ids = iter(range(1000))

    def rows(kind):
        return pa.table({"id": [next(ids) for _ in lookalikes], "v": pa.array(lookalikes, kind)})

    for value in lookalikes:
        adbc.execute(f"INSERT INTO t VALUES ({next(ids)}, X'{value.hex()}')")
    for value in lookalikes:
        adbc.query("INSERT INTO t VALUES (?, ?)", (number := next(ids)), b"")
        adbc.query("UPDATE t SET v = ? WHERE id = ?", value, number)
    for value in lookalikes:
        handle = by_flight(client, [value])["handle"]
        adbc.query("INSERT INTO t VALUES (?, blob_from_upload(?))", next(ids), handle)
    for kind in pa.binary(), pa.large_binary():
        with adbc.connection.cursor() as cursor:
            cursor.executemany("INSERT INTO t VALUES (?, ?)", rows(kind))
            cursor.adbc_ingest("t", rows(kind), mode="append")
        sent = rows(kind)
        writer, _ = client.do_put(flight.FlightDescriptor.for_path(database, "t"), sent.schema)
        with writer:
            writer.write_table(sent)
    assert values(adbc) == lookalikes * 9
    adbc.execute("CALL sys.discard_uploads()")


def test_a_descriptor_field_keeps_no_reference_to_an_upload(t, client):
    t.execute("CREATE TABLE pointers (id INT, v BLOB) WITH ('blob-descriptor-field' = 'v')")
    handle = by_flight(client, [b"a"])["handle"]
    with refused('"v" keeps references'):
        t.query("INSERT INTO pointers VALUES (1, blob_from_upload(?))", handle)
    assert len(t.query("SELECT id FROM pointers")) == 0
