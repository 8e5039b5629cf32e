"""Writes the same rows to ORC files and to rows.parquet, with pyarrow.

Run it from the top of the checkout: python -m internal.datafile.orc.testdata.generate
"""

import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc

from interop import model

FOLDER = Path(__file__).parent
ROWS = 1200
STRIPES = {"batch_size": 800, "stripe_size": 1, "row_index_stride": 100}
FILES = {
    "v1-zlib": {"file_version": "0.11", "compression": "zlib"},
    "v2-zstd-dictionary": {"compression": "zstd", "dictionary_key_size_threshold": 1.0},
    "v2-plain": {"compression": "uncompressed", "batch_size": 30, "row_index_stride": 10},
}


def main() -> None:
    rng = random.Random(1)
    columns = [column for column in [*model.SCALARS, *model.NESTED] if column[0] != "c_time"]
    # A few rows that recur keep the files small.
    some = model.generate(pa.schema([model.ID, *columns]), rng, id=range(23))
    rows = some.take([i % 23 if i % 50 else rng.randrange(23) for i in range(ROWS)])
    rows = rows.set_column(0, model.ID, pa.array(range(ROWS)))
    pq.write_table(rows, FOLDER / "rows.parquet", compression="zstd", store_schema=False)
    for name, settings in FILES.items():
        part = rows.slice(0, 50) if name == "v2-plain" else rows
        orc.write_table(part, FOLDER / f"{name}.orc", **{**STRIPES, **settings})


if __name__ == "__main__":
    main()
