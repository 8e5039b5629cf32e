"""Makes seeded blobs: `python -m bench.blob_data FOLDER COUNT BYTES`.

pypaimon, with its default settings, writes COUNT incompressible values of BYTES each to the table
bench.images of FOLDER/warehouse. FOLDER/checksums.npy gets the CRC-32 of each, by id.
"""

import sys
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa

from interop.pypaimon_tables import Warehouse

SCHEMA = pa.schema([("id", pa.int64()), ("label", pa.string()), ("image", pa.large_binary())])
OPTIONS = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
COMMIT_BYTES = 500_000_000


def main(folder: Path, count: int, size: int) -> None:
    random = np.random.default_rng(1)
    warehouse = Warehouse(folder / "warehouse", "bench")
    warehouse.create("images", SCHEMA, options=OPTIONS)
    checksums: list[int] = []
    step = max(1, COMMIT_BYTES // size)
    for first in range(0, count, step):
        ids = range(first, min(count, first + step))
        images = [random.bytes(size) for _ in ids]
        checksums += map(zlib.crc32, images)
        labels = [f"class {i % 1000}" for i in ids]
        warehouse.write("images", pa.table([ids, labels, images], schema=SCHEMA))
    np.save(folder / "checksums.npy", checksums)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
