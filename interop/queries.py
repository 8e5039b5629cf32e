"""Random queries over query_tables.py that have one right answer, in flightd and in DuckDB.

Whatever depends on an order is given a total one. An expression that can fail appears only in the
outermost select list, where no plan can avoid or add a row, so the engines must fail together.
What flightd refuses is left out: EXCLUDE in a frame, and an empty grouping set under correlation.
"""

import dataclasses
import itertools
import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from interop import query_forms as forms
from interop import query_tables

# The most rows that a FROM clause may give: that of the statement, and that of a query inside it.
OUTER_ROWS = 40_000
INNER_ROWS = 600
KINDS = [*query_tables.KINDS.values(), *["integer"] * 3]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
DIRECTIONS = ["", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
BOUNDS = ["UNBOUNDED PRECEDING", "3 PRECEDING", "1 PRECEDING", "CURRENT ROW", "2 FOLLOWING"]


class Value(NamedTuple):
    sql: str
    kind: str


Scope = list[Value]


@dataclasses.dataclass(frozen=True)
class Relation:
    """A query, whose columns are c0, c1 and so on, or a part of a FROM clause."""

    sql: str
    columns: Scope
    most_rows: int


class Statement(NamedTuple):
    sql: str
    for_duckdb: str
    can_fail: bool = False


class Generator:
    """`depth` is how many more levels of queries may nest."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.numbers = itertools.count()
        self.tables: list[Relation] = []

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def kinds(self, most: int) -> list[str]:
        return self.rng.choices(KINDS, k=self.rng.randint(1, most))

    def statement(self) -> Statement:
        self.numbers = itertools.count()
        columns = [Value(*column) for column in query_tables.KINDS.items()]
        self.tables = [Relation(name, columns, n) for name, n in query_tables.MOST_ROWS.items()]
        ctes = [self.cte() for _ in range(self.rng.choice([0, 0, 0, 1, 2]))]
        prefix = f"WITH {', '.join(ctes)} " if ctes else ""
        query = self.query([], 2, OUTER_ROWS)
        if self.chance(0.06):
            return self.fallible(prefix, query)
        sql = prefix + self.ordered(query, self.rng.choice([None, None, None, 1, 10, 100])).sql
        return Statement(sql, sql)

    def fallible(self, prefix: str, query: Relation) -> Statement:
        *texts, kinds = self.rng.choice(forms.FALLIBLE)
        source = self.aliased(self.ordered(query, self.rng.choice([1, 3, 20])))
        operands = [self.leaf(source.columns, kind) for kind in kinds]
        names = ", ".join(column.sql for column in source.columns)
        ours, theirs = (
            f"{prefix}SELECT {names}, {text.format(*operands)} FROM {source.sql} ORDER BY {names}"
            for text in texts
        )
        return Statement(ours, theirs, can_fail=True)

    def cte(self) -> str:
        name = f"w{next(self.numbers)}"
        if self.chance(0.15):
            step = f"SELECT c0 + {self.rng.randint(2, 4)} FROM r WHERE c0 < 9"
            union = self.rng.choice(["UNION", "UNION ALL"])
            sql = f"WITH RECURSIVE r AS (SELECT i AS c0 FROM few {union} {step}) SELECT * FROM r"
            query = Relation(sql, [Value("c0", "integer")], 60)
        else:
            query = self.query([], 1, INNER_ROWS)
        self.tables += [dataclasses.replace(query, sql=name)] * 3
        return f"{name} AS ({query.sql})"

    # Expressions

    def leaf(self, scope: Scope, kind: str) -> str:
        columns = [value.sql for value in scope if value.kind == kind]
        if columns and self.chance(0.85):
            return self.rng.choice(columns)
        return query_tables.constant(kind, self.rng)

    def expression(self, scope: Scope, kind: str, height: int, depth: int = 0) -> str:
        if depth and self.chance(0.25 if kind == "boolean" else 0.05):
            return f"({self.subquery(scope, kind, depth - 1)})"
        if height == 0 or self.chance(0.1 if kind == "boolean" else 0.4):
            return self.leaf(scope, kind)
        form = self.rng.choice(forms.FORMS[kind] + forms.FORMS_OF_ANY_KIND)
        return f"({self.fill(form, scope, kind, height - 1, depth)})"

    def fill(self, form: str, scope: Scope, same: str, height: int, depth: int = 0) -> str:
        kinds = {"same": same, "any": self.rng.choice(scope).kind if scope else same}

        def operand(match: re.Match[str]) -> str:
            if match[1] == "constant":
                return query_tables.constant(kinds["any"], self.rng)
            return self.expression(scope, kinds.get(match[1], match[1]), height, depth)

        return re.sub(r"\{(\w+)\}", operand, form)

    def link(self, left: Scope, right: Scope) -> str:
        """Returns a comparison of a column from each side, most often an equality."""
        pairs = [(a, b) for a in left for b in right if a.kind == b.kind]
        if not pairs:
            return self.expression(left + right, "boolean", 1)
        a, b = self.rng.choice(pairs)
        operator = self.rng.choice([*["="] * 12, "IS NOT DISTINCT FROM", *COMPARISONS])
        return f"({a.sql} {operator} {b.sql})"

    def subquery(self, scope: Scope, kind: str, depth: int) -> str:
        outer = scope if self.chance(0.7) else []
        if kind != "boolean" or self.chance(0.1):
            query = self.query(outer, depth, INNER_ROWS, [kind])
            if self.chance(0.3):
                return self.ordered(query, 1).sql
            source = self.aliased(query)
            function = self.rng.choice(["min", "max", *["count"] * 2 * (kind == "integer")])
            return f"SELECT {function}({source.columns[0].sql}) FROM {source.sql}"
        negation = self.rng.choice(["", "NOT "])
        if self.chance(0.4):
            return f"{negation}EXISTS ({self.query(outer, depth, INNER_ROWS).sql})"
        column = self.rng.choice(scope)
        quantified = f"{self.rng.choice(COMPARISONS)} {self.rng.choice(['ANY', 'ALL'])}"
        operator = quantified if self.chance(0.3) else f"{negation}IN"
        query = self.query(outer, depth, INNER_ROWS, [column.kind])
        return f"{column.sql} {operator} ({query.sql})"

    def call(self, choices: Sequence[tuple[str, str]], scope: Scope, over: str = "") -> Value:
        """Returns a call of an aggregate or, with `over`, of a window function."""
        (form, kind), same = self.rng.choice(choices), self.rng.choice(scope).kind
        is_aggregate = (form, kind) in forms.AGGREGATES
        form = form.replace("ALL ", "DISTINCT " if self.chance(0.3) else "")
        if is_aggregate and self.chance(0.2):
            form += " FILTER (WHERE {boolean})"
        sql = self.fill(form, scope, same, 1) + over
        if form.startswith("sum"):
            sql = f"CAST({sql} AS {forms.SUM_TYPES[kind]})"
        if kind == "inexact":
            return Value(forms.rounded(sql), "extreme_long")
        return Value(sql, same if kind == "same" else kind)

    def order(self, scope: Scope) -> str:
        shuffled = self.rng.sample(scope, len(scope))
        return ", ".join(value.sql + self.rng.choice(DIRECTIONS) for value in shuffled)

    def frame(self, unit: str) -> str:
        start = self.rng.randrange(len(BOUNDS))
        end = self.rng.choice([*BOUNDS[max(1, start) :], "UNBOUNDED FOLLOWING"])
        return f" {unit} BETWEEN {BOUNDS[start]} AND {end}"

    def window(self, scope: Scope, by_position: bool) -> Value:
        """By position, the order is by the whole scope, so that only equal rows tie."""
        partition = f"PARTITION BY {self.rng.choice(scope).sql} " if self.chance(0.6) else ""
        keys = scope if by_position else [self.rng.choice(scope)]
        order = f"ORDER BY {self.order(keys)}"
        if self.chance(0.35):
            choices = forms.POSITIONS if by_position else forms.RANKS
        elif by_position:
            choices, order = forms.AGGREGATES + forms.FRAME_VALUES * 3, order + self.frame("ROWS")
        else:
            unit = "RANGE" if keys[0].kind in ("integer", "double", "decimal") else "GROUPS"
            choices, order = (
                forms.AGGREGATES,
                self.rng.choice(["", order, order + self.frame(unit)]),
            )
        return self.call(choices, scope, f" OVER ({partition}{order})")

    # FROM

    def aliased(self, relation: Relation, names: str = "") -> Relation:
        alias = f"t{next(self.numbers)}"
        sql = relation.sql if relation.sql.isidentifier() else f"({relation.sql})"
        columns = [Value(f"{alias}.{name}", kind) for name, kind in relation.columns]
        return Relation(f"{sql} AS {alias}{names}", columns, relation.most_rows)

    def table(self, outer: Scope, depth: int, most_rows: int) -> Relation:
        if depth and self.chance(0.25):
            query = self.query(outer, depth - 1, INNER_ROWS)
            return self.aliased(
                self.ordered(query, most_rows) if query.most_rows > most_rows else query
            )
        if self.chance(0.04):
            kind = self.rng.choice(KINDS)
            rows = ", ".join(f"({self.leaf([], kind)})" for _ in range(3))
            return self.aliased(Relation(f"VALUES {rows}, (NULL)", [Value("c0", kind)], 4), "(c0)")
        fitting = [table for table in self.tables if table.most_rows <= most_rows]
        weights = [{"big": 1, "vacant": 1, "few": 4}.get(table.sql, 12) for table in fitting]
        return self.aliased(self.rng.choices(fitting, weights)[0])

    def join(self, left: Relation, depth: int, most_rows: int) -> Relation:
        room = most_rows // max(1, left.most_rows)
        kind = self.rng.choice(["INNER", "LEFT"] * 3 + ["RIGHT", "FULL", "CROSS", "SEMI", "ANTI"])
        if depth and kind in ("INNER", "LEFT") and self.chance(0.15):
            query = self.query(left.columns, depth - 1, INNER_ROWS)
            right = self.aliased(self.ordered(query, 3) if query.most_rows > room else query)
            sql = f"{kind} JOIN LATERAL {right.sql} ON TRUE"
        else:
            right = self.table([], depth, room)
            sql = f"{kind} JOIN {right.sql}"
            if kind != "CROSS":
                sql += self.join_condition(left.columns, right.columns)
        columns = left.columns + ([] if kind in ("SEMI", "ANTI") else right.columns)
        most_rows = (left.most_rows + 1) * (right.most_rows + 1)
        return Relation(f"{left.sql} {sql}", columns, most_rows)

    def join_condition(self, left: Scope, right: Scope) -> str:
        name = self.rng.choice(list(query_tables.KINDS))
        counts = [sum(value.sql.endswith(f".{name}") for value in side) for side in (left, right)]
        if counts == [1, 1] and len(left) == len(right) and self.chance(0.15):
            return f" USING ({name})"
        condition = self.link(left, right)
        if self.chance(0.4):
            other = self.link(left, right), self.expression(left + right, "boolean", 1)
            condition += f" {self.rng.choice(['AND', 'AND', 'OR'])} {self.rng.choice(other)}"
        return f" ON {condition}"

    # Queries

    def ordered(self, query: Relation, limit: int | None) -> Relation:
        sql = f"{query.sql} ORDER BY {self.order(query.columns)}"
        if limit is None:
            return dataclasses.replace(query, sql=sql)
        offset = " OFFSET 1" if self.chance(0.15) else ""
        return Relation(f"{sql} LIMIT {limit}{offset}", query.columns, min(limit, query.most_rows))

    def query(
        self, outer: Scope, depth: int, most_rows: int, kinds: Sequence[str] = ()
    ) -> Relation:
        """Returns a query that may read `outer`, with columns of the kinds if there are any."""
        left = self.select(outer, depth, most_rows, kinds)
        if not self.chance(0.12):
            return left
        right = self.select(outer, depth, most_rows, [column.kind for column in left.columns])
        operator = self.rng.choice(["UNION", "UNION", "INTERSECT", "EXCEPT"])
        sql = f"({left.sql}) {operator}{self.rng.choice(['', ' ALL'])} ({right.sql})"
        return Relation(sql, left.columns, left.most_rows + right.most_rows)

    def select(self, outer: Scope, depth: int, most_rows: int, kinds: Sequence[str]) -> Relation:
        source = self.table(outer if self.chance(0.3) else [], depth, most_rows)
        while self.chance(0.4) and source.most_rows * 6 <= most_rows:
            source = self.join(source, depth, most_rows)
        scope, depth = source.columns, depth if source.most_rows <= 3000 else 0
        conditions = [self.link(scope, outer)] if outer and self.chance(0.85) else []
        if self.chance(0.5):
            condition = self.expression(scope + outer, "boolean", 2, depth)
            conditions.append(condition + " IS NOT FALSE" * self.chance(0.2))
        clauses = f" WHERE {' AND '.join(conditions)}" if conditions else ""

        results: Scope = []
        if grouped := self.chance(0.35):
            keys, results, grouping = self.grouping(scope, correlated=bool(outer))
            scope, clauses, depth = keys + results, clauses + grouping, 0
        if self.chance(0.2):
            scope = self.rng.sample(scope, min(4, len(scope)))
            # Two functions by position could pair their values differently among equal rows.
            results = [self.window(scope, self.chance(0.5)), self.window(scope, False)]
            scope, depth = scope + results, 0
            if not grouped and self.chance(0.2):
                clauses += f" QUALIFY {results[0].sql} >= {self.leaf(scope, results[0].kind)}"

        if kinds:
            results = []
        else:
            kinds = [self.rng.choice(scope).kind for _ in range(self.rng.randint(1, 3))]
        visible = scope + (outer if self.chance(0.2) else [])
        items = [Value(self.expression(visible, k, 2, depth), k) for k in kinds] + results
        listed = ", ".join(f"{item.sql} AS c{i}" for i, item in enumerate(items))
        sql = f"SELECT {'DISTINCT ' * self.chance(0.12)}{listed} FROM {source.sql}{clauses}"
        columns = [Value(f"c{i}", item.kind) for i, item in enumerate(items)]
        return Relation(sql, columns, source.most_rows + 1)

    def grouping(self, scope: Scope, correlated: bool) -> tuple[Scope, Scope, str]:
        """Returns keys, aggregates, and the clauses GROUP BY and HAVING."""
        keys = self.rng.sample(scope, min(len(scope), self.rng.choice([0, 1, 1, 2, 3])))
        if keys and self.chance(0.3):
            other = self.expression(scope, keys[0].kind, 1)
            keys[0] = Value(f"nullif({keys[0].sql}, {other})", keys[0].kind)
        results = [self.call(forms.AGGREGATES, scope) for _ in range(self.rng.randint(1, 3))]
        listed = ", ".join(key.sql for key in keys)
        if keys and self.chance(0.3):
            results.append(Value(f"grouping({listed})", "integer"))
            sets = f"GROUPING SETS (({listed}), ({keys[-1].sql})"
            totals = [f"ROLLUP ({listed})", f"CUBE ({listed})", f"{sets}, ())"]
            listed = f"{sets})" if correlated else self.rng.choice(totals)
        clauses = f" GROUP BY {listed}" if keys else ""
        if self.chance(0.2):
            clauses += f" HAVING {self.expression(keys + results, 'boolean', 1)}"
        return keys, results, clauses
