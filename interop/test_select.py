"""Seeded SELECT statements give DuckDB's answers. Set SELECT_SEEDS for a longer run."""

import decimal
import math
import os
import random

import duckdb
import pytest

from interop import model, queries

STATEMENTS_PER_SEED = 100


def same(ours, theirs):
    # DuckDB sums integers as decimals, and its averages may differ in the last place.
    if isinstance(theirs, float) and isinstance(ours, float | decimal.Decimal):
        return math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=1e-12)
    return ours == theirs


def tuples(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SELECT_SEEDS", 8))))
def test_selects(pypaimon, adbc, seed):
    rng, keyed = random.Random(seed), seed % 2 == 1
    commits = [queries.rows(rng.sample(range(300), 120), rng) for _ in range(3)]
    keys, options = (("id",), {"bucket": "2"}) if keyed else ((), {})
    table = pypaimon.fill(model.Table("facts", queries.SCHEMA, commits, keys, options=options))
    oracle = duckdb.connect()
    oracle.from_arrow(table.live()).create("facts")

    generator, failures = queries.Generator(seed), []
    for _ in range(STATEMENTS_PER_SEED):
        sql = generator.select("facts")
        expected = oracle.sql(sql).fetchall()
        try:
            rows = tuples(adbc.query(sql))
        except Exception as error:
            failures.append(f"{sql}\n  {error}")
            continue
        wrong = [(a, b) for a, b in zip(rows, expected, strict=False) if not all(map(same, a, b))]
        if wrong or len(rows) != len(expected):
            failures.append(f"{sql}\n  {len(rows)} rows, DuckDB {len(expected)}: {wrong[:2]}")
    if failures:
        pytest.fail(f"{len(failures)} differ:\n" + "\n".join(sorted(failures, key=len)[:5]))
