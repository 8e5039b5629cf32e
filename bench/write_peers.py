"""Puts a peer's writer behind a Flight server: `python -m bench.write_peers CLASS WAREHOUSE`.

do_put to a path commits the stream. get_flight_info takes one of loadtest's INSERTs and answers
once its row is committed. java/WritePeer.java does the same for Java Paimon, and also compacts.
For the class RustSql, get_flight_info runs any statement.
"""

import concurrent.futures
import dataclasses
import functools
import queue
import re
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import flight

from bench import peers

INSERT = re.compile(r"INSERT INTO (\S+) VALUES \((\d+), '([^']*)', ([\d.]+)\)")
SMALL_ROWS = pa.schema(
    [pa.field("id", pa.int64(), nullable=False), ("name", pa.string()), ("amount", pa.float64())]
)
# The end of the name of a table whose waiting statements are to share a commit.
GROUPED = "_grouped"


@dataclasses.dataclass
class Statement:
    table: str
    row: tuple[int, str, float]
    committed: concurrent.futures.Future[None]


class Server(flight.FlightServerBase):
    def __init__(self, peer: peers.Reader) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self._peer = peer
        self._table = functools.cache(peer.table)
        self._waiting: queue.SimpleQueue[Statement] = queue.SimpleQueue()
        # One committer, since racing ones only retry.
        threading.Thread(target=self._commit_statements, daemon=True).start()

    def do_put(self, context: Any, descriptor: Any, reader: Any, writer: Any) -> None:
        database, name = (part.decode() for part in descriptor.path)
        builder = self._table(f"{database}.{name}").new_batch_write_builder()
        # A bucket of a key table can have only one writer.
        count = peers.CORES if name.startswith("appended") else 1
        received: queue.SimpleQueue[pa.RecordBatch | None] = queue.SimpleQueue()
        with concurrent.futures.ThreadPoolExecutor(count) as pool:
            tasks = [
                pool.submit(self._write, builder, iter(received.get, None)) for _ in range(count)
            ]
            try:
                for chunk in reader:
                    received.put(chunk.data)
            finally:
                for _ in tasks:
                    received.put(None)
        builder.new_commit().commit([message for task in tasks for message in task.result()])

    def _write(self, builder: Any, batches: Iterable[pa.RecordBatch]) -> Any:
        writer = builder.new_write()
        for batch in batches:
            self._peer.write(writer, batch)
        return writer.prepare_commit()

    def get_flight_info(self, context: Any, descriptor: Any) -> flight.FlightInfo:
        match = INSERT.fullmatch(descriptor.command.decode())
        assert match
        row = (int(match[2]), match[3], float(match[4]))
        statement = Statement(match[1], row, concurrent.futures.Future())
        self._waiting.put(statement)
        statement.committed.result()
        return flight.FlightInfo(pa.schema([]), descriptor, [], 1, -1)

    def _commit_statements(self) -> None:
        while True:
            group = [self._waiting.get()]
            while group[0].table.endswith(GROUPED) and not self._waiting.empty():
                group.append(self._waiting.get())
            try:
                columns = list(zip(*(statement.row for statement in group), strict=True))
                builder = self._table(group[0].table).new_batch_write_builder()
                messages = self._write(builder, [pa.record_batch(columns, schema=SMALL_ROWS)])
                builder.new_commit().commit(messages)
            except Exception as error:
                for statement in group:
                    statement.committed.set_exception(error)
            else:
                for statement in group:
                    statement.committed.set_result(None)


class SqlServer(flight.FlightServerBase):
    def __init__(self, warehouse: Path) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self._peer = peers.RustSql(warehouse, "default")

    def get_flight_info(self, context: Any, descriptor: Any) -> flight.FlightInfo:
        self._peer.context.sql(descriptor.command.decode())
        return flight.FlightInfo(pa.schema([]), descriptor, [], 1, -1)


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    server = SqlServer(folder) if name == "RustSql" else Server(getattr(peers, name)(folder))
    print(f"grpc://127.0.0.1:{server.port}", flush=True)
    server.serve()
