"""TPC-H, TPC-DS and the statements of BI tools give DuckDB's answers."""

import contextlib
import json
import re

import pytest
from adbc_driver_flightsql import dbapi

from interop import compare, engines, processes, toolchain
from interop.tpc import Suite

TPCH = Suite("tpch", 0.05)
TPCDS = Suite("tpcds", 0.5)


def read_bi_statements():
    text = (toolchain.ROOT.parent / "shared/sql/bi.sql").read_text()
    _, *parts = re.split(r"^-- name: (\S+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


BI_STATEMENTS = read_bi_statements()


class Pair:
    """flightd on a suite's Paimon tables, and DuckDB on the files that they were loaded from."""

    def __init__(self, suite, kind, stack):
        server = stack.enter_context(processes.flightd("--warehouse", suite.warehouse(kind)))
        self.flightd = engines.Adbc(stack.enter_context(dbapi.connect(server.url, autocommit=True)))
        self.duckdb = suite.oracle()

    def check(self, sql):
        """Returns flightd's result and DuckDB's, whose rows are the same."""
        ours, theirs = self.flightd.query(sql), self.duckdb.sql(sql).to_arrow_table()
        assert ours.num_columns == theirs.num_columns
        assert compare.difference(compare.tuples(ours), compare.tuples(theirs)) is None
        return ours, theirs


@pytest.fixture(scope="module", params=["append", "key"])
def tpch(request):
    with contextlib.ExitStack() as stack:
        yield Pair(TPCH, request.param, stack)


@pytest.fixture(scope="module")
def tpcds():
    with contextlib.ExitStack() as stack:
        yield Pair(TPCDS, "append", stack)


def has_values(table):
    return any(column.null_count < len(column) for column in table.columns)


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch(tpch, number):
    ours, _ = tpch.check(TPCH.query(number))
    assert has_values(ours)


def test_every_bi_statement_is_read():
    assert len(BI_STATEMENTS) == 149


def is_named(name, sql, duckdb):
    """Says whether a result's column has an alias or is a table's, and so has one right name."""
    [(tree,)] = duckdb.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    alias = f'"alias":{json.dumps(name, ensure_ascii=False)}'
    return alias in tree or name.isidentifier()


@pytest.mark.parametrize("name", BI_STATEMENTS)
def test_bi(tpch, name):
    sql = BI_STATEMENTS[name]
    ours, theirs = tpch.check(sql)
    for our_name, their_name in zip(ours.column_names, theirs.column_names, strict=True):
        assert our_name == their_name or not is_named(their_name, sql, tpch.duckdb)


@pytest.mark.parametrize("number", range(1, 100))
def test_tpcds(tpcds, number):
    tpcds.check(TPCDS.query(number))
