"""Format tables against Java Paimon and pypaimon, and files by path against DuckDB and pyarrow."""

import bz2
import contextlib
import csv
import datetime
import decimal
import gzip
import itertools
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pypaimon import CatalogFactory

from interop import model, processes, spelling

FLAT = [(name, kind) for name, kind in model.SCALARS if name != "c_string"]
KEYS = [("region", pa.string()), ("day", pa.date32())]
REGIONS = ["east", "two words", "ü日本", None, "a/b", "k=v", "100%"]
TEXTS = ["a", "it's", "a\\b", '"q"', "x,y;z", " padded ", "日本語🙂", None]


@pytest.fixture(scope="module")
def server(warehouse):
    with processes.flightd("--warehouse", warehouse, "--http", "127.0.0.1:0") as server:
        yield server


@pytest.fixture(scope="module")
def rest(server):
    uri = server.wait_for(r"(http://127\.0\.0\.1:\d+)\D")
    login = {"token.provider": "bear", "token": "none"}
    return {"metastore": "rest", "uri": uri, "warehouse": "paimon"} | login


@pytest.fixture(scope="module")
def java_program(rest):
    with processes.Java("RestClient", "") as program:
        program.call("connect", options=rest)
        yield program


@pytest.fixture
def folder(adbc, warehouse, database):
    """The directory of an object table, and a function that queries a path in it."""
    adbc.execute("CREATE TABLE o WITH ('type' = 'object-table')")
    path = warehouse / f"{database}.db/.tables/o/files"
    path.mkdir(exist_ok=True)
    return path, lambda name: adbc.query(f"SELECT * FROM 'pvfs://paimon/{database}/o/{name}'")


def make_table(columns, file_format, options, regions=REGIONS):
    schema = pa.schema([("id", pa.int64()), KEYS[0], *columns, ("text", pa.string()), KEYS[1]])
    days = [datetime.date(2024, 1, 31), datetime.date(1999, 2, 3)]
    rows = model.generate(
        schema,
        random.Random(8),
        id=range(70),
        region=itertools.islice(itertools.cycle(regions), 70),
        day=itertools.islice(itertools.cycle(days), 70),
        text=itertools.islice(itertools.cycle(TEXTS), 70),
    )
    options = {"type": "format-table", "file.format": file_format} | options
    return model.Table("t", schema, [rows], partitions=("region", "day"), options=options)


CUSTOM = {
    "csv.field-delimiter": ";",
    "csv.include-header": "true",
    "csv.null-literal": "NIL",
    "format-table.partition-path-only-value": "true",
    "partition.legacy-name": "false",
}


@pytest.mark.parametrize(
    ("file_format", "options"),
    [
        ("parquet", {}),
        ("orc", {}),
        ("csv", {"csv.null-literal": "NIL"}),
        ("csv", CUSTOM),
        ("csv", {"csv.null-literal": "NIL", "file.compression": "gzip"}),
        ("json", {}),
        ("json", {"file.compression": "deflate"}),
    ],
)
def test_java_and_flightd_read_each_other(adbc, java, file_format, options):
    table = make_table(FLAT + (model.NESTED if file_format != "csv" else []), file_format, options)
    adbc.create(table)
    java.write("t", table.live())
    spelling.assert_same_rows(adbc.read("t"), table.rows())
    found = adbc.rows("SELECT id FROM t WHERE region = 'a/b' AND day > '2000-01-01'")
    assert sorted(found) == sorted(spelling.rows(pa.table({"id": range(4, 70, 14)})))
    if file_format != "orc":
        adbc.connection.cursor().adbc_ingest("t", table.live(), mode="append")
        spelling.assert_same_rows(java.read("t"), 2 * table.rows())
        spelling.assert_same_rows(adbc.read("t"), 2 * table.rows())


@pytest.mark.parametrize("file_format", ["parquet", "orc", "csv", "json"])
def test_reads_what_pypaimon_writes(adbc, rest, database, file_format):
    schema = pa.schema([("id", pa.int64()), ("p", pa.int32()), ("s", pa.string())])
    texts = [*TEXTS, "", "line\nbreak"]
    rows = pa.table([range(10), [1, 2] * 5, texts], schema=schema)
    options = {"type": "format-table", "file.format": file_format}
    adbc.create(model.Table("t", schema, [], partitions=("p",), options=options))
    builder = CatalogFactory.create(rest).get_table(f"{database}.t").new_batch_write_builder()
    with contextlib.closing(builder.new_write()) as write:
        write.write_arrow(rows)
        builder.new_commit().commit(write.prepare_commit())
    spelling.assert_same_rows(adbc.read("t"), spelling.rows(rows))


def test_a_parquet_file_has_its_own_types(folder):
    path, read = folder
    rows = model.generate(pa.schema(model.SCALARS + model.NESTED), random.Random(1), id=range(60))
    pq.write_table(rows, path / "a.parquet", row_group_size=25)
    assert spelling.rows(read("a.parquet")) == spelling.rows(pq.read_table(path / "a.parquet"))

    largest = {f"u{n}": pa.array([2**n - 1], getattr(pa, f"uint{n}")()) for n in (8, 16, 32, 64)}
    pq.write_table(pa.table(largest), path / "u.parquet")
    assert read("u.parquet").to_pylist() == pa.table(largest).to_pylist()


def test_parquet_columns_are_matched_by_name_and_pruned(adbc, warehouse, database):
    adbc.execute("CREATE TABLE t (id BIGINT, d DECIMAL(9, 2)) WITH ('type' = 'format-table')")
    path = warehouse / f"{database}.db/.tables/t/files"
    path.mkdir(exist_ok=True)
    rows = pa.table({"extra": range(100), "id": pa.array(range(100), pa.int32())})
    pq.write_table(rows, path / "a", row_group_size=10)
    query = "SELECT * FROM t WHERE id = 42"
    assert adbc.query(query).to_pylist() == [{"id": 42, "d": None}]
    assert "row groups: 1 kept, 9 pruned" in str(adbc.rows(f"EXPLAIN {query}"))

    pq.write_table(pa.table({"d": [decimal.Decimal("1.234")]}), path / "b")
    with pytest.raises(Exception, match=r'file b: column "d" is stored as DECIMAL\(4, 3\)'):
        adbc.read("t")


def test_text_files_are_read_as_duckdb_reads_them(folder):
    path, read = folder
    rng = random.Random(3)
    with (path / "a.csv").open("w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["id", "text", "x", "at", "ok"])
        for i in range(30_000):
            at = datetime.datetime(2020, 1, 1) + datetime.timedelta(seconds=rng.randrange(10**8))
            out.writerow([i, rng.choice([*TEXTS, "a\nb"]), rng.gauss(), at, i % 3 == 0])
    expected = duckdb.read_csv(str(path / "a.csv"))
    duckdb.sql(f"COPY expected TO '{path}/a.jsonl'; COPY expected TO '{path}/a.tsv' (SEP '\t')")
    duckdb.sql(f"COPY expected TO '{path}/a.json' (ARRAY); COPY expected TO '{path}/a.csv.zst'")
    (path / "a.csv.gz").write_bytes(gzip.compress((path / "a.csv").read_bytes(), 1))
    (path / "a.csv.bz2").write_bytes(bz2.compress((path / "a.csv").read_bytes(), 1))
    wanted = pa.table(expected)
    for name in "a.csv", "a.tsv", "a.jsonl", "a.json", "a.csv.zst", "a.csv.gz", "a.csv.bz2":
        assert read(name).sort_by("id").cast(wanted.schema).equals(wanted), name
