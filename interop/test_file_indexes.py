"""Bloom filters and bitmaps that Java wrote prune, and lose no row."""

import json
import math
import random
import re

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

from interop import engines, model, processes, spelling

OFF = "/*+ OPTIONS('file-index.read.enabled' = 'false') */"
UNINDEXED = {"bloom-filter": ("c_boolean", "c_decimal"), "bitmap": ("c_bytes", "c_decimal")}
INDEXES = {
    "bloom": ("bloom-filter", {"items": "200", "fpp": "0.0001"}),
    "bitmap-1": ("bitmap", {"version": "1"}),
    "bitmap-2": ("bitmap", {"version": "2", "index-block-size": "400 b"}),
}
PLACES = {"manifest": "10 mb", "sidecar": "1 b"}


def index_options(index, place, columns):
    """Leaves out statistics, so that only the index can prune."""
    kind, settings = INDEXES[index]
    return {
        "metadata.stats-mode": "none",
        "file-index.in-manifest-threshold": PLACES[place],
        f"file-index.{kind}.columns": ",".join(columns),
        **{f"file-index.{kind}.{c}.{k}": v for c in columns for k, v in settings.items()},
    }


def count(adbc, query, what):
    """Returns how many of something EXPLAIN says are kept and pruned."""
    plan = "\n".join(adbc.query(f"EXPLAIN {query}")["plan"].to_pylist())
    found = re.search(rf"{what}: (\d+) kept, (\d+) pruned", plan)
    return found and (int(found[1]), int(found[2]))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("index", INDEXES)
def test_every_type(java, adbc, index, place):
    fields = [(n, t) for n, t in model.SCALARS if not n.startswith(UNINDEXED[INDEXES[index][0]])]
    schema, rng = pa.schema([model.ID, *fields]), random.Random(5)
    commits = [model.generate(schema, rng, id=range(40 * i, 40 * i + 40)) for i in range(4)]
    options = index_options(index, place, [name for name, _ in fields])
    rows = java.fill(model.Table("t", schema, commits, options=options)).live()

    for name, _ in fields:
        pruned = 0
        for row in rng.sample(range(len(rows)), 6):
            value = rows.select([name]).slice(row, 1).combine_chunks()
            for test in ("= ?", "<> ?"):
                with adbc.connection.cursor() as cursor:
                    answers = []
                    for hint in ("", OFF):
                        cursor.execute(f"SELECT id FROM t {hint} WHERE {name} {test}", value)
                        answers.append(sorted(cursor.fetchall()))
                    assert answers[0] == answers[1], (name, test, value)
                    if test == "= ?" and not value[0].null_count:
                        assert (row,) in answers[0]
                        cursor.execute(f"EXPLAIN SELECT id FROM t WHERE {name} = ?", value)
                        what = "files" if place == "manifest" else "rows by file index"
                        plan = str(cursor.fetchall())
                        pruned += int(re.findall(rf"{what}: \d+ kept, (\d+) pruned", plan)[0])
        assert pruned > 0 or (name, place) == ("c_boolean", "manifest"), name  # in every file
        nulls = adbc.rows(f"SELECT id FROM t WHERE {name} IS NULL")
        others = adbc.rows(f"SELECT id FROM t WHERE {name} IS NOT NULL")
        assert (len(nulls), len(nulls + others)) == (rows[name].null_count, len(rows))


def fill(java, options, *commits, name="v", kind=None, keys=()):
    """Commits rows of an id and one more column."""
    schema = pa.schema([model.ID, (name, kind or pa.int32())])
    tables = [pa.table(list(zip(*rows, strict=True)), schema=schema) for rows in commits]
    java.fill(model.Table("t", schema, tables, keys, options=options))


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()], ids=str)
@pytest.mark.parametrize("index", INDEXES)
def test_zeros_and_nan_compare_as_in_sql(java, adbc, index, kind):
    options = index_options(index, "manifest", ["v"])
    fill(java, options, [(1, 0.0)], [(2, -0.0)], [(3, math.nan)], [(4, 1.0)], kind=kind)
    cast = "FLOAT" if kind == pa.float32() else "DOUBLE"
    for text, ids in (("0", [[1], [2]]), ("-0.0", [[1], [2]]), ("NaN", [[3]])):
        query = f"SELECT id FROM t WHERE v = CAST('{text}' AS {cast}) ORDER BY id"
        assert adbc.rows(query) == ids
        assert count(adbc, query, "files") == (len(ids), 4 - len(ids))


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_bitmaps_narrow_rows(java, adbc, file_format):
    rows = [(i, i // 100 % 100) for i in range(30_000)]
    fill(java, {"file.format": file_format, **index_options("bitmap-2", "sidecar", ["v"])}, rows)
    query = "SELECT * FROM t WHERE v = 7 OR v = 9"
    spelling.assert_same_rows(adbc.rows(query), [list(row) for row in rows if row[1] in (7, 9)])
    assert count(adbc, query, "rows by file index") == (900, 29_100)  # the gaps at 8 are read


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("index", ["bloom", "bitmap-2"])
def test_a_file_without_a_match_still_hides_older_rows(java, adbc, index, place):
    options = {"bucket": "1", **index_options(index, place, ["id", "v"])}
    fill(java, options, [(1, 5), (2, 5), (9, 5)], [(1, 6), (8, 6)], keys=("id",))
    assert adbc.rows("SELECT id FROM t WHERE v = 5 ORDER BY id") == [[2], [9]]
    assert adbc.rows("SELECT id FROM t WHERE v = 6 ORDER BY id") == [[1], [8]]
    assert adbc.rows("SELECT v FROM t WHERE id IN (1, 2) ORDER BY id") == [[6], [5]]
    assert adbc.rows("SELECT v FROM t WHERE id = 2") == [[5]]


@pytest.mark.parametrize("place", PLACES)
def test_schema_evolution(java, adbc, warehouse, database, place):
    old = "größe🙂"
    fill(java, index_options("bitmap-2", place, [old]), [(1, 5)], [(2, 6)], name=old)
    folder = warehouse / f"{database}.db/t/schema"
    schema = json.loads((folder / "schema-0").read_text())
    what = "files" if place == "manifest" else "rows by file index"

    def change(**field):
        schema["id"] += 1
        schema["fields"][1].update(field)
        (folder / f"schema-{schema['id']}").write_text(json.dumps(schema))

    query = "SELECT id FROM t WHERE w = 6"
    change(name="w")
    assert (adbc.rows(query), count(adbc, query, what)) == ([[2]], (1, 1))
    change(type="BIGINT")
    assert (adbc.rows(query), count(adbc, query, "rows by file index")) == ([[2]], None)


def test_a_bad_sidecar_fails_only_what_needs_it(java, warehouse, database):
    fill(java, index_options("bitmap-2", "sidecar", ["v"]), [(1, 5), (2, 5)])
    path = next(warehouse.glob(f"{database}.db/t/bucket-0/*.index"))
    data = path.read_bytes()
    for damage in (lambda: path.write_bytes(data[:-3]), path.unlink):
        damage()
        with (
            processes.flightd("--warehouse", warehouse) as server,
            dbapi.connect(server.url, autocommit=True) as connection,
        ):
            adbc = engines.Adbc(connection)
            assert adbc.rows(f"SELECT v FROM {database}.t WHERE id = 1 AND v > 0") == [[5]]
            with pytest.raises(Exception, match=path.name):
                adbc.rows(f"SELECT id FROM {database}.t WHERE v = 5")
