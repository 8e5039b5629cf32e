"""Blobs go through the server in bounded memory. STRESS=full makes the large one 5 GiB."""

import hashlib
import itertools
import os
import random
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from interop import engines, processes
from interop.blob_uploads import by_flight, by_http

MIB = 1 << 20
MOST_RESIDENT = 256 * MIB
# Even the small form is more than the server may hold.
SIZE = (5120 if os.environ.get("STRESS") == "full" else 300) * MIB


@pytest.fixture
def server(tmp_path):
    """Has default flags, and a warehouse that is deleted at once."""
    with processes.flightd("--warehouse", tmp_path, "--http", "127.0.0.1:0") as server:
        yield server
    shutil.rmtree(tmp_path)


@pytest.fixture
def adbc(server):
    with dbapi.connect(server.url, autocommit=True) as connection:
        engine = engines.Adbc(connection)
        engine.execute("CREATE TABLE t (id BIGINT, v BLOB)")
        yield engine


def check_peak(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    peak = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024
    print(f"{SIZE // MIB} MiB of blobs; the server's peak was {peak / MIB:.0f} MiB")
    assert peak < MOST_RESIDENT


def pieces(size, digest):
    """Yields SIZE bytes or a little less, in pieces that all differ."""
    noise = random.Random(size).randbytes(size - 8)
    for number in range(SIZE // size):
        piece = number.to_bytes(8) + noise
        digest.update(piece)
        yield piece


def download(client, ticket):
    digest = hashlib.sha256()
    for chunk in client.do_get(flight.Ticket(ticket)):
        for value in chunk.data["data"]:
            digest.update(value.as_buffer())
    return digest.hexdigest()


def descriptors(adbc, table):
    return adbc.query(f"SELECT blob_descriptor(v) AS d FROM {table} ORDER BY id")["d"].to_pylist()


@pytest.mark.parametrize("way", ["flight", "http"])
def test_a_large_blob_goes_up_and_comes_down(server, adbc, way):
    sent = hashlib.sha256()
    with flight.connect(server.url) as client:
        chunks = pieces(MIB, sent)
        receipt = by_flight(client, chunks) if way == "flight" else by_http(server, chunks)
        assert (receipt["size"], receipt["sha256"]) == (SIZE, sent.hexdigest())
        adbc.query("INSERT INTO t VALUES (1, blob_from_upload(?))", receipt["handle"])
        assert download(client, *descriptors(adbc, "t")) == sent.hexdigest()
    check_peak(server)


def test_many_blobs_are_ingested_and_copied(server, adbc):
    sent, schema = hashlib.sha256(), pa.schema([("id", pa.int64()), ("v", pa.large_binary())])
    images = enumerate(pieces(100_000, sent))
    with flight.connect(server.url) as client:
        writer, _ = client.do_put(flight.FlightDescriptor.for_path("t"), schema)
        with writer:
            while rows := list(itertools.islice(images, 40)):
                writer.write_batch(pa.record_batch(list(zip(*rows, strict=True)), schema=schema))
        adbc.execute("CREATE TABLE copied LIKE t")
        adbc.execute("INSERT INTO copied SELECT * FROM t")
        ticket = b"".join([b"BLOBS", *descriptors(adbc, "copied")])
        assert download(client, ticket) == sent.hexdigest()
    check_peak(server)
