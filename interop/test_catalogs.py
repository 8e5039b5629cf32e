"""Several catalogs in one server, through real clients. Each has a shop.items of its own."""

import concurrent.futures
import json
import secrets
import socket
import subprocess
import urllib.request

import adbc_driver_manager
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from interop import minio, processes, secured, toolchain
from interop.pypaimon_tables import Warehouse

NAMES = ["cloud", "hub", "lake", "paimon"]
ITEMS = pa.schema([pa.field("id", pa.int64(), nullable=False), ("origin", pa.string())])


def hub_over(warehouse):
    return processes.flightd("--warehouse", warehouse, "--http", "127.0.0.1:0")


def rest_options(hub, warehouse):
    uri = hub.wait_for(r"(http://127\.0\.0\.1:\d+)/metrics")
    rest = {"metastore": "rest", "uri": uri, "token.provider": "bear", "token": "unchecked"}
    return {**rest, "warehouse": "paimon", "allowed-locations": str(warehouse)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("catalogs")


@pytest.fixture(scope="module")
def flags(folder):
    with minio.Minio(folder / "minio") as store, hub_over(folder / "hub") as hub:
        (folder / "ticket.key").write_text(secrets.token_hex(32))
        (folder / "s3.key").write_text(minio.SECRET_KEY + "\n")
        cloud = {**minio.options(store.url), "s3.secret-key": {"file": "s3.key"}}
        catalogs = {
            "lake": {"warehouse": "lake"},
            "hub": rest_options(hub, folder / "hub"),
            "cloud": {"warehouse": f"s3://{minio.BUCKET}/cloud", **cloud},
        }
        (folder / "catalogs.json").write_text(json.dumps(catalogs))
        yield "--warehouse", folder / "paimon", "--catalogs", folder / "catalogs.json"


@pytest.fixture(scope="module")
def server(folder, flags):
    lake = Warehouse(folder / "lake", "shop")
    lake.create("items", ITEMS, keys=["id"], options={"bucket": "1"})
    lake.write("items", pa.table({"id": [1], "origin": ["lake"]}, ITEMS))
    more = "--ticket-key-file", folder / "ticket.key", "--http", "127.0.0.1:0"
    with processes.flightd(*flags, *more) as server, connect(server) as admin:
        for name in NAMES:
            if name != "lake":
                run(admin, f"CREATE DATABASE {name}.shop")
                run(admin, f"CREATE TABLE {name}.shop.items LIKE lake.shop.items")
                run(admin, f"INSERT INTO {name}.shop.items VALUES (1, '{name}')")
            run(admin, f"CREATE DATABASE {name}.of_{name}")
            run(admin, f"CREATE TABLE {name}.of_{name}.files (origin STRING, data BLOB)")
        yield server


@pytest.fixture
def connection(server):
    with connect(server) as connection:
        yield connection


def connect(server):
    return dbapi.connect(server.url, autocommit=True)


def run(connection, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def browse(connection, **filters):
    found = connection.adbc_get_objects(depth="tables", **filters).read_all().to_pylist()
    return sorted(
        f"{catalog['catalog_name']}.{database['db_schema_name']}.{table['table_name']}"
        for catalog in found
        for database in catalog["catalog_db_schemas"] or []
        for table in database["db_schema_tables"]
    )


def read(client, descriptor, options=None):
    return client.do_get(client.get_flight_info(descriptor, options).endpoints[0].ticket).read_all()


def test_a_join_reads_each_catalogs_own_table(connection, flags):
    joined = " NATURAL JOIN ".join(f"(SELECT id, origin AS {n} FROM {n}.shop.items)" for n in NAMES)
    assert run(connection, f"SELECT * FROM {joined}") == [(1, *NAMES)]
    shell = [toolchain.flightd(), "sql", *flags, "--format", "csv", "-c", f"SELECT * FROM {joined}"]
    assert subprocess.check_output(shell, text=True).split()[1] == ",".join(["1", *NAMES])


def test_adbc_browses_and_moves(connection):
    assert browse(connection, table_name_filter="items") == [f"{n}.shop.items" for n in NAMES]
    only = browse(connection, catalog_filter="cloud")
    assert only == ["cloud.of_cloud.files", "cloud.shop.items"]
    for name in NAMES:
        connection.adbc_current_catalog = name
        assert connection.adbc_current_db_schema == "default"
        connection.adbc_current_db_schema = "shop"
        assert run(connection, "SELECT origin, current_catalog() FROM items") == [(name, name)]
        field = connection.adbc_get_table_schema("items", db_schema_filter="shop").field("id")
        assert field.metadata[b"ARROW:FLIGHT:SQL:CATALOG_NAME"] == name.encode()
    run(connection, "USE lake.shop")
    assert (connection.adbc_current_catalog, connection.adbc_current_db_schema) == ("lake", "shop")


def test_jdbc_browses_and_starts_in_a_catalog(server):
    def listed(method, *arguments):
        return jdbc.call("metadata", method=method, arguments=arguments)["rows"]

    with processes.Java("Jdbc", f"{server.jdbc_url}&catalog=cloud&database=of_cloud") as jdbc:
        where = jdbc.call("execute", sql="SELECT current_catalog(), current_schema()")
        assert where["rows"] == [["cloud", "of_cloud"]]
        assert listed("getCatalogs") == [[name] for name in NAMES]
        assert listed("getSchemas", "lake", "of%") == [["of_lake", "lake"]]
        assert [row[0] for row in listed("getTables", None, "shop", "items", None)] == NAMES
        keys = listed("getPrimaryKeys", "lake", "shop", "items")
        assert [row[:4] for row in keys] == [["lake", "shop", "items", "id"]]


def test_ingest_names_a_catalog(server, connection, folder):
    rows = pa.table({"n": [1, 2]})
    with connection.cursor() as cursor:
        cursor.adbc_ingest("loaded", rows, catalog_name="lake", db_schema_name="of_lake")
    path = flight.FlightDescriptor.for_path("lake", "of_lake", "loaded")
    with flight.connect(server.url) as client:
        writer, _ = client.do_put(path, rows.schema)
        writer.write_table(rows)
        writer.close()
    stored = Warehouse(folder / "lake", "of_lake").read("loaded")
    assert sorted(stored["n"].to_pylist()) == [1, 1, 2, 2]


def test_plain_flight_takes_paths_and_a_header(server):
    with flight.connect(server.url) as client:
        flights = list(client.list_flights(b"shop.items"))
        assert [len(info.descriptor.path) for info in flights] == [2, 3, 3, 3]
        for info, name in zip(flights, ["paimon", *NAMES[:-1]], strict=True):
            assert client.do_get(info.endpoints[0].ticket).read_all()["origin"][0].as_py() == name
            assert read(client, info.descriptor)["origin"].to_pylist() == [name]
        (only,) = client.list_flights(b"lake.shop.%")
        assert only.descriptor.path == [b"lake", b"shop", b"items"]
        inside = flight.FlightCallOptions(headers=[(b"catalog", b"lake"), (b"database", b"shop")])
        rows = read(client, flight.FlightDescriptor.for_path("items"), inside)
        assert rows["origin"].to_pylist() == ["lake"]
        assert rows.schema.field("id").metadata[b"ARROW:FLIGHT:SQL:CATALOG_NAME"] == b"lake"


def test_a_ticket_keeps_its_catalog_on_another_server(connection, folder, flags):
    run(connection, "USE cloud.shop")
    with connection.cursor() as cursor:
        (part,), _ = cursor.adbc_execute_partitions("SELECT origin FROM items")
    with (
        processes.flightd(*flags, "--ticket-key-file", folder / "ticket.key") as second,
        connect(second) as other,
        other.cursor() as cursor,
    ):
        cursor.adbc_read_partition(part)
        assert cursor.fetchall() == [("cloud",)]


def test_blobs_travel_through_every_catalog(server, connection):
    tables = [f"{name}.of_{name}.files" for name in NAMES]
    run(connection, f"INSERT INTO {tables[0]} VALUES ('first', X'00ff10')")
    for source, target in zip(tables, tables[1:] + tables[:1], strict=True):
        run(connection, f"INSERT INTO {target} SELECT 'copy', data FROM {source}")
    for table in tables:
        selected = "data, blob_descriptor(data), blob_url(data)"
        ((data, descriptor, url),) = run(
            connection, f"SELECT {selected} FROM {table} WHERE origin = 'copy'"
        )
        with flight.connect(server.url) as client, urllib.request.urlopen(url) as reply:
            fetched = client.do_get(flight.Ticket(descriptor)).read_all()["data"][0].as_py()
            assert [data, fetched, reply.read()] == [b"\x00\xff\x10"] * 3


def test_a_virtual_path_is_read_in_the_catalog_that_it_names(connection, folder):
    (file,) = (folder / "lake/shop.db/items").glob("bucket-0/*.parquet")
    sql = f"SELECT origin FROM 'pvfs://{{}}/shop/items/bucket-0/{file.name}'"
    assert run(connection, sql.format("lake")) == [("lake",)]
    with pytest.raises(dbapi.Error, match='catalog "void" not found'):
        run(connection, sql.format("void"))


def test_two_catalogs_over_one_place_lose_nothing(tmp_path):
    def write(name):
        with connect(server) as connection:
            for i in range(10):
                run(connection, f"INSERT INTO {name}.shop.items VALUES ({ids[name] + i}, '{name}')")
                run(connection, f"UPDATE {name}.shop.items SET origin = origin || '+' WHERE id = 0")

    ids, place, file = {"paimon": 100, "mirror": 200}, tmp_path / "w", tmp_path / "catalogs.json"
    shop = Warehouse(place, "shop")
    shop.create("items", ITEMS, keys=["id"], options={"bucket": "1", "flightd.upkeep": "true"})
    shop.write("items", pa.table({"id": [0], "origin": [""]}, ITEMS))
    with hub_over(place) as hub:
        file.write_text(json.dumps({"mirror": rest_options(hub, place)}))
        with (
            processes.flightd("--warehouse", place, "--catalogs", file) as server,
            concurrent.futures.ThreadPoolExecutor() as pool,
        ):
            list(pool.map(write, ids))
    written = {first + i: name for name, first in ids.items() for i in range(10)}
    stored = {row["id"]: row["origin"] for row in shop.read("items").to_pylist()}
    assert stored == {0: "+" * 20, **written}


def test_grants_hide_catalogs_at_every_entry(connection, flags, tmp_path):
    run(connection, "CREATE TABLE lake.of_lake.secret (id INT, data BLOB)")
    run(connection, "INSERT INTO lake.of_lake.secret VALUES (1, X'01')")
    ((descriptor,),) = run(connection, "SELECT blob_descriptor(data) FROM lake.of_lake.secret")
    with secured.SecuredServer(tmp_path, *flags) as server:
        server.users.add("ada", "write:*", "read:cloud.shop.items")
        token = server.users.token("ada")
        with server.adbc(token=token) as ada, server.flight() as client:
            catalogs = ada.adbc_get_objects(depth="catalogs").read_all()["catalog_name"]
            assert sorted(catalogs.to_pylist()) == ["cloud", "paimon"]
            assert [name for name in browse(ada) if "paimon" not in name] == ["cloud.shop.items"]
            assert browse(ada, catalog_filter="lake") == []
            with pytest.raises(adbc_driver_manager.Error):
                ada.adbc_current_catalog = "lake"
            for name, refusal in (
                ("lake", '"lake" not found'),
                ("cloud", "write:cloud.shop.items"),
            ):
                with ada.cursor() as cursor, pytest.raises(dbapi.Error, match=refusal):
                    cursor.adbc_ingest(
                        "items",
                        pa.table({"id": [9]}),
                        "append",
                        catalog_name=name,
                        db_schema_name="shop",
                    )
            login = secured.bearer(token)
            assert list(client.list_flights(b"lake.shop.%", login)) == []
            path = flight.FlightDescriptor.for_path("lake", "shop", "items")
            with pytest.raises(pa.ArrowKeyError, match='"lake" not found'):
                client.get_flight_info(path, login)
            with pytest.raises(pa.ArrowKeyError, match="not found"):
                client.do_get(flight.Ticket(descriptor), login).read_all()


def test_a_catalog_that_is_down_fails_only_its_own_statements(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listens
        options = minio.options(f"http://127.0.0.1:{closed.getsockname()[1]}")
        file = tmp_path / "catalogs.json"
        file.write_text(json.dumps({"down": {"warehouse": "s3://lake/down", **options}}))
        with (
            processes.flightd("--warehouse", tmp_path / "main", "--catalogs", file) as server,
            connect(server) as connection,
            flight.connect(server.url) as client,
        ):
            run(connection, "CREATE TABLE t (id INT)")
            assert [info.descriptor.path for info in client.list_flights()] == [[b"default", b"t"]]
            run(connection, "USE CATALOG down")
            with pytest.raises(dbapi.Error, match=r"(?s)s3://lake/down.*Unavailable"):
                run(connection, "SHOW DATABASES")
            assert run(connection, "SELECT count(*) FROM paimon.default.t") == [(0,)]
            run(connection, "USE CATALOG paimon")
            assert run(connection, "SHOW CATALOGS") == [("down",), ("paimon",)]
