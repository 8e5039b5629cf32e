"""Results in several endpoints, tickets on other servers, and compression."""

import contextlib
import datetime
import decimal
import secrets
import socket
import subprocess
import threading
import time

import adbc_driver_manager
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from interop import processes, secured, toolchain

ROWS = 1_000_000
NUMBERS = "SELECT range AS id, range % 7 AS n FROM range({})"


@pytest.fixture(scope="module")
def key_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("secrets") / "ticket.key"
    path.write_text(secrets.token_hex(32))
    return path


@pytest.fixture(scope="module")
def server(warehouse, key_file):
    with processes.flightd("--warehouse", warehouse, "--ticket-key-file", key_file) as server:
        yield server


@pytest.fixture(scope="module")
def second(warehouse, key_file):
    """A connection to another server, which has only the warehouse and the key in common."""
    flags = ["--warehouse", warehouse, "--ticket-key-file", key_file, "--cache-size", "0"]
    with processes.flightd(*flags) as server, dbapi.connect(server.url, autocommit=True) as other:
        yield other


@pytest.fixture(scope="module")
def large(server):
    with dbapi.connect(server.url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE many_rows AS {NUMBERS.format(ROWS)}")
    return "default.many_rows"


def partitions(connection, sql, *parameters):
    with connection.cursor() as cursor:
        return cursor.adbc_execute_partitions(sql, parameters or None)[0]


def read(connection, partition):
    with connection.cursor() as cursor:
        cursor.adbc_read_partition(partition)
        return cursor.fetch_arrow_table()


def rows_of(tables):
    whole = pa.concat_tables(tables)
    return sorted(zip(*(column.to_pylist() for column in whole.columns), strict=True))


def read_in_turn(connections, parts):
    return rows_of(read(connections[i % len(connections)], part) for i, part in enumerate(parts))


def headers(**values):
    return flight.FlightCallOptions(headers=[(k.encode(), v.encode()) for k, v in values.items()])


def test_a_large_scan_is_cut_evenly(adbc, second, large):
    parts = partitions(adbc.connection, f"SELECT id FROM {large}")
    tables = [read(second, part) for part in parts]
    assert [table.num_rows for table in tables] == [ROWS // 4] * 4
    for whole in pa.concat_tables(tables), adbc.query(f"SELECT id FROM {large}"):
        assert whole["id"].sort().to_pylist() == list(range(ROWS))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM {} ORDER BY n",
        "SELECT id FROM {} LIMIT 900000",
        "SELECT DISTINCT id FROM {}",
        "SELECT row_number() OVER () FROM {}",
        "SELECT id FROM {} WHERE id = 5",
        "SELECT id FROM {} WHERE id < 0",
    ],
)
def test_other_queries_have_one_endpoint(adbc, large, sql):
    assert len(partitions(adbc.connection, sql.format(large))) == 1
    adbc.execute("SET endpoints = 8")
    assert len(partitions(adbc.connection, sql.format(large))) == 1


def test_order_by_arrives_in_order(adbc, large):
    ids = adbc.query(f"SELECT id FROM {large} ORDER BY id DESC")["id"]
    assert ids.to_pylist() == list(reversed(range(ROWS)))


def test_the_client_chooses_the_number(adbc, large):
    for wanted, count in ("1", 1), ("100", 100), ("auto", 4):
        adbc.execute(f"SET 'endpoints' = '{wanted}'")
        assert len(partitions(adbc.connection, f"SELECT id FROM {large}")) == count
    adbc.connection.adbc_connection.set_options(**{"adbc.flight.sql.session.option.endpoints": "9"})
    assert len(partitions(adbc.connection, f"SELECT id FROM {large}")) == 9
    with pytest.raises(adbc_driver_manager.Error, match="from 1 to 1024"):
        adbc.execute("SET endpoints = 0")


def test_plain_flight_gets_several_only_on_request(server, large):
    text = flight.FlightDescriptor.for_command(f"SELECT * FROM {large}")
    with flight.connect(server.url) as client:
        for descriptor in text, flight.FlightDescriptor.for_path(*large.split(".")):
            [endpoint] = client.get_flight_info(descriptor).endpoints
            assert client.do_get(endpoint.ticket).read_all().num_rows == ROWS
            endpoints = client.get_flight_info(descriptor, headers(endpoints="5")).endpoints
            counts = [client.do_get(e.ticket).read_all().num_rows for e in endpoints]
            assert counts == [ROWS // 5] * 5
            assert len(endpoints[0].ticket.ticket) < 600


def test_jdbc_and_the_shell_read_every_endpoint(server, large):
    sql = f"SELECT id FROM {large} WHERE id % 1000 < 1 OR id % 1000 > 1000"
    expected = list(range(0, ROWS, 1000))
    with processes.Java("Jdbc", server.jdbc_url) as jdbc:
        jdbc.call("execute", sql="SET endpoints = 16")
        assert sorted(row[0] for row in jdbc.call("execute", sql=sql)["rows"]) == expected
    command = [toolchain.flightd(), "sql", "--server", server.url, "--format", "csv", "-c"]
    shown = subprocess.check_output([*command, f"SET endpoints = 16; {sql}"], text=True)
    assert sorted(int(line) for line in shown.split() if line.isdigit()) == expected


@pytest.mark.parametrize("engine", ["deduplicate", "partial-update"])
def test_one_bucket_is_cut_by_key(adbc, second, engine):
    rows = 300_000
    adbc.execute(f"""CREATE TABLE t (id BIGINT, n BIGINT, PRIMARY KEY (id) NOT ENFORCED)
        WITH ('bucket' = '1', 'merge-engine' = '{engine}', 'write-only' = 'true')""")
    adbc.execute(f"INSERT INTO t {NUMBERS.format(rows)}")
    adbc.execute(f"INSERT INTO t SELECT range, -1 FROM range({rows}) WHERE range % 3 = 0")
    expected = [(i, i % 7 if i % 3 else -1) for i in range(rows)]
    adbc.execute("SET endpoints = 3")
    parts = partitions(adbc.connection, "SELECT * FROM t")
    assert all(abs(read(adbc.connection, part).num_rows - rows / 3) < 10 for part in parts)
    assert read_in_turn([adbc.connection, second], parts) == expected
    parts = partitions(adbc.connection, "SELECT * FROM t WHERE id BETWEEN ? AND ?", 90_000, 150_000)
    assert read_in_turn([second, adbc.connection], parts) == expected[90_000:150_001]


def test_tickets_keep_snapshot_schema_parameters_and_time(adbc, second):
    adbc.execute(f"CREATE TABLE t AS {NUMBERS.format(1000)}")
    adbc.execute("CREATE VIEW v AS SELECT * FROM t WHERE n <> 3")
    adbc.execute("SET endpoints = 4")
    parts = partitions(adbc.connection, "SELECT *, ?, now() FROM v WHERE id >= ?", "a secret", 100)
    at_a_later_time = partitions(adbc.connection, "SELECT * FROM t TIMESTAMP AS OF '2999-01-01'")
    assert len(parts) == len(at_a_later_time) == 4
    assert not any(b"secret" in part for part in parts)
    adbc.execute("DELETE FROM t WHERE id < 500")
    adbc.execute("ALTER TABLE t DROP COLUMN n")
    adbc.execute("INSERT INTO t VALUES (5000)")
    rows = read_in_turn([adbc.connection, second], parts)
    assert [row[:3] for row in rows] == [
        (i, i % 7, "a secret") for i in range(100, 1000) if i % 7 != 3
    ]
    assert len({row[3] for row in rows}) == 1
    assert read_in_turn([second], at_a_later_time) == [(i, i % 7) for i in range(1000)]


def test_a_fallback_branch_is_cut_and_pinned_too(adbc, second):
    adbc.execute("CREATE TABLE t (id BIGINT, p INT) PARTITIONED BY (p)")
    adbc.execute("CALL sys.create_branch('t', 'old')")
    adbc.execute("INSERT INTO t SELECT range, 1 FROM range(10)")
    adbc.execute('INSERT INTO "t$branch_old" SELECT range, 1 + range % 2 FROM range(100, 140)')
    adbc.execute("ALTER TABLE t SET ('scan.fallback-branch' = 'old')")
    adbc.execute("SET endpoints = 4")
    parts = partitions(adbc.connection, "SELECT id FROM t")
    adbc.execute('INSERT INTO "t$branch_old" VALUES (-1, 3)')
    assert len(parts) == 4
    assert read_in_turn([second], parts) == [(i,) for i in [*range(10), *range(101, 140, 2)]]


@pytest.mark.parametrize(
    "changes",
    [
        "DROP TABLE t",
        "DROP TABLE t; CREATE TABLE t (id INT); INSERT INTO t VALUES (8); INSERT INTO t VALUES (9)",
        "CALL sys.rollback_to(table => 't', snapshot_id => 1); INSERT INTO t VALUES (9)",
        "INSERT INTO t VALUES (9); CALL sys.expire_snapshots('t', 1)",
        "CREATE OR REPLACE VIEW v AS SELECT -id AS id FROM t",
    ],
)
def test_a_ticket_never_gives_other_rows(adbc, second, changes):
    adbc.execute("CREATE TABLE t (id INT)")
    adbc.execute("INSERT INTO t VALUES (1)")
    adbc.execute("INSERT INTO t VALUES (2)")
    adbc.execute("CREATE VIEW v AS SELECT id FROM t")
    [part] = partitions(adbc.connection, "SELECT id FROM v")
    assert read_in_turn([second], [part]) == read_in_turn([adbc.connection], [part]) == [(1,), (2,)]
    for change in changes.split(";"):
        adbc.execute(change)
    with pytest.raises(adbc_driver_manager.Error, match="run the query again"):
        read(second, part)


def test_a_ticket_needs_its_key_and_expires(server, warehouse, large):
    descriptor = flight.FlightDescriptor.for_command(f"SELECT count(*) FROM {large}")
    with (
        processes.flightd("--warehouse", warehouse, "--ticket-lifetime", "50ms") as stranger,
        flight.connect(stranger.url) as client,
        flight.connect(server.url) as other,
    ):
        [foreign] = other.get_flight_info(descriptor).endpoints
        left = foreign.expiration_time.as_py() - datetime.datetime.now(datetime.UTC)
        assert datetime.timedelta(minutes=20) < left <= datetime.timedelta(minutes=30)
        with pytest.raises(KeyError, match="another key"):
            client.do_get(foreign.ticket).read_all()
        [own] = client.get_flight_info(descriptor).endpoints
        time.sleep(0.1)
        with pytest.raises(KeyError, match="the ticket has expired"):
            client.do_get(own.ticket).read_all()


def test_a_ticket_is_its_users_while_the_grant_lasts(tmp_path, warehouse, large):
    with secured.SecuredServer(tmp_path, "--warehouse", warehouse) as server:
        for name in "ada", "bob":
            server.users.add(name, f"read:{large}")
        ada, bob = (secured.bearer(server.users.token(name)) for name in ("ada", "bob"))
        client = server.flight()
        descriptor = flight.FlightDescriptor.for_command(f"SELECT count(*) FROM {large}")
        ticket = client.get_flight_info(descriptor, ada).endpoints[0].ticket
        with pytest.raises(flight.FlightUnauthorizedError, match="another user"):
            client.do_get(ticket, bob).read_all()
        server.users.run("grant", "ada", "read:other.*")
        server.users.settle()
        assert rows_of([client.do_get(ticket, ada).read_all()]) == [(ROWS,)]
        server.users.run("revoke", "ada", f"read:{large}")
        server.users.settle()
        with pytest.raises(
            (flight.FlightError, KeyError), match="what the ticket reads"
        ) as refusal:
            client.do_get(ticket, ada).read_all()
        assert "many_rows" not in str(refusal.value)


@contextlib.contextmanager
def counting_relay(server):
    """Yields a URL for one connection, and the sizes of what the server has sent on it."""
    sizes = []

    def forward(source, target, seen):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                seen.append(len(data))
                target.sendall(data)

    def relay():
        port = int(server.url.rpartition(":")[2])
        with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
            threading.Thread(target=forward, args=(far, near, sizes), daemon=True).start()
            forward(near, far, [])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield f"grpc://127.0.0.1:{listener.getsockname()[1]}", sizes


@pytest.mark.parametrize("codec", [None, "lz4", "zstd"])
def test_compression_on_request(server, codec):
    rows = 50_000
    sql = f"SELECT range, nullif(range % 7, 0), repeat('ab', range % 50) FROM range({rows})"
    expected = [(i, i % 7 or None, "ab" * (i % 50)) for i in range(rows)]
    with counting_relay(server) as (url, sizes), flight.connect(url) as client:
        options = headers(compression=codec) if codec else None
        table = client.do_get(flight.Ticket(sql), options).read_all()
        assert rows_of([table]) == expected
        assert (sum(sizes) < table.nbytes / 2) == bool(codec)
    with (
        counting_relay(server) as (url, sizes),
        dbapi.connect(url, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        cursor.execute(f"SET compression = '{codec or 'none'}'")
        cursor.execute(sql)
        assert rows_of([cursor.fetch_arrow_table()]) == expected
        assert (sum(sizes) < table.nbytes / 2) == bool(codec)


def test_stalled_later_streams_leave_room_for_the_first(warehouse, large):
    sql = f"SELECT id, repeat('x', 60 + n) FROM {large}"
    with (
        processes.flightd("--warehouse", warehouse, "--max-running", "1") as server,
        dbapi.connect(server.url, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        for endpoints in "auto", "16":
            cursor.execute(f"SET endpoints = '{endpoints}'")
            cursor.execute(sql)
            assert sum(batch.num_rows for batch in cursor.fetch_record_batch()) == ROWS


def test_parameters_of_any_type_travel(adbc, second):
    day, price = datetime.date(2024, 2, 29), decimal.Decimal("12345678901234567890.5")
    values = (None, True, -0.5, price, b"\xff\x00", day, "ü<", [1, None])
    [part] = partitions(adbc.connection, f"SELECT {', '.join('?' * len(values))}", *values)
    assert read_in_turn([second], [part]) == [values]


def test_a_long_statement_stays_on_its_server(adbc, second, large):
    sql = f"SELECT id FROM {large} WHERE CAST(n AS STRING) <> '{'x' * 70_000}'"
    [part] = partitions(adbc.connection, sql)
    assert read(adbc.connection, part).num_rows == ROWS
    with pytest.raises(adbc_driver_manager.Error, match="64 KiB"):
        read(second, part)
