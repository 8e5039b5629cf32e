"""Time travel, branches and system tables give what Java Paimon gives for tables it changed."""

import json
import re

import pytest
from adbc_driver_flightsql import dbapi
from pyarrow import flight

from interop import engines, processes, spelling

LISTINGS = ["snapshots", "schemas", "options", "tags", "branches", "consumers"]
OF_A_SNAPSHOT = ["files", "manifests", "partitions", "buckets"]
COLUMNS = "id INT NOT NULL; day DATE NOT NULL; name STRING; n INT"
KEY = ["id", "day"]


@pytest.fixture(scope="module")
def versions(warehouse):
    with processes.Java("Versions", warehouse) as program:
        yield program


class Table:
    """A table that Java changes, and that both read."""

    def __init__(self, java, versions, adbc):
        self.java, self.versions, self.adbc = java, versions, adbc

    def create(self, options, keys=(), partitions=("day",), columns=COLUMNS):
        fields = [column.split(" ", 1) for column in columns.split("; ")]
        schema = {
            "fields": [{"id": i, "name": n, "type": t} for i, (n, t) in enumerate(fields)],
            "partitionKeys": partitions,
            "primaryKeys": keys,
            "options": options,
        }
        self.java.call("create", "t", schema=json.dumps(schema))

    def write(self, *rows, suffix="", kinds=(), compacts=False):
        options = {"write-only": str(not compacts)}
        self.java.call("write", "t" + suffix, rows=rows, kinds=kinds, options=options)

    def do(self, operation, suffix="", **arguments):
        return self.versions.call(operation, "t" + suffix, **arguments)

    def alter(self, action, suffix="", **change):
        self.do("alter", suffix, change={"action": action, **change})

    def rows(self, suffix="", clause="", *parameters):
        return self.adbc.rows(f"SELECT * FROM `t{suffix}` {clause}", *parameters)

    def check(self, suffix="", options=None, clause=None):
        """Reads under the options, given as a hint unless a clause stands for them."""
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in (options or {}).items())
        got = self.rows(suffix, clause or (f"/*+ OPTIONS({pairs}) */" if pairs else ""))
        expected = self.java.call("read", "t" + suffix, options=options or {})
        if suffix.endswith("$schemas"):  # Java lists the options in the order of their hashes
            for row in got + expected:
                row[4] = sorted(json.loads(row[4]).items())
        if suffix.endswith("$tags"):  # Java leaves nanoseconds in a TIMESTAMP(3)
            for row in expected:
                row[5] = row[5] and row[5][:-6] + "000000"
        spelling.assert_same_rows(got, expected)
        return got

    def check_all(self, branch=""):
        self.check(branch)
        for name in [*LISTINGS, *OF_A_SNAPSHOT, "ro"]:
            self.check(f"{branch}${name}")

    def refuses(self, text, sql):
        with pytest.raises(dbapi.Error, match=re.escape(text)):
            self.adbc.query(sql)


@pytest.fixture
def table(java, versions, adbc, database):
    return Table(java, engines.JavaPaimon(versions, database), adbc)


def row(id, day=1, name="a", n=0):
    return [id, f"2024-01-0{day}", name, n]


@pytest.fixture
def history(table):
    """Has six snapshots under three schemas, tags, two branches and a consumer."""
    table.create({"bucket": "2", "changelog-producer": "input"}, KEY)
    table.write(row(1), row(2, name=None), row(3, 2))
    table.write(row(1, name='a "long" name <that> is cut short', n=5), row(4, 2))
    table.alter("updateColumnType", fieldNames=["n"], newDataType="DECIMAL(12, 2)")
    array = {"type": "ARRAY", "element": "INT"}
    table.alter("addColumn", fieldNames=["extra"], dataType=array, comment="é <b>")
    table.write([*row(2), None], [*row(5, 3), [1]], kinds=["-D", "+I"])
    table.java.call("compact", "t")
    table.write([*row(3, 2, "b"), None])
    table.write([*row(6, 4), []])
    table.do("tag", tag="first", snapshot=1)
    table.do("tag", tag="2024-01-02 03", snapshot=2, millis=129_660_500)
    table.do("tag", tag="5", snapshot=3, millis=86_400_000)
    table.do("branch", branch="dev", tag="first")
    table.do("branch", branch="empty")
    table.write(row(7), suffix="$branch_dev")
    table.do("tag", "$branch_dev", tag="own", snapshot=2)
    table.do("consumer", consumer="job-1", snapshot=6)
    return table


def test_system_tables(history, server, database):
    for name in [*LISTINGS, *OF_A_SNAPSHOT, "ro"]:
        described = history.adbc.rows(f"DESCRIBE `t${name}`")
        columns = [[n, t + ("" if nullable else " NOT NULL")] for n, t, nullable, *_ in described]
        assert columns == history.do("columns", f"${name}")
    for branch in ["", "$branch_dev", "$branch_empty"]:
        history.check_all(branch)
    for name in ["files", "manifests", "partitions", "ro"]:
        history.check(f"${name}", {"scan.snapshot-id": "4"}, "VERSION AS OF 4")
        history.check(f"${name}", {"scan.tag-name": "first"})
    # Java's $buckets takes no notice of time travel, so its $files is the reference.
    files = history.java.call("read", "t$files", options={"scan.snapshot-id": "4"})
    buckets = history.rows("$buckets", "VERSION AS OF 4")
    spelling.assert_same_rows([b[:5] for b in buckets], [[*f[:2], *f[6:8], 1] for f in files])
    with flight.connect(server.url) as client:
        info = client.get_flight_info(flight.FlightDescriptor.for_path(database, "t$tags"))
        assert spelling.rows(client.do_get(info.endpoints[0].ticket).read_all()) == history.rows(
            "$tags"
        )


@pytest.mark.parametrize(
    ("options", "keys", "partitions"),
    [
        ({}, [], []),
        ({"metadata.stats-mode": "none", "file.format": "orc"}, [], ["name", "day"]),
        ({"metadata.stats-mode": "counts", "metadata.stats-dense-store": "false"}, [], ["n"]),
        ({"bucket": "1", "deletion-vectors.enabled": "true"}, KEY, ["day"]),
        ({"bucket": "1", "merge-engine": "first-row"}, KEY, ["day"]),
        ({"bucket": "1", "num-levels": "3"}, KEY, []),
        ({"bucket": "-2"}, KEY, ["day"]),
        ({"row-tracking.enabled": "true", "data-evolution.enabled": "true"}, [], ["day"]),
    ],
    ids=str,
)
def test_kinds_of_table(table, options, keys, partitions):
    table.create(options, keys, partitions)
    table.check_all()
    table.write(row(1, name="a/b:c"), row(2, name=None, n=None), row(3, 2, " "), compacts=True)
    table.write(row(1, n=1), compacts=True)
    table.write(row(4, 3))
    table.check_all()


def test_spellings_of_values(table):
    columns = {
        "BOOLEAN": True,
        "DOUBLE": 1e10,
        "FLOAT": 0.1,
        "DECIMAL(25, 8)": "0.00000010",
        "DATE": "1969-07-20",
        "TIME(3)": "01:02:03.040",
        "TIMESTAMP(6)": "2024-01-02T03:04:00.000000000",
        "TIMESTAMP(3) WITH LOCAL TIME ZONE": "2024-01-02T03:04:05.600000000",
    }
    names = [f"c{i}" for i in range(len(columns))]
    listed = "; ".join(f"{name} {kind}" for name, kind in zip(names, columns, strict=True))
    table.create({"bucket": "1"}, names, names[:1] + names[3:5] + names[6:7], listed)
    table.write(list(columns.values()))
    for name in ["files", "manifests", "buckets"]:
        table.check(f"${name}")


def test_row_tracking(table):
    table.create({"row-tracking.enabled": "true"})
    table.write(row(1), row(2, 2))
    table.write(row(3))
    tracked = table.check("$row_tracking")
    spelling.assert_same_rows(
        table.adbc.rows("SELECT *, _ROW_ID, _SEQUENCE_NUMBER FROM t"), tracked
    )
    table.check("$row_tracking", {"scan.snapshot-id": "1"})


def test_time_travel(history):
    for version in ["1", "2", "4", "5", "6", "first", "2024-01-02 03"]:
        rows = history.check("", {"scan.version": version}, f"VERSION AS OF '{version}'")
        spelling.assert_same_rows(history.rows("", "VERSION AS OF ?", version), rows)
    history.check("", {"scan.snapshot-id": "5", "scan.mode": "from-snapshot-full"})
    history.check("$branch_dev", {"scan.tag-name": "own"})
    times = history.adbc.query("SELECT commit_time FROM `t$snapshots`")[0]
    for time in times:
        text = time.as_py().isoformat(" ")
        rows = history.check("", {"scan.timestamp": text})
        spelling.assert_same_rows(history.rows("", f"TIMESTAMP AS OF '{text}'"), rows)
        spelling.assert_same_rows(history.rows("", "FOR SYSTEM_TIME AS OF ?", time.as_py()), rows)
    for time in times[1:]:
        history.check("", {"scan.timestamp-millis": str(time.value - 1)})

    history.do("expire", keep=2)
    history.check_all()
    assert history.check("", {"scan.tag-name": "first"})
    history.refuses("it has snapshots 5 to 6", "SELECT * FROM t VERSION AS OF 1")
    history.refuses("the oldest, snapshot 5, is", f"SELECT * FROM t TIMESTAMP AS OF '{times[0]}'")


def test_watermarks(table):
    table.create({})
    table.write(row(0))
    table.refuses("none has a watermark", "SELECT * FROM t VERSION AS OF 'watermark-1'")
    for watermark in [10, 20, 30, 40]:
        table.do("watermark", watermark=watermark)
        for i in range(2):  # these carry the watermark on
            table.write(row(watermark + i))
    for watermark in range(5, 41, 5):
        table.check("", {"scan.watermark": str(watermark)})
    table.check("", {"scan.version": "watermark-25"}, "VERSION AS OF 'watermark-25'")
    table.check("$snapshots")
    table.refuses("the highest is 40", "SELECT * FROM t VERSION AS OF 'watermark-41'")


def test_branch_options(table):
    table.create({})
    table.write(row(1))
    table.do("branch", branch="dev")
    table.write(row(2), suffix="$branch_dev")
    assert table.check("", {"branch": "dev"}) == [row(2)]
    table.adbc.query("INSERT INTO `t$branch_dev` SELECT * FROM t")
    table.alter("setOption", key="branch", value="dev")
    assert sorted(table.check()) == [row(1), row(2)]
    for name in ["snapshots", "options", "buckets"]:
        table.check(f"${name}")
    assert table.check("", {"branch": "main"}) == [row(1)]
    table.refuses("points elsewhere", "INSERT INTO t SELECT * FROM t")


@pytest.mark.parametrize("option", ["scan.fallback-branch", "scan.primary-branch"])
def test_two_branches(table, option):
    table.create({"bucket": "1"}, KEY)
    table.do("branch", branch="rt")
    table.alter("renameColumn", "$branch_rt", fieldNames=["name"], newName="label")
    table.alter("dropColumn", "$branch_rt", fieldNames=["n"])
    table.alter("addColumn", "$branch_rt", fieldNames=["n"], dataType="INT")
    table.write(row(1, 1, "rt", 1), row(2, 2, "rt", 2), suffix="$branch_rt")
    table.write(row(1, 1, "main", 3), row(5, 4, "main", 7))
    table.write(row(2, 2, "rt", 4), row(3, 3, "rt", 5), suffix="$branch_rt")
    table.write(row(4, 3, "main", 6))
    table.alter("setOption", key=option, value="rt")
    rows = table.check()
    for n in range(8):
        assert table.rows("", f"WHERE n = {n}") == [r for r in rows if r[3] == n]
    assert table.adbc.rows("SELECT count(*), max(n) FROM t") == [[len(rows), 7]]
    table.check("$partitions")
    for snapshot in ["1", "2"]:
        table.check("", {"scan.snapshot-id": snapshot}, f"VERSION AS OF {snapshot}")
    assert any(
        "branch: rt, snapshot 2" in line for (line,) in table.adbc.rows("EXPLAIN SELECT * FROM t")
    )
    table.java.call("compact", "t$branch_rt")
    table.check("$ro")


def test_the_next_statement_sees_other_writers(table):
    table.create({"bucket": "1"}, KEY)
    for n in range(3):
        table.write(row(1, n=n))
        assert table.check() == [row(1, n=n)]
    table.do("rollback", snapshot=1)
    assert table.check() == [row(1)]
    table.write(row(1, n=9))  # snapshot 2 again
    assert table.rows("", "VERSION AS OF 2") == [row(1, n=9)]
    table.do("drop")
    table.refuses("not found", "SELECT * FROM t")
    table.create({}, [], [], "other STRING")
    table.write(["new"])
    assert table.rows() == [["new"]]
    table.check_all()


def test_tables_that_cannot_be_read(table, warehouse, database):
    table.create({})
    table.write(row(1))
    table.alter("setOption", key="scan.file-creation-time-millis", value="0")
    broken = warehouse / f"{database}.db/broken/schema/schema-0"
    broken.parent.mkdir(parents=True)
    broken.write_text("{")
    table.refuses("not supported", "SELECT * FROM t")
    table.refuses("schema-0 is damaged", "SELECT * FROM broken")
    for name in ["snapshots", "manifests", "buckets"]:
        assert table.check(f"${name}")
    assert table.adbc.rows("SHOW TABLES") == [["broken"], ["t"]]
    objects = table.adbc.connection.adbc_get_objects(db_schema_filter=database).read_all()
    (schema,) = objects.to_pylist()[0]["catalog_db_schemas"]
    assert [t["table_name"] for t in schema["db_schema_tables"]] == ["broken", "t"]


def test_external_paths(table, warehouse, database, tmp_path):
    table.create(
        {
            "data-file.external-paths": f"file://{tmp_path}",
            "data-file.external-paths.strategy": "round-robin",
        }
    )
    table.write(row(1))
    table.check("$files")
    with pytest.raises(Exception, match="--allow-path"):  # it may come in the middle of the stream
        table.rows()
    with (
        processes.flightd("--warehouse", warehouse, "--allow-path", tmp_path) as server,
        dbapi.connect(server.url, autocommit=True) as connection,
    ):
        assert engines.Adbc(connection).read(f"{database}.t") == [row(1)]
