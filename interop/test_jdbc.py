"""The Flight SQL JDBC driver: queries, parameters, updates and metadata."""

import itertools
import time

import pytest

from interop import model, processes
from interop.secured import SecuredServer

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

# The methods of DatabaseMetaData that throw in the driver, without asking the server.
NEVER_IMPLEMENTED = [
    *(
        f"{who}{what}AreVisible/1"
        for who in ("own", "others")
        for what in ("Inserts", "Updates", "Deletes")
    ),
    *(f"{what}AreDetected/1" for what in ("inserts", "updates", "deletes")),
    "supportsResultSetHoldability/1",
]
ENDLESS = "SELECT max(hash(range)) FROM range(1000000000000)"


@pytest.fixture
def jdbc(jdbc):
    assert jdbc.call("execute", sql=CREATE) == 0
    return jdbc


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


def test_every_method_of_database_metadata(jdbc, database):
    answers = jdbc.call("allMetadata", database=database, table="items")
    assert set(answers["errors"]) == set(NEVER_IMPLEMENTED)
    assert all("todo: implement" in error for error in answers["errors"].values())
    values = answers["values"]
    assert len(values) > 160
    expected = {
        "getDatabaseProductName": "flightd",
        "getIdentifierQuoteString": '"',
        "getSearchStringEscape": "\\",
        "getCatalogSeparator": ".",
        "isReadOnly": False,
        "supportsTransactions": False,
        "supportsTransactionIsolationLevel/1": False,
        "supportsSavepoints": False,
        "getDefaultTransactionIsolation": 0,
        "supportsBatchUpdates": True,
        "supportsGroupBy": True,
        "supportsFullOuterJoins": True,
        "supportsUnionAll": True,
        "supportsCorrelatedSubqueries": True,
        "supportsANSI92EntryLevelSQL": True,
        "supportsLikeEscapeClause": True,
        "supportsConvert": True,
        "supportsResultSetType/1": True,
        "supportsSchemasInTableDefinitions": True,
        "supportsCatalogsInTableDefinitions": True,
        "nullsAreSortedAtEnd": True,
    }
    print({k: v for k, v in values.items() if not isinstance(v, dict)})
    assert {name: values[name] for name in expected} == expected
    assert "QUALIFY" in values["getSQLKeywords"]
    assert len(values["getPrimaryKeys/3"]["rows"]) == 1


def test_each_listed_function_can_be_escaped(jdbc_program):
    stamp = "{ts '2024-02-29 01:02:03'}"
    usual = {"Numeric": "1", "String": "'a'", "TimeDate": stamp, "System": ""}
    others = {
        "": "PI RAND CURDATE CURTIME CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP NOW",
        "65": "CHAR SPACE",
        "1, 2": "ATAN2 MOD POWER ROUND TRUNCATE IFNULL",
        "'a', 1": "LEFT RIGHT REPEAT",
        "'a', 'b'": "CONCAT LOCATE",
        "'a' IN 'b'": "POSITION",
        "'a', 'b', 'c'": "REPLACE",
        "'a', 1, 1": "SUBSTRING",
        "1, SQL_VARCHAR": "CONVERT",
        f"DAY FROM {stamp}": "EXTRACT",
        f"SQL_TSI_WEEK, 1, {stamp}": "TIMESTAMPADD",
        f"SQL_TSI_QUARTER, {stamp}, {stamp}": "TIMESTAMPDIFF",
    }
    arguments = {name: given for given, names in others.items() for name in names.split()}
    for kind, given in usual.items():
        names = jdbc_program.call("metadata", method=f"get{kind}Functions").split(", ")
        calls = ", ".join(f"{{fn {name}({arguments.get(name, given)})}}" for name in names)
        (row,) = jdbc_program.call("execute", sql=f"SELECT {calls}")["rows"]
        assert None not in row


def test_conversions_are_as_listed(jdbc_program):
    """Each type has its code in java.sql.Types, and a value that the others could take."""
    types = {
        "BIT": (-7, "true"),
        "INTEGER": (4, "1"),
        "DECIMAL": (3, "1.0"),
        "REAL": (7, "1e0"),
        "BINARY": (-2, "X'31'"),
        "DATE": (91, "{d '2024-02-29'}"),
        "TIMESTAMP": (93, "{ts '2024-02-29 01:02:03'}"),
    }
    listed = 0
    for (from_code, value), (name, (to_code, _)) in itertools.product(
        types.values(), types.items()
    ):
        if jdbc_program.call("metadata", method="supportsConvert", arguments=[from_code, to_code]):
            jdbc_program.call("execute", sql=f"SELECT {{fn CONVERT({value}, SQL_{name})}}")
            listed += 1
    assert listed == 4 * 4 + 1 + 2 * 2


def test_a_batch_with_a_bad_row_writes_nothing(jdbc, snapshots):
    with pytest.raises(processes.JavaError, match="id"):
        jdbc.call(
            "batch", sql="INSERT INTO items (id) VALUES (?)", parameters=[[["Int", 1]], [None]]
        )
    assert snapshots("items") == 0


def test_prepared_updates_and_deletes(jdbc, java):
    insert(jdbc)
    changes = [[["String", name], ["Int", key]] for name, key in [("a", 1), ("b", 2), ("c", 3)]]
    sql = "UPDATE items SET name = ? WHERE id = ?"
    assert jdbc.call("batch", sql=sql, parameters=changes) == 2
    sql = "DELETE FROM items WHERE id = ?"
    assert jdbc.call("update", sql=sql, parameters=[[["Int", 1]], [["Int", 1]]]) == [1, 0]
    assert [(row[0], row[5]) for row in java.read("items")] == [(2, "b")]


def wait_for_endless(adbc, running):
    deadline = time.monotonic() + 30
    sql = "SELECT count(*) > 0 FROM sys.queries WHERE text LIKE 'SELECT max(hash%'"
    while adbc.rows(sql) != [[running]]:
        assert time.monotonic() < deadline, adbc.rows("SELECT * FROM sys.queries")
        time.sleep(0.05)


def test_cancel_stops_the_query_on_the_server(jdbc, adbc):
    jdbc.call("start", sql=ENDLESS)
    wait_for_endless(adbc, running=True)
    with pytest.raises(processes.JavaError, match=r"(?i)cancel"):
        jdbc.call("cancel")
    wait_for_endless(adbc, running=False)
    assert jdbc.call("execute", sql="SELECT 1")["rows"] == [[1]]


def test_a_query_timeout_stops_the_query_on_the_server(jdbc, adbc):
    with pytest.raises(processes.JavaError, match="timed out after 1"):
        jdbc.call("execute", sql=ENDLESS, timeout=1)
    wait_for_endless(adbc, running=False)


@pytest.fixture
def reconnect(jdbc_program, server):
    yield lambda url: jdbc_program.call("connect", url=url)
    jdbc_program.call("connect", url=server.jdbc_url)


def test_the_url_chooses_catalog_and_database(jdbc, server, database, reconnect):
    reconnect(f"{server.jdbc_url}&catalog=paimon&database={database}")
    assert jdbc.call("execute", sql="SELECT count(*) FROM items")["rows"] == [[0]]
    with pytest.raises(processes.JavaError, match="catalog"):
        reconnect(f"{server.jdbc_url}&catalog=hive")
    # Given a catalog, driver 18.3 closes its session once more after it has shut its channel.
    with pytest.raises(processes.JavaError, match="Channel shutdown invoked"):
        reconnect(f"{server.jdbc_url}&database=absent")
    with pytest.raises(processes.JavaError, match='"absent" not found'):
        jdbc.call("execute", sql="SELECT 1")


def test_password_and_token_over_tls(jdbc, database, tmp_path, warehouse, reconnect):
    insert(jdbc)
    with SecuredServer(tmp_path, "--warehouse", warehouse) as server:
        password = server.users.add("ada", f"read:{database}.items")
        token = server.users.token("ada")
        for login in (f"user=ada&password={password}", f"token={token}"):
            reconnect(f"{server.jdbc_url}&{login}")
            jdbc.call("execute", sql=f"USE {database}")
            assert jdbc.call("execute", sql="SELECT count(*) FROM items")["rows"] == [[2]]
            tables = metadata(jdbc, "getTables", None, None, "%", None, columns="TABLE_NAME")
            assert tables == [["items"]]
            with pytest.raises(processes.JavaError, match="UNAUTHORIZED"):
                jdbc.call("execute", sql="DELETE FROM items")
        for login in ("user=ada&password=wrong", "token=wrong"):
            with pytest.raises(processes.JavaError, match="UNAUTHENTICATED"):
                reconnect(f"{server.jdbc_url}&{login}")
        untrusting = server.jdbc_url.partition("?")[0]
        with pytest.raises(processes.JavaError, match="SSLHandshakeException"):
            reconnect(f"{untrusting}?token={token}")


def test_mutual_tls(jdbc, database, tmp_path, warehouse, reconnect):
    with SecuredServer(tmp_path, "--warehouse", warehouse, mutual=True) as server:
        password = server.users.add("ada", f"read:{database}.items")
        with pytest.raises(processes.JavaError, match="UNAVAILABLE"):
            reconnect(f"{server.jdbc_url}&user=ada&password={password}")
        pair = server.authority.issue("ada")
        reconnect(f"{server.jdbc_url}&clientCertificate={pair.cert}&clientKey={pair.key}")
        tables = metadata(jdbc, "getTables", None, None, "%", None, columns="TABLE_NAME")
        assert tables == [["items"]]
