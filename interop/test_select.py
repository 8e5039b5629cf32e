"""Seeded random queries give DuckDB's answers. QUERIES=20000 makes a long run."""

import os
import random
import re

import duckdb
import pytest
from adbc_driver_flightsql import dbapi

from interop import compare, queries, query_tables

PER_SEED = 250
SEEDS = range(int(os.environ.get("QUERIES", 1000)) // PER_SEED)
# The errors that a statement which can fail may give, in each engine's words.
FAILURES = {
    "overflow or cast": ("overflow|out of range|cannot cast", "Overflow|Conversion Error"),
    "division": ("division by zero", "division by zero"),
}


class Oracle:
    """DuckDB with the tables' rows."""

    def __init__(self, tables, optimised):
        self._rows = {t.name: t.live() if t.commits else t.schema.empty_table() for t in tables}
        self._optimised = optimised
        self._connect()

    def _connect(self):
        self._connection = duckdb.connect(config={"threads": 1})
        for name, rows in self._rows.items():
            self._connection.from_arrow(rows).create(name)
        if not self._optimised:
            self._connection.execute("PRAGMA disable_optimizer")

    def answer(self, sql):
        try:
            return self._connection.execute(sql).fetchall()
        except (duckdb.InternalException, duckdb.FatalException) as error:
            self._connect()
            return error
        except duckdb.Error as error:
            return error


def flightd_answer(adbc, sql):
    try:
        return compare.tuples(adbc.query(sql))
    except dbapi.Error as error:
        return error


def disagreement(statement, ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return compare.difference(ours, theirs)
    if statement.can_fail and isinstance(ours, Exception) and isinstance(theirs, Exception):
        for our_words, their_words in FAILURES.values():
            if re.search(our_words, str(ours)) and re.search(their_words, str(theirs)):
                return None
    return f"flightd: {ours!s:.300}\n  DuckDB: {theirs!s:.300}"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_queries(pypaimon, adbc, seed):
    tables = [pypaimon.fill(table) for table in query_tables.tables(random.Random(seed))]
    # DuckDB's optimiser has faults too, so its plain plan has the last word.
    oracle, plain_oracle = Oracle(tables, optimised=True), Oracle(tables, optimised=False)
    generator, failures, with_rows = queries.Generator(seed), [], 0
    for _ in range(PER_SEED):
        statement = generator.statement()
        ours = flightd_answer(adbc, statement.sql)
        with_rows += isinstance(ours, list) and len(ours) > 0
        problem = disagreement(statement, ours, oracle.answer(statement.for_duckdb))
        if problem and disagreement(statement, ours, plain_oracle.answer(statement.for_duckdb)):
            failures.append(f"{statement.sql}\n  {problem}")
    if failures:
        shortest = "\n".join(sorted(failures, key=len)[:10])
        pytest.fail(f"{len(failures)} differ:\n{shortest}", pytrace=False)
    assert with_rows > PER_SEED / 2
