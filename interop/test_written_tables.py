"""flightd creates and fills each kind of key table; Java Paimon and pypaimon go on with it."""

import random

import pyarrow as pa
import pytest

from interop import engines, processes

COLUMNS = "id BIGINT NOT NULL, name STRING NOT NULL, part INT NOT NULL, ts INT, n BIGINT, s STRING"
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), False),
        pa.field("name", pa.string(), False),
        pa.field("part", pa.int32(), False),
        ("ts", pa.int32()),
        ("n", pa.int64()),
        ("s", pa.string()),
    ]
)
SMALL_BUCKETS = {"dynamic-bucket.target-row-num": "40"}
MODES = {
    "fixed": ("id, name, part", {"bucket": "2"}),
    "dynamic": ("id, name, part", SMALL_BUCKETS),
    "cross_partition": ("id, name", SMALL_BUCKETS),
}
ENGINES = {
    "deduplicate": {},
    "sequence_field": {"sequence.field": "ts"},
    "snapshot_ordering": {"sequence.snapshot-ordering": "true", "write-only": "true"},
    "deletion_vectors": {"deletion-vectors.enabled": "true"},
    "first_row": {"merge-engine": "first-row"},
    "partial_update": {"merge-engine": "partial-update"},
    "sequence_group": {"merge-engine": "partial-update", "fields.ts.sequence-group": "s"},
    "aggregation": {
        "merge-engine": "aggregation",
        "fields.n.aggregate-function": "sum",
        "fields.s.aggregate-function": "max",
    },
    "row_kinds": {"rowkind.field": "s"},
    "retracted_sums": {
        "merge-engine": "aggregation",
        "fields.n.aggregate-function": "sum",
        "rowkind.field": "s",
    },
}
# Java refuses a sequence field across partitions. With 'rowkind.field' it keeps a moved key twice.
WITHIN_PARTITIONS = ("sequence_field", "row_kinds", "retracted_sums")
TABLES = [
    (mode, engine)
    for mode in MODES
    for engine in ENGINES
    if mode != "cross_partition" or engine not in WITHIN_PARTITIONS
]


@pytest.fixture(scope="module")
def histories(warehouse):
    with processes.Java("Histories", warehouse, "-XX:TieredStopAtLevel=1") as program:
        yield program


@pytest.fixture
def java(histories, database):
    """Java Paimon with the assigners of dynamic buckets."""
    return engines.JavaPaimon(histories, database)


def create(adbc, name, mode, engine):
    key, options = MODES[mode]
    options = options | ENGINES[engine] | {"flightd.upkeep": "false"}
    listed = ", ".join(f"'{option}' = '{value}'" for option, value in options.items())
    adbc.execute(
        f"CREATE TABLE {name} ({COLUMNS}, PRIMARY KEY ({key})) "
        f"PARTITIONED BY (part) WITH ({listed})"
    )


def random_rows(generator, engine, count=150):
    def maybe(value):
        return None if generator.random() < 0.2 else value

    def text():
        if "rowkind.field" in ENGINES[engine]:
            return generator.choice(["+I", "+I", "+U", "-U", "-D"])
        return maybe(generator.choice("abcdef"))

    ids = [generator.randrange(120) for _ in range(count)]
    return [
        [i, "k" * (i % 11), generator.randrange(2), maybe(generator.randrange(9)), maybe(i), text()]
        for i in ids
    ]


def as_table(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def ordered(rows):
    return sorted(rows, key=lambda row: row[:3])


@pytest.mark.parametrize(("mode", "engine"), TABLES)
def test_java_takes_turns(adbc, java, mode, engine):
    """A table that Java alone writes says what the shared one must hold."""
    generator = random.Random(f"{mode} {engine}")
    for name in ("shared", "expected"):
        create(adbc, name, mode, engine)
    for writer in (adbc, adbc, java, adbc, java):
        rows = random_rows(generator, engine)
        java.call("write", "expected", rows=rows)
        if writer is java:
            java.call("write", "shared", rows=rows)
        else:
            adbc.write("shared", as_table(rows))
        expected = ordered(java.read("expected"))
        assert ordered(java.read("shared")) == expected
        assert ordered(adbc.read("shared")) == expected
    assert expected


@pytest.mark.parametrize("mode", ["fixed", "dynamic"])
@pytest.mark.parametrize("engine", ["deduplicate", "partial_update", "aggregation"])
def test_pypaimon_takes_turns(adbc, java, pypaimon, mode, engine):
    generator = random.Random(f"{mode} {engine}")
    for name in ("shared", "expected"):
        create(adbc, name, mode, engine)
    for writer in (adbc, pypaimon, adbc):
        rows = random_rows(generator, engine)
        if writer is pypaimon:  # what it makes of equal keys in one commit is its own affair
            rows = list({tuple(row[:3]): row for row in rows}.values())
        java.call("write", "expected", rows=rows)
        writer.write("shared", as_table(rows))
        expected = ordered(java.read("expected"))
        assert ordered(pypaimon.read("shared")) == expected
        assert ordered(adbc.read("shared")) == expected


def test_pypaimon_reads_moved_keys(adbc, java, pypaimon):
    generator = random.Random(1)
    create(adbc, "t", "cross_partition", "deduplicate")
    for _ in range(3):
        adbc.write("t", as_table(random_rows(generator, "deduplicate")))
    assert ordered(pypaimon.read("t")) == ordered(java.read("t"))


def test_java_applies_the_same_defaults(adbc, java):
    defaults = [
        "INT DEFAULT -7",
        "DOUBLE DEFAULT 1.5e3",
        "DECIMAL(9, 2) DEFAULT 1.5",
        "BOOLEAN DEFAULT TRUE",
        "STRING DEFAULT 'it''s'",
        "CHAR(4) DEFAULT 'ab'",
        "BYTES DEFAULT 'raw'",
        "DATE DEFAULT '2024-1-2'",
        "TIME(3) DEFAULT '03:04:05.5'",
        "TIMESTAMP(6) DEFAULT '2024-01-02T03:04:05.25'",
        "TIMESTAMP_LTZ(3) DEFAULT '2024-01-02 03:04:05+01'",
    ]
    columns = ", ".join(f"c{i} {text}" for i, text in enumerate(defaults))
    adbc.execute(f"CREATE TABLE t (id INT, {columns})")
    adbc.execute("INSERT INTO t (id, c0) VALUES (1, NULL)")
    java.call("write", "t", rows=[[1] + [None] * len(defaults)])
    first, second = adbc.read("t")
    assert first == second
    assert None not in first
