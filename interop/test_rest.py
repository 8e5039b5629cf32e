"""pypaimon and Java Paimon as clients of flightd's REST catalog. STRESS=full races for longer."""

import concurrent.futures
import contextlib
import itertools
import json
import os
import subprocess
import sys
import time

import pyarrow as pa
import pytest
from pyarrow import flight
from pypaimon import CatalogFactory, Schema
from pypaimon.catalog import catalog_exception as errors
from pypaimon.catalog.rest.property_change import PropertyChange
from pypaimon.schema.data_types import AtomicType
from pypaimon.schema.schema_change import SchemaChange
from pypaimon.table.instant import Instant

from interop import processes, secured, spelling, toolchain
from interop.pypaimon_tables import Warehouse

FULL = os.environ.get("STRESS") == "full"
RACE_SECONDS = 30 if FULL else 1.5
RACED = {"keyed": "(id BIGINT PRIMARY KEY, writer STRING) WITH ('bucket' = '1')"}
if FULL:
    RACED["appended"] = "(id BIGINT NOT NULL, writer STRING)"
LOGINS = "bearer", "default", "openapi"
COLUMNS = pa.schema([pa.field("id", pa.int64(), nullable=False), ("v", pa.string())])
ODD = "a b+c%20é*~"  # which each client encodes and signs in its own way


class Hub:
    """A server with logins, and the options of its clients."""

    def __init__(self, server, users, warehouse):
        self.users, self.warehouse = users, warehouse
        self.uri = server.wait_for(r"(http://127\.0\.0\.1:\d+)\D")
        self.client = flight.connect(server.url)

    def options(self, login, **changes):
        proof = {"token.provider": "bear", "token": self.users.bearer}
        if login != "bearer":
            proof = {"token.provider": "dlf", "dlf.region": "any", "dlf.signing-algorithm": login}
            proof |= self.users.key
        return {"metastore": "rest", "uri": self.uri, "warehouse": "paimon"} | proof | changes

    def sql(self, text):
        call = secured.bearer(self.users.bearer)
        info = self.client.get_flight_info(flight.FlightDescriptor.for_command(text), call)
        return spelling.rows(self.client.do_get(info.endpoints[0].ticket, call).read_all())

    def schema(self, database, table):
        files = (self.warehouse / f"{database}.db" / table / "schema").glob("schema-*")
        return max((json.loads(f.read_text()) for f in files), key=lambda s: s["id"])


def make_key(users, *flags):
    return dict(line.split("=") for line in users.run("key", "create", "ada", *flags).split())


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("hub")
    users = secured.Users(tmp_path_factory.mktemp("secrets") / "users.json")
    users.add("ada", "write:*")
    users.bearer, users.key = users.token("ada"), make_key(users)
    flags = "--warehouse", warehouse, "--http", "127.0.0.1:0", "--users", users.path
    with processes.flightd(*flags) as server:
        yield Hub(server, users, warehouse)


@pytest.fixture(scope="module")
def java():
    with processes.Java("RestClient", "") as program:
        yield program


def rows(*pairs):
    return pa.Table.from_pylist([{"id": i, "v": v} for i, v in pairs], COLUMNS)


@pytest.mark.parametrize("login", LOGINS)
def test_pypaimon_creates_writes_alters_and_reads(hub, login):
    db, catalog = f"py_{login}", CatalogFactory.create(hub.options(login))
    tables, name = Warehouse(hub.warehouse, db, hub.options(login)), f"{db}.t"
    tables.create("t", COLUMNS, keys=["id"], options={"bucket": "1"})
    assert catalog.load_snapshot(name) is None
    tables.write("t", rows((1, "a"), (2, "b")))
    hub.sql(f"INSERT INTO {name} VALUES (2, 'ours'), (3, 'c')")
    tables.write("t", rows((3, "theirs")))
    expected = [[1, "a"], [2, "ours"], [3, "theirs"]]
    assert hub.sql(f"SELECT * FROM {name} ORDER BY id") == expected
    assert sorted(spelling.rows(tables.read("t"))) == expected

    changes = [
        SchemaChange.add_column("n", AtomicType("INT")),
        SchemaChange.rename_column("v", "w"),
        SchemaChange.update_column_type("n", AtomicType("BIGINT")),
        SchemaChange.set_option("owner.team", "data"),
    ]
    catalog.alter_table(name, changes)
    hub.sql(f"INSERT INTO {name} VALUES (1, 'wide', 1e10)")
    assert tables.read("t").sort_by("id").to_pydict() == {
        "id": [1, 2, 3],
        "n": [10**10, None, None],
        "w": ["wide", "ours", "theirs"],
    }
    with pytest.raises(errors.TableAlreadyExistException):
        tables.create("t", COLUMNS)
    with pytest.raises(errors.TableNotExistException):
        tables.table("absent")

    catalog.rename_table(name, f"{db}.{ODD}")
    assert catalog.list_tables_paged(db, table_name_pattern="a b+%").elements == [ODD]
    assert catalog.load_snapshot(f"{db}.{ODD}").snapshot.id == 4
    catalog.drop_table(f"{db}.{ODD}")
    assert catalog.list_tables(db) == []


def test_pypaimon_keeps_history_and_database_options(hub):
    catalog = CatalogFactory.create(hub.options("bearer"))
    catalog.create_database("history", False, {"a": "1", "b": "2"})
    change = [PropertyChange.remove_property("a"), PropertyChange.set_property("c", "3")]
    catalog.alter_database("history", change)
    options = catalog.get_database("history").options
    assert {k: options[k] for k in "abc" if k in options} == {"b": "2", "c": "3"}
    tables, name = Warehouse(hub.warehouse, "history", hub.options("bearer")), "history.t"
    tables.create("t", COLUMNS, partitions=["v"])
    for number in 1, 2, 3:
        tables.write("t", rows((number, f"p{number % 2}")))
    partitions = catalog.list_partitions_paged(name).elements
    assert [(p.spec["v"], p.record_count) for p in partitions] == [("p0", 1), ("p1", 2)]

    catalog.create_tag(name, "first", 1)
    assert catalog.list_tags_paged(name).elements == ["first"]
    assert catalog.get_tag(name, "first").snapshot.id == 1
    catalog.create_branch(name, "dev", "first")
    tables.write("t$branch_dev", rows((9, "p1")))
    assert hub.sql("SELECT id FROM history.`t$branch_dev` ORDER BY id") == [[1], [9]]
    catalog.rollback_to(name, Instant.snapshot(2))
    assert hub.sql(f"SELECT id FROM {name} ORDER BY id") == [[1], [2]]
    catalog.fast_forward(name, "dev")
    assert sorted(tables.read("t")["id"].to_pylist()) == [1, 9]
    catalog.drop_branch(name, "dev")
    catalog.delete_tag(name, "first")
    assert (catalog.list_branches(name), catalog.list_tags_paged(name).elements) == ([], [])
    schema = Schema.from_pyarrow_schema(COLUMNS, options={"path": str(hub.warehouse)})
    with pytest.raises(Exception, match='"path" cannot be given'):
        catalog.create_table("history.outside", schema, False)


def definition(*fields, keys=(), partitions=(), **options):
    return {
        "fields": [{"id": i, "name": n, "type": t} for i, (n, t) in enumerate(fields)],
        "primaryKeys": keys,
        "partitionKeys": partitions,
        "options": options,
    }


def connect(java, options):
    java.call("connect", options=options)
    return lambda method, *arguments: java.call("call", method=method, arguments=arguments)


@pytest.mark.parametrize("login", LOGINS)
def test_java_creates_writes_alters_and_reads(hub, java, login):
    call, db = connect(java, hub.options(login)), f"java_{login}"
    name = f"{db}.t"
    call("createDatabase", db, False, {"a": "1"})
    assert call("getDatabase", db)["a"] == "1"
    columns = ("id", "BIGINT NOT NULL"), ("v", "STRING")
    call("createTable", name, definition(*columns, keys=["id"], bucket="1"), False)
    assert call("loadSnapshot", name) is None
    java.call("write", table=name, rows=[[1, "a"], [2, "b"]])
    hub.sql(f"INSERT INTO {name} VALUES (2, 'ours')")
    java.call("compact", table=name)
    latest = call("loadSnapshot", name)
    assert (latest["snapshot"]["id"], latest["recordCount"], latest["fileCount"]) == (3, 2, 1)
    assert hub.sql(f'SELECT file_size_in_bytes FROM {db}."t$files"') == [
        [latest["fileSizeInBytes"]]
    ]

    before = {"fieldName": "n", "referenceFieldName": "v", "type": "BEFORE"}
    changes = [
        {"action": "addColumn", "fieldNames": ["n"], "dataType": "INT"},
        {"action": "updateColumnPosition", "move": before},
        {"action": "updateColumnComment", "fieldNames": ["n"], "newComment": "count"},
        {"action": "updateColumnDefaultValue", "fieldNames": ["n"], "newDefaultValue": "7"},
        {"action": "updateComment", "comment": "all"},
    ]
    call("alterTable", name, changes, False)
    java.call("write", table=name, rows=[[3, None, "c"]])
    expected = [[1, None, "a"], [2, None, "ours"], [3, 7, "c"]]
    assert sorted(java.call("read", table=name)) == expected
    assert hub.sql(f"SELECT * FROM {name} ORDER BY id") == expected
    with pytest.raises(processes.JavaError, match="ColumnAlreadyExistException"):
        call("alterTable", name, changes[:1], False)
    with pytest.raises(processes.JavaError, match="ColumnNotExistException"):
        call("alterTable", name, [{"action": "dropColumn", "fieldNames": ["absent"]}], False)

    call("renameTable", name, f"{db}.{ODD}", False)
    assert call("listTablesPaged", db, 1, None, "a b+%", None) == [[ODD], None]
    assert len(java.call("read", table=f"{db}.{ODD}")) == 3
    call("dropDatabase", db, False, True)
    assert db not in call("listDatabases")


def test_java_keeps_history_and_views(hub, java):
    call, name = connect(java, hub.options("bearer")), "default.history"
    call("createTable", name, definition(("id", "INT"), ("p", "STRING"), partitions=["p"]), False)
    for number in 1, 2, 3:
        java.call("write", table=name, rows=[[number, "a/b" if number > 1 else None]])
    specs = {p["spec"]["p"]: p["recordCount"] for p in call("listPartitions", name)}
    assert specs == {"__DEFAULT_PARTITION__": 1, "a/b": 2}
    assert len(call("listPartitionsByNames", name, [{"p": "a/b"}, {"p": "x"}])) == 1
    first, token = call("listSnapshotsPaged", name, 2, None)
    last, end = call("listSnapshotsPaged", name, 2, token)
    assert ([s["id"] for s in first + last], end) == ([3, 2, 1], None)

    call("createTag", name, "one", 1, "1 d", False)
    assert call("getTag", name, "one")["tagTimeRetained"] == "PT24H"
    assert [call("loadSnapshot", name, v)["id"] for v in ("one", "2", "LATEST")] == [1, 2, 3]
    call("createBranch", name, "dev", "one")
    java.call("write", table=name + "$branch_dev", rows=[[9, "z"]])
    assert hub.sql("SELECT id FROM `history$branch_dev` ORDER BY id") == [[1], [9]]
    call("resetConsumer", name, "reader", 2)
    assert call("listConsumersPaged", name, None, None)[0] == [
        {"consumerId": "reader", "nextSnapshot": 2}
    ]
    for error, method, *arguments in [
        ("TagAlreadyExistException", "createTag", name, "one", 1, None, False),
        ("SnapshotNotExistException", "createTag", name, "two", 99, None, False),
        ("TagNotExistException", "deleteTag", name, "one,absent"),
        ("BranchAlreadyExistException", "createBranch", name, "dev", None),
        ("BranchNotExistException", "dropBranch", name, "absent"),
        ("is not the newest", "rollbackTo", name, {"type": "tag", "tagName": "one"}, 2),
        ("ViewNotExistException", "getView", name),
        ("FunctionNotExistException", "getFunction", "default.f"),
    ]:
        with pytest.raises(processes.JavaError, match=error):
            call(method, *arguments)
    call("rollbackTo", name, {"type": "tag", "tagName": "one"}, 3)
    assert java.call("read", table=name) == [[1, None]]

    view = definition(("n", "INT")) | {"query": "SELECT id FROM history", "dialects": {}}
    call("createView", "default.v", view, False)
    call("alterView", "default.v", [{"action": "addDialect", "dialect": "d", "query": "q"}], False)
    call("renameView", "default.v", "default.w", False)
    assert call("getView", "default.w")["dialects"] == {"d": "q"}
    assert (call("listViews", "default"), hub.sql("SELECT n FROM w")) == (["w"], [[1]])
    call("dropView", "default.w", False)


@pytest.mark.parametrize(
    "options",
    [
        {"file.format": "orc"},
        {"changelog-producer": "input"},
        {"bucket": "-2"},
        {"buckets": "an option of a later Paimon"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_java_uses_tables_that_flightd_would_not_create(hub, java, options):
    call, table = connect(java, hub.options("bearer")), next(iter(options)).replace(".", "_")
    name, multiset = f"default.{table}", {"type": "MULTISET", "element": "INT"}
    columns = [("id", "INT NOT NULL"), ("m", multiset)]
    if "file.format" not in options:
        columns.append(("j", "VARIANT"))
    call("createTable", name, definition(*columns, keys=["id"], **{"bucket": "1"} | options), False)
    call("alterTable", name, [{"action": "setOption", "key": "buckit", "value": "1"}], False)
    row = [1] + [None] * (len(columns) - 1)
    java.call("write", table=name, rows=[row])
    assert options.items() <= hub.schema("default", table)["options"].items()
    assert call("loadSnapshot", name)["recordCount"] == 1


@pytest.mark.parametrize("login", LOGINS[1:])
def test_access_keys_end(hub, login):
    revoked, expired = make_key(hub.users), make_key(hub.users, "--expires-in", "1ms")
    listing = hub.users.run("key", "list")
    assert revoked["dlf.access-key-id"] in listing
    assert revoked["dlf.access-key-secret"] not in listing
    hub.users.run("key", "revoke", "ada", revoked["dlf.access-key-id"])
    hub.users.settle()
    wrong = {"dlf.access-key-secret": "wrong"}
    for key, cause in (revoked, "revoked"), (expired, "expired"), (wrong, "another secret"):
        with pytest.raises(Exception, match=cause):
            CatalogFactory.create(hub.options(login, **key))


@pytest.mark.parametrize("table", RACED)
def test_racing_writers_lose_no_commit(hub, java, table):
    options = hub.options("default")
    hub.sql(f"CREATE TABLE {table} {RACED[table]}")
    java.call("connect", options=options)

    def repeat(first, write):
        deadline, number = time.monotonic() + RACE_SECONDS, first
        while time.monotonic() < deadline:
            write(number)
            number += 1
            if write is javas:  # else pypaimon, which takes longer over a commit, might never win
                time.sleep(0.02)
        return list(range(first, number))

    def ours(number):
        hub.sql(f"INSERT INTO {table} VALUES ({number}, 'flightd')")

    def javas(number):
        write_only = {
            "write-only": "true",
            "commit.max-retries": "1000",
            "commit.max-retry-wait": "200 ms",
        }
        java.call("write", table=f"default.{table}", rows=[[number, "java"]], options=write_only)

    with contextlib.ExitStack() as stack:
        command = [sys.executable, "-m", "interop.racer", hub.warehouse, table]
        racers = [
            stack.enter_context(
                subprocess.Popen(
                    [*command, str(n * 10**6), str(RACE_SECONDS), json.dumps(options)],
                    stdout=subprocess.PIPE,
                    text=True,
                    cwd=toolchain.ROOT,
                )
            )
            for n in range(1, 5)
        ]
        assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 4
        with concurrent.futures.ThreadPoolExecutor() as pool:
            firsts = range(5 * 10**6, 8 * 10**6, 10**6)
            acknowledged = list(pool.map(repeat, firsts, [ours, ours, javas]))
        acknowledged += [[int(line) for line in racer.stdout] for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * 4
    print("commits of flightd (2), Java and pypaimon (4):", [len(ids) for ids in acknowledged])
    assert all(acknowledged)
    expected = sorted(itertools.chain(*acknowledged))
    assert hub.sql(f"SELECT id FROM {table} ORDER BY id") == [[n] for n in expected]
    assert sorted(row[0] for row in java.call("read", table=f"default.{table}")) == expected
