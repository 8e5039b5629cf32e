"""Logs, metrics, running statements, limits and shutdown, with the binary and real clients."""

import base64
import json
import re
import signal
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPSConnection

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from interop import processes, toolchain
from interop.secured import SecuredServer

ENDLESS_ROWS = "SELECT * FROM range(1000000000000000)"
ENDLESS_WORK = "SELECT max(range % 7) FROM range(1000000000000000) WHERE range <> 4242"


def rows(connection, text, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(text, parameters)
        return cursor.fetchall()


def eventually(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def get(server, path, login="", **headers):
    port = int(server.wait_for(r"https?://127\.0\.0\.1:(\d+)/"))
    connection = HTTPConnection("127.0.0.1", port)
    if isinstance(server, SecuredServer):
        trust = ssl.create_default_context(cafile=server.authority.cert)
        connection = HTTPSConnection("127.0.0.1", port, context=trust)
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_each_statement_has_a_line_and_a_count_without_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("FLIGHTD_LOG_FORMAT", "json")
    flags = ["--warehouse", tmp_path / "w", "--http", "127.0.0.1:0", "--metrics-user", "scraper"]
    with SecuredServer(tmp_path, *flags) as server:
        password, scraper = server.users.add("ada", "write:*"), server.users.add("scraper")
        with server.adbc(username="ada", password=password) as ada:
            rows(ada, "CREATE TABLE ledger (a STRING) WITH (comment = hush1)")
            rows(ada, "INSERT INTO ledger VALUES ('hush2'), (?) -- hush3", ("hush4",))
            with ada.cursor() as cursor:
                cursor.adbc_ingest("ledger", pa.table({"a": ["hush5"]}), mode="append")
            rows(ada, "SELECT a FROM ledger")
            for text in ["LOGIN hush6", 'SELECT "hush7"', "SELECT CAST(a AS INT) FROM ledger"]:
                with pytest.raises((dbapi.Error, pa.ArrowException, OSError), match=r"hush|LOGIN"):
                    rows(ada, text)
        with pytest.raises(dbapi.Error):
            server.adbc(username="ada", password="hush8")

        assert get(server, "/healthz") == (200, "ok\n")
        assert get(server, "/metrics")[0] == 401
        assert get(server, "/metrics", f"ada:{password}")[0] == 403
        assert get(server, "/metrics", f"scraper:{scraper}", Host="other.test")[0] == 421
        assert get(server, "/metrics", f"scraper:{scraper}", Origin="https://other.test")[0] == 403
        metrics = get(server, "/metrics", f"scraper:{scraper}")[1]
        server.process.terminate()
        assert server.process.wait(60) == 0
        log = server.log()

    assert not re.search(f"hush|{password}|{scraper}", log)
    lines = [line for line in map(json.loads, log.splitlines()) if line["msg"] == "statement"]
    assert {line["user"] for line in lines} == {"ada"}
    assert [(line["kind"], line["status"], line["rows"], line["text"]) for line in lines] == [
        ("ddl", "ok", 0, "CREATE TABLE ledger (a STRING) WITH (comment = ?)"),
        ("insert", "ok", 2, "INSERT INTO ledger VALUES (?), (?)"),
        ("ingest", "ok", 1, "INGEST INTO `default`.`ledger`"),
        ("query", "ok", 3, "SELECT a FROM ledger"),
        ("unknown", "invalid_argument", 0, "? ?"),
        ("query", "invalid_argument", 0, "SELECT ?"),
        ("query", "invalid_argument", 0, "SELECT CAST(a AS INT) FROM ledger"),
    ]
    values = dict(re.findall(r"(?m)^flightd_(\S+) (\S+)$", metrics))
    assert values['statements_total{kind="query",status="invalid_argument"}'] == "2"
    assert values['rows_total{kind="query"}'] == "3"
    assert values["commits_total"] == values["failed_logins_total"] == "2"
    assert float(values["sent_bytes_total"]) > 0
    assert "go_goroutines" in metrics
    assert not re.search(r"\b(ledger|ada)\b", metrics)


def test_an_admin_lists_and_cancels_on_a_saturated_server(tmp_path):
    flags = ["--warehouse", tmp_path / "w", "--max-running", "1", "--queue-time", "50ms"]
    with ThreadPoolExecutor() as pool, SecuredServer(tmp_path, *flags) as server:
        passwords = {name: server.users.add(name, "read:*") for name in ("ada", "bob")}
        with (
            server.adbc(username="ada", password=passwords["ada"]) as ada,
            server.adbc(username="bob", password=passwords["bob"]) as bob,
            server.adbc(username="admin", password=server.admin_password) as admin,
        ):
            work = pool.submit(rows, ada, ENDLESS_WORK)
            listing = "SELECT id, user_name, text FROM sys.queries WHERE state = 'running'"
            [(number, user, text)] = eventually(lambda: rows(admin, listing))
            assert (user, "range <> ?" in text) == ("ada", True)
            assert rows(bob, listing) == []
            with pytest.raises(dbapi.Error, match="--max-running"):
                rows(bob, "SELECT 1")
            with pytest.raises(dbapi.Error, match="no statement with the id"):
                rows(bob, f"KILL QUERY {number}")
            rows(admin, "CALL sys.cancel_query(?)", (number,))
            assert "cancelled on request" in str(work.exception(60))
            assert rows(bob, "SELECT 1") == [(1,)]


def test_a_session_can_only_lower_the_timeout(tmp_path):
    with (
        processes.flightd("--warehouse", tmp_path, "--statement-timeout", "1m") as server,
        dbapi.connect(server.url, autocommit=True) as connection,
    ):
        with pytest.raises(dbapi.Error, match="only lower"):
            rows(connection, "SET 'statement-timeout' = '2 min'")
        rows(connection, "SET 'statement-timeout' = '200 ms'")
        with pytest.raises(Exception, match=r"statement-timeout of 200ms.*DeadlineExceeded"):
            rows(connection, ENDLESS_WORK)


def test_one_slot_serves_all_endpoints_of_a_result(tmp_path):
    with (
        processes.flightd("--warehouse", tmp_path, "--max-running", "1") as server,
        dbapi.connect(server.url, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        rows(connection, "CREATE TABLE t AS SELECT range AS n FROM range(1000000)")
        rows(connection, "SET endpoints = 4")
        wide = "SELECT repeat('x', 200) || n FROM t"  # more than the client's buffers take
        assert len(cursor.adbc_execute_partitions(wide)[0]) == 4
        cursor.execute(wide)
        assert sum(len(batch) for batch in cursor.fetch_record_batch()) == 1_000_000


def test_the_defaults_serve_200_connections_beside_stalled_and_busy_ones(tmp_path):
    def fetch(client, text):
        info = client.get_flight_info(flight.FlightDescriptor.for_command(text))
        return client.do_get(info.endpoints[0].ticket).read_all()

    def look_up(key):
        text = f"SELECT n FROM t WHERE n = {key}"
        return {fetch(clients[key], text)["n"][0].as_py() for _ in range(3)}

    with processes.flightd("--warehouse", tmp_path, "--http", "127.0.0.1:0") as server:
        clients = [flight.connect(server.url) for _ in range(200)]
        fetch(clients[0], "CREATE TABLE t AS SELECT range AS n FROM range(200)")
        streams = [clients[0].do_get(flight.Ticket(text)) for text in (ENDLESS_ROWS, ENDLESS_WORK)]
        with ThreadPoolExecutor(200) as pool:
            assert list(pool.map(look_up, range(200))) == [{key} for key in range(200)]
        assert "flightd_connections 200\n" in get(server, "/metrics")[1]
        for stream in streams:
            stream.cancel()


def test_the_drain_is_bounded(tmp_path):
    flags = ["--warehouse", tmp_path, "--http", "127.0.0.1:0", "--drain-time", "2s"]
    with processes.flightd(*flags) as server, flight.connect(server.url) as client:
        stalled = client.do_get(flight.Ticket(ENDLESS_ROWS))
        working = client.do_get(flight.Ticket(ENDLESS_WORK))
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: get(server, "/healthz")[0] == 503)
        with pytest.raises(flight.FlightUnavailableError, match="shutting down"):
            working.read_all()
        assert server.process.wait(60) == 0
        with pytest.raises(flight.FlightUnavailableError):
            stalled.read_all()
        assert server.log().count("status=unavailable") == 2


@pytest.mark.parametrize("closed", [False, True])
def test_a_log_that_nobody_reads_stops_nothing(tmp_path, closed):
    command = [toolchain.flightd(), "serve", "--listen", "127.0.0.1:0", "--warehouse", tmp_path]
    with processes.Child() as child:
        child.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert child.process.stdout
        assert child.process.stderr
        if closed:
            child.process.stderr.close()
        with flight.connect(child.process.stdout.readline().split()[-1]) as client:
            ticket = flight.Ticket("SELECT 1 AS " + "a" * 900)
            for _ in range(300):  # several times what a pipe holds
                client.do_get(ticket, flight.FlightCallOptions(timeout=60)).read_all()
        child.process.terminate()
        assert child.process.wait(60) == 0
