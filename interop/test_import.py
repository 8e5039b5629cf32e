"""flightd import, on a warehouse and through a server. DuckDB and pypaimon give the answers."""

import contextlib
import datetime
import gzip
import os
import pty
import random
import signal
import subprocess
import time
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import flight

from interop import processes, toolchain
from interop.pypaimon_tables import Warehouse

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)
MANY = "".join(f"{i},{i % 1000}\n" for i in range(200_000))  # beyond the sample


class Importer:
    def __init__(self, flags, warehouse, database, folder):
        self.flags, self.warehouse, self.database, self.folder = flags, warehouse, database, folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def command(self, *args):
        return [toolchain.flightd(), "import", *self.flags, *args, f"{self.database}.t"]

    def run(self, *args, stdin=b""):
        command = self.command(*args)
        return subprocess.run(command, cwd=self.folder, input=stdin, capture_output=True)

    def load(self, *args, stdin=b""):
        done = self.run(*args, stdin=stdin)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def refuse(self, *args):
        before = self.files()
        done = self.run(*args)
        assert done.returncode == 1
        assert self.files() == before
        return done.stderr.decode()

    def sql(self, text):
        script = f"CREATE DATABASE IF NOT EXISTS {self.database}; USE {self.database}; {text}"
        subprocess.run([toolchain.flightd(), "sql", *self.flags, "-c", script], check=True)

    def files(self):
        uploads = {p for p in self.warehouse.glob(".uploads/**/*") if p.is_file()}
        return (
            uploads
            | set(self.warehouse.glob(f"{self.database}.db/**/*"))
            | set(self.warehouse.glob(f"{self.database}.db"))
        )

    def table(self):
        return Warehouse(self.warehouse, self.database).read("t")

    def rows(self):
        return [tuple(row.values()) for row in self.table().to_pylist()]


@pytest.fixture(params=["warehouse", "server"])
def tool(request, server, warehouse, database, tmp_path):
    flags = ["--server", server.url] if request.param == "server" else ["--warehouse", warehouse]
    return Importer(flags, warehouse, f"new_{database}", tmp_path)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl.zst", "a.parquet"])
def test_rows_are_duckdbs_in_order(tool, name):
    query = """SELECT i, i / 8 AS x, if(i % 7 = 0, NULL, 'é "' || i || e',\\n') AS s,
        DATE '2024-01-01' + (i % 400)::INT AS d, i % 2 = 0 AS b FROM range(25000) t(i)"""
    options = {"a.tsv.gz": "(DELIMITER '\t')", "a.jsonl.zst": "(FORMAT json)"}.get(name, "")
    duckdb.sql(f"COPY ({query}) TO '{tool.folder / name}' {options}")
    piped = (tool.folder / name).read_bytes() if name != "a.csv" else b""
    out = tool.load("-" if piped else name, stdin=piped)
    assert "Imported 25,000 rows" in out
    assert f"SELECT * FROM {tool.database}.t LIMIT 10" in out
    assert tool.rows() == duckdb.sql(query).fetchall()
    assert len(list(tool.warehouse.glob(f"{tool.database}.db/t/snapshot/snapshot-*"))) == 1


def test_last_row_of_a_key_wins_across_files(tool):
    tool.write("in/1.csv", "v,k\n" + MANY)
    tool.write("in/deep/2.csv.gz", gzip.compress(b" K ,V\n5,-1\n"))
    out = tool.load("in/**/*.csv*", "--primary-key", "K", "--option", "bucket=2")
    assert "199,001 rows shared a key" in out
    assert sorted(tool.rows()) == sorted((-1 if k == 5 else 199_000 + k, k) for k in range(1000))


@pytest.mark.parametrize(
    ("late", "last"), [("1.5", 1.5), ("007", "007"), ("12345678901234567890123", None)]
)
def test_late_value_widens_its_column(tool, late, last):
    tool.write("a.csv", f"a,b\n{MANY}7,{late}\n")
    assert ", not BIGINT" in tool.load("a.csv")
    table = tool.table()
    assert (table.num_rows, table["b"][-1].as_py()) == (200_001, last or late)


def test_late_date_settles_the_order(tool):
    tool.write("a.csv", "a,d\n" + "1,01/02/2024\n" * 140_000 + "2,01/13/2024\n")
    tool.load("a.csv")
    assert tool.table()["d"][0].as_py() == datetime.date(2024, 1, 2)


def test_late_key_adds_a_column(tool):
    tool.write("a.jsonl", '{"a": 1234567890}\n' * 70_000 + '{"b": {"c": [1]}}\n')
    tool.load("a.jsonl")
    assert tool.rows()[-2:] == [(1234567890, None), (None, {"c": [1]})]


@pytest.mark.parametrize(
    ("tail", "flags", "message"),
    [
        ("1,2,3\n", [], "b.csv: line 200002: the record has 3 fields"),
        ("1,oops\n", [], 'b.csv: line 200002: column "b": "oops"'),
        (",1\n", ["--primary-key", "a"], 'b.csv: line 200002: column "a": it has no value'),
        ("1,1234\n", ["--type", "b=VARCHAR(3)"], 'b.csv: line 200002: column "b"'),
        ("1,1.5\n", ["--type", "b=INT"], '200002: column "b": "1.5" cannot be read as INT'),
    ],
)
def test_bad_row_leaves_nothing(tool, tail, flags, message):
    tool.write("a.csv", "a,b\n1,2\n")
    tool.write("b.csv", "a,b\n" + MANY + tail)
    assert message in tool.refuse("a.csv", "b.csv", *flags)


def test_json_row_without_a_key_is_placed(tool):
    tool.write("a.jsonl", '{"a": 1}\n\n' * 9000 + '{"a": null}\n')
    assert "a.jsonl: line 18001: " in tool.refuse("a.jsonl", "--primary-key", "a")


def test_ambiguity_names_its_flag_and_overrides_apply(tool):
    tool.write("a.csv", "Id;Price;Day;ok;junk\n007;1.234,50;01/02/2024;yes;03/04/2024\n")
    assert "--date-order dmy, or --date-order mdy" in tool.refuse("a.csv")
    flags = ["a.csv", "--date-order", "mdy", "--type", "price=DECIMAL(10,2)", "--exclude", "junk"]
    flags += ["--type", "ok=BOOLEAN", "--rename", "day=on day", "--partition-by", "id"]
    flags += ["--type", "id=VARCHAR(3) NOT NULL"]
    assert "Dry run: 1 row" in tool.load(*flags, "--dry-run")
    assert tool.files() == set()
    tool.load(*flags)
    day = datetime.date(2024, 1, 2)
    assert tool.table().to_pylist() == [
        {"Id": "007", "Price": Decimal("1234.50"), "on day": day, "ok": True}
    ]
    assert (tool.warehouse / f"{tool.database}.db/t/Id=007").is_dir()
    assert (
        "VARCHAR(3) NOT NULL"
        in (tool.warehouse / f"{tool.database}.db/t/schema/schema-0").read_text()
    )


def test_table_that_exists(tool):
    tool.sql("CREATE TABLE t (id INT, code STRING, note STRING NOT NULL DEFAULT 'none')")
    tool.write("a.csv", " CODE , Id\n1.50,1\n")
    tool.write("bare.csv", "2,3,4\n")
    tool.write("more.csv", "id,cod\n1,2\n")
    pq.write_table(pa.table({"id": [1.0, 2.5]}), tool.folder / "a.parquet")
    assert "--append" in tool.refuse("a.csv")
    assert "not given, so its default" in tool.load("a.csv", "--append")
    assert "by position" in tool.load("bare.csv", "--append")
    assert 'no column "cod"; did you mean "code"' in tool.refuse("more.csv", "--append")
    assert 'row 2: column "id": 2.5 would become' in tool.refuse("a.parquet", "--append")
    tool.write("bad.csv", "id\n1\nx\n")
    assert "line 3" in tool.refuse("bad.csv", "--replace", "--type", "id=INT")
    assert sorted(tool.rows()) == [(1, "1.50", "none"), (2, "3", "4")]
    tool.load("more.csv", "--replace")
    assert tool.table().to_pylist() == [{"id": 1, "cod": 2}]


def test_folder_of_parquet_gives_rows(tool):
    tool.write("in/_SUCCESS", "")
    first = {"a": pa.array([1], pa.int32()), "b": [{"x": ["p"]}], "c": [None]}
    for year, columns in [(2023, first), (2024, {"B": [{"x": ["q"]}], "a": [2**40], "c": ["z"]})]:
        (tool.folder / f"in/year={year}").mkdir()
        pq.write_table(pa.table(columns), tool.folder / f"in/year={year}/part.parquet")
    tool.load("in")
    assert tool.rows() == [(1, {"x": ["p"]}, None, 2023), (2**40, {"x": ["q"]}, "z", 2024)]


def test_folder_of_files_gives_blobs(tool):
    files = {
        "a.jpg": ("image/png", PNG),
        "empty": ("application/octet-stream", b""),
        "sub/film.mp4": ("video/mp4", random.Random(1).randbytes(17 << 20)),
        "sub/it's\n\x1b[2J*.json": ("application/json", b"{}"),
    }
    for name, (_, content) in files.items():
        tool.write(f"in/{name}", content)
    tool.write("in/.git/config", "hidden")
    tool.write(os.fsdecode(b"in/\xff.png"), PNG)
    for name, target in {"link.png": "a.jpg", "loop": ".", "broken": "gone"}.items():
        (tool.folder / "in" / name).symlink_to(target)
    os.mkfifo(tool.folder / "in/pipe")
    files |= {"link.png": files["a.jpg"], "%FF.png": files["a.jpg"]}
    assert tool.load("in").count("Skipping") == 4
    assert sorted(tool.rows()) == sorted((n, len(c), t, c) for n, (t, c) in files.items())
    assert not [p for p in tool.files() if ".uploads" in p.parts]
    tool.load("in/a.jpg", "--append")
    assert ("in/a.jpg", len(PNG), "image/png", PNG) in tool.rows()


def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_nothing(tool):
    with open(tool.folder / "huge.bin", "wb") as sparse:
        sparse.truncate(8 << 30)
    ours, theirs = pty.openpty()
    command, env = tool.command("huge.bin"), {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, cwd=tool.folder, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown, deadline = os.read(ours, 4096), time.monotonic() + 30
        while b"iB of" not in shown and time.monotonic() < deadline:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # the terminal's end
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert b"% [" in shown
    assert b"interrupted; nothing was imported" in shown
    assert tool.files() == set()


def test_blob_that_is_cut_short_is_refused(server, warehouse, database):
    def field(number, data):
        return bytes([number << 3 | 2, len(data)]) + data

    # CommandStatementIngest: create the table, with the option blob-pieces.
    ingest = field(1, b"\x08\x01\x10\x01") + field(2, b"t") + field(3, database.encode())
    option = field(1, b"blob-pieces") + field(2, b"b")
    ingest += b"\xc2\x3e" + bytes([len(option)]) + option
    name = b"type.googleapis.com/arrow.flight.protocol.sql.CommandStatementIngest"
    command = flight.FlightDescriptor.for_command(field(1, name) + field(2, ingest))
    rows = pa.table({"id": [1], "b": [b"half"], "more": [True]})
    with flight.connect(server.url) as client:
        writer, _ = client.do_put(command, rows.schema)
        writer.write_table(rows)
        with pytest.raises(pa.ArrowInvalid, match="continues"):
            writer.close()
    assert list((warehouse / f"{database}.db").glob("t")) == []
    assert not [p for p in warehouse.glob(".uploads/**/*") if p.is_file()]


def test_grants_apply(tmp_path):
    users, password, warehouse = tmp_path / "users.json", tmp_path / "password", tmp_path / "w"
    password.write_text("a long enough password")
    grants = ["--grant", "write:own.*", "--grant", "read:seen.*"]
    add = [toolchain.flightd(), "user", "add", "ada", "--users", users, *grants]
    subprocess.run(add, input=password.read_bytes(), check=True)
    for name in ("own", "seen", "hidden"):
        (warehouse / f"{name}.db").mkdir(parents=True)
    with processes.flightd("--warehouse", warehouse, "--users", users) as server:
        flags = ["--server", server.url, "--user", "ada", "--password-file", password]
        own, *others = (Importer(flags, warehouse, d, tmp_path) for d in ("own", "seen", "hidden"))
        own.write("in/a.png", PNG)
        own.load("in")
        assert own.rows() == [("a.png", len(PNG), "image/png", PNG)]
        for other in others:
            assert f"needs the grant write:{other.database}." in other.refuse("in")
