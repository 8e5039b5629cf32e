"""Filters prune by each writer's statistics without losing rows, and EXPLAIN says how much."""

import dataclasses
import random
import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from interop import literals, model, spelling

COMPARISONS = {"=": pc.equal, "<": pc.less, ">=": pc.greater_equal, "<>": pc.not_equal}
EVERY_WRITER = pytest.mark.parametrize("writer", ["pypaimon", "java", "adbc"], indirect=True)


@EVERY_WRITER
@pytest.mark.parametrize(
    "table",
    [model.appended(rows=6), model.keyed(), model.partitioned()],
    ids=lambda table: table.name,
)
def test_comparisons(writer, adbc, table):
    writer.fill(table)
    rng, live = random.Random(1), table.live()

    def check(condition, mask):
        got = adbc.query(f"SELECT id FROM {table.name} WHERE {condition}")["id"]
        assert sorted(got.to_pylist()) == sorted(live["id"].filter(mask).to_pylist()), condition

    for field, column in zip(live.schema, live.columns, strict=True):
        check(f"{field.name} IS NULL", column.is_null())
        # pyarrow does not order NaN as SQL does.
        if pa.types.is_nested(field.type) or pa.types.is_floating(field.type):
            continue
        for operator, compare in COMPARISONS.items():
            # The first commit holds values that a key table has since replaced.
            value = rng.choice(table.commits[0][field.name].drop_null())
            literal = literals.literal(spelling.spell(value), field.type)
            check(f"{field.name} {operator} {literal}", compare(column, value))


def test_java_prunes_by_our_statistics(adbc, java):
    table = adbc.fill(model.appended(rows=3))
    rows = table.rows()
    for i, (name, kind) in enumerate(model.SCALARS, start=1):
        for value in {row[i] for row in rows} - {None}:
            if not pa.types.is_floating(kind):
                found = java.call("read", table.name, equal={name: value})
                spelling.assert_same_rows(found, [row for row in rows if row[i] == value])


def pruning(adbc, sql, unit):
    """Returns how many units EXPLAIN keeps and prunes."""
    plan = "\n".join(adbc.query(f"EXPLAIN {sql}")["plan"].to_pylist())
    match = re.search(rf"{unit}: (\d+) kept, (\d+) pruned", plan)
    assert match, plan
    return int(match[1]), int(match[2])


@EVERY_WRITER
def test_explain_counts_files(writer, adbc):
    # pypaimon leaves statistics out of manifests unless asked.
    options = {"metadata.stats-mode": "full"}
    writer.fill(dataclasses.replace(model.appended(rows=10), options=options))
    assert pruning(adbc, "SELECT * FROM appended", "files") == (2, 0)
    assert pruning(adbc, "SELECT * FROM appended WHERE id >= 10", "files") == (1, 1)


@EVERY_WRITER
def test_explain_counts_partitions_and_buckets(writer, adbc):
    writer.fill(model.keyed())
    assert pruning(adbc, "SELECT * FROM keyed WHERE region = 'east'", "partitions") == (1, 1)
    assert pruning(adbc, "SELECT * FROM keyed WHERE region = 'east' AND id = 7", "buckets")[0] == 1
