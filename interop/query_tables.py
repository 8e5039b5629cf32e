"""The tables that random queries read.

The plain kinds of value are small, and their DOUBLEs are multiples of a quarter, so that arithmetic
never overflows and a sum does not depend on its order. The extreme kinds hold the ends of a type.
"""

import datetime
import decimal
import math
import random
from typing import Any

import pyarrow as pa

from interop import literals, model

COLUMNS = {
    "i": ("integer", pa.int32()),
    "j": ("integer", pa.int64()),
    "x": ("double", pa.float64()),
    "m": ("decimal", pa.decimal128(9, 2)),
    "s": ("string", pa.string()),
    "t": ("string", pa.string()),
    "d": ("date", pa.date32()),
    "ts": ("timestamp", pa.timestamp("us")),
    "b": ("boolean", pa.bool_()),
    "el": ("extreme_long", pa.int64()),
    "ex": ("extreme_double", pa.float64()),
    "em": ("extreme_decimal", pa.decimal128(38, 4)),
    "ed": ("extreme_date", pa.date32()),
}
KINDS = {"id": "integer"} | {name: kind for name, (kind, _) in COLUMNS.items()}
SCHEMA = pa.schema([model.ID, *((name, stored) for name, (_, stored) in COLUMNS.items())])
MOST_ROWS = {"big": 6000, "facts": 90, "dims": 24, "few": 6, "vacant": 0}

WORDS = [
    "",
    "a",
    "A",
    "ab",
    "abc",
    "b c",
    " b ",
    "it's",
    "50%",
    "a_c",
    "é",
    "7",
    "-12",
    "zebra" * 4,
]
EXTREMES: dict[str, list[Any]] = {
    "extreme_long": [-(2**63), 1 - 2**63, -(2**31) - 1, -1, 0, 1, 2**31, 2**53 + 1, 2**63 - 1],
    "extreme_double": [-math.inf, -1.7e308, -0.0, 0.0, 5e-324, 1.5, 1.7e308, math.inf, math.nan],
    "extreme_decimal": [
        decimal.Decimal(sign + digits)
        for sign in "+-"
        for digits in ["0.0001", "1844674407370955.1616", "9" * 34 + ".9999"]
    ],
    "extreme_date": [datetime.date.min, datetime.date(1582, 10, 10), datetime.date.max],
}
SQL_TYPES = {
    "double": "DOUBLE",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "extreme_long": "BIGINT",
    "extreme_double": "DOUBLE",
    "extreme_decimal": "DECIMAL(38, 4)",
    "extreme_date": "DATE",
}


def value(kind: str, rng: random.Random) -> Any:
    if kind in EXTREMES:
        return rng.choice(EXTREMES[kind])
    number = rng.randint(-8, 12)
    return {
        "integer": number,
        "double": number / 4,
        "decimal": decimal.Decimal(number * 25).scaleb(-2),
        "string": rng.choice(WORDS),
        "date": datetime.date(1970, 1, 1) + datetime.timedelta(days=15 * number),
        "timestamp": datetime.datetime(2000, 2, 29) + datetime.timedelta(seconds=27_000.5 * number),
        "boolean": number > 1,
    }[kind]


def constant(kind: str, rng: random.Random) -> str:
    text = str(value(kind, rng))
    if kind in SQL_TYPES:
        return f"CAST('{text}' AS {SQL_TYPES[kind]})"
    return literals.text(text) if kind == "string" else f"({text})"


def rows(ids: list[int], rng: random.Random) -> pa.Table:
    columns = {
        name: [None if rng.random() < 0.12 else value(kind, rng) for _ in ids]
        for name, (kind, _) in COLUMNS.items()
    }
    return pa.Table.from_pydict({"id": ids, **columns}, SCHEMA)


def tables(rng: random.Random) -> list[model.Table]:
    """Returns append tables and key tables with updates, of two commits each unless empty."""
    made = []
    for name, most in MOST_ROWS.items():
        commits = [rows(rng.sample(range(most), most // 2), rng) for _ in range(2 if most else 0)]
        keys, options = rng.choice([((), {}), (("id",), {"bucket": "2"})])
        made.append(model.Table(name, SCHEMA, commits, keys, options=options))
    return made
