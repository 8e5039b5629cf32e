"""What is timed. A query is described by its parts, since some peers have no SQL."""

import dataclasses
from collections.abc import Callable

GROUP_COLUMNS = ["l_flag", "l_mode", "l_quantity", "l_price", "l_discount"]
GROUP_OUTPUTS = """l_flag, l_mode, count(*) AS lines, sum(l_quantity) AS quantity,
    sum(l_price) AS price, avg(l_discount) AS discount"""


@dataclasses.dataclass(frozen=True)
class Query:
    table: str
    grouped: bool = False
    # Keeps the rows whose value in `column` is from `low` to `high`.
    column: str | None = None
    low: int = 0
    high: int = 0
    # The empty table, as db.name, into which the rows are inserted.
    target: str | None = None

    def comparison(self) -> tuple[str, list[int]]:
        """Returns the filter as Paimon's predicate builders name it."""
        return (
            ("equal", [self.low]) if self.low == self.high else ("between", [self.low, self.high])
        )

    def select(self, source: str) -> str:
        sql = f"SELECT {GROUP_OUTPUTS if self.grouped else '*'} FROM {source}"
        if self.column and self.low == self.high:
            sql += f" WHERE {self.column} = {self.low}"
        elif self.column:
            sql += f" WHERE {self.column} BETWEEN {self.low} AND {self.high}"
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
}
