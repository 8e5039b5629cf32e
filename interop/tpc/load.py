"""Loads Parquet files with pypaimon: `python -m interop.tpc.load append|key SOURCE WAREHOUSE`."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from interop.pypaimon_tables import Warehouse

BATCH_ROWS = 1 << 20
TPCH_KEYS = {
    "customer": ["c_custkey"],
    "lineitem": ["l_orderkey", "l_linenumber"],
    "nation": ["n_nationkey"],
    "orders": ["o_orderkey"],
    "part": ["p_partkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "region": ["r_regionkey"],
    "supplier": ["s_suppkey"],
}


def plain_schema(path: Path) -> pa.Schema:
    """Returns a file's columns in the Arrow types that pypaimon takes."""
    return pa.schema(
        pa.field(f.name, pa.string() if f.type == pa.string_view() else f.type, f.nullable)
        for f in pq.read_schema(path)
    )


def load_append(warehouse: Warehouse, path: Path) -> None:
    """Makes an append table with the default settings and one commit."""
    schema = plain_schema(path)
    warehouse.create(path.stem, schema)
    builder = warehouse.table(path.stem).new_batch_write_builder()
    writer = builder.new_write()
    for batch in pq.ParquetFile(path).iter_batches(BATCH_ROWS):
        writer.write_arrow_batch(batch.cast(schema))
    builder.new_commit().commit(writer.prepare_commit())
    writer.close()


def load_key(warehouse: Warehouse, path: Path) -> None:
    """Makes a key table of three uncompacted runs, which merge to the file's rows.

    A fifth of the rows start with another row's values. Half of those are put right by the second
    run, and the others get wrong values again before the third.
    """
    keys, rows = TPCH_KEYS[path.stem], pq.read_table(path).cast(plain_schema(path))
    random, every = np.random.default_rng(1), np.arange(len(rows))
    updated = random.choice(every, max(2, len(rows) // 5), replace=False)
    twice = updated[::2]

    def version(positions: np.ndarray, wrong: np.ndarray) -> pa.Table:
        others = random.choice(every, len(positions))
        values = np.where(np.isin(positions, wrong), others, positions)
        columns = [rows[c].take(positions if c in keys else values) for c in rows.column_names]
        return pa.table(columns, schema=rows.schema)

    warehouse.create(path.stem, rows.schema, keys, options={"bucket": "2"})
    for run in version(every, updated), version(updated, twice), rows.take(twice):
        warehouse.write(path.stem, run)


if __name__ == "__main__":
    load = {"append": load_append, "key": load_key}[sys.argv[1]]
    target = Warehouse(Path(sys.argv[3]), "default")
    for source in sorted(Path(sys.argv[2]).glob("*.parquet")):
        load(target, source)
