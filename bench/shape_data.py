"""Makes one seeded table of shape_tables.py: `python -m bench.shape_data FOLDER ROWS NAME`.

The folder is laid out as in data.py. Rows reach Java and flightd through append tables.
"""

import contextlib
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.data import SCHEMA, generate
from bench.shape_tables import SHAPES, WIDE_COLUMNS, Shape
from interop import toolchain
from interop.processes import Java
from interop.pypaimon_tables import Warehouse


def with_nulls(rows: pa.Table, random: np.random.Generator) -> pa.Table:
    """Sets nine in ten values of each column but the key to NULL."""
    values = [pc.if_else(random.random(len(rows)) < 0.9, None, c) for c in rows.columns[1:]]
    return pa.table([rows["l_id"], *values], rows.schema)


def with_nested(rows: pa.Table, random: np.random.Generator) -> pa.Table:
    """Adds an array and a map of up to four entries, and a row."""
    offsets = np.concatenate([[0], np.cumsum(random.integers(0, 5, len(rows)))]).astype(np.int32)
    places = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    names = pa.array(["colour", "size", "origin", "grade"]).take(places)
    numbers = pa.array(random.integers(0, 1000, offsets[-1]))
    parts = [rows[name].combine_chunks() for name in ("l_mode", "l_shipdate", "l_partkey")]
    rows = rows.append_column("l_tags", pa.ListArray.from_arrays(offsets, numbers))
    rows = rows.append_column("l_traits", pa.MapArray.from_arrays(offsets, names, numbers))
    return rows.append_column("l_route", pa.StructArray.from_arrays(parts, ["via", "day", "stop"]))


def with_more_columns(rows: pa.Table, random: np.random.Generator) -> pa.Table:
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    while len(columns) < WIDE_COLUMNS:
        more = generate(np.arange(len(rows)), random)
        for name in SCHEMA.names[1:][: WIDE_COLUMNS - len(columns)]:
            columns[f"{name}_{len(columns)}"] = more[name]
    return pa.table(columns)


COLUMNS = {"nulls": with_nulls, "nested": with_nested, "wide": with_more_columns}


def make_rows(shape: Shape, numbers: np.ndarray, random: np.random.Generator) -> pa.Table:
    rows = generate(numbers, random)
    if shape.columns in COLUMNS:
        rows = COLUMNS[shape.columns](rows, random)
    ids = pa.array(map(shape.key, numbers.tolist()) if shape.key else numbers)
    rows = rows.set_column(0, pa.field("l_id", ids.type, nullable=False), ids)
    if shape.groups:
        groups = pa.array(numbers % shape.groups, pa.int32())
        rows = rows.set_column(1, pa.field("l_partkey", groups.type, nullable=False), groups)
    return rows


def numbers_of_runs(shape: Shape, count: int, random: np.random.Generator) -> list[np.ndarray]:
    """A key table gets all rows and then updates of a tenth; an append table gets equal parts."""
    if not shape.buckets:
        return np.array_split(np.arange(count), shape.runs)
    runs = [np.arange(count)]
    for _ in range(shape.runs - 1):
        # A key's chance falls by e with each twentieth of the table that is newer than it.
        recency = np.arange(count) * (20 / count) if shape.skewed else 0
        runs.append(
            np.argpartition(recency + random.gumbel(size=count), -count // 10)[-count // 10 :]
        )
    return runs


def newest(runs: list[pa.Table], numbers: list[np.ndarray], count: int) -> pa.Table:
    position, start = np.zeros(count, np.int64), 0
    for some in numbers:
        position[some] = np.arange(start, start + len(some))
        start += len(some)
    return pa.concat_tables(runs).take(position)


@contextlib.contextmanager
def staged(warehouse: Path, runs: list[pa.Table]) -> Iterator[list[str]]:
    """Gives the names of append tables that hold the runs."""
    staging = Warehouse(warehouse, "staging")
    for number, rows in enumerate(runs):
        staging.create(f"run{number}", rows.schema, options={"file.compression": "lz4"})
        staging.write(f"run{number}", rows)
    yield [f"staging.run{number}" for number in range(len(runs))]
    shutil.rmtree(staging.folder)


def write(warehouse: Path, name: str, shape: Shape, runs: list[pa.Table]) -> None:
    tables, options, keys = Warehouse(warehouse, "bench"), {"write-only": "true"}, []
    if shape.buckets:
        options["bucket"] = str(shape.buckets)
        keys = ["l_partkey", "l_id"] if shape.groups else ["l_id"]
    tables.create(name, runs[0].schema, keys, ["l_partkey"] if shape.partitioned else [], options)
    if shape.writer == "pypaimon":
        for rows in runs:
            tables.write(name, rows)
    elif shape.writer == "flightd":
        with staged(warehouse, runs) as sources:
            for source in sources:
                insert = f"INSERT INTO bench.{name} SELECT * FROM {source}"
                toolchain.run(toolchain.flightd(), "sql", "--warehouse", warehouse, "-c", insert)
    else:
        with staged(warehouse, runs) as sources, Java("BenchTables", warehouse) as java:
            for source in sources:
                java.call("copy", table=f"bench.{name}", source=source)


def main(folder: Path, count: int, name: str) -> None:
    shape, random = SHAPES[name], np.random.default_rng(3)
    numbers = numbers_of_runs(shape, count, random)
    runs = [make_rows(shape, some, random) for some in numbers]
    rows = newest(runs, numbers, count)
    pq.write_table(rows, folder / f"{name}.parquet", compression="zstd")
    write(folder / "warehouse", name, shape, [rows] if shape.compacted else runs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
