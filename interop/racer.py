"""A pypaimon writer: `python -m interop.racer WAREHOUSE TABLE FIRST_ID SECONDS [OPTIONS]`.

OPTIONS are a catalog's, in JSON.
It prints a line when it is ready, and then the id of each row whose commit succeeded.
"""

import contextlib
import itertools
import json
import sys
import time
from pathlib import Path

import pyarrow as pa

from interop.pypaimon_tables import Warehouse

SCHEMA = pa.schema([pa.field("id", pa.int64(), nullable=False), ("writer", pa.string())])


def main(warehouse: Warehouse, table: str, first: int, seconds: float) -> None:
    print("ready", flush=True)
    deadline = time.monotonic() + seconds
    for number in itertools.takewhile(
        lambda _: time.monotonic() < deadline, itertools.count(first)
    ):
        # pypaimon gives up when it loses too many races.
        with contextlib.suppress(RuntimeError):
            warehouse.write(table, pa.table([[number], ["pypaimon"]], schema=SCHEMA))
            print(number)


if __name__ == "__main__":
    options = json.loads(sys.argv[5]) if sys.argv[5:] else None
    tables = Warehouse(Path(sys.argv[1]), "default", options)
    main(tables, sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
