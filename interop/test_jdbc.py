"""The Flight SQL JDBC driver: queries, parameters, updates and metadata."""

import pytest

from interop import model, processes

CREATE = """CREATE TABLE items (id INT, big BIGINT, ok BOOLEAN, weight DOUBLE, price DECIMAL(8, 2),
    name STRING, code BYTES, day DATE, seen TIMESTAMP(6), PRIMARY KEY (id) NOT ENFORCED)
    WITH ('bucket' = '2')"""
NAMES = ["id", "big", "ok", "weight", "price", "name", "code", "day", "seen"]
TYPES = [
    "INTEGER",
    "BIGINT",
    "BOOLEAN",
    "DOUBLE",
    "DECIMAL",
    "VARCHAR",
    "VARBINARY",
    "DATE",
    "TIMESTAMP",
]
SETTERS = ["Int", "Long", "Boolean", "Double", "BigDecimal", "String", "Bytes", "Date", "Timestamp"]
FULL = [1, 2**40, True, 0.5, "12.30", "it's ü", "00ff", "2024-02-29", "2024-02-29 12:30:45.123"]
EMPTY = [2, *[None] * 8]


@pytest.fixture(scope="module")
def program(server):
    with processes.Java("Jdbc", server.jdbc_url) as program:
        yield program


@pytest.fixture
def jdbc(program, database):
    program.call("execute", sql=f"USE {database}")
    assert program.call("execute", sql=CREATE) == 0
    return program


def parameters(row):
    return [None if v is None else [setter, v] for setter, v in zip(SETTERS, row, strict=True)]


def insert(jdbc):
    sql = f"INSERT INTO items VALUES ({', '.join('?' * len(NAMES))})"
    return jdbc.call("batch", sql=sql, parameters=[parameters(FULL), parameters(EMPTY)])


def metadata(jdbc, method, *arguments, columns):
    result = jdbc.call("metadata", method=method, arguments=arguments)
    names = [column["name"] for column in result["columns"]]
    return [[row[names.index(name)] for name in columns.split()] for row in result["rows"]]


def test_a_batch_is_one_commit_that_java_paimon_reads(jdbc, java, snapshots):
    assert insert(jdbc) == 2
    assert snapshots("items") == 1
    assert sorted(java.read("items")) == [[*FULL[:-1], "2024-02-29T12:30:45.123000000"], EMPTY]


def test_results(jdbc):
    insert(jdbc)
    result = jdbc.call("execute", sql="SELECT * FROM items ORDER BY id;")
    assert result["rows"] == [FULL, EMPTY]
    assert [(c["name"], c["type"]) for c in result["columns"]] == list(
        zip(NAMES, TYPES, strict=True)
    )
    assert (result["columns"][4]["precision"], result["columns"][4]["scale"]) == (8, 2)
    assert jdbc.call("execute", sql="SELECT id FROM items WHERE id > 9")["rows"] == []
    assert jdbc.call("execute", sql="EXPLAIN SELECT * FROM items")["rows"]


def test_a_parameter_of_each_type(jdbc):
    insert(jdbc)
    for name, parameter in zip(NAMES, parameters(FULL), strict=True):
        sql = f"SELECT id FROM items WHERE {name} = ?"
        results = jdbc.call("query", sql=sql, parameters=[[parameter], [None], [parameter]])
        assert [result["rows"] for result in results] == [[[1]], [], [[1]]], name


def test_limit_as_a_parameter(jdbc):
    insert(jdbc)
    sql = "SELECT id FROM items ORDER BY id DESC LIMIT ?"
    assert jdbc.call("query", sql=sql, parameters=[[["Long", 1]]])[0]["rows"] == [[2]]


def test_an_update_runs_once_and_counts_its_rows(jdbc, snapshots):
    assert jdbc.call("execute", sql="INSERT INTO items (id) VALUES (1), (2), (3)") == 3
    assert snapshots("items") == 1


def test_every_type_and_blobs_can_be_read(jdbc, pypaimon):
    table = pypaimon.fill(model.appended(rows=20))
    rows = jdbc.call("execute", sql="SELECT * FROM appended ORDER BY id")["rows"]
    assert [row[:6] for row in rows] == [row[:6] for row in table.rows()]
    table = pypaimon.fill(model.blobs())
    assert jdbc.call("execute", sql="SELECT * FROM blobs ORDER BY id")["rows"] == table.rows()


def test_an_error_names_its_cause(jdbc):
    with pytest.raises(processes.JavaError, match=r"prize.*price"):
        jdbc.call("execute", sql="SELECT prize FROM items")
    assert jdbc.call("execute", sql="SELECT 1")["rows"] == [[1]]


def test_listings(jdbc, database, pypaimon):
    table = model.appended()
    pypaimon.create(table)
    assert metadata(jdbc, "getCatalogs", columns="TABLE_CAT") == [["paimon"]]
    assert [database] in metadata(jdbc, "getSchemas", columns="TABLE_SCHEM")
    assert ["TABLE"] in metadata(jdbc, "getTableTypes", columns="TABLE_TYPE")
    tables = metadata(jdbc, "getTables", None, database, "%", ["TABLE"], columns="TABLE_NAME")
    assert tables == [["appended"], ["items"]]
    columns = metadata(jdbc, "getColumns", None, database, "app%", None, columns="COLUMN_NAME")
    assert columns == [[name] for name in table.schema.names]
    price = metadata(
        jdbc, "getColumns", None, database, "items", "price", columns="COLUMN_SIZE DECIMAL_DIGITS"
    )
    assert price == [[8, 2]]
    keys = metadata(jdbc, "getPrimaryKeys", None, database, "items", columns="COLUMN_NAME KEY_SEQ")
    assert keys == [["id", 1]]
    assert metadata(jdbc, "getImportedKeys", None, database, "items", columns="FK_NAME") == []


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("getDatabaseProductName", "flightd"),
        ("getIdentifierQuoteString", '"'),
        ("getSearchStringEscape", "\\"),
        ("isReadOnly", False),
        ("supportsTransactions", False),
        ("supportsGroupBy", True),
        ("getDefaultTransactionIsolation", 0),
    ],
)
def test_server_information(program, method, expected):
    assert program.call("metadata", method=method) == expected
