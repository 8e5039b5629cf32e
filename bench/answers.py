"""The data, and the check that an answer is the one which DuckDB finds in the model's rows."""

import contextlib
import dataclasses
import functools
import os
import shutil
from collections.abc import Iterable, Iterator
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import peers
from bench.cases import Case, Query
from interop import toolchain

# Java takes minutes to write its tables, so they stop at this size.
MOST_JAVA_ROWS = 5_000_000


class WrongAnswerError(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Checksum:
    rows: int
    digest: int


def checksum(rows: Any, like: Any) -> Checksum:
    """Sums a hash of each row of a DuckDB relation, cast like another; doubles to 9 places."""
    values = []
    for position, kind in enumerate(like.types, start=1):
        values.append(f"CAST(#{position} AS {'DECIMAL(30, 9)' if kind == 'DOUBLE' else kind})")
    [(count, digest)] = rows.aggregate(f"count(*), sum(hash({', '.join(values)}))").fetchall()
    return Checksum(count, digest)


class Data:
    """The tables of data.py or java_data.py at one size, made if they are missing."""

    def __init__(self, rows: int, java_written: bool) -> None:
        self.rows = min(rows, MOST_JAVA_ROWS) if java_written else rows
        module = "java_data" if java_written else "data"
        sources = ["data.py", *(["java_data.py", "java/BenchTables.java"] if java_written else [])]
        self._open(f"bench-{module}-{self.rows}", module, sources)

    def _open(self, name: str, module: str, sources: list[str], *arguments: str) -> None:
        self._folder = toolchain.cached(
            name,
            [toolchain.ROOT / "bench" / source for source in sources],
            lambda out: toolchain.run(
                toolchain.python("interop"),
                "-m",
                f"bench.{module}",
                out,
                str(self.rows),
                *arguments,
            ),
        )
        self.warehouse = self._folder / "warehouse"
        self._expected = functools.cache(lambda sql: checksum(duckdb.sql(sql), duckdb.sql(sql)))
        # Fills the page cache.
        for path in self.warehouse.glob("bench.db/**/*-*.*"):
            path.read_bytes()

    def _model(self, query: Query) -> str:
        return query.select(f"'{self._folder / query.table}.parquet'")

    @contextlib.contextmanager
    def query(self, case: Case, run: int) -> Iterator[Query]:
        """Gives an insert a new, empty target, and removes it afterwards."""
        query = case.query(self.rows, run)
        if not case.target_like:
            yield query
            return
        database = self.warehouse / f"targets{os.getpid()}.db"
        schema = self.warehouse / "bench.db" / case.target_like / "schema"
        shutil.copytree(schema, database / f"run{run}/schema")
        try:
            yield dataclasses.replace(query, target=f"{database.stem}.run{run}")
        finally:
            shutil.rmtree(database)

    def keyed_rows(self, keys: np.ndarray) -> pa.Table:
        """Returns the key table's row for each of the keys."""
        rows = pq.read_table(self._folder / "keyed.parquet", filters=[("l_id", "in", keys)])
        return rows.take(pc.index_in(keys, rows["l_id"]))

    def expected_rows(self, query: Query) -> int:
        return self._expected(self._model(query)).rows

    def check_count(self, query: Query, rows: int) -> None:
        expected = self.expected_rows(query)
        if rows != expected:
            raise WrongAnswerError(f"{query.sql()}: {rows} rows, expected {expected}")

    def check(self, query: Query, batches: Iterable[pa.RecordBatch]) -> None:
        model = self._model(query)
        connection = duckdb.connect()
        rows = connection.from_arrow(peers.as_reader(peers.coalesced(batches)))
        got, expected = checksum(rows, duckdb.sql(model)), self._expected(model)
        if got != expected:
            raise WrongAnswerError(f"{query.sql()}: {got}, expected {expected}")

    def check_target(self, query: Query) -> None:
        """Checks what an insert committed, as pypaimon-rust reads it."""
        assert query.target
        builder = peers.RustReader(self.warehouse).table(query.target).new_read_builder()
        self.check(query, builder.new_read().read_arrow(builder.new_scan().plan().splits()))
