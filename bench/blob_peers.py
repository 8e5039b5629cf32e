"""Puts a reader of blobs behind a Flight server: `python -m bench.blob_peers CLASS WAREHOUSE`.

A ticket is flightd's ticket of descriptors, or as JSON a list of ids, or null for every row.
"""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import flight

from bench import peers

TABLE = "bench.images"
COLUMNS = ["id", "image"]
# The default of 1024 rows makes messages of 100 MB, which no cache holds.
READ_OPTIONS = {"read.batch-size": "16"}
MANY = b"BLOBS"


def ranges(ticket: bytes) -> Iterator[tuple[str, int, int]]:
    """The URI, offset and length of each descriptor."""
    at = len(MANY) if ticket.startswith(MANY) else 0
    while at < len(ticket):
        [size] = struct.unpack_from("<i", ticket, at + 9)
        uri, offset, length = struct.unpack_from(f"<{size}sqq", ticket, at + 13)
        yield uri.decode(), offset, length
        at += 29 + size


class Server(flight.FlightServerBase):
    def __init__(self) -> None:
        super().__init__("grpc://127.0.0.1:0")

    def select(self, ids: list[int] | None) -> peers.Batches:
        raise NotImplementedError

    def follow(self, ticket: bytes) -> pa.Table:
        raise NotImplementedError

    def do_get(self, context: Any, ticket: flight.Ticket) -> flight.FlightDataStream:
        if ticket.ticket.startswith((MANY, b"\2")):
            return flight.RecordBatchStream(self.follow(ticket.ticket))
        batches = self.select(json.loads(ticket.ticket))
        return flight.RecordBatchStream(peers.as_reader(iter(batches)))


class Pypaimon(Server):
    def __init__(self, warehouse: Path) -> None:
        from pypaimon import CatalogFactory

        super().__init__()
        catalog = CatalogFactory.create({"warehouse": str(warehouse)})
        self._table = catalog.get_table(TABLE).copy(READ_OPTIONS)

    def select(self, ids: list[int] | None) -> peers.Batches:
        builder = self._table.new_read_builder().with_projection(COLUMNS)
        if ids is not None:
            builder = builder.with_projection([*COLUMNS, "_ROW_ID"])
            builder = builder.with_filter(builder.new_predicate_builder().is_in("_ROW_ID", ids))
        splits = builder.new_scan().plan().splits()
        return peers.in_parallel(lambda s: builder.new_read().to_arrow_batch_reader([s]), splits)

    def follow(self, ticket: bytes) -> pa.Table:
        values = self._table.file_io.read_ranges_coalesced(list(ranges(ticket)), 1)
        table = pa.table({"data": pa.array(values, pa.large_binary())})
        return pa.Table.from_batches(table.to_batches(int(READ_OPTIONS["read.batch-size"])))


class RustReader(Server):
    def __init__(self, warehouse: Path) -> None:
        from pypaimon_rust.datafusion import PaimonCatalog

        super().__init__()
        self._table = PaimonCatalog({"warehouse": str(warehouse)}).get_table(TABLE)

    def select(self, ids: list[int] | None) -> peers.Batches:
        builder = self._table.new_read_builder(READ_OPTIONS).with_projection(COLUMNS)
        if ids is not None:
            builder = builder.with_row_ranges([(i, i) for i in sorted(ids)])
        splits = builder.new_scan().plan().splits()
        return peers.in_parallel(lambda split: builder.new_read().read_arrow([split]), splits)


class Memory(Server):
    """Not a Paimon reader: it holds the table's one blob, and sends it in chunks of 1 MiB."""

    def __init__(self, warehouse: Path) -> None:
        super().__init__()
        [path] = warehouse.rglob("*.blob")
        data = pa.py_buffer(path.read_bytes())
        [index] = struct.unpack_from("<i", data, len(data) - 5)
        payload = data[4 : len(data) - 5 - index - 12]
        chunks = [payload[at : at + (1 << 20)] for at in range(0, len(payload), 1 << 20)]
        arrays = [pa.array([chunk.to_pybytes()], pa.large_binary()) for chunk in chunks]
        self._chunks = pa.table({"data": pa.chunked_array(arrays)})

    def follow(self, ticket: bytes) -> pa.Table:
        return self._chunks


if __name__ == "__main__":
    server = globals()[sys.argv[1]](Path(sys.argv[2]))
    print(f"grpc://127.0.0.1:{server.port}", flush=True)
    server.serve()
