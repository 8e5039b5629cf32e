"""Makes the seeded tables that Java Paimon writes: `python -m bench.java_data FOLDER ROWS`.

The folder is laid out as in data.py. Rows reach Java through append tables that pypaimon writes.
"""

import shutil
import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pypaimon import Schema
from pypaimon.common.json_util import JSON

from bench.cases import FILE_ROWS, PARTITION_FILES
from bench.data import BUCKETS, SCHEMA, UPDATE_RUNS, generate
from interop.processes import Java
from interop.pypaimon_tables import Warehouse

# The columns that partial updates set, in turn.
PARTS = [["l_quantity", "l_price", "l_updated"], ["l_discount", "l_mode", "l_comment"]]
FUNCTIONS = {
    "l_quantity": "sum",
    "l_price": "sum",
    "l_discount": "max",
    "l_shipdate": "min",
    "l_updated": "max",
}


class Tables:
    def __init__(self, folder: Path, java: Java) -> None:
        self._folder = folder
        self._java = java
        self._staging = Warehouse(folder / "warehouse", "staging")

    def write(
        self, name: str, runs: list[pa.Table], options: dict[str, str], partitioned: bool = False
    ) -> None:
        """Creates a table, with a key if it has buckets, and commits each run."""
        keys = ["l_id"] if "bucket" in options else []
        schema = Schema.from_pyarrow_schema(
            SCHEMA, ["l_partkey"] if partitioned else [], keys, options
        )
        self._java.call("create", table=f"bench.{name}", schema=JSON.to_json(schema))
        for number, rows in enumerate(runs):
            self._staging.create(f"{name}{number}", SCHEMA)
            self._staging.write(f"{name}{number}", rows)
            self._java.call("copy", table=f"bench.{name}", source=f"staging.{name}{number}")

    def append(self, name: str, rows: pa.Table, file_format: str, partitioned: bool) -> None:
        self.write(name, [rows], {"file.format": file_format}, partitioned)
        pq.write_table(rows, self._folder / f"{name}.parquet")

    def merge(
        self, name: str, runs: list[pa.Table], options: dict[str, str], merged: dict[str, str]
    ) -> None:
        """Writes a key table. `merged` has the SQL aggregate that gives each of its columns."""
        self.write(name, runs, {"bucket": str(BUCKETS), **options})
        numbered = [
            rows.append_column("run", pa.repeat(i, len(rows))) for i, rows in enumerate(runs)
        ]
        columns = ", ".join(f"{merged[column]} AS {column}" for column in SCHEMA.names[1:])
        rows = duckdb.from_arrow(pa.concat_tables(numbered)).aggregate(f"l_id, {columns}")
        pq.write_table(rows.to_arrow_table().cast(SCHEMA), self._folder / f"{name}.parquet")


def only(rows: pa.Table, columns: list[str]) -> pa.Table:
    """Sets all but the key and those columns to NULL."""
    kept = ["l_id", *columns]
    return pa.table(
        [rows[f.name] if f.name in kept else pa.nulls(len(rows), f.type) for f in SCHEMA], SCHEMA
    )


def write_merged(tables: Tables, base: pa.Table, updates: list[pa.Table]) -> None:
    last = {column: f"arg_max_null({column}, run)" for column in SCHEMA.names}
    last_set = {column: f"arg_max({column}, run)" for column in SCHEMA.names}

    parts = [only(rows, PARTS[i % len(PARTS)]) for i, rows in enumerate(updates)]
    options = {"merge-engine": "partial-update", "write-only": "true"}
    tables.merge("partial", [base, *parts], options, last_set)

    options = {"merge-engine": "aggregation", "write-only": "true"}
    options |= {f"fields.{column}.aggregate-function": f for column, f in FUNCTIONS.items()}
    folded = {column: f"{function}({column})" for column, function in FUNCTIONS.items()}
    tables.merge("aggregated", [base, *updates], options, last_set | folded)

    # The trigger keeps the base run, and so its vectors, from being compacted away.
    options = {"deletion-vectors.enabled": "true", "num-sorted-run.compaction-trigger": "10"}
    tables.merge("vectored", [base, *updates], options, last)


def main(folder: Path, count: int) -> None:
    random = np.random.default_rng(2)
    with Java("BenchTables", folder / "warehouse") as java:
        tables = Tables(folder, java)
        base = generate(np.arange(count), random)
        ids = [random.choice(count, count // 10, replace=False) for _ in range(UPDATE_RUNS)]
        write_merged(tables, base, [generate(some, random) for some in ids])
        tables.append("orc", base, "orc", partitioned=False)

        real = base.slice(0, count // PARTITION_FILES)
        partitions = pa.array(np.arange(len(real)) // FILE_ROWS, pa.int32())
        real = real.set_column(1, "l_partkey", partitions)
        tables.append("planned", real, "parquet", partitioned=True)
        java.call("multiply", table="bench.planned", commits=PARTITION_FILES - 1, step=len(real))
    shutil.rmtree(folder / "warehouse/staging.db")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
