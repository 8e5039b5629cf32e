"""Random SELECT statements that mean the same in flightd and DuckDB, and a table for them.

Values are small and DOUBLEs are multiples of a quarter, so that nothing overflows and a sum does
not depend on its order.
"""

import datetime
import decimal
import random
import re
from typing import Any

import pyarrow as pa

from interop import literals, model

SCHEMA = pa.schema(
    [
        model.ID,
        ("i", pa.int32()),
        ("j", pa.int64()),
        ("x", pa.float64()),
        ("m", pa.decimal128(9, 2)),
        ("s", pa.string()),
        ("t", pa.string()),
        ("d", pa.date32()),
        ("b", pa.bool_()),
    ]
)
COLUMNS = {
    "integer": ["id", "i", "j"],
    "double": ["x"],
    "decimal": ["m"],
    "string": ["s", "t"],
    "date": ["d"],
    "boolean": ["b"],
}
WORDS = ["", "a", "A", "ab", "abc", "b c", " b ", "it's", "50%", "a_c", "é", "zebra"]

# What makes a value of each type. A {type} is an expression of that type.
FORMS = {
    "integer": [
        "{integer} + {integer}",
        "{integer} - {integer}",
        "{integer} * 3",
        "{integer} % 7",
        "- {integer}",
        "abs({integer})",
        "length({string})",
        "CAST({boolean} AS INT)",
    ],
    "double": ["{double} + {double}", "{double} * {integer}", "{integer} / 4", "abs({double})"],
    "decimal": ["{decimal} + {decimal}", "{decimal} - {decimal}", "{decimal} * 2", "- {decimal}"],
    "string": [
        "{string} || {string}",
        "upper({string})",
        "lower({string})",
        "CAST({integer} AS VARCHAR)",
        "CAST({date} AS VARCHAR)",
    ],
    "date": [],
    "boolean": [
        "{boolean} AND {boolean}",
        "{boolean} OR {boolean}",
        "NOT {boolean}",
        "{string} LIKE 'a%'",
        "{string} NOT LIKE '%b_'",
        "{integer} < {double}",
        "{decimal} >= {integer}",
    ],
}
# A {same} is an expression of the type asked for; a {any} is of one type throughout its form.
FORMS_OF_ANY_TYPE = [
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
    "CASE WHEN {boolean} THEN {same} ELSE {same} END",
    "CASE WHEN {boolean} THEN {same} END",
]
CONDITIONS = [
    *(f"{{any}} {operator} {{any}}" for operator in ["=", "<>", "<", "<=", ">", ">="]),
    "{any} IS NULL",
    "{any} IS NOT NULL",
    "{any} BETWEEN {any} AND {any}",
    "{any} IN ({constant}, {constant}, {constant})",
    "{any} NOT IN ({constant}, {constant})",
    "{any} NOT IN ({constant}, NULL)",
]
AGGREGATES = [
    "count(*)",
    "count({any})",
    "min({any})",
    "max({any})",
    *(
        f"{name}({{{kind}}})"
        for name in ["sum", "avg"]
        for kind in ["integer", "double", "decimal"]
    ),
]


def value(kind: str, rng: random.Random) -> Any:
    number = rng.randint(-20, 20)
    return {
        "integer": number,
        "double": number / 4,
        "decimal": decimal.Decimal(number * 37).scaleb(-2),
        "string": rng.choice(WORDS),
        "date": datetime.date(1970, 1, 1) + datetime.timedelta(days=number),
        "boolean": number > 0,
    }[kind]


def rows(ids: list[int], rng: random.Random) -> pa.Table:
    columns = {
        name: [None if rng.random() < 0.1 else value(kind, rng) for _ in ids]
        for kind, names in COLUMNS.items()
        for name in names
    }
    return pa.Table.from_pydict({**columns, "id": ids}, SCHEMA)


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)

    def constant(self, kind: str) -> str:
        constant = value(kind, self.rng)
        if kind == "string":
            return literals.text(constant)
        forms = {"date": "DATE '{}'", "double": "CAST({} AS DOUBLE)"}
        return forms.get(kind, "({})").format(constant)

    def expression(self, kind: str, depth: int) -> str:
        if depth == 0 or self.rng.random() < 0.2:
            return (
                self.rng.choice(COLUMNS[kind]) if self.rng.random() < 0.7 else self.constant(kind)
            )
        forms = FORMS[kind] + FORMS_OF_ANY_TYPE + (CONDITIONS if kind == "boolean" else [])
        return f"({self.fill(self.rng.choice(forms), kind, depth - 1)})"

    def fill(self, form: str, same: str, depth: int) -> str:
        kinds = {"same": same, "any": self.kind()}

        def operand(match: re.Match[str]) -> str:
            if match[1] == "constant":
                return self.constant(kinds["any"])
            return self.expression(kinds.get(match[1], match[1]), depth)

        return re.sub(r"\{(\w+)\}", operand, form)

    def kind(self) -> str:
        return self.rng.choice(list(COLUMNS))

    def select(self, table: str) -> str:
        """Returns a statement whose rows have one right order."""
        rng = self.rng
        grouped = rng.random() < 0.5
        keys = [self.expression(self.kind(), 2) for _ in range(rng.randint(not grouped, 3))]
        aggregates = [self.fill(rng.choice(AGGREGATES), "", 1) for _ in range(3 * grouped)]
        outputs = (f"{output} AS c{i}" for i, output in enumerate(keys + aggregates))
        sql = f"SELECT {', '.join(outputs)} FROM {table}"
        if rng.random() < 0.8:
            sql += f" WHERE {self.expression('boolean', rng.randint(1, 3))}"
        names = [f"c{i}" for i in range(len(keys))]
        if keys and grouped:
            sql += f" GROUP BY {', '.join(names)}"
        if keys:
            directions = ["", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
            sql += f" ORDER BY {', '.join(name + rng.choice(directions) for name in names)}"
        if rng.random() < 0.4:
            sql += f" LIMIT {rng.choice([0, 1, 10, 100])}"
        return sql
