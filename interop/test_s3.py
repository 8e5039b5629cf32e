"""Warehouses in MinIO, behind a proxy that spoils requests. STRESS=full runs them at length."""

import concurrent.futures
import contextlib
import os
import subprocess

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight, fs
from pypaimon import CatalogFactory, Schema

from interop import minio, test_corpus, toolchain
from interop.test_stress import rows, sql

FULL = os.environ.get("STRESS") == "full"
KEY = "PRIMARY KEY (id) NOT ENFORCED"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in minio.ENVIRONMENT.items():
            patch.setenv(name, value)
        with minio.Minio(tmp_path_factory.mktemp("minio")) as store:
            yield store


@pytest.fixture(scope="module")
def bucket(store):
    keys = {"access_key": minio.ACCESS_KEY, "secret_key": minio.SECRET_KEY}
    s3 = fs.S3FileSystem(endpoint_override=store.url, region="us-east-1", **keys)
    return fs.SubTreeFileSystem(minio.BUCKET, s3)


@pytest.fixture(scope="module")
def faulty(store):
    with minio.Proxy(store, choose=minio.random_faults(0.03, seed=1)) as proxy:
        yield proxy
    print(f"{len(proxy.faults)} faults in {len(proxy.requests)} requests")


@contextlib.contextmanager
def serving(endpoint, name):
    with (
        minio.flightd(endpoint.url, f"s3://{minio.BUCKET}/{name}") as server,
        flight.connect(server.url) as client,
    ):
        yield client


def files(bucket, folder):
    found = bucket.get_file_info(fs.FileSelector(folder, recursive=True, allow_not_found=True))
    return [info.path for info in found if info.is_file]


def go_test(package, tests, *flags):
    command = ["go", "test", "-vet=off", "-count=1", package, "-run", tests, *flags]
    subprocess.run(command, cwd=toolchain.ROOT, check=True)


def test_the_contract_of_storage(faulty):
    go_test("./internal/storage/s3", "Contract", "-s3", faulty.url)


def test_the_model(faulty):
    kinds = "" if FULL else "/^(append-vectors|key|key-blob)$"
    before = len(faulty.faults)
    flags = ["-s3", faulty.url, "-seeds=1", "-parallel=8", f"-steps={25 if FULL else 8}"]
    go_test("./internal/engine/modeltest", f"InAnObjectStore{kinds}", *flags)
    assert set(faulty.faults[before:]) == set(minio.FAULTS)


@pytest.mark.parametrize("name", sorted({case["warehouse"] for case in test_corpus.CASES}))
def test_the_corpus(bucket, faulty, name):
    cases = [case for case in test_corpus.CASES if case["warehouse"] == name]
    cases = cases if FULL else cases[::8]
    tables = {case["table"].replace('"', "").split(".")[-1].split("$")[0] for case in cases}
    for file in (test_corpus.CORPUS / name).rglob("*"):
        path = file.relative_to(test_corpus.CORPUS)
        if file.is_file() and (FULL or tables & set(path.parts)):
            with bucket.open_output_stream(f"corpus/{path}", compression=None) as out:
                out.write(file.read_bytes())
    with (
        minio.flightd(faulty.url, f"s3://{minio.BUCKET}/corpus/{name}") as server,
        dbapi.connect(server.url, autocommit=True) as connection,
    ):
        for case in cases:
            test_corpus.test_case({name: connection}, case, 1)


@pytest.mark.parametrize("key", ["", f", {KEY}"], ids=["append", "key"])
def test_two_servers_lose_nothing(faulty, key):
    rounds, name = 12 if FULL else 3, f"race{len(key)}"

    def write(writer):
        for i in range(rounds):
            sql(clients[writer % 2], f"INSERT INTO t VALUES ({1 + writer * rounds + i}, 0)")
            if i % 3 == 0:
                sql(clients[writer % 2], "UPDATE t SET n = n + 1 WHERE id = 0")

    with serving(faulty, name) as one, serving(faulty, name) as other:
        clients = [one, other]
        sql(one, f"CREATE TABLE t (id INT, n INT{key})")
        sql(other, "INSERT INTO t VALUES (0, 0)")
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(write, range(4)))
        expected = [[0, 4 * rounds // 3]] + [[i + 1, 0] for i in range(4 * rounds)]
        assert rows(one, "SELECT * FROM t ORDER BY id") == expected


def test_of_two_servers_one_creates_a_table(faulty):
    def create(n):
        with contextlib.suppress(pa.ArrowException):
            sql(clients[n % 2], f"CREATE TABLE t AS SELECT {n} AS n")
            return [[n]]

    with serving(faulty, "creators") as one, serving(faulty, "creators") as other:
        clients = [one, other]
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            [winner] = filter(None, pool.map(create, range(4)))
        assert rows(one, "SELECT * FROM t") == winner


def test_definitions_need_no_directories(bucket, faulty):
    with serving(faulty, "ddl") as client:
        sql(client, "CREATE DATABASE d")
        assert ["d"] in rows(client, "SHOW DATABASES")
        sql(client, "CREATE TABLE d.t AS SELECT 1 AS id")
        sql(client, "CALL sys.create_tag('d.t', 'one')")
        sql(client, "ALTER TABLE d.t ADD COLUMN n INT")
        sql(client, "CALL sys.create_branch('d.t', 'b', 'one')")
        sql(client, 'INSERT INTO d."t$branch_b" VALUES (2)')
        assert rows(client, 'SELECT id FROM d."t$branch_b" ORDER BY 1') == [[1], [2]]
        sql(client, "CALL sys.delete_branch('d.t', 'b')")
        assert rows(client, 'SELECT * FROM d."t$branches"') == []
        old = {name for name in files(bucket, "ddl") if "/bucket-" in name}
        sql(client, "CREATE OR REPLACE TABLE d.t AS SELECT id + 10 AS other FROM d.t")
        assert old
        assert not old & set(files(bucket, "ddl"))
        assert rows(client, 'SELECT * FROM d."t$tags"') == []
        sql(client, "CREATE VIEW d.v AS SELECT * FROM d.t")
        with pytest.raises(pa.ArrowNotImplementedError, match="renaming a table in an object"):
            sql(client, "ALTER TABLE d.t RENAME TO d.u")
        with pytest.raises(pa.ArrowInvalid):
            sql(client, "CREATE OR REPLACE TABLE d.t AS SELECT ('x' || other)::INT AS n FROM d.t")
        assert rows(client, "SELECT * FROM d.v") == [[11]]
        sql(client, "DROP VIEW d.v")
        sql(client, "DROP TABLE d.t")
        sql(client, "CREATE TABLE d.t (id INT)")
        assert rows(client, "SELECT * FROM d.t") == []
        sql(client, "DROP DATABASE d CASCADE")
        assert ["d"] not in rows(client, "SHOW DATABASES")
        assert files(bucket, "ddl") == []


def test_a_commit_of_unknown_outcome_keeps_its_files(bucket, store):
    with minio.Proxy(store) as proxy, serving(proxy, "unknown") as client:
        sql(client, "CREATE TABLE t (id INT)")
        proxy.choose = lambda method, path: (
            "refuse" if method == "PUT" and "/snapshot-1" in path else None
        )
        with pytest.raises(flight.FlightError, match="may or may not"):
            sql(client, "INSERT INTO t VALUES (1)")
        assert any("/bucket-0/" in name for name in files(bucket, "unknown"))
        proxy.choose = lambda method, path: (
            "drop" if method == "PUT" and "/snapshot-1" in path else None
        )
        sql(client, "INSERT INTO t VALUES (2)")
        assert rows(client, "SELECT * FROM t") == [[2]]


def test_pypaimon_shares_the_warehouse(store):
    catalog = CatalogFactory.create(
        {"warehouse": f"s3://{minio.BUCKET}/shared", **minio.options(store.url)}
    )
    data = pa.table({"id": [1, 2], "p": ["a", "b"]})
    catalog.create_database("d", ignore_if_exists=False)
    schema = Schema.from_pyarrow_schema(data.schema, partition_keys=["p"])
    catalog.create_table("d.theirs", schema, ignore_if_exists=False)
    builder = catalog.get_table("d.theirs").new_batch_write_builder()
    writer = builder.new_write()
    writer.write_arrow(data)
    builder.new_commit().commit(writer.prepare_commit())
    with serving(store, "shared") as client:
        sql(client, f"CREATE TABLE d.ours (id BIGINT, p STRING, {KEY}) WITH ('bucket' = '2')")
        sql(client, "INSERT INTO d.ours SELECT * FROM d.theirs")
    builder = catalog.get_table("d.ours").new_read_builder()
    found = builder.new_read().to_arrow(builder.new_scan().plan().splits())
    assert found.sort_by("id").to_pydict() == data.to_pydict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"AWS_ACCESS_KEY_ID": "other-key"}, "does not know the access key"),
        ({"AWS_SECRET_ACCESS_KEY": "other-secret"}, "the secret key is wrong"),
        ({"AWS_SESSION_TOKEN": "other-secret"}, "rejects the session token"),
        ({"FLIGHTD_WAREHOUSE": "s3://absent/w"}, 'bucket "absent" does not exist'),
    ],
)
def test_a_bad_setting_is_named(store, change, message):
    environment = {**minio.ENVIRONMENT, "AWS_ENDPOINT_URL": store.url, **change}
    warehouse = environment.pop("FLIGHTD_WAREHOUSE", f"s3://{minio.BUCKET}/w")
    command = [toolchain.flightd(), "sql", "--warehouse", warehouse, "-c", "SELECT 1"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert message in result.stderr
    assert "other-secret" not in result.stderr


def test_an_unreachable_store_is_not_an_empty_one(store):
    with minio.Proxy(store) as proxy, serving(proxy, "outage") as client:
        sql(client, "CREATE TABLE t AS SELECT 1 AS id")
        proxy.choose = lambda method, path: "drop" if "schema" in path else None
        with pytest.raises(flight.FlightUnavailableError, match="object store is unreachable"):
            sql(client, "DROP TABLE IF EXISTS t")
        proxy.choose = None
        assert rows(client, "SELECT * FROM t") == [[1]]


def test_incremental_reads(store):
    with serving(store, "incremental") as client:
        options = "'bucket' = '2', 'write-only' = 'true'"
        sql(client, f"CREATE TABLE t (id BIGINT, n BIGINT, {KEY}) WITH ({options})")
        sql(client, "INSERT INTO t SELECT range, 0 FROM range(200000)")
        sql(client, "INSERT INTO t SELECT range, 1 FROM range(50000)")
        sql(client, "DELETE FROM t WHERE id >= 190000")
        between = (
            "/*+ OPTIONS('incremental-between' = '{}', 'incremental-between-scan-mode' = '{}') */"
        )
        for source, added, deleted in [
            ("`t$audit_log`", 190_000, 10_000),
            ("`t$binlog` " + between.format("0,3", "delta"), 250_000, 10_000),
            ("`t$audit_log` " + between.format("1,3", "diff"), 50_000, 10_000),
        ]:
            query = f"SELECT rowkind, count(id) FROM {source} GROUP BY 1 ORDER BY 1"
            assert [tuple(row) for row in rows(client, query)] == [("+I", added), ("-D", deleted)]
