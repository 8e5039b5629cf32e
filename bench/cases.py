"""What is timed. A query is described by its parts, since some peers have no SQL."""

import dataclasses
from collections.abc import Callable

GROUP_COLUMNS = ["l_flag", "l_mode", "l_quantity", "l_price", "l_discount"]
GROUP_OUTPUTS = """l_flag, l_mode, count(*) AS lines, sum(l_quantity) AS quantity,
    sum(l_price) AS price, avg(l_discount) AS discount"""
# The shape of the table `planned`.
FILE_ROWS = 50
PARTITION_FILES = 100


@dataclasses.dataclass(frozen=True)
class Query:
    table: str
    grouped: bool = False
    # Keeps the rows whose value in `column` is from `low` to `high`.
    column: str | None = None
    low: int | str = 0
    high: int | str = 0
    # With a column, also keeps only this value of l_partkey.
    partition: int | None = None
    # The empty table, as db.name, into which the rows are inserted.
    target: str | None = None

    def comparisons(self) -> list[tuple[str, str, list[int | str]]]:
        """Returns the filter's methods, as Paimon's predicate builders name them, and operands."""
        found: list[tuple[str, str, list[int | str]]] = []
        if self.partition is not None:
            found.append(("equal", "l_partkey", [self.partition]))
        if self.column and self.low == self.high:
            found.append(("equal", self.column, [self.low]))
        elif self.column:
            found.append(("between", self.column, [self.low, self.high]))
        return found

    def select(self, source: str) -> str:
        sql = f"SELECT {GROUP_OUTPUTS if self.grouped else '*'} FROM {source}"
        if self.column and self.low == self.high:
            sql += f" WHERE {self.column} = {self.low!r}"
        elif self.column:
            sql += f" WHERE {self.column} BETWEEN {self.low!r} AND {self.high!r}"
        if self.partition is not None:
            sql += f" AND l_partkey = {self.partition}"
        return sql + (" GROUP BY l_flag, l_mode" if self.grouped else "")

    def sql(self) -> str:
        select = self.select(f"paimon.bench.{self.table}")
        return f"INSERT INTO paimon.{self.target} {select}" if self.target else select


@dataclasses.dataclass(frozen=True)
class Case:
    # Takes the table's row count and the number of the run, so that a warm run asks for new values.
    query: Callable[[int, int], Query]
    transfer: bool = False
    # The table whose definition an insert's target has.
    target_like: str | None = None
    # Whether the table is one of java_data.py's, which not every peer reads.
    java_written: bool = False

    @property
    def table(self) -> str:
        return self.query(FILE_ROWS * PARTITION_FILES, 0).table


def whole(table: str, grouped: bool = False) -> Callable[[int, int], Query]:
    return lambda rows, run: Query(table, grouped)


def one_in_a_thousand(table: str) -> Callable[[int, int], Query]:
    def query(rows: int, run: int) -> Query:
        low = (run + 1) * 31_000 % 199_000
        return Query(table, column="l_partkey", low=low, high=low + 199)

    return query


def lookup(rows: int, run: int) -> Query:
    key = (run + 1) * (rows * 37 // 100 + 1) % rows
    return Query("keyed", column="l_id", low=key, high=key)


def one_file(in_partition: bool) -> Callable[[int, int], Query]:
    def query(rows: int, run: int) -> Query:
        # Only each partition's first file exists, and those hold the lowest ids.
        key = int(lookup(rows // PARTITION_FILES, run).low)
        partition = key // FILE_ROWS if in_partition else None
        return Query("planned", column="l_id", low=key, high=key, partition=partition)

    return query


def scans(name: str, table: str) -> dict[str, Case]:
    return {
        f"{name}-group": Case(whole(table, grouped=True), java_written=True),
        f"{name}-transfer": Case(whole(table), transfer=True, java_written=True),
    }


CASES = {
    "key-group": Case(whole("keyed", grouped=True)),
    "key-transfer": Case(whole("keyed"), transfer=True),
    "append-transfer": Case(whole("appended"), transfer=True),
    "append-group": Case(whole("appended", grouped=True)),
    "key-filter": Case(one_in_a_thousand("keyed")),
    "append-filter": Case(one_in_a_thousand("appended")),
    "key-lookup": Case(lookup),
    "append-insert": Case(whole("appended"), target_like="appended"),
    "key-insert": Case(whole("appended"), target_like="keyed"),
    **scans("partial", "partial"),
    **scans("aggregation", "aggregated"),
    **scans("vectors", "vectored"),
    **scans("orc", "orc"),
    "plan-value": Case(one_file(in_partition=False), java_written=True),
    "plan-partition": Case(one_file(in_partition=True), java_written=True),
}
