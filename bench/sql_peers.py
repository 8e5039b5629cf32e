"""The peers that run SQL, each behind a Flight server: `python -m bench.sql_peers NAME FOLDER`.

An action's body is SQL. The peer times itself, with nothing on the wire, and replies with the
seconds and then the result.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from pyarrow import flight

from bench import peers

Run = Callable[[str], peers.Batches]


def rust_sql(warehouse: Path) -> Run:
    return peers.RustSql(warehouse, "default").context.sql


def rust_datafusion(warehouse: Path) -> Run:
    context = peers.RustDataFusion(warehouse).context
    context.sql("SET datafusion.catalog.default_catalog = 'paimon'")
    context.sql("SET datafusion.catalog.default_schema = 'default'")
    return lambda sql: context.sql(sql).collect()


def connect_duckdb() -> duckdb.DuckDBPyConnection:
    """The macro lets one text serve all contenders. DuckDB expands it before it plans."""
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.execute("CREATE MACRO regexp_like(text, pattern) AS regexp_matches(text, pattern)")
    return connection


def duckdb_on_files(warehouse: Path) -> Run:
    """Not a Paimon reader: it is handed the Parquet files."""
    connection = connect_duckdb()
    for table in (warehouse / "default.db").iterdir():
        connection.read_parquet(f"{table}/bucket-*/*.parquet").create_view(table.name)
    connection.execute("SET parquet_metadata_cache = true")
    return lambda sql: connection.sql(sql).to_arrow_table().to_batches()


PEERS = {"rust-sql": rust_sql, "rust-datafusion": rust_datafusion, "duckdb": duckdb_on_files}


class Server(flight.FlightServerBase):
    def __init__(self, run: Run) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self._run = run

    def do_action(self, context: Any, action: flight.Action) -> list[bytes]:
        sql = action.body.to_pybytes().decode()
        start = time.perf_counter()
        batches = list(self._run(sql))
        seconds = time.perf_counter() - start
        result, sink = peers.as_reader(iter(batches)).read_all(), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, result.schema) as writer:
            writer.write_table(result)
        return [str(seconds).encode(), sink.getvalue().to_pybytes()]


if __name__ == "__main__":
    server = Server(PEERS[sys.argv[1]](Path(sys.argv[2])))
    print(f"grpc://127.0.0.1:{server.port}", flush=True)
    server.serve()
