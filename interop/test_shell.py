"""`flightd sql` in a pseudo-terminal, whose screen pyte keeps, and in scripts."""

import datetime
import decimal
import os
import signal
import subprocess
import termios
import time

import duckdb
import pexpect
import pyarrow.parquet as pq
import pyte
import pytest

from interop import toolchain

UP, LEFT, CTRL_C, CTRL_D, CTRL_R = "\x1b[A", "\x1b[D", "\x03", "\x04", "\x12"
PNG = b"\x89PNG\r\n\x1a\n"


class Terminal:
    def __init__(self, arguments, home, columns):
        self.screen = pyte.Screen(columns, 100)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        environment = {**os.environ, "HOME": str(home), "TERM": "xterm", "INPUTRC": os.devnull}
        self.child = pexpect.spawn(
            str(toolchain.flightd()), arguments, env=environment, dimensions=(100, columns)
        )
        self.child.delaybeforesend = None
        self.child.ptyproc.delayafterclose = 0.01

    def lines(self):
        return "\n".join(line.rstrip() for line in self.screen.display).strip().split("\n")

    def wait(self, condition):
        deadline = time.monotonic() + 20
        while not condition(self.lines()):
            assert time.monotonic() < deadline, "\n".join(self.lines())
            try:
                data = self.child.read_nonblocking(1 << 16, 0.1)
            except pexpect.TIMEOUT:
                continue
            self.received += data
            self.stream.feed(data)
        return self.lines()

    def see(self, text):
        return self.wait(lambda lines: text in "\n".join(lines))

    def prompt(self):
        return self.wait(lambda lines: len(lines) > 1 and lines[-1].endswith(">"))

    def type(self, keys):
        """Sends keys to a cleared screen."""
        self.child.send("\x0c")
        self.wait(lambda lines: len(lines) == 1)
        self.child.send(keys)

    def run(self, keys):
        """Returns what a statement of one line prints."""
        self.type(keys + "\r")
        return self.prompt()[1:-1]


@pytest.fixture(params=["--server", "--warehouse"])
def target(request, server, warehouse):
    return ["sql", request.param, server.url if request.param == "--server" else str(warehouse)]


@pytest.fixture
def start(target, database, tmp_path):
    started = []

    def start(columns=80):
        terminal = Terminal([*target, "--timing=false"], tmp_path, columns)
        started.append(terminal)
        terminal.see("default>")
        assert terminal.run(f"\\c {database}") == ["OK"]
        return terminal

    yield start
    for terminal in started:
        terminal.child.close(force=True)


@pytest.fixture
def batch(target, tmp_path):
    def batch(*arguments, script=""):
        command = [toolchain.flightd(), *target, *arguments]
        done = subprocess.run(command, input=script, text=True, capture_output=True, cwd=tmp_path)
        return done.returncode, done.stdout, done.stderr

    return batch


def test_editing_history_and_completion(start, adbc, database, tmp_path):
    adbc.execute("CREATE TABLE orders AS SELECT 7 AS price")
    shell = start()
    assert shell.run("sel\tprice from ord\t wher\tpric\t > 0;")[2] == "    7"
    assert shell.lines()[0] == f"{database}> select price from orders where price > 0;"
    assert shell.run(f"SELECT count(*) || 'a';{LEFT * 3}日本")[2] == "1日本a"
    assert shell.run("SELECT 'a;\rb' AS t,\r2 AS n;")[-2:] == ["a;\\nb | 2", "(1 row)"]
    pasted = shell.run("\x1b[200~SELECT\r\t40 + 1;\rSELECT 40 + 2;\x1b[201~")
    assert {"41", "42"} <= {line.strip() for line in pasted}
    shell.type(f"nonsense{CTRL_C}SELECT 2 + 3 AS n;\r")
    shell.see("n\n-\n5\n(1 row)\n")
    assert shell.run("SELECT nite FROM orders;")[1:] == [
        "LINE 1: SELECT nite FROM orders",
        "               ^",
    ]
    shell.run(f"\\once {tmp_path / 'o.csv'}")
    assert shell.run("SELECT * FROM orders;")[0].startswith("Wrote 1 row to ")
    assert (tmp_path / "o.csv").read_text() == "price\n7\n"
    shell.run("\\timing")
    assert shell.run("SELECT 6;")[-1].startswith("Time: ")
    shell.type(CTRL_D)
    shell.child.expect(pexpect.EOF)
    assert shell.child.wait() == 0
    assert b"\x1b[6n" not in shell.received
    assert (tmp_path / ".flightd_history").stat().st_mode & 0o777 == 0o600

    shell = start()
    assert shell.run(UP * 2)[2] == "6"
    assert shell.run(f"{CTRL_R}COUNT(")[2] == "1日本a"
    assert shell.run(f"{CTRL_R}select 4{CTRL_R}x") == []
    shell.child.kill(signal.SIGTERM)
    shell.child.expect(pexpect.EOF)
    assert termios.tcgetattr(shell.child.child_fd)[3] & termios.ECHO


def test_results_fit_and_stay_text(start, adbc):
    hostile = "x\x1b]0;title\x07\u202e\x9b"
    adbc.execute(f'CREATE TABLE t (id INT, "{hostile}" STRING, wide STRING, photo BLOB)')
    adbc.execute(
        f"INSERT INTO t VALUES (1, '{hostile}', '{'日本' * 40}', X'{PNG.hex()}{'00' * 2040}')"
    )
    shell = start(columns=50)
    assert shell.run("SELECT id, wide, photo FROM t;") == [
        "id | wide                   | photo",
        "---+------------------------+---------------------",
        " 1 | 日本日本日本日本日本…  | <image/png, 2.0 KiB>",
        "(1 row)",
    ]
    assert "4 columns, 3 shown" in shell.run("SELECT * FROM t;")[-1]
    assert "".join(shell.run("SELECT * FROM t \\gx")).count("日") == 40
    for keys in [
        "\\d t",
        f"SELECT * FROM t WHERE t.\t\t{CTRL_C}",
        "SELECT xx FROM t;",
        "\\format csv",
    ]:
        shell.run(keys)
    adbc.execute("UPDATE t SET photo = NULL")
    shell.type("SELECT * FROM t;\r")
    shell.see('1,"x\\x1b]0;title')
    assert not shell.screen.title
    assert not any(mark.encode() in shell.received for mark in ["\x1b]", "\u202e", "\x9b"])


def test_ctrl_c_ends_only_the_statement(start, target, adbc):
    adbc.execute(f"CREATE TABLE t AS SELECT * FROM UNNEST({list(range(3000))}) AS u (n)")
    shell = start()
    long = shell.run("SELECT n FROM t ORDER BY n;")
    assert (len(long), long[-2], long[-1][:21]) == (44, "2999", "(3000 rows, 40 shown)")
    running = "SELECT id FROM sys.queries WHERE text LIKE '%t ' || 'd WHERE%'"
    shell.type("SELECT count(*) FROM t a, t b, t c, t d WHERE a.n + b.n + c.n + d.n < 0;\r")
    if "--server" in target:
        shell.wait(lambda _: adbc.query(running).num_rows == 1)
    else:
        shell.wait(lambda _: shell.child.getecho())
        time.sleep(0.2)
    shell.child.send(CTRL_C)
    shell.see("Error: cancelled")
    shell.wait(lambda _: adbc.query(running).num_rows == 0)
    shell.prompt()
    shell.type("SELECT n FROM paimon_follow('t') WHERE n % 5000 = 77;\r")
    shell.see("\n77")
    adbc.execute("INSERT INTO t VALUES (5077)")
    shell.see("\n5077")
    shell.child.send(CTRL_C)
    assert shell.prompt()[-2] == "(2 rows)"
    assert shell.run("SELECT count(*) AS n FROM t;")[2] == "3001"


def test_a_table_reads_only_the_start_of_a_blob(batch, adbc, warehouse, database):
    adbc.execute("CREATE TABLE t (id INT, b BLOB, pages ARRAY<BLOB>)")
    payload = PNG + bytes(1 << 16) + b"marker"
    adbc.execute(f"INSERT INTO t VALUES (1, X'{payload.hex()}', [X'{b'%PDF-1.7'.hex()}', NULL])")
    for path in (warehouse / f"{database}.db").rglob("*.blob"):
        path.write_bytes(path.read_bytes().replace(b"marker", b"damage"))
    query = ["-c", f"SELECT b, pages FROM {database}.t"]
    row = "<image/png, 64.0 KiB> | ['<application/pdf, 8 bytes>', NULL]"
    assert batch(*query)[1].splitlines()[2] == row
    assert batch(*query, "--format", "json")[0] == 1  # which reads it all


def test_a_script_stops_at_the_line_that_fails(batch, tmp_path):
    (tmp_path / "inner.sql").write_text("\ufeffSELECT 2 AS b;\r\n-- ;\r\nSELECT\r\n  nope;\r\n")
    status, out, errors = batch(script=".mode csv\nSELECT 1 AS a;\n\\i inner.sql\nSELECT 3;")
    assert (status, out) == (1, "a\n1\nb\n2\n")
    assert errors.startswith('flightd: inner.sql:4:3: column "nope"')
    assert errors.endswith("\nLINE 4:   nope\n          ^\n")
    (tmp_path / "loop.sql").write_text("\\i loop.sql")
    assert "16 deep" in batch("-f", "loop.sql")[2]
    assert "stdin:2:1: syntax error" in batch(script="SELECT 1;\n/* open")[2]


def test_files_are_whole_or_untouched(batch, tmp_path):
    query = """SELECT 1 AS n, 'é' AS n, 1.25 AS d, DATE '2024-02-29' AS day, NULL AS nothing,
        TIMESTAMP '2024-02-29 01:02:03' AS moment, [1, NULL] AS list, CAST(X'00FF' AS BLOB) AS b"""
    path = tmp_path / "out.parquet"
    assert batch("-c", query, "-o", path.name) == (0, "", "")
    moment = datetime.datetime(2024, 2, 29, 1, 2, 3)
    row = (1, "é", decimal.Decimal("1.25"), moment.date(), None, moment, [1, None], b"\x00\xff")
    assert [tuple(r.values()) for r in pq.read_table(path).to_pylist()] == [row]
    assert duckdb.read_parquet(str(path)).fetchall() == [row]
    before = path.read_bytes()
    for failing in ["SELECT 1; SELECT 2", "SELECT 1; SELECT nope"]:
        assert batch("-c", failing, "-o", path.name)[0] == 1
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])

    script = "\\o a.csv\nSELECT 1 AS a;\n.once b.jsonl\nSELECT 2 AS b;\nSELECT 3 AS c;"
    assert batch(script=script) == (0, "c\n-\n3\n(1 row)\n", "")
    assert (tmp_path / "a.csv").read_text() == "a\n1\n"
    assert (tmp_path / "b.jsonl").read_text() == '{"b":2}\n'
