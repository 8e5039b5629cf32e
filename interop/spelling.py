"""One JSON spelling of values, in which all readers' answers are compared.

It is the conformance corpus's spelling, but with long byte strings in full and TIME as
"12:00:00.000".
"""

import datetime
import json
import math
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

Row = list[Any]
EPOCH = datetime.datetime(1970, 1, 1)
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def spell(scalar: pa.Scalar) -> Any:
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_map(kind):
        return sorted((spell(pair) for pair in scalar.values), key=compact)
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return [spell(element) for element in scalar.values]
    if pa.types.is_struct(kind):
        return [spell(scalar[i]) for i in range(kind.num_fields)]
    if pa.types.is_timestamp(kind):
        seconds, nanos = divmod(scalar.value * (10**9 // PER_SECOND[kind.unit]), 10**9)
        return f"{(EPOCH + datetime.timedelta(seconds=seconds)).isoformat()}.{nanos:09}"
    value = scalar.as_py()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if pa.types.is_float32(kind):
        return float(str(np.float32(value)))
    if pa.types.is_decimal(kind):
        return f"{value:.{kind.scale}f}"
    if pa.types.is_date(kind):
        return value.isoformat()
    if pa.types.is_time(kind):
        return value.isoformat("milliseconds")
    return value.hex() if isinstance(value, bytes) else value


def rows(table: pa.Table) -> list[Row]:
    columns = [[spell(scalar) for scalar in column] for column in table.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def assert_same_rows(actual: list[Row], expected: list[Row]) -> None:
    """Compares rows in any order. As text, 1 differs from 1.0 and 0.0 from -0.0."""
    got, wanted = Counter(map(compact, actual)), Counter(map(compact, expected))
    if got != wanted:
        report = [f"got {len(actual)} rows, expected {len(expected)}"]
        for label, odd in (("unexpected", got - wanted), ("missing", wanted - got)):
            report += [f"{label} ({len(odd)} in all): {row[:1000]}" for row in sorted(odd)[:3]]
        raise AssertionError("\n".join(report))
