"""Python's ADBC driver as programs use it: through DB-API, pandas and polars."""

import concurrent.futures
import datetime
import decimal
import uuid

import adbc_driver_manager as manager
import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

MOMENT = datetime.datetime(2024, 2, 29, 12, 0, 0, 123456)
ZONE = datetime.timezone(datetime.timedelta(hours=1))

# A column's type, a value that Python binds to it, and its Arrow type in a result.
VALUES = [
    ("BOOLEAN", True, pa.bool_()),
    ("TINYINT", -128, pa.int8()),
    ("SMALLINT", 32767, pa.int16()),
    ("INT", -(2**31), pa.int32()),
    ("BIGINT", 2**63 - 1, pa.int64()),
    ("FLOAT", 0.25, pa.float32()),
    ("DOUBLE", 1e-300, pa.float64()),
    ("DECIMAL(6, 2)", decimal.Decimal("-1.5"), pa.decimal128(6, 2)),
    ("DECIMAL(38, 10)", decimal.Decimal("9" * 28 + ".5"), pa.decimal128(38, 10)),
    ("CHAR(2)", "ab", pa.string()),
    ("STRING", "it's é ? \\", pa.string()),
    ("BYTES", b"\x00\xff", pa.binary()),
    ("DATE", MOMENT.date(), pa.date32()),
    ("TIME(3)", datetime.time(1, 2, 3, 4000), pa.time32("ms")),
    ("TIMESTAMP(6)", MOMENT, pa.timestamp("us")),
    ("TIMESTAMP(6) WITH LOCAL TIME ZONE", MOMENT.replace(tzinfo=ZONE), pa.timestamp("us", "UTC")),
    ("ARRAY<INT>", [1, None], pa.list_(pa.int32())),
    ("ROW<a INT, b STRING>", {"a": 1, "b": "x"}, pa.struct({"a": pa.int32(), "b": pa.string()})),
]


@pytest.fixture
def cursor(adbc):
    with adbc.connection.cursor() as cursor:
        yield cursor


@pytest.fixture
def shop(adbc):
    adbc.execute(
        "CREATE TABLE order_items (id INT, name VARCHAR(5) COMMENT 'short', price DECIMAL(6, 2),"
        " day DATE, PRIMARY KEY (id) NOT ENFORCED)"
    )
    adbc.execute(
        "INSERT INTO order_items VALUES (1, 'one', 1.5, '2024-02-29'), (2, NULL, NULL, NULL)"
    )
    adbc.execute("CREATE TABLE order1items (other INT)")
    adbc.execute("CREATE VIEW names AS SELECT name FROM order_items")


ITEMS = {
    "id": [1, 2],
    "name": ["one", None],
    "price": [decimal.Decimal("1.50"), None],
    "day": [MOMENT.date(), None],
}


@pytest.mark.parametrize(("sql_type", "value", "arrow_type"), VALUES, ids=[v[0] for v in VALUES])
def test_a_parameter_of_each_type(cursor, sql_type, value, arrow_type):
    cursor.execute(f"CREATE TABLE t (id INT, v {sql_type})")
    assert cursor.rowcount == 0
    cursor.execute("INSERT INTO t VALUES (1, ?), (2, ?)", (value, None))
    assert cursor.rowcount == 2
    cursor.execute("SELECT id, v FROM t WHERE v = ?", (value,))
    assert (cursor.rowcount, cursor.description[1][:2]) == (-1, ("v", arrow_type))
    assert cursor.fetchall() == [(1, value)]
    cursor.execute("UPDATE t SET v = ? WHERE v IS NULL", (value,))
    cursor.execute("SELECT v, ? FROM t", (value,))
    assert cursor.fetchall() == [(value, value)] * 2


def test_parameters_that_python_has_no_plain_value_for(cursor):
    cursor.execute("CREATE TABLE t (id INT, m MAP<STRING, INT>, image BLOB)")
    tags = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64()))
    cursor.execute("INSERT INTO t VALUES (?, ?, ?)", pa.table([[1], tags, [b"png"]], list("abc")))
    cursor.execute("SELECT m, image FROM t WHERE id = ?", (np.int16(1),))
    assert cursor.fetchall() == [([("a", 1)], b"png")]


HOUR = datetime.timedelta(hours=1)


@pytest.mark.parametrize(
    ("sql", "parameters", "expected"),
    [
        ("SELECT ? + ?", (1, 2), 3),
        ("SELECT -?", (1,), -1),
        ("SELECT sum(?)", (2,), 2),
        ("SELECT round(?, ?)", (1.26, 1), 1.3),
        ("SELECT ? IS NULL OR 1 = ?", (None, None), True),
        ("SELECT coalesce(?, ?) + 1", (None, 1), 2),
        ("SELECT year(?)", (MOMENT,), 2024),
        ("SELECT date_trunc('day', ?)", (MOMENT,), datetime.datetime(2024, 2, 29)),
        ("SELECT list_contains(?, 2)", ([1, 2],), True),
        ("SELECT sum(n) FROM unnest(?) AS t(n)", ([1, 2],), 3),
        ("SELECT count(*) FROM range(?)", (3,), 3),
        ("SELECT n + 1 FROM (VALUES (?)) AS t(n)", (1,), 2),
        ("WITH p AS (SELECT ? AS n) SELECT n * 2 FROM p", (4,), 8),
        ("SELECT ? + INTERVAL 1 HOUR", (MOMENT,), MOMENT + HOUR),
        ("SELECT ? - ? * INTERVAL 1 HOUR", (MOMENT, 1), MOMENT - HOUR),
        ("SELECT ? + ?", (MOMENT, -50 * HOUR), MOMENT - 50 * HOUR),
        ("SELECT ? + ?", (MOMENT.date(), HOUR), datetime.datetime(2024, 2, 29, 1)),
    ],
)
def test_a_parameter_that_only_its_value_types(cursor, sql, parameters, expected):
    cursor.execute(sql, parameters)
    assert cursor.fetchall() == [(expected,)]


@pytest.mark.usefixtures("shop")
def test_a_query_runs_for_each_row_of_parameters(cursor):
    cursor.execute("SELECT id, name FROM order_items WHERE id = ?", pa.table({"id": [2, 9, 1]}))
    assert cursor.fetchall() == [(2, None), (1, "one")]


@pytest.mark.usefixtures("shop")
def test_pandas_reads(adbc, database):
    connection = adbc.connection
    for frame in [
        pd.read_sql("SELECT * FROM order_items", connection),
        pd.read_sql("order_items", connection),
        pd.read_sql_table("order_items", connection, schema=database),
        pd.read_sql_query("SELECT * FROM order_items", connection, dtype_backend="pyarrow"),
    ]:
        assert pa.Table.from_pandas(frame).sort_by("id").select(list(ITEMS)).to_pydict() == ITEMS


def test_pandas_writes_in_the_current_database(adbc):
    name = f"t{uuid.uuid4().hex}"  # pandas looks for it in every database
    first, second = pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"Total price": [0.5]})
    first.to_sql(name, adbc.connection)
    with pytest.raises(ValueError, match="already exists"):
        first.to_sql(name, adbc.connection)
    assert sorted(adbc.read(name)) == [[1, 0], [2, 1]]
    for if_exists in ["replace", "append"]:
        second.to_sql(name, adbc.connection, if_exists=if_exists, index=False)
    expected = pd.concat([second, second], ignore_index=True)
    pd.testing.assert_frame_equal(pd.read_sql_table(name, adbc.connection), expected)


def test_polars_reads_every_type(adbc):
    columns = ", ".join(f"c{i} {sql_type}" for i, (sql_type, _, _) in enumerate(VALUES))
    adbc.execute(f"CREATE TABLE t ({columns})")
    values = tuple(value for _, value, _ in VALUES)
    adbc.query(f"INSERT INTO t VALUES ({', '.join('?' * len(values))})", *values)
    options = {"parameters": [True]}
    frame = pl.read_database(
        "SELECT * FROM t WHERE c0 = ?", adbc.connection, execute_options=options
    )
    assert frame.rows() == [values]
    batches = pl.read_database("SELECT * FROM range(50000)", adbc.connection, iter_batches=True)
    assert sum(batch.to_series().sum() for batch in batches) == sum(range(50_000))


def test_polars_writes(adbc, database):
    first, second = pl.DataFrame({"a": [1, 2]}), pl.DataFrame({"b": ["x"]})
    assert first.write_database(f"{database}.t", adbc.connection) == 2
    with pytest.raises(dbapi.ProgrammingError, match="already exists"):
        first.write_database("t", adbc.connection)
    for mode in ["replace", "append"]:
        second.write_database("t", adbc.connection, if_table_exists=mode)
    read = pl.read_database("SELECT * FROM t", adbc.connection)
    polars.testing.assert_frame_equal(read, pl.concat([second, second]))


@pytest.mark.usefixtures("shop")
def test_objects_at_every_depth(adbc, database):
    def schemas(depth, **filters):
        reader = adbc.connection.adbc_get_objects(depth=depth, db_schema_filter=database, **filters)
        [catalog] = reader.read_all().to_pylist()
        assert catalog["catalog_name"] == "paimon"
        return catalog["catalog_db_schemas"]

    def tables(depth, **filters):
        [schema] = schemas(depth, **filters)
        return {table["table_name"]: table for table in schema["db_schema_tables"]}

    assert not schemas("catalogs")
    [schema] = schemas("db_schemas")
    assert (schema["db_schema_name"], schema["db_schema_tables"] or None) == (database, None)
    assert {
        name: (t["table_type"], t["table_columns"]) for name, t in tables("tables").items()
    } == {
        "names": ("VIEW", None),
        "order1items": ("TABLE", None),
        "order_items": ("TABLE", None),
    }
    assert list(tables("tables", table_types_filter=["VIEW"])) == ["names"]
    grafanas = tables("tables", table_types_filter=["BASE TABLE", "table"])
    assert list(grafanas) == ["order1items", "order_items"]
    assert list(tables("tables", table_name_filter=r"order\_items")) == ["order_items"]

    for depth in ["columns", "all"]:
        items = tables(depth)["order_items"]
        keys = ["ordinal_position", "column_name", "xdbc_type_name"]
        assert [[column[key] for key in keys] for column in items["table_columns"]] == [
            [1, "id", "INT"],
            [2, "name", "VARCHAR"],
            [3, "price", "DECIMAL"],
            [4, "day", "DATE"],
        ]
        # The driver never asks for keys, so its users find them in information_schema.
        assert items["table_constraints"] == []
    [price] = tables("all", column_name_filter="pr%")["order_items"]["table_columns"]
    assert price["column_name"] == "price"
    keys = "SELECT column_name FROM information_schema.key_column_usage WHERE table_schema = ?"
    assert adbc.rows(keys, database) == [["id"]]


@pytest.mark.usefixtures("shop")
def test_schemas(adbc, cursor, database):
    def table_schema(name):
        return adbc.connection.adbc_get_table_schema(name, db_schema_filter=database)

    items = table_schema("order_items")  # as a pattern, it matches order1items too
    assert items.equals(cursor.adbc_execute_schema("SELECT * FROM order_items"))
    assert items.field("name").metadata[b"ARROW:FLIGHT:SQL:REMARKS"] == b"short"
    assert table_schema("names").names == ["name"]
    with pytest.raises(dbapi.ProgrammingError) as raised:
        table_schema("missing")
    assert raised.value.status_code == manager.AdbcStatusCode.NOT_FOUND

    lookup = "SELECT day FROM order_items WHERE price > ? LIMIT ?"
    assert cursor.adbc_prepare(lookup).types == [pa.decimal128(6, 2), pa.int64()]
    assert cursor.adbc_execute_schema(lookup, (1, 1)).types == [pa.date32()]
    assert cursor.adbc_execute_schema("SHOW TABLES").names == ["name"]


def test_info(adbc):
    info = adbc.connection.adbc_get_info()
    assert info["vendor_name"] == "flightd"
    assert info["vendor_version"]
    assert info["vendor_arrow_version"].startswith("18.")


def test_session_options(server, adbc, database):
    option = "adbc.flight.sql.session.option.blob-as-descriptor"
    adbc.execute("CREATE TABLE t (id INT, image BLOB)")
    adbc.query("INSERT INTO t VALUES (1, ?)", b"png")
    options = {"adbc.connection.db_schema": database, option: "true"}
    with dbapi.connect(server.url, conn_kwargs=options, autocommit=True) as other:
        assert other.adbc_connection.get_option(option) == "true"
        assert b".blob" in other.execute("SELECT image FROM t").fetchone()[0]
        with pytest.raises(dbapi.ProgrammingError):
            other.adbc_current_db_schema = "nowhere"
    assert adbc.query("SELECT image FROM t").to_pydict() == {"image": [b"png"]}


def test_a_value_above_the_drivers_message_limit(server, cursor):
    sql = "SELECT repeat('x', 17 * 1024 * 1024)"
    with pytest.raises(Exception, match=r"does not fit a message of 16 MiB.*with_max_msg_size"):
        cursor.execute(sql).fetchall()
    limit = {"adbc.flight.sql.client_option.with_max_msg_size": str(64 << 20)}
    limit["adbc.flight.sql.rpc.call_header.max-message-bytes"] = str(64 << 20)
    with dbapi.connect(server.url, db_kwargs=limit, autocommit=True) as roomy:
        assert len(roomy.execute(sql).fetchone()[0]) == 17 << 20


def test_cancel(adbc, cursor):
    def run():
        cursor.execute("SELECT sum(range % 7) FROM range(1000000000000)")
        cursor.fetchall()

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        for _ in range(300):  # a cancel that comes before the call cancels nothing
            if concurrent.futures.wait([running], timeout=0.1).done:
                break
            cursor.adbc_cancel()
        with pytest.raises(Exception, match=r"(?i)cancel"):
            running.result(timeout=0)
    assert adbc.rows("SELECT 1") == [[1]]


@pytest.mark.parametrize(
    ("sql", "exception", "status"),
    [
        ("SELEC 1", dbapi.ProgrammingError, "INVALID_ARGUMENT"),
        ("SELECT * FROM missing", dbapi.ProgrammingError, "NOT_FOUND"),
        ("CREATE DATABASE `default`", dbapi.ProgrammingError, "ALREADY_EXISTS"),
        ("SELECT CAST(1 AS UUID)", dbapi.NotSupportedError, "NOT_IMPLEMENTED"),
        ("BEGIN", dbapi.NotSupportedError, "NOT_IMPLEMENTED"),
        pytest.param("SELECT 1" + ", 1" * 10_000, dbapi.InternalError, "INTERNAL", id="limit"),
    ],
)
def test_statuses_become_exceptions(cursor, sql, exception, status):
    with pytest.raises(exception) as raised:
        cursor.execute(sql)
    assert raised.value.status_code == manager.AdbcStatusCode[status]


def test_a_refusal_keeps_its_cause_when_there_are_parameters(cursor):
    with pytest.raises(dbapi.ProgrammingError, match="UUID is not supported"):
        cursor.execute("SELECT CAST(? AS UUID)", ("x",))


def test_rollback_on_the_default_connection_undoes_nothing(server, adbc, database):
    adbc.execute("CREATE TABLE t (a INT)")
    with pytest.warns(dbapi.Warning, match="autocommit"):
        connection = dbapi.connect(server.url)
    with connection, connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {database}.t VALUES (1)")
        connection.rollback()
        connection.commit()
    assert adbc.read("t") == [[1]]
