"""Blobs by their descriptors and URLs. pypaimon and Java write the tables and the descriptors."""

import http.client
import random
import subprocess
import time
from contextlib import closing
from urllib.parse import urlsplit

import pyarrow as pa
import pytest
from pyarrow import flight
from pypaimon.table.row.blob import BlobDescriptor

from interop import model, processes, toolchain

MIB = 1 << 20
RNG = random.Random(7)
PNG = b"\x89PNG\r\n\x1a\n" + RNG.randbytes(100)
SCRIPT = b"<script>document.title = 'ran'</script>"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg">' + SCRIPT + b"</svg>"
MP4 = b"\0\0\0\x10ftypisom\0\0\0\0" + RNG.randbytes(3 * MIB)
SIZES = [0, 1, MIB - 1, MIB, MIB + 1, 0, 9 * MIB + 5, *(RNG.randrange(200_000) for _ in range(30))]
VALUES = [PNG, SCRIPT, SVG, MP4, *map(RNG.randbytes, SIZES)]
LARGE = max(range(len(VALUES)), key=lambda i: len(VALUES[i]))


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    return tmp_path_factory.mktemp("listed"), tmp_path_factory.mktemp("external")


@pytest.fixture(scope="module")
def server(warehouse, places):
    flags = "--http", "127.0.0.1:0", "--blob-path", places[0], "--allow-path", places[1]
    with processes.flightd("--warehouse", warehouse, *flags) as server:
        yield server


@pytest.fixture
def client(server):
    with flight.connect(server.url) as client:
        yield client


def table(values=VALUES, **options):
    rows = pa.table(
        {"id": range(len(values)), "v": values},
        pa.schema([model.ID, ("v", pa.large_binary())]),
    )
    options = {**model.BLOB_OPTIONS, "blob.target-file-size": "2 mb", **options}
    return model.Table("t", rows.schema, [rows], options=options)


def column(adbc, expression, source="t"):
    return adbc.query(f"SELECT {expression} AS x FROM {source} ORDER BY id")["x"].to_pylist()


def get(client, ticket):
    return client.do_get(flight.Ticket(ticket)).read_all()


def fetch(client, descriptor):
    return b"".join(get(client, descriptor)["data"].to_pylist())


def part(descriptor, start, length):
    d = BlobDescriptor.deserialize(descriptor)
    return BlobDescriptor(d.uri, d.offset + start, length).serialize()


def damage(descriptor, at):
    d = BlobDescriptor.deserialize(descriptor)
    with open(d.uri, "r+b") as file:
        file.seek(d.offset + at)
        byte = file.read(1)[0]
        file.seek(d.offset + at)
        file.write(bytes([byte ^ 4]))


def request(url, method="GET", **headers):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        names = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, parts.path, headers=names)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def test_pypaimons_descriptors_are_tickets(pypaimon, client):
    pypaimon.fill(table())
    builder = pypaimon.warehouse.table("t", {"blob-as-descriptor": "true"}).new_read_builder()
    rows = builder.new_read().to_arrow(builder.new_scan().plan().splits()).sort_by("id")
    descriptors = rows["v"].to_pylist()
    assert [fetch(client, d) for d in descriptors] == VALUES
    chunks = get(client, descriptors[LARGE])
    assert [(f.name, f.type) for f in chunks.schema] == [("data", pa.large_binary())]
    assert [len(chunk) for chunk in chunks["data"].to_pylist()] == [MIB] * 9 + [5]
    large = VALUES[LARGE]
    for start, length in (0, 0), (3, 10), (MIB - 1, 3 * MIB), (len(large), 0):
        assert fetch(client, part(descriptors[LARGE], start, length)) == large[start:][:length]
    assert fetch(client, part(descriptors[LARGE], 77, -1)) == large[77:]
    for start, length in (-1, 2), (1, len(large)), (len(large) + 1, 0):
        with pytest.raises(pa.ArrowInvalid, match="not inside one value"):
            get(client, part(descriptors[LARGE], start, length))


def test_many_come_in_the_tickets_order(pypaimon, adbc, client):
    pypaimon.fill(table())
    descriptors = column(adbc, "blob_descriptor(v)")
    wanted = list(zip(descriptors, VALUES, strict=True))
    wanted += [(part(descriptors[LARGE], 5, 2 * MIB), VALUES[LARGE][5:][: 2 * MIB])]
    for picks in [], wanted[:1], wanted, RNG.choices(wanted, k=50), wanted[4:6] * 5000:
        rows = get(client, b"BLOBS" + b"".join(d for d, _ in picks))
        rows.validate(full=True)
        assert rows.schema.names == ["index", "data"]
        expected = [
            {"index": i, "data": value[at : at + MIB]}
            for i, (_, value) in enumerate(picks)
            for at in range(0, len(value) or 1, MIB)
        ]
        assert rows.to_pylist() == expected


def test_bad_tickets(pypaimon, adbc, client):
    pypaimon.fill(table([b"abc"]))
    (good,) = column(adbc, "blob_descriptor(v)")
    for size in range(1, len(good)):
        with pytest.raises(pa.ArrowInvalid, match="descriptor"):
            get(client, good[:size])
        with pytest.raises(pa.ArrowInvalid, match="at index 1"):
            get(client, b"BLOBS" + good + good[:size])
    with pytest.raises(pa.ArrowInvalid, match="BLOBS and then"):
        get(client, good + good)
    with pytest.raises(pa.ArrowKeyError, match="at index 1"):
        get(client, b"BLOBS" + good + good.replace(b".blob", b".blub"))
    with pytest.raises(pa.ArrowException, match="at most 100000"):
        get(client, b"BLOBS" + good * 100_001)
    assert fetch(client, b"\1" + good[9:]) == b"abc"  # version 1


@pytest.mark.parametrize("size", [100, 3 * MIB])
def test_a_damaged_value_never_arrives_whole(pypaimon, adbc, client, size):
    pypaimon.fill(table([RNG.randbytes(size)]))
    (descriptor,), (url,) = column(adbc, "blob_descriptor(v)"), column(adbc, "blob_url(v)")
    damage(descriptor, 50)
    for ticket in descriptor, part(descriptor, 0, -1), b"BLOBS" + descriptor:
        received = []
        with pytest.raises(pa.ArrowException, match="fails its checksum"):
            received.extend(c.data["data"][0].as_py() for c in client.do_get(flight.Ticket(ticket)))
        assert len(b"".join(received)) < size
    if size < MIB:
        assert request(url)[0] == 500
    else:
        with pytest.raises(http.client.IncompleteRead):
            request(url)


def test_external_paths_and_listed_files(java, adbc, client, places, database):
    listed, external = places
    options = {
        "data-file.external-paths": f"file://{external}/{database}",
        "data-file.external-paths.strategy": "round-robin",
    }
    java.fill(table([b"far away"], **options))
    (descriptor,) = column(adbc, "blob_descriptor(v)")
    assert BlobDescriptor.deserialize(descriptor).uri.startswith(str(external))
    assert [fetch(client, descriptor) for _ in range(2)] == [b"far away"] * 2
    adbc.execute("DROP TABLE t")
    adbc.create(table([b""]))
    with pytest.raises(pa.ArrowKeyError):
        get(client, descriptor)

    (listed / "cat.png").write_bytes(PNG)
    assert fetch(client, BlobDescriptor(f"file://{listed}/cat.png", 0, -1).serialize()) == PNG


def test_a_blob_path_may_not_hold_tables(tmp_path):
    (tmp_path / "tables/inner").mkdir(parents=True)
    for listed in tmp_path, tmp_path / "tables/inner":
        flags = "--warehouse", tmp_path / "tables", "--blob-path", listed
        command = [toolchain.flightd(), "sql", *flags, "-c", "SELECT 1"]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
        assert (done.returncode != 0, "overlaps" in done.stderr) == (True, True)


def test_urls_serve_ranges(pypaimon, adbc, server):
    pypaimon.fill(table([*VALUES, None]))
    *urls, null = column(adbc, "blob_url(v)")
    assert [request(url)[2] for url in urls] == VALUES
    assert null is None
    url, large = urls[LARGE], VALUES[LARGE]
    status, headers, body = request(url, "HEAD")
    assert (status, headers["Content-Length"], body) == (200, str(len(large)), b"")
    for asked, expected in {
        "0-0": large[:1],
        "600000-2999999": large[600_000:3_000_000],
        "-10": large[-10:],
        "0-": large,
    }.items():
        assert request(url, Range=f"bytes={asked}")[::2] == (206, expected)
    assert request(url, Range=f"bytes={len(large)}-")[0] == 416
    assert request(url, Range="bytes=0-1,5-6")[::2] == (200, large)
    again = column(adbc, "blob_url(v)")[LARGE]
    assert request(again, Range="bytes=1-2", If_Range=headers["ETag"])[::2] == (206, large[1:3])
    assert request(urls[0], Range="bytes=1-2", If_Range=headers["ETag"])[::2] == (200, PNG)
    assert request(url, If_None_Match=headers["ETag"])[0] == 304
    assert request(url, "POST")[0] == 405
    assert request(url[:-9] + ("B" if url[-9] == "A" else "A") + url[-8:])[0] == 404
    assert "GET of a blob URL" in server.log()
    assert not any(url[-40:] in server.log() for url in urls)


def test_other_pages_may_embed_media_and_nothing_runs(pypaimon, adbc):
    pypaimon.fill(table(VALUES[:4]))
    foreign = {"Sec_Fetch_Site": "cross-site", "Origin": "http://app.example"}
    urls = column(adbc, "blob_url(v)")
    for url, shown in zip(urls, ["image/png", None, None, "video/mp4"], strict=True):
        status, headers, _ = request(url, **foreign)
        assert (status, headers["Cross-Origin-Resource-Policy"]) == (200, "cross-origin")
        assert headers["Content-Type"] == (shown or "application/octet-stream")
        assert headers["Content-Disposition"] == (None if shown else "attachment")
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    base = urls[0].partition("/blob/")[0]
    assert request(f"{base}/metrics", **foreign)[0] == 403
    assert request(f"{base}/blob/../metrics", **foreign)[0] == 403
    assert request(urls[0], Host="other.example")[0] == 421


def query(server, text):
    with flight.connect(server.url) as client:
        return get(client, text)[0][0].as_py()


def test_the_flags_of_urls(pypaimon, warehouse, database):
    pypaimon.fill(table([b"abc"]))
    text, flags = f"SELECT blob_url(v) FROM {database}.t", ("--warehouse", warehouse)
    with processes.flightd(*flags) as server, pytest.raises(pa.ArrowInvalid, match="--http"):
        query(server, text)
    flags += "--http", "127.0.0.1:0", "--http-url", "https://media.example/x/"
    with processes.flightd(*flags, "--blob-url-lifetime", "1ms") as server:
        url = query(server, text)
        assert url.startswith("https://media.example/x/blob/")
        url = url.replace("https://media.example/x", server.wait_for(r"(http://\S+)/metrics"))
        time.sleep(0.01)
        assert request(url, Host="media.example")[0] == 410


def test_a_download_lasts_as_long_as_it_moves(pypaimon, warehouse, database):
    value = RNG.randbytes(48 * MIB)
    pypaimon.fill(table([value]))
    flags = "--warehouse", warehouse, "--http", "127.0.0.1:0", "--stall-timeout", "1s"
    with processes.flightd(*flags) as server:
        url = urlsplit(query(server, f"SELECT blob_url(v) FROM {database}.t"))
        stalled, moving = (http.client.HTTPConnection(url.netloc, timeout=60) for _ in range(2))
        with closing(stalled), closing(moving):
            stalled.request("GET", url.path)
            moving.request("GET", url.path)
            response, pieces = moving.getresponse(), []
            while piece := response.read(2 * MIB):
                pieces.append(piece)
                time.sleep(0.08)
            assert b"".join(pieces) == value
            with pytest.raises(http.client.IncompleteRead):
                stalled.getresponse().read()
        assert "--stall-timeout" in server.log()
