"""The tables of shapes.py. Each differs from `base` in one thing."""

import dataclasses
import hashlib
from collections.abc import Callable

WIDE_COLUMNS = 500
PARTITIONS = 100


def text_key(number: int) -> str:
    return f"customer/{number % 97}/order-{number}"


def uuid_key(number: int) -> str:
    digits = hashlib.md5(number.to_bytes(8), usedforsecurity=False).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


@dataclasses.dataclass(frozen=True)
class Shape:
    # Gives l_id from the row's number. Without it, l_id is that number.
    key: Callable[[int], str] | None = None
    # If set, l_partkey is the row's number modulo this, and leads the key.
    groups: int = 0
    # Whether l_partkey is the partition.
    partitioned: bool = False
    runs: int = 5
    # Whether updates fall mostly on the highest keys.
    skewed: bool = False
    # Whether the rows that the runs leave are written as one run.
    compacted: bool = False
    # An append table has none.
    buckets: int = 4
    columns: str = "plain"
    writer: str = "java"

    def rows(self, size: int) -> int:
        """A wide table has as many values as the others, so fewer rows."""
        return size * 10 // WIDE_COLUMNS if self.columns == "wide" else size


SHAPES = {
    "base": Shape(),
    "string_key": Shape(key=text_key),
    "uuid_key": Shape(key=uuid_key),
    "composite_key": Shape(groups=1000),
    "compacted": Shape(compacted=True),
    "runs_2": Shape(runs=2),
    "runs_20": Shape(runs=20),
    "skewed": Shape(skewed=True),
    "buckets_1": Shape(buckets=1),
    "buckets_64": Shape(buckets=64),
    "nulls": Shape(columns="nulls"),
    "nested": Shape(columns="nested"),
    "wide": Shape(columns="wide"),
    "tiny_files": Shape(groups=PARTITIONS, partitioned=True),
    "by_pypaimon": Shape(writer="pypaimon"),
    "by_flightd": Shape(writer="flightd"),
    "append_nulls": Shape(buckets=0, runs=1, columns="nulls"),
    "append_nested": Shape(buckets=0, runs=1, columns="nested"),
    "append_wide": Shape(buckets=0, runs=1, columns="wide"),
    "append_tiny_files": Shape(buckets=0, runs=20, groups=PARTITIONS, partitioned=True),
}
