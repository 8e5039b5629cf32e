"""The Flight SQL JDBC driver: each column type, in and out, and times in another zone."""

from typing import NamedTuple

import pytest

from interop import processes


class Column(NamedTuple):
    type: str
    jdbc_type: str
    accessor: str  # as in setInt and getInt
    value: object
    stored: object = None  # as Java Paimon's reader spells it, if that differs
    size: tuple[int, int] | None = None


STAMP = "1969-12-31 23:59:58.123"
STORED_STAMP = "1969-12-31T23:59:58.123000000"
COLUMNS = [
    Column("BOOLEAN", "BOOLEAN", "Boolean", True),
    Column("TINYINT", "TINYINT", "Byte", -128),
    Column("SMALLINT", "SMALLINT", "Short", 32767),
    Column("INT", "INTEGER", "Int", -(2**31)),
    Column("BIGINT", "BIGINT", "Long", 2**63 - 1),
    Column("FLOAT", "FLOAT", "Float", 1.5),
    Column("DOUBLE", "DOUBLE", "Double", 1e-300),
    Column("DECIMAL(5, 2)", "DECIMAL", "BigDecimal", "-999.99", size=(5, 2)),
    Column("DECIMAL(38, 10)", "DECIMAL", "BigDecimal", "9" * 28 + ".0123456789", size=(38, 10)),
    Column("CHAR(3)", "VARCHAR", "String", "abc", size=(3, 0)),
    Column("VARCHAR(9)", "VARCHAR", "String", "日本🙂", size=(9, 0)),
    Column("STRING", "VARCHAR", "String", "it's ? {fn}"),
    Column("BINARY(2)", "VARBINARY", "Bytes", "00ff", size=(2, 0)),
    Column("VARBINARY(9)", "VARBINARY", "Bytes", "", size=(9, 0)),
    Column("BYTES", "VARBINARY", "Bytes", "c328"),
    Column("BLOB", "LONGVARBINARY", "Bytes", "ab" * 5000),
    Column("DATE", "DATE", "Date", "1969-12-31"),
    Column("TIME(3)", "TIME", "Time", "23:59:58", "23:59:58.000"),
    Column("TIMESTAMP(3)", "TIMESTAMP", "Timestamp", STAMP, STORED_STAMP),
    Column("TIMESTAMP(6)", "TIMESTAMP", "Timestamp", STAMP, STORED_STAMP),
    Column("TIMESTAMP(9)", "TIMESTAMP", "Timestamp", STAMP, STORED_STAMP),
    Column("TIMESTAMP_LTZ(6)", "TIMESTAMP_WITH_TIMEZONE", "Timestamp", STAMP, STORED_STAMP),
    Column("ARRAY<INT>", "ARRAY", "Array", [1, None, 3]),
]


def test_each_type_there_and_back(jdbc, java, database):
    definitions = ", ".join(f"c{i} {column.type}" for i, column in enumerate(COLUMNS))
    jdbc.call("execute", sql=f"CREATE TABLE t ({definitions})")
    given, nulls = [[c.accessor, c.value] for c in COLUMNS], [None] * len(COLUMNS)
    insert = f"INSERT INTO t VALUES ({', '.join('?' * len(COLUMNS))})"
    assert jdbc.call("update", sql=insert, parameters=[given, nulls]) == [1, 1]

    stored = sorted(java.read("t"), key=lambda row: row[0] is None)
    assert stored[1:] == [nulls]
    for column, value in zip(COLUMNS, stored[0], strict=True):
        assert value == (column.stored or column.value), column.type
    select = "SELECT * FROM t ORDER BY c0"
    rows = jdbc.call("get", sql=select, getters=[c.accessor for c in COLUMNS])
    assert rows == [[c.value for c in COLUMNS], nulls]

    described = jdbc.call("execute", sql=select)["columns"]
    listing = jdbc.call("metadata", method="getColumns", arguments=[None, database, "t", "%"])
    names = [column["name"] for column in listing["columns"]]
    for column, result, row in zip(COLUMNS, described, listing["rows"], strict=True):
        listed = dict(zip(names, row, strict=True))
        assert result["type"] == column.jdbc_type, column.type
        assert listed["DATA_TYPE"] == result["code"], column.type
        assert listed["IS_NULLABLE"] == "YES"
        if column.size:
            assert (result["precision"], result["scale"]) == column.size
            assert (listed["COLUMN_SIZE"], listed["DECIMAL_DIGITS"] or 0) == column.size


def test_values_that_the_driver_reads_but_cannot_bind(jdbc):
    jdbc.call("execute", sql="CREATE TABLE t (m MAP<STRING, INT>, r ROW<a INT>, n TIMESTAMP(9))")
    nanos = "2024-02-29 01:02:03.123456789"
    jdbc.call("execute", sql=f"INSERT INTO t VALUES (map('k', 1), {{'a': 2}}, {{ts '{nanos}'}})")
    rows = jdbc.call("get", sql="SELECT * FROM t", getters=["Object", "Object", "Timestamp"])
    assert rows == [['{"k":1}', '{"a":2}', nanos]]


def test_the_manuals_ways_round_the_drivers_binding(jdbc):
    jdbc.call(
        "execute", sql="CREATE TABLE t (m MAP<STRING, INT>, r ROW<a INT, b INT>, n TIMESTAMP(9))"
    )
    nanos = "2024-02-29 01:02:03.123456789"
    sql = """INSERT INTO t VALUES (map(?, CAST(? AS INT)), row(?::INT, ?::INT),
        CAST(CAST(? AS STRING) AS TIMESTAMP(9)))"""
    given = [["String", "k"], ["Int", 1], ["Int", 2], ["Int", 3], ["String", nanos]]
    jdbc.call("update", sql=sql, parameters=[given])
    sql = "SELECT * FROM t WHERE r.a < CAST(? AS DOUBLE)"
    (result,) = jdbc.call("query", sql=sql, parameters=[[["Double", 2.5]]])
    assert result["rows"] == [['{"k":1}', '{"a":2,"b":3}', nanos]]


def test_an_integer_that_does_not_fit_is_not_cut(jdbc):
    jdbc.call("execute", sql="CREATE TABLE t AS SELECT 44::TINYINT AS tiny, 1::INT AS id")
    sql = "SELECT id FROM t WHERE id = ?"
    results = jdbc.call("query", sql=sql, parameters=[[["Long", 2**32 + 1]], [["Short", 1]]])
    assert [result["rows"] for result in results] == [[], [[1]]]
    with pytest.raises(processes.JavaError, match="300"):
        jdbc.call("update", sql="INSERT INTO t (tiny) VALUES (?)", parameters=[[["Int", 300]]])


def test_times_in_a_jvm_of_another_zone(server, database, java):
    url = f"{server.jdbc_url}&database={database}"
    with processes.Java("Jdbc", url, "-Duser.timezone=Asia/Tokyo") as jdbc:
        jdbc.call("execute", sql="CREATE TABLE t (d DATE, wall TIMESTAMP, i TIMESTAMP_LTZ)")
        stamp = "2024-03-01 05:30:00.25"
        given = [["Date", "2024-03-01"], ["Timestamp", stamp], ["UtcTimestamp", stamp]]
        jdbc.call("update", sql="INSERT INTO t VALUES (?, ?, ?)", parameters=[given])
        assert java.read("t") == [
            ["2024-03-01", "2024-03-01T05:30:00.250000000", "2024-02-29T20:30:00.250000000"]
        ]
        sql = "SELECT count(*) FROM t WHERE d = ? AND wall = ? AND i = ?"
        assert jdbc.call("query", sql=sql, parameters=[given])[0]["rows"] == [[1]]
        # Outside UTC, the driver's other ways to read a timestamp shift it by the zone's offset.
        getters = ["Date", "UtcTimestamp", "String", "String"]
        assert jdbc.call("get", sql="SELECT d, wall, wall, i FROM t", getters=getters) == [
            ["2024-03-01", stamp, stamp, "2024-02-29 20:30:00.25"]
        ]
