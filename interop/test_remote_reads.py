"""What reading from an object store costs in requests, and what the disk cache spares."""

import contextlib
import itertools
import random

import pyarrow as pa
import pytest
from pyarrow import flight

from interop import minio
from interop.minio_upload import upload
from interop.pypaimon_tables import Warehouse

ROWS = 200_000
WAREHOUSES = (f"s3://{minio.BUCKET}/w{n}" for n in itertools.count())
# The schemas' listing, the newest schema, LATEST, the next snapshot and the newest.
FINDING = 5
TOTAL = "SELECT count(*), sum(v), max(length(pad)) FROM t"
EXPECTED = [(ROWS, sum(range(ROWS)) + ROWS // 10, 32)]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with minio.Minio(tmp_path_factory.mktemp("minio")) as store:
        yield store


@pytest.fixture(scope="module")
def proxy(store):
    with minio.Proxy(store) as proxy:
        yield proxy


@contextlib.contextmanager
def serving(endpoint, warehouse, *flags):
    with minio.flightd(endpoint, warehouse, *flags) as server, flight.connect(server.url) as client:

        def run(sql):
            info = client.get_flight_info(flight.FlightDescriptor.for_command(sql))
            rows = client.do_get(info.endpoints[0].ticket).read_all().to_pylist()
            return [tuple(row.values()) for row in rows]

        yield run


def create(run):
    run("""CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT, pad STRING)
        WITH ('bucket' = '1', 'write-only' = 'true')""")


@pytest.fixture(scope="module")
def filled(store):
    """A key table of two overlapping files, one large and one small."""
    warehouse = next(WAREHOUSES)
    with serving(store.url, warehouse) as run:
        create(run)
        rows = f"md5(CAST(i AS STRING)) FROM range({ROWS}) AS r(i)"
        run(f"INSERT INTO t SELECT i, i, {rows}")
        run(f"INSERT INTO t SELECT i, i + 1, {rows} WHERE i % 10 = 0")
    return warehouse


def cost(proxy, run, sql, expected):
    """Returns the requests for the table's files that a query made."""
    proxy.requests.clear()
    assert run(sql) == expected
    return [path for _, path in proxy.requests if "default.db" in path]


def immutable(paths):
    return [path for path in paths if "/manifest/" in path or "/bucket-" in path]


def test_scan_takes_few_requests(proxy, filled):
    with serving(proxy.url, filled) as run:
        paths = cost(proxy, run, TOTAL, EXPECTED)
        assert len(paths) - len(immutable(paths)) == FINDING
        assert len([path for path in paths if "/manifest/" in path]) == 4
        assert len([path for path in paths if "/bucket-" in path]) <= 5
        run(TOTAL)
        assert len(cost(proxy, run, TOTAL, EXPECTED)) == FINDING


def test_lookup_takes_few_requests(proxy, filled):
    with serving(proxy.url, filled) as run:
        sql = "SELECT v FROM t WHERE id = 77777"
        assert len(cost(proxy, run, sql, [(77777,)])) <= FINDING + 4 + 4
        run(sql)
        assert len(cost(proxy, run, sql, [(77777,)])) == FINDING


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_each_format_announces_its_reads(store, proxy, tmp_path, file_format):
    generator = random.Random(1)
    rows = pa.table({c: [generator.randbytes(500).hex() for _ in range(1000)] for c in "abcd"})
    local, warehouse = Warehouse(tmp_path, "default"), next(WAREHOUSES)
    local.create("t", rows.schema, options={"file.format": file_format})
    local.write("t", rows)
    upload(tmp_path, store, warehouse)
    expected = [tuple(max(column.to_pylist()) for column in rows.columns)]
    with serving(proxy.url, warehouse) as run:
        paths = cost(proxy, run, "SELECT max(a), max(b), max(c), max(d) FROM t", expected)
    assert len([path for path in paths if "/bucket-" in path]) <= 3


def test_every_statement_sees_the_newest_state(store, tmp_path):
    warehouse = next(WAREHOUSES)
    with (
        serving(store.url, warehouse) as write,
        serving(store.url, warehouse, "--disk-cache", tmp_path) as read,
    ):
        for life in range(2):
            create(write)
            assert read("SELECT * FROM t") == []
            for v in (life, life + 10):
                write(f"INSERT INTO t VALUES (1, {v}, 'a')")
                assert read("SELECT * FROM t") == [(1, v, "a")]
            write("CALL sys.rollback_to(`table` => 'default.t', snapshot_id => 1)")
            write("ALTER TABLE t DROP COLUMN pad")
            assert read("SELECT * FROM t") == [(1, life)]
            write("DROP TABLE t")


def test_disk_cache_outlasts_a_restart_and_damage(store, proxy, filled, tmp_path):
    def fetched(via):
        with serving(via.url, filled, "--disk-cache", tmp_path) as run:
            return immutable(cost(via, run, TOTAL, EXPECTED))

    assert fetched(proxy)
    assert not fetched(proxy)
    for block in tmp_path.glob("*/*"):
        block.write_bytes(block.read_bytes()[:-1])
    assert fetched(proxy)
    assert not fetched(proxy)
    with minio.Proxy(store) as another_endpoint:
        assert fetched(another_endpoint)
