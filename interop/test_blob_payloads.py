"""Payloads inline: their limits, their checksums, and the functions that read them."""

import hashlib
import random
from pathlib import Path

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight
from pypaimon.table.row.blob import Blob, BlobDescriptor

from interop import model

SCHEMA = pa.schema([model.ID, ("image", pa.large_binary())])
MIB = 1 << 20


def fill(pypaimon, payloads):
    rows = pa.table([range(len(payloads)), payloads], schema=SCHEMA)
    pypaimon.fill(model.Table("blobs", SCHEMA, [rows], options=model.BLOB_OPTIONS))


def test_default_adbc_reads_2000_blobs_of_1_mib(pypaimon, server, database):
    """Each of 50 stored values comes 40 times, which spares the disk 2 GB."""
    payloads = [random.Random(i).randbytes(MIB) for i in range(50)]
    fill(pypaimon, payloads)
    seen = set()
    with dbapi.connect(server.url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT range, id, image FROM {database}.blobs, range(40)")
        for batch in cursor.fetch_record_batch():
            for turn, i, image in zip(*batch.to_pydict().values(), strict=True):
                same = image == payloads[i]
                assert same, i
                seen.add((turn, i))
    assert len(seen) == 2000


def test_every_flipped_bit_is_reported(pypaimon, adbc, server):
    rng = random.Random(1)
    sizes = [1, 2, 100, 5000, 100_000] * 19 + [600_000, MIB, MIB + 1, 3 * MIB, 5 * MIB]
    payloads = [rng.randbytes(size) for size in sizes]
    fill(pypaimon, [*payloads, b"whole"])
    descriptors = adbc.query("SELECT blob_descriptor(image) FROM blobs ORDER BY id")[0].to_pylist()
    for descriptor in map(BlobDescriptor.deserialize, descriptors[:100]):
        with Path(descriptor.uri.removeprefix("file:")).open("r+b") as file:
            at = file.seek(descriptor.offset + rng.randrange(descriptor.length))
            [byte] = file.read(1)
            file.seek(at)
            file.write(bytes([byte ^ 1 << rng.randrange(8)]))
    with flight.connect(server.url) as client:
        for i, descriptor in enumerate(descriptors[:100]):
            for value in ("image", "sha256(image)"):
                with pytest.raises(Exception, match="fails its checksum"):
                    adbc.query(f"SELECT {value} FROM blobs WHERE id = {i}")
            for ticket in (descriptor, b"BLOBS" + descriptors[100] + descriptor):
                with pytest.raises(Exception, match="fails its checksum"):
                    client.do_get(flight.Ticket(ticket)).read_all()
    assert adbc.query("SELECT image FROM blobs WHERE id = 100")[0].to_pylist() == [b"whole"]


def test_a_blob_above_the_drivers_limit(pypaimon, adbc, server, database):
    fits, large = bytes(16 * MIB - 1000), random.Random(1).randbytes(17 * MIB)
    fill(pypaimon, [fits, bytes(16 * MIB), large])
    select = f"SELECT image FROM {database}.blobs WHERE id = "
    assert len(adbc.query(select + "0")[0][0].as_py()) == len(fits)
    for i in "12":
        with pytest.raises(Exception, match=r"message of 16 MiB.*blob_descriptor.*DoGet"):
            adbc.query(select + i)

    limit = {"adbc.flight.sql.client_option.with_max_msg_size": str(32 * MIB)}
    with dbapi.connect(server.url, db_kwargs=limit, autocommit=True) as roomy:
        roomy.execute(f"SET 'max-message-bytes' = '{32 * MIB}'").close()
        with roomy.execute(select + "2") as rows:
            answers = [rows.fetchone()[0]]
    with flight.connect(server.url) as client:
        [endpoint] = client.get_flight_info(
            flight.FlightDescriptor.for_command(select + "2")
        ).endpoints
        answers.append(client.do_get(endpoint.ticket).read_all()[0][0].as_py())
    assert [answer == large for answer in answers] == [True, True]


def test_functions_agree_with_pypaimon_and_hashlib(pypaimon, adbc):
    payloads = [b"\x89PNG and more", b"", None, random.Random(1).randbytes(5 * MIB)]
    fill(pypaimon, payloads)
    file_io = pypaimon.warehouse.table("blobs").file_io
    adbc.execute("SET 'blob-as-descriptor' = 'true'")
    rows = adbc.query("""
        SELECT image, substring(image, 2, 3) part, hex(substring(image, 1, 2)) head,
            sha256(image) sha, md5(image) md, blob_uri(image) uri, blob_offset(image) start,
            blob_length(blob_descriptor(image)) size
        FROM blobs ORDER BY id""").to_pylist()
    assert set(rows.pop(2).values()) == {None}
    for row, payload in zip(rows, [p for p in payloads if p is not None], strict=True):
        assert Blob.from_bytes(row["part"], file_io).to_data() == payload[1:4]
        assert row["head"] == payload[:2].hex().upper()
        assert row["sha"] == hashlib.sha256(payload).hexdigest()
        assert row["md"] == hashlib.md5(payload).hexdigest()
        assert row["size"] == len(payload)
        assert row["image"] == BlobDescriptor(row["uri"], row["start"], row["size"]).serialize()
    with pytest.raises(Exception, match="has no descriptor; CAST it to BYTES"):
        adbc.query("SELECT coalesce(image, X'00') FROM blobs")
