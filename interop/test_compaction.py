"""Java Paimon and flightd take turns to write and compact a table; both must read the model."""

import random

import pyarrow as pa
import pytest

from interop import model

SCHEMA = pa.schema([pa.field("id", pa.int64(), False), ("a", pa.int64()), ("b", pa.string())])
VECTORS = {"deletion-vectors.enabled": "true"}
WIDE_VECTORS = VECTORS | {"deletion-vectors.bitmap64": "true"}


def overwrite(old, new):
    return [was if now is None else now for was, now in zip(old, new, strict=True)]


def add_up(old, new):
    merged = overwrite(old, new)
    if old[1] is not None and new[1] is not None:
        merged[1] = old[1] + new[1]
    return merged


# For each merge engine: its options, and the row that a new one leaves.
ENGINES = {
    "deduplicate": ({}, lambda old, new: new),
    "first_row": ({"merge-engine": "first-row"}, lambda old, new: old),
    "partial_update": ({"merge-engine": "partial-update"}, overwrite),
    "aggregation": ({"merge-engine": "aggregation", "fields.a.aggregate-function": "sum"}, add_up),
}
KEY_TABLES = [
    pytest.param(engine, options, id=f"{engine}-{name}")
    for engine in ENGINES
    for name, options in {"plain": {}, "vectors": VECTORS, "wide_vectors": WIDE_VECTORS}.items()
    if engine != "first_row" or not options
]


def random_rows(generator, ids):
    def maybe(value):
        return None if generator.random() < 0.25 else value

    return [[i, maybe(generator.randrange(1000)), maybe(f"v{generator.random():.6f}")] for i in ids]


def as_table(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def compact(adbc, database, strategy):
    adbc.execute(f"CALL sys.compact(table => '{database}.t', compact_strategy => '{strategy}')")


def file_count(adbc):
    return adbc.rows('SELECT count(*) FROM "t$files"')[0][0]


def assert_all_read(rows, *readers):
    for reader in readers:
        assert sorted(reader.read("t"), key=lambda row: row[0]) == sorted(
            rows, key=lambda row: row[0]
        )


@pytest.mark.parametrize(("engine", "more_options"), KEY_TABLES)
def test_key_table(adbc, java, database, engine, more_options):
    options, merge = ENGINES[engine]
    java.create(
        model.Table("t", SCHEMA, [], keys=["id"], options={"bucket": "2"} | options | more_options)
    )
    generator, rows = random.Random(engine), {}

    def write(writer, count):
        new = random_rows(generator, generator.sample(range(3000), count))
        kinds = ["+I"] * count
        if writer is java and engine == "deduplicate":
            kinds = generator.choices(["+I", "-D"], [3, 1], k=count)
        for row, kind in zip(new, kinds, strict=True):
            if kind == "-D":
                rows.pop(row[0], None)
            else:
                rows[row[0]] = merge(rows[row[0]], row) if row[0] in rows else row
        if writer is java:
            java.call("write", "t", rows=new, kinds=kinds)  # compacts as Java's writers do
        else:
            adbc.write("t", as_table(new))

    for first, second in [(adbc, java), (java, adbc)]:
        write(first, 2500)
        for _ in range(6):
            write(first, 40)
        compact(adbc, database, "minor")
        assert_all_read(rows.values(), java, adbc)
        for writer in (second, first, second):
            write(writer, 40)
        assert_all_read(rows.values(), java, adbc)
        if first is adbc:
            java.call("compact", "t")
        else:
            compact(adbc, database, "full")
        assert file_count(adbc) == 2
        assert_all_read(rows.values(), java, adbc)
    write(java, 40)
    java.call("compact", "t")
    assert_all_read(rows.values(), java, adbc)


APPEND_TABLES = {
    "unaware": {},
    "bucketed": {"bucket": "1", "bucket-key": "id"},
    "row_tracking": {"row-tracking.enabled": "true"},
    "data_evolution": {"row-tracking.enabled": "true", "data-evolution.enabled": "true"},
}


@pytest.mark.parametrize("kind", APPEND_TABLES)
def test_append_table(adbc, java, database, kind):
    options = APPEND_TABLES[kind]
    java.create(model.Table("t", SCHEMA, [], options=options))
    generator, rows = random.Random(kind), []
    for _ in range(2):
        for writer in (java, adbc, java):
            new = random_rows(generator, range(len(rows), len(rows) + 10))
            writer.write("t", as_table(new))
            rows += new
        compact(adbc, database, "full")
        assert file_count(adbc) == 1
        assert_all_read(rows, java, adbc)
    if kind == "bucketed":
        assert java.read("t") == rows
    if "row-tracking.enabled" in options:
        assert {row[0]: row[3] for row in java.read("t$row_tracking")} == {
            i: i for i in range(len(rows))
        }


def test_blob_table(adbc, java, database):
    adbc.execute("CREATE TABLE t (id BIGINT, image BLOB) WITH ('flightd.upkeep' = 'false')")
    for i in range(4):
        adbc.write("t", pa.table({"id": [2 * i, 2 * i + 1], "image": [b"x" * i, None]}))
    before = java.read("t")
    compact(adbc, database, "full")
    assert file_count(adbc) == 1 + 4  # blob files stay
    assert_all_read(before, java, adbc)
