"""Compares results by value and not by type, as engines type the same sum or average apart."""

import decimal
import math
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

Row = tuple[Any, ...]
TOLERANCE = 1e-9


def tuples(table: pa.Table) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def same(ours: Any, theirs: Any) -> bool:
    """Exact numbers must be equal. Floating point may be off by TOLERANCE."""
    kinds = {type(ours), type(theirs)}
    if float in kinds and kinds <= {float, int, decimal.Decimal}:
        both_nan = math.isnan(ours) and math.isnan(theirs)
        return both_nan or math.isclose(ours, theirs, rel_tol=TOLERANCE)
    return ours == theirs and (bool not in kinds or len(kinds) == 1)


def difference(ours: Sequence[Row], theirs: Sequence[Row]) -> str | None:
    """Describes the first row that differs, or returns None."""
    for position, (a, b) in enumerate(zip(ours, theirs, strict=False), start=1):
        if len(a) != len(b) or not all(map(same, a, b)):
            return f"row {position} of {len(ours)} is {a}, expected {b} of {len(theirs)}"
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, expected {len(theirs)}"
    return None
