"""Seeded tables, with the rows that each should hold after its commits."""

import dataclasses
import decimal
import math
import random
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from interop import spelling

SCALARS = [
    ("c_boolean", pa.bool_()),
    ("c_tinyint", pa.int8()),
    ("c_smallint", pa.int16()),
    ("c_int", pa.int32()),
    ("c_bigint", pa.int64()),
    ("c_float", pa.float32()),
    ("c_double", pa.float64()),
    ("c_decimal5", pa.decimal128(5, 2)),
    ("c_decimal18", pa.decimal128(18, 4)),
    ("c_decimal38", pa.decimal128(38, 10)),
    ("c_date", pa.date32()),
    ("c_time", pa.time32("ms")),
    ("c_seconds", pa.timestamp("s")),
    ("c_millis", pa.timestamp("ms")),
    ("c_micros", pa.timestamp("us")),
    ("c_nanos", pa.timestamp("ns")),
    ("c_instant", pa.timestamp("us", "UTC")),
    ("c_string", pa.string()),
    ("c_bytes", pa.binary()),
]
NESTED = [
    ("c_array", pa.list_(pa.int32())),
    ("c_arrays", pa.list_(pa.list_(pa.string()))),
    ("c_map", pa.map_(pa.string(), pa.int64())),
    ("c_row", pa.struct([("a", pa.date32()), ("b", pa.list_(pa.float64()))])),
    ("c_rows", pa.list_(pa.struct([("a", pa.string()), ("b", pa.decimal128(20, 3))]))),
]
ID = pa.field("id", pa.int64(), nullable=False)
BLOB_OPTIONS = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
STRINGS = ["", " ", "a", "it's", "a\\b", '"q"', "?", "ü", "日本語", "🙂", "line\nbreak", "z" * 300]

# From "a/b" on, Java escapes the folder's name and pypaimon does not.
PARTITIONS = [
    "east",
    "two words",
    "..",
    "ü日本",
    "",
    None,
    "a/b",
    "k=v",
    "100%",
    "12:30",
    "#1",
    "why?",
]


@dataclasses.dataclass
class Table:
    name: str
    schema: pa.Schema
    commits: list[pa.Table]
    keys: tuple[str, ...] = ()
    partitions: tuple[str, ...] = ()
    options: dict[str, str] = dataclasses.field(default_factory=dict)

    def live(self, commits: int | None = None) -> pa.Table:
        """Returns the rows after that many commits, or after all: the last row of a key wins."""
        written = pa.concat_tables(self.commits[:commits])
        if not self.keys:
            return written
        keys = spelling.rows(written.select(self.keys))
        return written.take(list({tuple(key): row for row, key in enumerate(keys)}.values()))

    def rows(self, commits: int | None = None) -> list[spelling.Row]:
        return spelling.rows(self.live(commits))


def value(kind: pa.DataType, rng: random.Random) -> Any:
    """Returns a value that is never NULL and often extreme."""

    def between(low: int, high: int) -> int:
        return rng.choice([low, high, 0, *(rng.randint(low, high) for _ in range(7))])

    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_integer(kind):
        return between(-(2 ** (kind.bit_width - 1)), 2 ** (kind.bit_width - 1) - 1)
    if pa.types.is_floating(kind):
        special = rng.choice([math.nan, math.inf, -math.inf, -0.0, 0.0, 1e30])
        return special if rng.random() < 0.1 else rng.uniform(-1000, 1000)
    if pa.types.is_decimal(kind):
        limit = 10**kind.precision - 1
        return decimal.Decimal(f"{between(-limit, limit)}e-{kind.scale}")
    if pa.types.is_date(kind):
        return between(-100_000, 100_000)
    if pa.types.is_time(kind):
        return between(0, 86_399) * 1000
    if pa.types.is_timestamp(kind):
        limit = 4 * 10**9 * spelling.PER_SECOND[kind.unit]
        return between(-limit, limit)
    if pa.types.is_string(kind):
        return rng.choice(STRINGS) + rng.choice(["", str(rng.randrange(1000))])
    if pa.types.is_binary(kind):
        return rng.randbytes(rng.choice([0, 1, 7, 8, 40]))
    if pa.types.is_large_binary(kind):
        return rng.randbytes(rng.choice([0, 1, 100, 5000, 70_000]))
    if pa.types.is_map(kind):
        keys = sorted(rng.sample("abcdef", rng.randrange(4)))
        return [(key, nullable(kind.item_type, rng)) for key in keys]
    if pa.types.is_list(kind):
        return [nullable(kind.value_type, rng) for _ in range(rng.randrange(4))]
    return {field.name: nullable(field.type, rng) for field in kind}


def nullable(kind: pa.DataType, rng: random.Random) -> Any:
    return None if rng.random() < 0.15 else value(kind, rng)


def generate(schema: pa.Schema, rng: random.Random, **given: Iterable[Any]) -> pa.Table:
    """Returns rows with the given columns, and random values in the others."""
    columns = {name: list(values) for name, values in given.items()}
    count = len(next(iter(columns.values())))
    for field in schema:
        if field.name not in columns:
            columns[field.name] = [nullable(field.type, rng) for _ in range(count)]
    return pa.Table.from_pydict(columns, schema)


def appended(rows: int = 150) -> Table:
    """Every type, in two commits of that many rows."""
    rng, schema = random.Random(1), pa.schema([ID, *SCALARS, *NESTED])
    commits = [generate(schema, rng, id=range(start, start + rows)) for start in (0, rows)]
    return Table("appended", schema, commits)


def keyed() -> Table:
    """Five commits whose keys overlap, within one commit too."""
    rng = random.Random(2)
    # pypaimon's merge drops nanoseconds, from its own files too.
    scalars = [column for column in SCALARS if column[0] != "c_nanos"]
    schema = pa.schema([ID, pa.field("region", pa.string(), nullable=False), *scalars, *NESTED])
    commits = []
    for _ in range(5):
        ids = rng.choices(range(-50, 100), k=120)
        commits.append(generate(schema, rng, id=ids, region=rng.choices(["east", "west"], k=120)))
    return Table("keyed", schema, commits, ("id", "region"), ("region",), {"bucket": "3"})


def keyed_by(name: str) -> Table:
    """Three overlapping commits to a table whose key is that column of SCALARS."""
    rng, kind = random.Random(name), dict(SCALARS)[name]
    schema = pa.schema([pa.field("k", kind, nullable=False), ("v", pa.int32())])
    keys = [value(kind, rng) for _ in range(40)]
    commits = [generate(schema, rng, k=rng.choices(keys, k=30)) for _ in range(3)]
    return Table(f"keyed_by_{name}", schema, commits, ("k",), options={"bucket": "5"})


def blobs() -> Table:
    """Two BLOB columns, with NULL and empty values, rolled over several files a commit."""
    rng = random.Random(3)
    schema = pa.schema(
        [ID, ("image", pa.large_binary()), ("label", pa.string()), ("mask", pa.large_binary())]
    )
    commits = [generate(schema, rng, id=range(start, start + 25)) for start in (0, 25, 50)]
    options = {**BLOB_OPTIONS, "blob.target-file-size": "100 kb"}
    return Table("blobs", schema, commits, options=options)


def partitioned() -> Table:
    """An append table partitioned by an awkward string, a date and an integer."""
    rng = random.Random(4)
    schema = pa.schema([("p", pa.string()), ID, ("day", pa.date32()), ("n", pa.int32())])
    commits = [
        generate(
            schema,
            rng,
            id=range(start, start + 30),
            p=rng.choices(PARTITIONS, k=30),
            day=rng.choices([-1, 19_724, None], k=30),
            n=rng.choices([-7, 0], k=30),
        )
        for start in (0, 30)
    ]
    options = {"partition.legacy-name": "false"}
    return Table("partitioned", schema, commits, partitions=("p", "day", "n"), options=options)
