"""What ADBC's Python driver needs of a server: sessions, parameters, listings and errors."""

import concurrent.futures
import datetime
import decimal

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

from interop import engines, model, spelling


@pytest.fixture(autouse=True)
def items(adbc):
    adbc.execute("CREATE TABLE items (id INT NOT NULL, name VARCHAR(5), price DECIMAL(6, 2))")
    adbc.execute("INSERT INTO items VALUES (1, 'one', 1.50), (2, 'two', NULL)")


ITEMS = [[1, "one", "1.50"], [2, "two", None]]
INSERT = "INSERT INTO items VALUES (3, 'three', 3)"


def fetch(cursor):
    cursor.execute(INSERT)
    cursor.fetchall()


def read_partitions_twice(cursor):
    partitions, _ = cursor.adbc_execute_partitions(INSERT)
    for partition in partitions * 2:
        cursor.adbc_read_partition(partition)
        cursor.fetchall()


@pytest.mark.parametrize(
    ("action", "writes"),
    [
        pytest.param(lambda cursor: cursor.execute(INSERT), 1, id="never-fetched"),
        pytest.param(fetch, 1, id="fetched"),
        pytest.param(read_partitions_twice, 1, id="fetched-twice"),
        pytest.param(lambda cursor: cursor.executescript(INSERT), 1, id="update"),
        pytest.param(lambda cursor: [cursor.execute(INSERT) for _ in "ab"], 2, id="run-twice"),
        pytest.param(lambda cursor: cursor.adbc_prepare(INSERT), 0, id="only-prepared"),
        pytest.param(lambda cursor: cursor.adbc_execute_schema(INSERT), 0, id="only-described"),
    ],
)
def test_a_write_runs_exactly_once(adbc, snapshots, action, writes):
    with adbc.connection.cursor() as cursor:
        action(cursor)
    assert adbc.rows("SELECT count(*) FROM items WHERE id = 3") == [[writes]]
    assert snapshots("items") == 1 + writes


def test_executemany_is_one_commit(adbc, snapshots):
    with adbc.connection.cursor() as cursor:
        cursor.executemany("INSERT INTO items (name, id) VALUES (?, ?)", [("a", 3), (None, 4)])
        assert cursor.rowcount == 2
    assert adbc.rows("SELECT * FROM items ORDER BY id") == [*ITEMS, [3, "a", None], [4, None, None]]
    assert snapshots("items") == 2


def test_concurrent_inserts_all_land(server, database, pypaimon):
    def insert(client):
        with dbapi.connect(server.url, autocommit=True) as connection:
            for i in range(10):
                sql = f"INSERT INTO {database}.items (id) VALUES ({client + i})"
                engines.Adbc(connection).execute(sql)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(insert, range(10, 50, 10)))
    assert sorted(row[0] for row in pypaimon.read("items")) == [1, 2, *range(10, 50)]


@pytest.mark.parametrize(
    ("sql", "parameters", "expected"),
    [
        ("SELECT name FROM items WHERE id = ?", [2], [["two"]]),
        ("SELECT id FROM items WHERE name = ?", [None], []),
        ("SELECT id FROM items WHERE name = ?", ["' OR 1 = 1 --"], []),
        ("SELECT id FROM items WHERE price > ?", [decimal.Decimal("1.49")], [[1]]),
        ("SELECT id + ? FROM items WHERE name = ? ORDER BY id LIMIT ?", [10, "one", 5], [[11]]),
        ("SELECT id FROM items WHERE id = $2 AND name = $1", ["two", 2], [[2]]),
        ("SELECT '?' /* ? */ FROM items WHERE id = ?; -- ?", [1], [["?"]]),
        ("SELECT DATE '2024-01-02' = ?", [datetime.date(2024, 1, 2)], [[True]]),
    ],
)
def test_parameters(adbc, sql, parameters, expected):
    assert adbc.rows(sql, *parameters) == expected


def test_cursors_with_the_same_text_keep_their_own_parameters(adbc):
    sql = "SELECT name FROM items WHERE id = ?"
    with adbc.connection.cursor() as first, adbc.connection.cursor() as second:
        first.execute(sql, [1])
        second.execute(sql, [2])
        assert (first.fetchall(), second.fetchall()) == ([("one",)], [("two",)])


def test_a_prepared_query_sees_later_commits(adbc, pypaimon):
    with adbc.connection.cursor() as cursor:
        for count in (2, 4):
            cursor.execute("SELECT count(*) FROM items")
            assert cursor.fetchall() == [(count,)]
            pypaimon.write("items", pypaimon.warehouse.read("items"))


def test_the_announced_schema_is_the_streamed_one(adbc):
    sql = "SELECT name, sum(price) AS total, NULL AS nothing FROM items WHERE id > 9 GROUP BY name"
    with adbc.connection.cursor() as cursor:
        announced = cursor.adbc_execute_schema(sql)
    result = adbc.query(sql)
    assert (result.num_rows, result.schema) == (0, announced)
    assert not pa.types.is_null(announced.field("nothing").type)


def test_a_result_larger_than_one_message(adbc, pypaimon):
    schema = pa.schema([model.ID, ("text", pa.string())])
    rows = pa.table([range(400), [f"{i:05}" * 20_000 for i in range(400)]], schema=schema)
    pypaimon.fill(model.Table("wide", schema, [rows]))
    assert adbc.query("SELECT * FROM wide").sort_by("id").equals(rows)


def test_leaving_a_result_early(adbc):
    adbc.fill(model.blobs())
    with adbc.connection.cursor() as cursor:
        cursor.execute("SELECT * FROM blobs")
        assert cursor.fetchone() is not None
    spelling.assert_same_rows(adbc.read("items"), ITEMS)


def test_databases(adbc, database, warehouse):
    adbc.execute(f"CREATE DATABASE {database}_new")
    assert (warehouse / f"{database}_new.db").is_dir()
    assert adbc.connection.adbc_current_catalog == "paimon"
    adbc.execute(f"USE {database}_new")
    assert adbc.connection.adbc_current_db_schema == f"{database}_new"
    spelling.assert_same_rows(adbc.read(f"paimon.{database}.items"), ITEMS)


def test_listings(adbc, database, warehouse):
    broken = warehouse / f"{database}.db/broken/schema"
    broken.mkdir(parents=True)
    (broken / "schema-0").write_text("{")
    connection = adbc.connection

    assert connection.adbc_get_info()["vendor_name"] == "flightd"
    assert "TABLE" in connection.adbc_get_table_types()
    schema = connection.adbc_get_table_schema("items", db_schema_filter=database)
    assert schema.types == [pa.int32(), pa.string(), pa.decimal128(6, 2)]

    [catalog] = connection.adbc_get_objects(db_schema_filter=database).read_all().to_pylist()
    [listed] = catalog["catalog_db_schemas"]
    assert (catalog["catalog_name"], listed["db_schema_name"]) == ("paimon", database)
    tables = {table["table_name"]: table for table in listed["db_schema_tables"]}
    assert [c["column_name"] for c in tables["items"]["table_columns"]] == ["id", "name", "price"]


def test_the_default_connection_warns_and_commits_by_itself(server, database, adbc):
    with pytest.warns(dbapi.Warning, match="autocommit"):
        connection = dbapi.connect(server.url)
    with connection:
        engines.Adbc(connection).execute(f"INSERT INTO {database}.items (id) VALUES (3)")
    assert len(adbc.read("items")) == 3


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT id\nFROM items WHERE", r"line 2, column \d+.*expected"),
        ("SELECT 'open", "line 1"),
        ("-- nothing", "InvalidArgument"),
        ("SELECT * FROM itmes", "itmes.*items"),
        ("SELECT prize FROM items", "prize.*price"),
        ("SELECT * FROM nowhere.items", "nowhere"),
        ('SELECT * FROM ".."."items"', "InvalidArgument|NotFound"),
        ("SELECT name, count(*) FROM items", "name"),
        ("SELECT 1 / (id - 2) FROM items", "zero"),
        ("SELECT id + 2147483647 FROM items", "overflow|out of range"),
        ("SELECT CAST(name AS INT) FROM items", "one"),
        ("SELECT * FROM items VERSION AS OF 99", "99"),
        ("SELECT * FROM items /*+ OPTIONS('scan.snapshot-di' = '1') */", "scan.snapshot-di"),
        ("SET 'blob-as-descriptor' = 'perhaps'", "perhaps"),
        pytest.param("SELECT " + "(" * 100_000 + "1" + ")" * 100_000, "nest|deep", id="nesting"),
        ("CREATE TABLE items (id INT)", "items.*exists"),
        ("CREATE TABLE other (a INT, a INT)", '"a"'),
        ('CREATE TABLE "../other" (a INT)', "other"),
        ("INSERT INTO items VALUES (3, 'a', 1), (NULL, 'b', 1)", "id"),
        ("INSERT INTO items VALUES (3, 'too long', 1)", "too long|VARCHAR"),
        ("INSERT INTO items VALUES (3, 'a', 10000)", "10000|DECIMAL"),
        ("INSERT INTO items VALUES (3)", "3"),
        ("INSERT INTO items SELECT 1 / (id - 2), name, price FROM items", "zero"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(adbc, warehouse, database, sql, message):
    def files():
        inside = (warehouse / f"{database}.db").rglob("*")
        return {*warehouse.iterdir(), *(path for path in inside if path.is_file())}

    before = files()
    with pytest.raises(Exception, match=f"(?s){message}") as raised:
        adbc.query(sql)
    assert "Internal" not in str(raised.value)
    assert "Unknown;" not in str(raised.value)
    spelling.assert_same_rows(adbc.read("items"), ITEMS)
    assert files() == before


def test_a_bad_row_fails_its_whole_batch(adbc):
    with adbc.connection.cursor() as cursor, pytest.raises(dbapi.ProgrammingError, match="id"):
        cursor.executemany("INSERT INTO items (id) VALUES (?)", [(3,), (None,)])
    spelling.assert_same_rows(adbc.read("items"), ITEMS)


@pytest.mark.parametrize("pattern", ["*.parquet", "manifest-list-*", "manifest-[0-9a-f]*"])
def test_a_cut_file_is_an_error_that_names_it(adbc, pypaimon, pattern):
    pypaimon.fill(model.appended(rows=5))
    paths = list((pypaimon.warehouse.folder / "appended").rglob(pattern))
    for path in paths:
        path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(Exception, match="|".join(path.name for path in paths)):
        adbc.read("appended")
    spelling.assert_same_rows(adbc.read("items"), ITEMS)


@pytest.mark.parametrize(("option", "value"), [("primary-key.nullable", "true"), ("bucket", "-2")])
def test_a_write_that_needs_an_unbuilt_feature_is_refused(adbc, java, snapshots, option, value):
    schema = pa.schema([model.ID, ("v", pa.string())])
    java.create(model.Table("special", schema, [], ("id",), options={"bucket": "1", option: value}))
    with pytest.raises(dbapi.NotSupportedError, match=option):
        adbc.execute("INSERT INTO special VALUES (1, '+I')")
    assert snapshots("special") == 0
