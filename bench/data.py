"""Makes the seeded data: `python -m bench.data FOLDER ROWS`.

pypaimon, with its default settings, writes the tables into FOLDER/warehouse. The rows that each
table should hold go to FOLDER/<table>.parquet, from which the expected answers come.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from interop.pypaimon_tables import Warehouse

SCHEMA = pa.schema(
    [
        pa.field("l_id", pa.int64(), nullable=False),
        ("l_partkey", pa.int32()),
        ("l_quantity", pa.int32()),
        ("l_price", pa.decimal128(12, 2)),
        ("l_discount", pa.float64()),
        ("l_shipdate", pa.date32()),
        ("l_updated", pa.timestamp("us")),
        ("l_flag", pa.string()),
        ("l_mode", pa.string()),
        ("l_comment", pa.string()),
    ]
)
BUCKETS = 4
UPDATE_RUNS = 4
FLAGS = ["A", "N", "R"]
MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]
WORDS = """about above across after along among around beside blithely bold boldly busy careful
    carefully close daring deposits dogged even evenly express final finally fluffy foxes furious
    haggle ideas idle ironic nag packages pending pinto platelets quick quickly quiet regular
    requests ruthless silent sleep slow slyly special stealthy thin unusual wake"""


def generate(ids: np.ndarray, random: np.random.Generator) -> pa.Table:
    """Returns a random row for each id."""

    def integers(low: int, high: int) -> np.ndarray:
        return random.integers(low, high, len(ids))

    def choice(values: list[str]) -> pa.Array:
        return pa.array(values).take(integers(0, len(values)))

    def few_nulls(values: np.ndarray | pa.Array) -> pa.Array:
        return pc.if_else(integers(0, 100) == 0, None, values)

    cents = pa.array(integers(90_000, 10_500_000)).cast(pa.decimal128(19, 0))
    columns = [
        ids,
        integers(0, 200_000),
        few_nulls(integers(1, 51)),
        cents.view(pa.decimal128(12, 2)),
        few_nulls(integers(0, 11) / 100),
        integers(8036, 10_562).astype("datetime64[D]"),
        integers(1_600_000_000, 1_700_000_000).astype("datetime64[s]"),
        choice(FLAGS),
        choice(MODES),
        few_nulls(pc.binary_join_element_wise(*(choice(WORDS.split()) for _ in range(4)), " ")),
    ]
    return pa.table(columns, names=SCHEMA.names).cast(SCHEMA)


def main(folder: Path, count: int) -> None:
    random = np.random.default_rng(1)
    warehouse = Warehouse(folder / "warehouse", "bench")
    rows = generate(np.arange(count), random)

    warehouse.create("appended", SCHEMA)
    warehouse.write("appended", rows)
    pq.write_table(rows, folder / "appended.parquet")

    warehouse.create("keyed", SCHEMA, keys=["l_id"], options={"bucket": str(BUCKETS)})
    warehouse.write("keyed", rows)
    for _ in range(UPDATE_RUNS):
        update = generate(random.choice(count, count // 10, replace=False), random)
        warehouse.write("keyed", update)
        untouched = rows.filter(pc.invert(pc.is_in(rows["l_id"], update["l_id"])))
        rows = pa.concat_tables([untouched, update])
    pq.write_table(rows, folder / "keyed.parquet")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
