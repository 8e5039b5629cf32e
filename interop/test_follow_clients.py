"""Each client sees a followed table's snapshot before the next one is committed."""

import contextlib
import json
import re
import signal
import subprocess
import threading

import pytest
from pyarrow import flight

from interop import toolchain

PATIENCE = 60  # seconds after which a stream that is held back is ended, and the test fails


@contextlib.contextmanager
def unless_stuck(stop):
    timer = threading.Timer(PATIENCE, stop)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@contextlib.contextmanager
def by_flight(request, sql):
    with flight.connect(request.getfixturevalue("server").url) as client:
        reader = client.do_get(flight.Ticket(sql), flight.FlightCallOptions(timeout=PATIENCE))
        yield (list(row.values()) for chunk in reader for row in chunk.data.to_pylist())
        reader.cancel()


@contextlib.contextmanager
def by_adbc(request, sql):
    with request.getfixturevalue("adbc").connection.cursor() as cursor:
        cursor.adbc_statement.set_options(**{"adbc.flight.sql.rpc.timeout_seconds.fetch": PATIENCE})
        cursor.execute(sql)
        yield map(list, iter(cursor.fetchone, None))


@contextlib.contextmanager
def by_jdbc(request, sql):
    jdbc = request.getfixturevalue("jdbc")
    jdbc.call("open", sql=sql)
    yield iter(lambda: jdbc.call("next"), None)
    jdbc.call("open")


@pytest.fixture
def follow(adbc, database):
    adbc.execute("CREATE TABLE t (id INT PRIMARY KEY, v STRING)")
    adbc.execute("INSERT INTO t VALUES (1, 'a')")
    return f"SELECT * FROM paimon_follow('{database}.t') WHERE id < 9"


@pytest.mark.parametrize("client", [by_flight, by_adbc, by_jdbc])
def test_each_snapshot_arrives_alone_and_closing_ends_the_statement(client, follow, adbc, request):
    with client(request, follow) as rows:
        assert [next(rows), next(rows)] == [["+I", 1, 1, "a"], ["COMMIT", 1, None, None]]
        adbc.execute("INSERT INTO t VALUES (2, 'b')")
        assert [next(rows), next(rows)] == [["+I", 2, 2, "b"], ["COMMIT", 2, None, None]]
        adbc.execute("INSERT INTO t VALUES (9, 'filtered out')")
        assert next(rows) == ["COMMIT", 3, None, None]
    ended = threading.Event()
    with unless_stuck(ended.set):
        while adbc.rows("SELECT id FROM sys.queries WHERE state = 'following'"):
            assert not ended.wait(0.01)


def json_line(*values):
    row = dict(zip(["_ROW_KIND", "_SNAPSHOT_ID", "id", "v"], values, strict=True))
    return json.dumps(row, separators=(",", ":"))


PRINTED = {  # at first, after a commit, and after Ctrl-C
    "table": (
        [
            "_ROW_KIND|_SNAPSHOT_ID|id|v",
            "-+-+-+-",
            "+I|1|1|a",
            "COMMIT|1|NULL|NULL",
        ],
        ["+I|2|2|b", "COMMIT|2|NULL|NULL"],
        "(4 rows)\n",
    ),
    "csv": (
        ["_ROW_KIND,_SNAPSHOT_ID,id,v", "+I,1,1,a", "COMMIT,1,,"],
        ["+I,2,2,b", "COMMIT,2,,"],
        "",
    ),
    "json": (
        [json_line("+I", 1, 1, "a"), json_line("COMMIT", 1, None, None)],
        [json_line("+I", 2, 2, "b"), json_line("COMMIT", 2, None, None)],
        "",
    ),
}


@pytest.mark.parametrize("format", PRINTED)
@pytest.mark.parametrize("flag", ["--server", "--warehouse"])
def test_the_shell_prints_changes_until_ctrl_c(flag, format, follow, adbc, server, warehouse):
    place = server.url if flag == "--server" else warehouse
    command = [toolchain.flightd(), "sql", flag, place, "--format", format, "-c", follow]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as shell, unless_stuck(shell.kill):

        def unpadded(lines):
            return [re.sub(r" |(?<=-)-", "", shell.stdout.readline().strip()) for _ in lines]

        first, later, last = PRINTED[format]
        try:
            assert unpadded(first) == first
            adbc.execute("INSERT INTO t VALUES (2, 'b')")
            assert unpadded(later) == later
        finally:
            shell.send_signal(signal.SIGINT)
        assert (shell.stdout.read(), shell.stderr.read(), shell.wait()) == (last, "", 0)
