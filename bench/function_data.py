"""Makes the table that the functions read: `python -m bench.function_data FOLDER ROWS`.

pypaimon, with its default settings, writes append tables into FOLDER/warehouse: default.t, and
default.sample with its first rows. For every hundredth row, side.images has a small blob and
side.variants the JSON as a VARIANT.
"""

import json
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
from pypaimon.data.generic_variant import GenericVariant

from bench import blob_data, data
from interop.pypaimon_tables import Warehouse

WORDS = [*data.WORDS.split(), "café"]
BLOB_BYTES = 100
# More than one of flightd's batches.
SAMPLE_ROWS = 10_000
# Enough files that every engine keeps every core busy.
COMMIT_ROWS = 125_000

# pick(id, n, below) is the n-th random number of a row. Most columns are NULL in 1% of the rows.
MACROS = f"""
CREATE MACRO pick(id, n, below) AS (hash(id * 1000 + n) % below)::BIGINT;
CREATE MACRO sparse(id, n, value) AS CASE WHEN pick(id, 900 + n, 100) > 0 THEN value END;
CREATE MACRO word(id, n) AS {WORDS}[1 + pick(id, n, {len(WORDS)})];
"""
ROWS = f"""
SELECT id, pick(id, 0, 100)::INT AS g, pick(id, 1, 10000)::INT AS p,
    sparse(id, 2, 1 + pick(id, 2, 50))::INT AS i,
    sparse(id, 3, pick(id, 3, 200000)) AS k,
    sparse(id, 4, (1 + pick(id, 4, 999998)) / 1000000) AS x,
    sparse(id, 5, 1 + pick(id, 5, 1000000) / 1000) AS y,
    sparse(id, 6, (90000 + pick(id, 6, 10000000)) / 100)::DECIMAL(12, 2) AS m,
    sparse(id, 7, (1 + pick(id, 7, 1000000000000)) / 1000)::DECIMAL(28, 6) AS wide,
    sparse(id, 8, pick(id, 8, 2) = 0) AS b,
    sparse(id, 9, pick(id, 9, 2) = 0) AS c,
    sparse(id, 10, DATE '1992-01-01' + pick(id, 10, 2500)::INT) AS d,
    sparse(id, 11, make_timestamp((1600000000 + pick(id, 11, 100000000)) * 1000000)) AS ts,
    sparse(id, 12, concat_ws(' ', word(id, 12), word(id, 13), word(id, 14), word(id, 15))) AS s,
    {data.MODES}[1 + pick(id, 16, {len(data.MODES)})] AS ship,
    'https://www.' || word(id, 17) || '.example/' || word(id, 18) || '/' || k AS url,
    k::TEXT AS k_text, y::TEXT AS y_text, m::TEXT AS m_text, ts::DATE::TEXT AS d_text,
    ts::TEXT AS ts_text, encode(s) AS bytes, hex(s) AS s_hex, base64(encode(s)) AS s_base64,
    sparse(id, 19, [pick(id, 20 + n, 50)::INT FOR n IN range(1 + pick(id, 19, 7))]) AS a,
    sparse(id, 30, [pick(id, 31 + n, 50)::INT FOR n IN range(2)]) AS a2,
    [(1 + pick(id, 40 + n, 1000)) / 1000 FOR n IN range(8)] AS u,
    [(1 + pick(id, 50 + n, 1000)) / 1000 FOR n IN range(8)] AS v,
    MAP {{'size': i, 'group': g, word(id, 60): p}} AS kv,
    {{'size': i, 'ship': ship}} AS r,
    json_object('id', id, 'user', {{'name': word(id, 61), 'age': i}}, 'tags', a, 'note', s)::TEXT
        AS doc
FROM range(?) AS ids(id)
"""


def main(folder: Path, count: int) -> None:
    rows = duckdb.connect().execute(MACROS).sql(ROWS, params=[count]).to_arrow_table()
    warehouse = Warehouse(folder / "warehouse", "default")
    warehouse.create("t", rows.schema)
    for first in range(0, count, COMMIT_ROWS):
        warehouse.write("t", rows.slice(first, COMMIT_ROWS))
    warehouse.create("sample", rows.schema)
    warehouse.write("sample", rows.slice(0, SAMPLE_ROWS))

    ids = range(max(1, count // 100))
    images = [i.to_bytes(BLOB_BYTES) for i in ids]
    warehouse = Warehouse(folder / "warehouse", "side")
    warehouse.create("images", blob_data.SCHEMA, options=blob_data.OPTIONS)
    warehouse.write(
        "images", pa.table([ids, [str(i) for i in ids], images], schema=blob_data.SCHEMA)
    )
    documents = rows["doc"][: len(ids)].to_pylist()
    variants = [GenericVariant.from_python(json.loads(text)) for text in documents]
    table = pa.table({"id": ids, "doc": GenericVariant.to_arrow_array(variants)})
    warehouse.create("variants", table.schema)
    warehouse.write("variants", table)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
