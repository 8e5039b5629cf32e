"""Avro data files, and the types and layouts that only Java writes, against Java's own read."""

import json
import random

import pyarrow as pa
import pytest

from interop import model, spelling

EVOLVING = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
VECTOR = {"type": "VECTOR", "element": "FLOAT", "length": 3}


def create(java, columns, options, keys=()):
    """Creates the table t, of a column id and others whose types are Paimon's JSON."""
    fields = [
        {"id": 10 * i, "name": name, "type": kind}
        for i, (name, kind) in enumerate({"id": "INT NOT NULL", **columns}.items())
    ]
    schema = {"fields": fields, "partitionKeys": [], "primaryKeys": keys, "options": options}
    java.call("create", "t", schema=json.dumps(schema))


def write(java, rows):
    java.call("write", "t", rows=rows, options={"write-only": "true"})


def for_avro(table, **options):
    """Java's Avro writer has no nanoseconds."""
    names = [name for name in table.schema.names if name != "c_nanos"]
    commits = [rows.select(names) for rows in table.commits]
    options = {**table.options, "file.format": "avro", **options}
    return model.Table("t", commits[0].schema, commits, table.keys, table.partitions, options)


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2"])
def test_avro_codec(java, adbc, codec):
    table = java.fill(for_avro(model.appended(rows=600), **{"avro.codec": codec}))
    expected = table.rows()
    spelling.assert_same_rows(adbc.read("t"), expected)
    rows = adbc.rows("SELECT * FROM t WHERE c_boolean AND id % 300 < 200")
    spelling.assert_same_rows(rows, [row for row in expected if row[1] and row[0] % 300 < 200])


def test_avro_merge(java, adbc):
    table = java.fill(for_avro(model.keyed()))
    spelling.assert_same_rows(adbc.read("t"), table.rows())


def test_avro_files_that_workers_share(java, adbc):
    create(java, {"s": "STRING"}, {"file.format": "avro", "bucket": "1"}, keys=["id"])
    write(java, [[i, "old"] for i in range(140_000)])
    write(java, [[i, str(i)] for i in range(0, 140_000, 4)])
    rows = adbc.rows("SELECT count(*), sum(CAST(s AS INT)), sum(id) FROM t WHERE s <> 'old'")
    total = sum(range(0, 140_000, 4))
    assert [int(n) for n in rows[0]] == [35_000, total, total]


def test_avro_maps(java, adbc):
    columns = {
        "by_int": {"type": "MAP", "key": "INT", "value": {"type": "ARRAY", "element": "STRING"}},
        "by_time": {"type": "MAP", "key": "TIMESTAMP(6) NOT NULL", "value": "DECIMAL(30, 2)"},
        "words": {"type": "MULTISET", "element": "STRING"},
        "numbers": {"type": "MULTISET", "element": "BIGINT"},
    }
    create(java, columns, {"file.format": "avro"})
    moment = "1969-12-31T23:59:59.999999000"
    rows = [
        [1, [[-1, ["a", None]], [2, None]], [[moment, "-1.50"]], [["a", 2]], [[7, 3]]],
        [2, [], [], [], []],
        [3, None, None, None, None],
    ]
    write(java, rows)
    spelling.assert_same_rows(adbc.read("t"), rows)


def test_cut_avro_file_is_named(java, adbc, warehouse, database):
    java.fill(for_avro(model.appended(rows=600)))
    path = next(warehouse.glob(f"{database}.db/t/bucket-0/*.avro"))
    data = path.read_bytes()
    path.write_bytes(data[: data.rindex(data[-16:], 0, -16) + 16])  # without its last block
    with pytest.raises(Exception, match=path.name):
        adbc.read("t")


@pytest.mark.parametrize(
    "options",
    [
        {"file.format": "parquet"},
        {"file.format": "avro"},
        {**EVOLVING, "vector.file.format": "parquet", "vector.target-file-size": "1 kb"},
        {**EVOLVING, "vector.file.format": "avro", "vector.target-file-size": "1 kb"},
    ],
    ids=["parquet", "avro", "dedicated-parquet", "dedicated-avro"],
)
def test_vectors(java, adbc, warehouse, database, options):
    create(java, {"v": VECTOR}, options)
    rows = [[i, [i / 2, -1.0, i * 3.0] if i % 7 else None] for i in range(12_000)]
    write(java, rows)
    if "vector.file.format" in options:
        assert len(list(warehouse.glob(f"{database}.db/t/bucket-0/*.vector.*"))) > 1
    result = adbc.query("SELECT * FROM t")
    assert result.schema.field("v").type == pa.list_(pa.float32(), 3)
    spelling.assert_same_rows(spelling.rows(result), rows)
    spelling.assert_same_rows(adbc.rows("SELECT * FROM t WHERE id % 1001 = 5"), rows[5::1001])
    query = "SELECT v[3], CASE WHEN id = 2 THEN v ELSE [0] END FROM t WHERE id IN (2, 3)"
    spelling.assert_same_rows(adbc.rows(query), [[6.0, rows[2][1]], [9.0, [0.0]]])


def test_vector_file_of_another_format_is_refused_alone(java, adbc):
    create(
        java, {"v": VECTOR}, {**EVOLVING, "vector.file.format": "json", "file.compression": "none"}
    )
    write(java, [[1, [1.0, 2.0, 3.0]]])
    assert adbc.rows("SELECT id FROM t") == [[1]]
    with pytest.raises(Exception, match=r'file format "\.json" is not supported'):
        adbc.read("t")


def test_spatial_types(java, adbc):
    columns = {"g": "GEOMETRY(OGC:CRS84)", "h": "GEOGRAPHY(OGC:CRS84, spherical)"}
    create(java, columns, {})
    point = "0101000000000000000000f03f0000000000000040"
    write(java, [[1, point, point], [2, None, None]])
    spelling.assert_same_rows(adbc.read("t"), [[1, point, point], [2, None, None]])
    assert adbc.rows("SELECT id FROM t WHERE g = ?", bytes.fromhex(point)) == [[1]]


def test_names_and_refused_inserts(java, adbc):
    create(java, {"v": VECTOR, "doc": "VARIANT", "g": "GEOMETRY(OGC:CRS84)"}, {})
    names = [row[1] for row in adbc.rows("DESCRIBE t")]
    assert names[1:] == ["VECTOR<FLOAT, 3>", "VARIANT", "GEOMETRY(OGC:CRS84)"]
    with pytest.raises(Exception, match=r'writing type VECTOR<FLOAT, 3> \(column "v"\)'):
        adbc.execute("INSERT INTO t SELECT * FROM t")


def documents():
    rng = random.Random(3)

    def scalar():
        numbers = [0, -129, 70_000, 2**40, 10**25, 1.5, -0.25, 12345678901.125, 1e300]
        return rng.choice([None, True, False, *numbers, *model.STRINGS, "\x01\t"])

    def record():
        fields = {
            "n": rng.choice([rng.randrange(-(2**40), 2**40), 5, 300, scalar()]),
            "s": rng.choice([*model.STRINGS, scalar()]),
            "d": rng.choice([1.25, 10, scalar()]),
            "flag": rng.choice([True, False, None]),
            "list": [
                rng.choice([{"x": 1, "y": scalar()}, scalar()]) for _ in range(rng.randrange(4))
            ],
            "other": {"z": scalar(), "a": [scalar()]},
        }
        return {key: value for key, value in fields.items() if rng.random() < 0.8}

    large = [{f"k{i}": i for i in range(300)} | {"n": 1}, {"list": list(range(300))}]
    return [*(record() for _ in range(300)), *large, *(scalar() for _ in range(30)), [], {}]


def row_type(first_id, **fields):
    numbered = enumerate(fields.items(), first_id)
    return {"type": "ROW", "fields": [{"id": i, "name": n, "type": t} for i, (n, t) in numbered]}


SHREDDED = row_type(
    1,
    n="BIGINT",
    s="STRING",
    d="DECIMAL(10, 2)",
    flag="BOOLEAN",
    list={"type": "ARRAY", "element": row_type(10, x="INT")},
)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"variant.shreddingSchema": json.dumps(row_type(0, v=SHREDDED))},
        {"variant.inferShreddingSchema": "true"},
    ],
    ids=["plain", "shredded", "inferred"],
)
def test_variants(java, adbc, warehouse, database, options):
    create(java, {"v": "VARIANT", "nested": row_type(100, v="VARIANT")}, options)
    texts = [*map(json.dumps, documents()), None]
    # Java infers a layout only for a column whose values are all objects.
    objects = [[text] if i % 5 and i < 302 else None for i, text in enumerate(texts)]
    write(java, [[i, text, objects[i]] for i, text in enumerate(texts)])
    path = next(warehouse.glob(f"{database}.db/t/bucket-0/*.parquet"))
    assert (b"typed_value" in path.read_bytes()) == bool(options)

    # Java spells a double with a capital E.
    expected = json.dumps(java.read("t")).replace("1.0E300", "1e+300")
    expected = [[i, v, nested and nested[0]] for i, v, nested in json.loads(expected)]
    query = "SELECT id, CAST(v AS STRING), CAST(nested.v AS STRING) FROM t"
    spelling.assert_same_rows(adbc.rows(query), expected)
    spelling.assert_same_rows(adbc.rows(f"{query} WHERE id % 9 = 1"), expected[1::9])
    assert adbc.rows("SELECT id FROM t WHERE v IS NULL") == [[len(texts) - 1]]

    parts = [pa.field(name, pa.binary(), nullable=False) for name in ("value", "metadata")]
    column = adbc.query("SELECT v FROM t ORDER BY id")["v"]
    assert column.type == pa.struct(parts)
    metadata = adbc.query("SELECT t.v.metadata FROM t ORDER BY id")[0]
    assert metadata.to_pylist() == [v and v["metadata"] for v in column.to_pylist()]


@pytest.mark.parametrize("compression", ["zstd", "lz4", "none"])
@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_shared_shredding_maps(java, adbc, file_format, compression):
    options = {
        "file.format": file_format,
        "file.compression": compression,
        "fields.m.map.storage-layout": "shared-shredding",
        "fields.m.map.shared-shredding.max-columns": "3",
    }
    kind = {"type": "MAP", "key": "STRING NOT NULL", "value": "STRING"}
    create(java, {"m": kind, "plain": kind}, options)
    rng = random.Random(4)

    def entries():
        keys = rng.sample(model.STRINGS, rng.randrange(7))
        pairs = [[key, model.nullable(pa.string(), rng)] for key in keys]
        return sorted(pairs, key=spelling.compact) if rng.random() < 0.9 else None

    rows = [[i, entries(), entries()] for i in range(400)]
    write(java, rows)
    spelling.assert_same_rows(adbc.read("t"), rows)
    spelling.assert_same_rows(adbc.rows("SELECT * FROM t WHERE id % 9 = 1"), rows[1::9])
    nulls = [row for row in rows if row[1] is None]
    spelling.assert_same_rows(adbc.rows("SELECT * FROM t WHERE m IS NULL"), nulls)
