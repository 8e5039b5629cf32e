"""Java Paimon writes random tables, and flightd reads what Java reads.

GENERATED_SEEDS=5:9 runs the seeds from 5 up to 9. Each seed is a full set of tables.
"""

import decimal
import functools
import math
import operator
import os
import random
from collections import Counter

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

from interop import designs, engines, literals, paimon_values, processes, spelling
from interop.histories import History

SEEDS = range(*map(int, os.environ.get("GENERATED_SEEDS", "0:1").split(":")))
TABLES_A_SEED = {
    "deduplicate": 24,
    "snapshot_ordering": 3,
    "first_row": 7,
    "clustered": 4,
    "partial_update": 12,
    "sequence_groups": 14,
    "aggregation": 21,
    "append": 9,
    "data_evolution": 8,
}
FILTERS_A_READ = 4
COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def tables_of(seeds):
    return [
        (family, seed * count + i)
        for seed in seeds
        for family, count in TABLES_A_SEED.items()
        for i in range(count)
    ]


@pytest.fixture(scope="module")
def history(warehouse):
    """Writes each table when it is first asked for."""
    # The work is too varied to repay the optimising compiler.
    with processes.Java(
        "Histories", warehouse, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
    ) as java:
        yield functools.cache(functools.partial(History, java, "generated"))


@pytest.fixture(scope="module")
def flightd(server):
    with dbapi.connect(server.url, autocommit=True) as connection:
        yield engines.Adbc(connection)


def ordered(value, kind):
    """Returns something that Python orders as SQL orders the spelled value."""
    if pa.types.is_floating(kind):
        return (True, 0) if math.isnan(float(value)) else (False, float(value))
    if pa.types.is_decimal(kind):
        return decimal.Decimal(value)
    return value


def random_condition(rng, table, schema, rows, depth=1):
    """Returns SQL, and a function that says whether it keeps a row."""
    if depth and rng.random() < 0.4:
        (left, a), (right, b) = (random_condition(rng, table, schema, rows, 0) for _ in range(2))
        word, join = rng.choice([("AND", all), ("OR", any)])
        return f"({left} {word} {right})", lambda row: join([a(row), b(row)])
    i = rng.randrange(len(schema))
    name, kind = schema[i].name, schema[i].type
    present = [row[i] for row in rows if row[i] is not None]
    if not present or pa.types.is_nested(kind) or table.is_unordered(name) or rng.random() < 0.15:
        null = rng.random() < 0.5
        return f"{name} IS {'' if null else 'NOT '}NULL", lambda row: (row[i] is None) == null
    value, sign = rng.choice(present), rng.choice(["=", "=", *COMPARISONS])
    return (
        f"{name} {sign} {literals.literal(value, kind)}",
        lambda row: (
            row[i] is not None and COMPARISONS[sign](ordered(row[i], kind), ordered(value, kind))
        ),
    )


def assert_same(table, sql, actual, expected):
    def settled(row):
        return list(map(table.settled, actual.column_names, row))

    try:
        got = list(map(settled, spelling.rows(actual)))
        spelling.assert_same_rows(got, list(map(settled, expected)))
    except AssertionError as error:
        error.add_note(f"{sql}\n{actual.column_names}")
        raise


def check_read(flightd, table, rng, snapshot=None):
    options = {"scan.snapshot-id": snapshot} if snapshot else {}
    fields, suffix = table.call("fields", options=options), ""
    if "row-tracking.enabled" in table.design.options and rng.random() < 0.6:
        fields += [{"name": name, "type": "BIGINT"} for name in ("_ROW_ID", "_SEQUENCE_NUMBER")]
        suffix = "$row_tracking"
    source = f"`{table.name}{suffix}`".replace(".", "`.`")
    source += f" VERSION AS OF {snapshot}" if snapshot else ""
    sql = f"SELECT * FROM {source}"
    try:
        rows = table.java.call("read", table=table.name + suffix, options=options)
    except processes.JavaError:
        # An error in the middle of a stream reaches Python as one of pyarrow's.
        with pytest.raises((dbapi.Error, pa.ArrowException, OSError)):
            flightd.query(sql)
        return
    rows = [paimon_values.with_sorted_maps(row, {"type": "ROW", "fields": fields}) for row in rows]

    schema = flightd.query(f"{sql} LIMIT 0").schema
    assert schema.names == [field["name"] for field in fields]
    queries = [(sql, rows), (f"SELECT count(*) FROM {source}", [[len(rows)]])]
    for _ in range(FILTERS_A_READ):
        columns = rng.sample(range(len(schema)), rng.randint(1, min(3, len(schema))))
        condition, keeps = random_condition(rng, table, schema, rows)
        names = ", ".join(schema.names[i] for i in columns)
        kept = [[row[i] for i in columns] for row in rows if keeps(row)]
        queries.append((f"SELECT {names} FROM {source} WHERE {condition}", kept))
    # Any of them may come first and fill the caches, from which all are then answered.
    for sql, expected in rng.sample(queries, len(queries)) * 2:
        assert_same(table, sql, flightd.query(sql), expected)


@pytest.mark.parametrize(("family", "number"), tables_of(SEEDS))
def test_reads_as_java_does(flightd, history, family, number):
    table, rng = history(family, number), random.Random(number)
    print(table.design.columns, table.design.keys, table.design.options, *table.steps, sep="\n")
    check_read(flightd, table, rng)
    if (latest := table.call("describe")["snapshot"]) > 1:
        check_read(flightd, table, rng, rng.randrange(1, latest))


def test_the_first_seeds_tables_are_hard_enough(history):
    tables = [(family, history(family, number)) for family, number in tables_of([0])]
    traits = Counter()
    for family, table in tables:
        found = table.call("describe")["traits"]
        traits.update([*found, *((family, trait) for trait in found)])
        if "overlapping runs" in found:
            traits.update(f.name for f in table.design.functions.values())
            traits[table.design.bucket_mode] += 1
    merging = [
        "deduplicate",
        "snapshot_ordering",
        "partial_update",
        "sequence_groups",
        "aggregation",
    ]
    wanted = [
        *((family, "overlapping runs") for family in merging),
        *((family, "retractions") for family in ("deduplicate", "partial_update")),
        *(
            (f, "deletion vectors")
            for f in ("deduplicate", "clustered", "append", "data_evolution")
        ),
        ("data_evolution", "updated columns"),
        "level of several files",
        "old schema",
        "several bucket counts",
        *designs.CODECS,
        *designs.BUCKET_MODES,
        *(function.name for function in designs.FUNCTIONS),
    ]
    assert [trait for trait in wanted if not traits[trait]] == []
    assert traits["overlapping runs"] > len(tables) / 3
    refused = sum(len(table.refusals) for _, table in tables)
    assert refused < sum(len(table.steps) for _, table in tables) / 8
