"""Bulk loads by ADBC, pandas, polars and pyarrow.flight."""

import datetime
import decimal
import subprocess
import sys

import adbc_driver_manager as manager
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import flight

from interop import model, spelling

ROWS = pa.table({"id": [1, 2], "name": ["a", None]})
OTHER = pa.table({"x": [0.5]})
HEADER = "adbc.flight.sql.rpc.call_header.ingest."


def ingest(adbc, rows, mode="create", options=None, **where):
    with adbc.connection.cursor() as cursor:
        cursor.adbc_statement.set_options(**{HEADER + k: v for k, v in (options or {}).items()})
        return cursor.adbc_ingest("t", rows, mode, **where)


def column_types(adbc):
    return {row[0]: row[1] for row in adbc.rows("DESCRIBE t")}


def test_modes(adbc, pypaimon, snapshots):
    with pytest.raises(manager.ProgrammingError, match="not found"):
        ingest(adbc, ROWS, "append")
    assert ingest(adbc, ROWS, "create_append") == 2
    with pytest.raises(manager.ProgrammingError, match="already exists"):
        ingest(adbc, ROWS, "create")
    assert ingest(adbc, pa.concat_tables([ROWS] * 3), "append") == 6
    assert ingest(adbc, ROWS, "create_append") == 2
    spelling.assert_same_rows(pypaimon.read("t"), spelling.rows(ROWS) * 5)
    assert snapshots("t") == 3
    assert ingest(adbc, OTHER, "replace") == 1
    assert adbc.read("t") == pypaimon.read("t") == spelling.rows(OTHER)
    assert ingest(adbc, ROWS.to_batches()[0].slice(0, 0), "replace") == 0
    assert (list(column_types(adbc)), adbc.read("t")) == (["id", "name"], [])


def test_places(adbc, database):
    adbc.execute(f"CREATE DATABASE {database}_other")
    ingest(adbc, ROWS, "replace", catalog_name="paimon", db_schema_name=f"{database}_other")
    assert adbc.read(f"{database}_other.t") == spelling.rows(ROWS)
    with pytest.raises(manager.NotSupportedError, match="temporary"):
        ingest(adbc, ROWS, temporary=True)
    with pytest.raises(manager.ProgrammingError, match="nowhere"):
        ingest(adbc, ROWS, catalog_name="nowhere")
    assert adbc.rows("SHOW TABLES") == []


def test_keys_and_partitions(adbc, java, warehouse, database):
    rows = pa.table({"id": [1, 2, 1], "day": ["x", "y", "x"], "v": [1, 2, 3]})
    ingest(adbc, rows, options={"primary-key": "id,day", "partition": "day", "bucket": "2"})
    spelling.assert_same_rows(java.read("t"), [[1, "x", 3], [2, "y", 2]])
    assert (warehouse / f"{database}.db/t/day=y").is_dir()


def test_columns_match_by_name(adbc):
    adbc.execute(
        "CREATE TABLE t (a INT, A2 INT, a2 INT, d STRING DEFAULT 'none', e DOUBLE,"
        " r ARRAY<ROW<x INT, y INT, z INT>>)"
    )
    rows = pa.table({"r": [[{"Y": 2, "x": 1}]], "a2": [3], "A2": ["2"], "A": [1.0]})
    ingest(adbc, rows, "append")
    [row] = adbc.query("SELECT * FROM t").to_pylist()
    nested = [{"x": 1, "y": 2, "z": None}]
    assert row == {"a": 1, "A2": 2, "a2": 3, "d": "none", "e": None, "r": nested}
    with pytest.raises(manager.ProgrammingError, match='column "extra" not found'):
        ingest(adbc, pa.table({"a": [1], "extra": [1]}), "append")
    with pytest.raises(manager.ProgrammingError, match='column "a" is given twice'):
        ingest(adbc, pa.table({"a": [1], "A": [1]}), "append")


@pytest.mark.parametrize(
    ("definition", "good", "bad"),
    [
        ("TINYINT", pa.array([1]), pa.array([300])),
        ("INT NOT NULL", pa.array([1]), pa.array([None], pa.int64())),
        ("VARCHAR(2)", pa.array(["ab"]), pa.array(["abc"])),
        ("ARRAY<DATE>", pa.array([["2024-01-01"] * 3]), pa.array([["2024-01-01", "never"]])),
        ("STRING", pa.array(["a"]), pa.array([b"\xff"]).view(pa.string())),
        (
            "ARRAY<BIGINT>",
            pa.array([[1, 2]], pa.list_(pa.duration("s"))),
            pa.array([[1, 1 << 60]], pa.list_(pa.duration("s"))),
        ),
    ],
)
def test_a_bad_value_is_named_and_commits_nothing(adbc, snapshots, definition, good, bad):
    adbc.execute(f"CREATE TABLE t (v {definition})")
    many = pa.concat_arrays([good] * 10_000)
    rows = pa.table({"v": pa.chunked_array([many, pa.concat_arrays([many, bad, good])])})
    with pytest.raises(manager.ProgrammingError, match='row 20001: column "v"'):
        ingest(adbc, rows, "append")
    assert snapshots("t") == 0


def test_a_failed_load_leaves_what_was_there(adbc, warehouse, database):
    rows = pa.table({"id": pa.chunked_array([[1], [None]], pa.int64())})
    with pytest.raises(manager.ProgrammingError, match='row 2: column "id"'):
        ingest(adbc, rows, options={"primary-key": "id"})
    assert not [path for path in (warehouse / f"{database}.db").rglob("*") if path.is_file()]
    assert not list(warehouse.glob(".flightd-drafts/*"))
    ingest(adbc, ROWS)
    with pytest.raises(manager.ProgrammingError, match='row 2: column "id"'):
        ingest(adbc, rows, "replace", {"primary-key": "id"})
    assert adbc.read("t") == spelling.rows(ROWS)


def test_a_source_that_fails_commits_nothing(adbc):
    def batches():
        yield from ROWS.to_batches()
        raise OSError("the source broke")

    ingest(adbc, ROWS)
    with pytest.raises(Exception, match="the source broke"):
        ingest(adbc, pa.RecordBatchReader.from_batches(ROWS.schema, batches()), "append")
    ingest(adbc, ROWS, "append")
    spelling.assert_same_rows(adbc.read("t"), spelling.rows(ROWS) * 2)


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        (["id", "a", "b"], {}, ["BIGINT", "BLOB", "BLOB"]),
        (["a"], {}, ["BYTES"]),
        (["id", "a"], {"primary-key": "a"}, ["BIGINT", "BYTES"]),
    ],
)
def test_large_binary_makes_a_blob(adbc, pypaimon, columns, options, expected):
    data = pa.array([b"\x00one", b""], pa.large_binary())
    rows = pa.table({"id": [1, 2], "a": data, "b": data}).select(columns)
    ingest(adbc, rows, options=options)
    assert [name.split()[0] for name in column_types(adbc).values()] == expected
    spelling.assert_same_rows(pypaimon.read("t"), spelling.rows(rows))


NOON = datetime.datetime(2024, 2, 29, 12, 0, 0, 123456)
SPAN = datetime.timedelta(days=1, microseconds=1)
SPAN_NANOSECONDS = 86_400_000_001_000
PRICE = decimal.Decimal("12.30")


def test_pandas(adbc, database):
    first = {
        "n": 1,
        "unsigned": 2**64 - 1,
        "real": 0.5,
        "flag": True,
        "text": "é",
        "category": "red",
        "moment": NOON,
        "zoned": NOON.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=1))),
        "day": NOON.date(),
        "price": PRICE,
        "data": b"\x00",
        "list": [1, 2],
        "span": SPAN,
        "nothing": None,
    }
    frame = pd.DataFrame({name: pd.Series([v, None], dtype=object) for name, v in first.items()})
    frame = frame.astype(
        {"n": "Int8", "unsigned": "UInt64", "text": "string[pyarrow]", "category": "category"}
        | {"moment": "datetime64[ns]", "span": "timedelta64[ns]", "real": "float16"}
    )
    for if_exists in ["fail", "replace", "append"]:
        assert (
            frame.to_sql("t", adbc.connection, schema=database, index=False, if_exists=if_exists)
            == 2
        )
    expected = [first | {"span": SPAN_NANOSECONDS}] * 2 + [dict.fromkeys(first)] * 2
    assert adbc.query("SELECT * FROM t ORDER BY n").to_pylist() == expected
    assert column_types(adbc)["nothing"] == "STRING"


def test_polars(adbc, java):
    columns = {
        "n": (1, pl.UInt16),
        "text": ("longer than twelve bytes", pl.String),
        "data": (b"\x00", pl.Binary),
        "category": ("red", pl.Categorical),
        "choice": ("b", pl.Enum(["a", "b"])),
        "price": (PRICE, pl.Decimal(10, 2)),
        "moment": (NOON, pl.Datetime("ns")),
        "time": (datetime.time(1, 2, 3, 4000), pl.Time),
        "span": (SPAN, pl.Duration("us")),
        "list": (["a", None], pl.List(pl.String)),
        "pair": ([1.0, 2.0], pl.Array(pl.Float32, 2)),
        "struct": ({"a": 1, "b": None}, pl.Struct({"a": pl.Int64, "b": pl.Null})),
        "nothing": (None, pl.Null),
    }
    frame = pl.DataFrame({name: pl.Series([v, None], dtype=t) for name, (v, t) in columns.items()})
    ingest(adbc, frame.to_arrow(compat_level=pl.CompatLevel.newest()))  # with views
    # The driver cannot take polars' own form of a column of NULLs.
    typed = frame.cast({"nothing": pl.String, "struct": pl.Struct({"a": pl.Int64, "b": pl.String})})
    assert typed.write_database("t", adbc.connection, if_table_exists="append") == 2
    first = {name: value for name, (value, _) in columns.items()} | {"span": SPAN_NANOSECONDS}
    expected = [first] * 2 + [dict.fromkeys(first)] * 2
    assert adbc.query("SELECT * FROM t ORDER BY n").to_pylist() == expected
    spelling.assert_same_rows(java.read("t"), adbc.read("t"))


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_do_put_upserts(server, adbc, pypaimon, database, snapshots, compression):
    table = model.keyed()
    adbc.create(table)
    options = flight.FlightCallOptions(
        write_options=pa.ipc.IpcWriteOptions(compression=compression)
    )
    with flight.connect(server.url) as client:
        path = flight.FlightDescriptor.for_path(database, table.name)
        writer, _ = client.do_put(path, table.schema, options)
        for rows in table.commits:
            writer.write_table(rows, max_chunksize=7)
        writer.close()
    spelling.assert_same_rows(pypaimon.read(table.name), table.rows())
    assert snapshots(table.name) == 1


VANISHING_CLIENT = """
import os, sys, pyarrow as pa
from pyarrow import flight
rows, path = pa.table({"id": range(100_000)}), flight.FlightDescriptor.for_path(sys.argv[2], "t")
writer, _ = flight.connect(sys.argv[1]).do_put(path, rows.schema)
for _ in range(20):
    writer.write_table(rows)
os._exit(0)
"""


def test_a_client_that_vanishes_commits_nothing(server, adbc, database):
    ingest(adbc, ROWS)
    subprocess.run([sys.executable, "-c", VANISHING_CLIENT, server.url, database], check=True)
    ingest(adbc, ROWS, "append")
    assert adbc.rows("SELECT count(*) FROM t") == [[4]]
