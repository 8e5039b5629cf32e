"""Object tables, and the tree of virtual paths over HTTP and by `flightd fs`."""

import http.client
import json
import os
import random
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from urllib.parse import quote

import adbc_driver_manager
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight
from pypaimon import CatalogFactory

from interop import minio, processes, toolchain
from interop.secured import SecuredServer

OBJECTS = "WITH ('type' = 'object-table')"
HTTP = "--http", "127.0.0.1:0"
ODD_NAMES = ["a b+c", "100%", "%2e%2e", "q?x#y", "é/ü.txt", "-rf", "schema/schema-1", "x.blob"]


class Site:
    """A database of a server."""

    def __init__(self, server, database):
        self.server, self.database = server, database
        self.address = server.wait_for(r"http://(127\.0\.0\.1:\d+)\D")
        self.root = f"pvfs://paimon/{database}"

    def sql(self, statement):
        with dbapi.connect(self.server.url, autocommit=True) as session, session.cursor() as cursor:
            cursor.execute(statement.format(db=self.database))
            return cursor.fetchall()

    def call(self, method, path, body=None, **headers):
        """Sends a path as it is, from the database on unless it starts with a slash."""
        path = path if path.startswith("/") else f"/pvfs/paimon/{self.database}/{path}"
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            with suppress(BrokenPipeError, ConnectionResetError):  # an early refusal
                connection.request(method, path, body, headers)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def put(self, path, body):
        response = self.call("PUT", quote(path), body)
        assert response.status == 200, response.body

    def names(self, path):
        return [entry["name"] for entry in json.loads(self.call("GET", path).body)["entries"]]

    def begin_put(self, path):
        """Sends half of a file, and waits until the server runs the statement."""
        connection = http.client.HTTPConnection(self.address, timeout=60)
        path = f"/pvfs/paimon/{self.database}/{path}"
        connection.request("PUT", path, b"half", {"Content-Length": "8"})
        self.wait_for_puts(1)
        return connection

    def wait_for_puts(self, count):
        query = "SELECT id FROM sys.queries WHERE text LIKE 'PUT pvfs://%' AND state <> 'running'"
        for _ in range(1000):
            if len(found := self.sql(query if count else query.partition(" AND")[0])) == count:
                return found
            time.sleep(0.01)
        raise TimeoutError


@pytest.fixture(scope="module")
def servers(warehouse, tmp_path_factory):
    with ExitStack() as stack:
        store = stack.enter_context(minio.Minio(tmp_path_factory.mktemp("minio")))
        flags = *HTTP, "--max-upload-size", "24MiB"
        yield {
            "local": stack.enter_context(processes.flightd("--warehouse", warehouse, *flags)),
            "s3": stack.enter_context(minio.flightd(store.url, "s3://lake/pvfs", *flags)),
        }


def open_site(server, database):
    site = Site(server, database)
    site.sql("CREATE DATABASE IF NOT EXISTS {db}")
    site.sql("CREATE TABLE {db}.o " + OBJECTS)
    return site


@pytest.fixture(params=["local", "s3"])
def site(request, servers, database):
    return open_site(servers[request.param], database)


@pytest.fixture
def local(servers, database):
    return open_site(servers["local"], database)


def fs(*arguments, stdin=b"", fails=None):
    command = [toolchain.flightd(), "fs", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    assert (done.returncode != 0) == (fails is not None), done.stderr
    assert (fails or "") in done.stderr.decode()
    return done.stdout


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_three_levels_and_an_object_tables_rows(site):
    site.sql("CREATE TABLE {db}.t AS SELECT 1 AS id")
    site.sql("CREATE VIEW {db}.v AS SELECT 1 AS id")
    assert site.names("o") == site.sql("SELECT * FROM {db}.o") == []
    for name in ODD_NAMES:
        site.put(f"o/{name}", name.encode())
    assert site.names("/pvfs/") == ["paimon"]
    assert site.database in site.names("/pvfs/paimon")
    assert site.names("") == ["o", "t"]
    assert {"schema", "snapshot", "manifest"} <= set(site.names("t"))
    (entry,) = json.loads(site.call("GET", quote("o/é/")).body)["entries"]
    assert (entry["path"], entry["size"]) == (f"{site.root}/o/é/ü.txt", len("é/ü.txt".encode()))
    for name in ODD_NAMES:
        assert site.call("GET", quote(f"o/{name}")).body == name.encode()
    rows = site.sql("SELECT * FROM {db}.o ORDER BY path")
    assert [(*row[:3], *row[4:]) for row in rows] == [
        (name, name.rpartition("/")[2], len(name.encode()), 0, None) for name in sorted(ODD_NAMES)
    ]
    assert all(abs(row[3] / 1000 - time.time()) < 600 for row in rows)


def test_ranges_and_whole_files(site):
    data = random.Random(1).randbytes(20 << 20)
    site.put("o/big", b"old")
    site.put("o/big", data)
    assert site.call("GET", "o/big").body == data
    head = site.call("HEAD", "o/big")
    assert (head.getheader("Content-Length"), head.body) == (str(len(data)), b"")
    for asked, part in ("5-9", data[5:10]), ("-8", data[-8:]), ("9000000-", data[9000000:]):
        response = site.call("GET", "o/big", Range=f"bytes={asked}")
        assert (response.status, response.body == part) == (206, True)
    assert site.call("GET", "o/big", Range=f"bytes={len(data)}-").status == 416
    site.put("o/big", b"new")
    site.put("o/empty", b"")
    assert [site.call("GET", f"o/{name}").body for name in ("big", "empty")] == [b"new", b""]


def test_deleting(site):
    for name in "d/e/f", "d/g", "dd":
        site.put(f"o/{name}", b"x")
    assert [site.call("PUT", f"o/{name}", b"y").status for name in ("d", "dd/x")] == [409, 409]
    for path, status in [
        ("o/d", 400),
        ("o?recursive=true", 400),
        ("o/d/g", 204),
        ("o/d/g", 404),
        ("o/d?recursive=true", 204),
    ]:
        assert site.call("DELETE", path).status == status, path
    assert site.sql("SELECT path FROM {db}.o") == [("dd",)]
    missing = site.call("GET", "o/d/e/f")
    assert (missing.status, missing.body.decode()) == (404, f"{site.root}/o/d/e/f not found\n")


def test_a_file_appears_whole_or_not_at_all(site):
    site.put("o/f", b"old")
    with closing(site.begin_put("o/f")):
        assert (site.names("o"), site.call("GET", "o/f").body) == (["f"], b"old")
    site.wait_for_puts(0)
    with closing(site.begin_put("o/new/f")) as cancelled:
        ((number,),) = site.wait_for_puts(1)
        site.sql(f"CALL sys.cancel_query({number})")
        assert cancelled.getresponse().status == 503
    assert site.call("PUT", "o/f", b"x", **{"Content-Length": str(25 << 20)}).status == 429
    assert site.call("PUT", "o/f", b"x", **{"If-None-Match": "*"}).status == 501
    assert (site.names("o"), site.call("GET", "o/f").body) == (["f"], b"old")


def test_a_write_does_not_outlive_its_table(site):
    with closing(site.begin_put("o/f")) as connection:
        site.sql("DROP TABLE {db}.o")
        connection.send(b"rest")
        assert connection.getresponse().status == 409
    site.sql("CREATE TABLE {db}.o " + OBJECTS)
    assert site.names("o") == []


def test_an_object_table_is_renamed_replaced_and_dropped(local, warehouse):
    local.put("o/f", b"x")
    with pytest.raises(adbc_driver_manager.Error, match="already exists"):
        local.sql("CREATE TABLE {db}.O (id INT)")
    local.sql("ALTER TABLE {db}.o RENAME TO p")
    local.sql("ALTER TABLE {db}.p SET ('owner-team' = 'media')")
    assert (local.names(""), local.names("p")) == (["p"], ["f"])
    ((text,),) = local.sql("SHOW CREATE TABLE {db}.p")
    local.sql("CREATE OR REPLACE TABLE {db}.p AS SELECT 1 AS id")
    assert local.sql("SELECT * FROM {db}.p") == [(1,)]
    local.sql(text.replace("CREATE", "CREATE OR REPLACE"))
    assert local.sql("SELECT path FROM {db}.p") == []
    local.put("p/f", b"x")
    local.sql("DROP TABLE {db}.p")
    assert contents(warehouse / f"{local.database}.db") == {}


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE TABLE {db}.x (id INT) " + OBJECTS, "without columns"),
        ("CREATE TABLE {db}.x " + OBJECTS + " AS SELECT * FROM {db}.o", "object-table"),
        ("CREATE TABLE {db}.x WITH ('type' = 'object-table', 'path' = '/tmp')", "'path'"),
        ("INSERT INTO {db}.o SELECT * FROM {db}.o", "object-table"),
        ("DELETE FROM {db}.o", "object-table"),
        ("TRUNCATE TABLE {db}.o", "object-table"),
        ("ALTER TABLE {db}.o ADD COLUMN x INT", "columns cannot"),
        ("ALTER TABLE {db}.o SET ('type' = 'table')", "type"),
        ("CALL sys.remove_orphan_files('{db}.o')", "plain files"),
        ("CALL sys.create_branch('{db}.o', 'b')", "plain files"),
        ("DROP DATABASE {db}", "still holds"),
    ],
)
def test_what_an_object_table_refuses(local, statement, cause):
    local.put("o/bucket-0/data-1.parquet", b"x")
    with pytest.raises(adbc_driver_manager.Error, match=cause):
        local.sql(statement)
    assert local.names("") == ["o"]
    assert local.sql("SELECT path FROM {db}.o") == [("bucket-0/data-1.parquet",)]


def test_a_format_table_reads_what_was_put_last(site):
    site.sql("CREATE TABLE {db}.f (id INT) WITH ('type' = 'format-table', 'file.format' = 'csv')")
    for number in 1, 2:
        site.put("f/data.csv", b"%d\n" % number)
        assert site.sql("SELECT * FROM {db}.f") == [(number,)]


def test_through_a_rest_catalog(local, warehouse, tmp_path):
    hub = {"metastore": "rest", "uri": f"http://{local.address}", "warehouse": "paimon"}
    hub |= {"token.provider": "bear", "token": "none", "allowed-locations": str(warehouse)}
    (tmp_path / "catalogs.json").write_text(json.dumps({"hub": hub}))
    flags = "--warehouse", tmp_path / "own", "--catalogs", tmp_path / "catalogs.json"
    table = f"pvfs://hub/{local.database}/o"
    fs("cp", *flags, "-", f"{table}/d/f", stdin=b"x")
    fs("cp", *flags, "-", f"{table}/schema/schema-1", fails="reserved")
    assert fs("ls", "-r", *flags, f"pvfs://hub/{local.database}").endswith(
        f"{table}/d/f\n".encode()
    )
    assert local.call("GET", "o/d/f").body == fs("cat", *flags, f"{table}/d/f") == b"x"
    query = "--format", "csv", "-c", f"SELECT path FROM hub.{local.database}.o"
    assert subprocess.check_output([toolchain.flightd(), "sql", *flags, *query]) == b"path\nd/f\n"


def test_other_engines_list_only_what_they_can_open(local, warehouse, java):
    local.sql("CREATE TABLE {db}.t (id INT)")
    local.put("o/schema/schema-0", b"{}")
    catalog = CatalogFactory.create({"warehouse": str(warehouse)})
    assert catalog.list_tables(local.database) == java.call("siblings", "t") == ["t"]


def test_no_path_leaves_its_table_or_changes_a_paimon_table(local, warehouse):
    local.sql("CREATE TABLE {db}.t WITH ('write-only' = 'true') AS SELECT 1 AS id")
    folder = warehouse / f"{local.database}.db"
    (folder / ".tables/o/files/up").symlink_to("..")
    (folder / ".tables/o/files/link").symlink_to("../schema/schema-0")
    before = contents(folder)
    escapes = ["%2e%2e/schema/schema-0", "..%2Fschema%2Fschema-0", "..%5Cschema", "a%00b"]
    escapes += ["../../.tables/o/schema/schema-0", "up/schema/schema-0", "up/schema", "link", "up"]
    for path in [f"o/{name}" for name in escapes] + ["o$branch_x/f", ".tables/o/schema/schema-0"]:
        for method in "GET", "PUT", "DELETE":
            response = local.call(method, f"{path}?recursive=true", b"x" * (method == "PUT"))
            assert response.status in (307, 400, 403, 404), (method, path)
            assert ".db" not in response.body.decode()
    for path in "schema/schema-0", "snapshot/snapshot-2", "bucket-0/x.blob", "snapshot", "x":
        for method in "PUT", "DELETE":
            assert local.call(method, f"t/{path}?recursive=true").status == 403
    assert local.names("o") == local.sql("SELECT * FROM {db}.o") == []
    assert contents(folder) == before


def test_a_planted_blob_file_is_not_trusted(local, warehouse):
    local.sql("CREATE TABLE {db}.b AS SELECT 1 AS id, CAST('secret' AS BLOB) AS v")
    (real,) = warehouse.glob(f"{local.database}.db/b/*/*.blob")
    local.put("o/bucket-0/x.blob", real.read_bytes())
    planted = warehouse / f"{local.database}.db/.tables/o/files/bucket-0/x.blob"
    ((descriptor,),) = local.sql("SELECT blob_descriptor(v) FROM {db}.b")

    def fetch(path):
        uri = bytes(path)
        start = descriptor.index(bytes(real))
        spelled = descriptor[: start - 4] + len(uri).to_bytes(4, "little") + uri + descriptor[-16:]
        with flight.connect(local.server.url) as client:
            return client.do_get(flight.Ticket(spelled)).read_all().column(0).to_pylist()

    assert fetch(real) == [b"secret"]
    with pytest.raises(KeyError):
        fetch(planted)


@pytest.mark.parametrize("name", ["page.html", "drawing.svg", "list.json"])
def test_what_is_stored_never_runs(local, name):
    local.put(f"o/{name}", b"<html><script>alert(1)</script></html>")
    response = local.call("GET", f"o/{name}")
    assert response.getheader("Content-Type") == "application/octet-stream"
    assert response.getheader("Content-Disposition") == "attachment"
    assert response.getheader("Content-Security-Policy").startswith("sandbox;")
    for method in "GET", "PUT", "DELETE":
        assert local.call(method, f"o/{name}", **{"Sec-Fetch-Site": "cross-site"}).status == 403


def test_read_only(local, warehouse):
    local.put("o/f", b"x")
    with processes.flightd("--warehouse", warehouse, "--read-only", *HTTP) as server:
        site = Site(server, local.database)
        assert [site.call(m, "o/f").status for m in ("PUT", "DELETE", "GET")] == [403, 403, 200]
    fs("rm", "--warehouse", warehouse, "--read-only", f"{local.root}/o/f", fails="--read-only")


@pytest.fixture(params=["warehouse", "server"])
def flags(request, local, warehouse, tmp_path_factory):
    """How `flightd fs` reaches the tree."""
    if request.param == "warehouse":
        yield "--warehouse", warehouse
        return
    folder = tmp_path_factory.mktemp("secrets")
    with SecuredServer(folder, "--warehouse", warehouse, *HTTP) as server:
        (folder / "password").write_text(server.users.add("ada", f"write:{local.database}.*"))
        server.users.settle()
        url = server.wait_for(r"(https://127\.0\.0\.1:\d+)\D")
        fs("ls", "--server", url, fails="certificate")
        trusting = "--server", url, "--tls-ca", server.authority.cert
        fs("ls", *trusting, fails="cannot log in")
        yield *trusting, "--user", "ada", "--password-file", folder / "password"


def test_the_command(local, flags, warehouse, tmp_path):
    table, source = f"{local.root}/o", tmp_path / "source"
    for name in ODD_NAMES:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(os.urandom(100_000))
    fs("cp", *flags, source, table, fails="give -r")
    fs("cp", "-r", *flags, source, table)
    fs("cp", "-r", *flags, f"{table}/source", f"{table}/source/again")
    fs("cp", "-r", *flags, f"{table}/source/again", tmp_path / "back")
    assert contents(tmp_path / "back") == contents(source)
    fs("rm", *flags, f"{table}/source", fails="is a directory")
    fs("cat", *flags, f"{table}/source", fails="is a directory")
    fs("rm", "-r", *flags, f"{table}/source")
    fs("cp", *flags, "-", f"{table}/d/piped", stdin=b"\x00\x1b")
    assert fs("cat", *flags, f"{table}/d/piped") == b"\x00\x1b"
    fs("cat", *flags, f"{table}/none", fails=f"{table}/none not found")
    listed = [line.split()[-1] for line in fs("ls", "-r", *flags, local.root).decode().splitlines()]
    assert listed == [f"{table}/", f"{table}/d/", f"{table}/d/piped"]

    outside, target = tmp_path / "outside", tmp_path / "target"
    outside.mkdir()
    target.mkdir()
    (target / "d").symlink_to(outside)
    fs("cp", "-r", *flags, f"{table}/.", target, fails="flightd: ")
    fs("cp", "-r", *flags, target, table, fails="is a link")
    assert contents(outside) == {}

    (warehouse / f"{local.database}.db/.tables/o/files/\x1b[2J\n").touch()
    assert fs("ls", *flags, table).decode().splitlines()[0].endswith(r"/o/\x1b[2J\n")
    fs("cp", "-r", *flags, table, outside, fails="control characters")
