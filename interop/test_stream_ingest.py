"""Streaming ingest from plain pyarrow.flight, checked by pypaimon and Java."""

import concurrent.futures
import contextlib
import json
import random
import threading
import time

import pyarrow as pa
import pytest
from pyarrow import flight

from interop import minio, processes, secured
from interop.test_stress import sql

KEYED = "(id BIGINT, v STRING, PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '2')"
APPENDED = "(id BIGINT, v STRING)"


def batch(*ids, v="x", **others):
    columns = {"id": pa.array(ids, pa.int64()), "v": pa.array([v] * len(ids), pa.string())}
    return pa.record_batch(columns | others)


class Stream:
    """One call, by do_exchange or do_put. `applied` is what the server says first."""

    def __init__(self, client, table, call="exchange", schema=None, headers=(), **command):
        descriptor = flight.FlightDescriptor.for_command(json.dumps({"table": table, **command}))
        options = flight.FlightCallOptions(timeout=60, headers=list(headers))
        self.call, schema = call, schema or batch().schema
        if call == "exchange":
            self.writer, self.reader = client.do_exchange(descriptor, options)
            self.applied = self.ack()["number"]
            self.writer.begin(schema)
        else:
            self.writer, self.reader = client.do_put(descriptor, schema, options)
            self.writer.write_batch(pa.RecordBatch.from_pylist([], schema))
            self.applied = self.ack()["number"]

    def send(self, rows=None, **mark):
        if rows is None:
            self.writer.write_metadata(json.dumps(mark).encode())
        else:
            self.writer.write_with_metadata(rows, json.dumps(mark).encode())

    def ack(self):
        """Returns None at the clean end."""
        with contextlib.suppress(StopIteration):
            exchanged = self.call == "exchange"
            if text := self.reader.read_chunk().app_metadata if exchanged else self.reader.read():
                return json.loads(text.to_pybytes())
        self.writer.close()
        return None

    def finish(self):
        self.writer.done_writing()
        return list(iter(self.ack, None))


def ack(number, snapshot=None, rows=0, repeated=False):
    return {"number": number, "snapshot": snapshot, "rows": rows, "repeated": repeated}


def ids(client, table):
    return sql(client, f"SELECT id FROM {table} ORDER BY id")["id"].to_pylist()


@pytest.fixture
def client(server):
    with flight.connect(server.url) as client:
        yield client


@pytest.mark.parametrize("call", ["exchange", "put"])
def test_kinds_marks_and_a_resend(adbc, client, database, java, call):
    adbc.execute(f"CREATE TABLE t {KEYED}")
    first = batch(1, 2, 3, _ROW_KIND=pa.array(["+I"] * 3).dictionary_encode(), _SNAPSHOT_ID=[7] * 3)
    kinds = pa.array(["-D", "-U", "+U"]).dictionary_encode()
    second = batch(1, 2, 2, v="y", _ROW_KIND=kinds, _SNAPSHOT_ID=[8] * 3)
    stream = Stream(client, [database, "t"], call, first.schema, writer="w")
    assert stream.applied is None
    stream.send(first, number=0, commit=True)
    assert stream.ack() == ack(0, 1, 3)
    stream.send(second, number=5)
    with pytest.raises(pa.ArrowInvalid, match="last rows are not committed"):
        stream.finish()

    stream = Stream(client, [database, "t"], call, first.schema, writer="w")
    assert stream.applied == 0
    stream.send(first, number=0, commit=True)
    stream.send(second, number=5)
    stream.send(commit=True)
    assert stream.finish() == [ack(0, repeated=True), ack(5, 2, 3)]
    assert sorted(java.read("t")) == [[2, "y"], [3, "x"]]
    assert adbc.rows("SELECT commit_identifier FROM `t$snapshots` ORDER BY 1") == [[0], [5]]


def test_an_interval_waits_for_the_rest_of_a_number(adbc, client, database):
    adbc.execute(f"CREATE TABLE t {APPENDED}")
    stream = Stream(client, [database, "t"], writer="w", interval="10 ms")
    stream.send(batch(1), number=1)
    assert stream.ack() == ack(1, 1, 1)
    stream.send(batch(2), number=2, more=True)
    time.sleep(0.1)
    stream.send(batch(3), number=2)
    assert stream.ack() == ack(2, 2, 2)
    stream.send(batch(4), number=3, more=True)
    with pytest.raises(pa.ArrowInvalid, match='after a message with "more"'):
        stream.finish()
    assert ids(client, f"{database}.t") == [1, 2, 3]


@pytest.mark.parametrize(
    ("rows", "mark", "message"),
    [
        (batch(1), {}, "each batch needs"),
        (batch(1), {"number": 1, "comit": True}, "unknown field"),
        (batch(1), {"number": -1}, "is not from 0"),
        (batch(1), {"number": 1, "more": True, "commit": True}, "both"),
        (batch(1, _ROW_KIND=["I"]), {"number": 1}, "_ROW_KIND must be"),
        (batch(1, _ROW_KIND=[0]), {"number": 1}, "column of strings"),
        (batch(1, _ROW_KIND=["-D"]), {"number": 1}, "without a primary key"),
        (batch(1, w=[0]), {"number": 1}, 'column "w" not found'),
    ],
)
def test_bad_messages(adbc, client, database, snapshots, rows, mark, message):
    adbc.execute(f"CREATE TABLE t {APPENDED}")
    stream = Stream(client, [database, "t"], schema=rows.schema, writer="w", interval="1 s")
    stream.send(rows, **mark)
    with pytest.raises(pa.ArrowInvalid, match=message):
        stream.ack()
    assert snapshots("t") == 0


def test_bad_commands(adbc, client, database):
    adbc.execute(f"CREATE TABLE t {APPENDED}")
    for command in [{"writer": ""}, {"writer": "../w"}, {"writter": "w"}, {"interval": "soon"}]:
        with pytest.raises(pa.ArrowInvalid, match=next(iter(command))):
            Stream(client, [database, "t"], **command)
    stream = Stream(client, [database, "t"], interval="1 h")
    stream.send(batch(1), number=2)
    stream.send(batch(2), number=2)
    with pytest.raises(pa.ArrowInvalid, match="numbers must rise"):
        stream.ack()


def test_the_table_changes_under_a_stream(adbc, client, database):
    adbc.execute(f"CREATE TABLE t {APPENDED}")
    stream = Stream(client, [database, "t"], writer="w")
    rollback = "CALL sys.rollback(table => 't', snapshot => 1)"
    for n, statement in enumerate(["ALTER TABLE t ADD COLUMN w INT", rollback]):
        stream.send(batch(n), number=n, commit=True)
        assert stream.ack() == ack(n, n + 1, 1)
        adbc.execute(statement)
    stream.send(batch(2), number=2, commit=True)
    with pytest.raises(pa.ArrowException, match="connect again and resend"):
        stream.ack()
    stream = Stream(client, [database, "t"], writer="w")
    assert stream.applied == 0
    adbc.execute("ALTER TABLE t DROP COLUMN v")
    stream.send(batch(1), number=1, commit=True)
    with pytest.raises(pa.ArrowInvalid, match='column "v" not found'):
        stream.ack()


def test_unread_acknowledgements_hold_up_nothing(adbc, client, database):
    adbc.execute(f"CREATE TABLE t {APPENDED}")
    stream, last = Stream(client, [database, "t"]), 30_000
    for n in range(last):
        stream.send(number=n)
    stream.send(batch(1), number=last, commit=True)
    deadline = time.monotonic() + 30
    while not ids(client, f"{database}.t"):
        assert time.monotonic() < deadline
    assert stream.finish()[-1] == ack(last, 1, 1)


def resend(client, table, end, acked):
    """Sends the numbers from where the writer is, each a batch of ten rows."""
    stream = Stream(client, table, writer="w", interval="5 ms")
    assert (stream.applied or 0) >= max(acked, default=0)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        reading = pool.submit(lambda: acked.extend(a["number"] for a in iter(stream.ack, None)))
        for n in range((stream.applied or 0) + 1, end + 1):
            stream.send(batch(*range(10 * n - 10, 10 * n)), number=n)
            time.sleep(0.001)
        stream.writer.done_writing()
        reading.result()


def test_kill_and_resend(adbc, warehouse, database, pypaimon):
    adbc.execute(f"CREATE TABLE t {APPENDED}")
    acked, end, delays = [], 600, random.Random(1)
    for is_killed in [True] * 6 + [False]:
        with processes.flightd("--warehouse", warehouse) as server:
            killer = threading.Timer(delays.uniform(0.03, 0.1), server.process.kill)
            if is_killed:
                killer.start()
            with contextlib.suppress(*[pa.ArrowException, OSError] * is_killed):
                resend(flight.connect(server.url), [database, "t"], end, acked)
            killer.cancel()
    assert sorted(row[0] for row in pypaimon.read("t")) == list(range(10 * end))


def race(servers, table):
    """A client at each server sends the same numbers under one id."""

    def send(server):
        for _ in range(200):
            try:
                return resend(flight.connect(server.url), table, 100, [])
            except (pa.ArrowException, OSError) as error:
                if "connect again and resend" not in str(error):
                    raise
        raise AssertionError("the stream never finished")

    with flight.connect(servers[0].url) as client:
        sql(client, f"CREATE TABLE {'.'.join(table)} {APPENDED}")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(send, servers))
        assert ids(client, ".".join(table)) == list(range(1000))


def test_two_servers_through_a_rest_catalog(tmp_path):
    with processes.flightd("--warehouse", tmp_path / "hub", "--http", "127.0.0.1:0") as hub:
        file = processes.catalogs_file(hub, tmp_path / "hub")
        flags = "--warehouse", tmp_path / "own", "--catalogs", file
        with processes.flightd(*flags) as a, processes.flightd(*flags) as b:
            race([a, b], ["hub", "default", "t"])


def test_two_servers_on_s3(tmp_path, monkeypatch):
    for name, value in minio.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    where = f"s3://{minio.BUCKET}/streams"
    with (
        minio.Minio(tmp_path) as store,
        minio.flightd(store.url, where) as a,
        minio.flightd(store.url, where) as b,
    ):
        race([a, b], ["default", "t"])


def test_an_idle_stream_holds_no_slot_and_ends_with_the_server(adbc, warehouse, database):
    adbc.execute(f"CREATE TABLE t {APPENDED}")
    limits = "--max-running=1", "--max-queued=0", "--stall-timeout=200ms"
    with processes.flightd("--warehouse", warehouse, *limits) as server:
        client = flight.connect(server.url)
        idle, busy = (Stream(client, [database, "t"], interval="1 h") for _ in range(2))
        time.sleep(0.3)
        assert sql(client, "SELECT * FROM sys.queries WHERE kind = 'ingest'").num_rows == 0
        busy.send(batch(1))
        while not sql(client, "SELECT * FROM sys.queries WHERE kind = 'ingest'").num_rows:
            pass
        server.process.terminate()
        assert busy.ack() == ack(None, 1, 1)
        for stream in idle, busy:
            with pytest.raises(flight.FlightUnavailableError, match="shutting down"):
                stream.ack()


def test_users_have_their_own_writers_and_lose_them_with_their_grants(tmp_path):
    (tmp_path / "secrets").mkdir()
    with secured.SecuredServer(tmp_path / "secrets", "--warehouse", tmp_path / "data") as server:
        tokens = {}
        for name in "ada", "bob":
            server.users.add(name, "write:default.*")
            tokens[name] = server.users.token(name)
        with server.adbc(token=tokens["ada"]) as connection, connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE t {APPENDED}")
            cursor.fetchall()
        client = server.flight()
        for snapshot, token in enumerate(tokens.values(), 1):
            login = [(b"authorization", f"Bearer {token}".encode())]
            stream = Stream(client, ["t"], headers=login, writer="w")
            stream.send(batch(1), number=1, commit=True)
            assert stream.ack() == ack(1, snapshot, 1)
        stream.send(batch(2), number=2)
        server.users.run("revoke", "bob", "write:default.*")
        server.users.settle()
        stream.send(commit=True)
        with pytest.raises(pa.ArrowKeyError, match="not found"):
            stream.ack()
        assert not (tmp_path / "data/default.db/t/snapshot/snapshot-3").exists()


@pytest.mark.parametrize("interval", [{}, {"interval": "1 ms"}], ids=["marks", "interval"])
def test_a_followed_table_is_piped_into_another(adbc, client, database, pypaimon, interval):
    def copy(until):
        command = {"writer": "copy", "followed": True, **interval}
        schema = batch(_ROW_KIND=pa.array([], pa.string()), _SNAPSHOT_ID=pa.array([], pa.int64()))
        stream = Stream(client, [database, "copy"], schema=schema.schema, **command)
        source = f"paimon_follow('{database}.t', {stream.applied or 'NULL'}, exact => true)"
        query = f"SELECT id, v, _ROW_KIND, _SNAPSHOT_ID FROM {source}"
        changes = client.do_get(flight.Ticket(query), flight.FlightCallOptions(timeout=60))
        for chunk in changes:
            stream.writer.write_batch(chunk.data.cast(schema.schema))
            if chunk.data.to_pylist()[-1] == {"id": None, "v": None} | until:
                break
        changes.cancel()
        assert stream.finish()[-1]["number"] == until["_SNAPSHOT_ID"]
        return sorted(pypaimon.read("copy"))

    for name in "t", "copy":
        adbc.execute(f"CREATE TABLE {name} {KEYED}")
    adbc.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    assert copy({"_ROW_KIND": "COMMIT", "_SNAPSHOT_ID": 1}) == [[1, "a"], [2, "b"]]
    adbc.execute("INSERT INTO t VALUES (2, 'c'), (3, 'd')")
    adbc.execute("DELETE FROM t WHERE id = 1")
    assert copy({"_ROW_KIND": "COMMIT", "_SNAPSHOT_ID": 3}) == [[2, "c"], [3, "d"]]


@pytest.mark.parametrize(
    "options",
    [
        "'bucket' = '2', 'changelog-producer' = 'input'",
        "'bucket' = '-1'",
        "'bucket' = '2', 'deletion-vectors.enabled' = 'true'",
    ],
)
def test_overlapping_commits_keep_their_order(adbc, warehouse, database, java, options):
    """Commits of these sizes are flushed early in so little memory, and need compactions."""
    adbc.execute("CREATE TABLE t " + KEYED.replace("'bucket' = '2'", options))
    choose, model = random.Random(1), {}
    with processes.flightd("--warehouse", warehouse, "--memory-limit=64MiB") as server:
        schema = batch(0, _ROW_KIND=["+I"]).schema
        stream = Stream(flight.connect(server.url), [database, "t"], schema=schema, writer="w")
        for n in range(36):
            keys = choose.choices(range(300), k=400)
            kinds = choose.choices(["+I", "+U", "-D"], k=len(keys))
            rows = batch(*keys, v=f"{n:<{choose.choice([2, 10_000])}}", _ROW_KIND=kinds)
            stream.send(rows, number=n, commit=n % 3 == 2)
            model |= {k: None if kind == "-D" else n for k, kind in zip(keys, kinds, strict=True)}
        assert [a["number"] for a in stream.finish()] == list(range(2, 36, 3))
    assert {k: int(v) for k, v in java.read("t")} == {
        k: n for k, n in model.items() if n is not None
    }
