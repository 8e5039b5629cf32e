"""Java Paimon and pypaimon read flightd's pages in each codec."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

THREE_PAGES = 2 * 16_384 + 200


def numbers(count):
    random = np.random.default_rng(1)
    columns = {
        f"low_{size}": pa.array(random.integers(0, 256**size, count) - 256**7) for size in (3, 5, 6)
    }
    columns["skewed"] = random.integers(0, 256, (count, 4), np.uint8).min(axis=1).astype(np.int64)
    columns["skewed"] += random.integers(0, 2**16, count) << 8
    columns["sparse"] = pa.array(random.integers(0, 2**32, count), mask=random.random(count) < 0.3)
    columns["coded"] = random.integers(0, 3, count, np.int32)
    return pa.table(columns)


@pytest.mark.parametrize(
    ("option", "codec", "count"),
    [
        ("'file.compression' = 'zstd'", "ZSTD", THREE_PAGES),
        ("'file.compression.zstd-level' = '9'", "ZSTD", 500),
        ("'file.compression' = 'snappy'", "SNAPPY", 500),
        ("'file.compression' = 'gzip'", "GZIP", 500),
        ("'file.compression' = 'lz4'", "LZ4", 500),
        ("'file.compression' = 'none'", "UNCOMPRESSED", 500),
    ],
)
def test_codec(adbc, java, pypaimon, warehouse, database, option, codec, count):
    rows = numbers(count)
    columns = ", ".join(f"{name} BIGINT" for name in rows.column_names[:-1])
    adbc.execute(f"CREATE TABLE t ({columns}, coded INT) WITH ({option})")
    with adbc.connection.cursor() as cursor:
        cursor.adbc_ingest("t", rows, mode="append")
    [path] = (warehouse / f"{database}.db/t").rglob("*.parquet")
    assert pq.read_metadata(path).row_group(0).column(0).compression.startswith(codec)
    for read in (pypaimon.warehouse.read("t"), adbc.query("SELECT * FROM t")):
        assert read.columns == rows.columns
    assert java.read("t") == [list(row.values()) for row in rows.to_pylist()]
