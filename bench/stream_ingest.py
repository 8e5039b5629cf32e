"""The client's side of a streaming ingest, for bench.writes."""

import concurrent.futures
import json

import pyarrow as pa
from pyarrow import flight

from bench import peers


def send(client: flight.FlightClient, table: str, rows: pa.Table) -> int:
    """Streams rows under a writer id, committed every second, and returns the number of commits."""
    command = {"table": ["default", table], "writer": "bench", "interval": "1 s"}
    writer, reader = client.do_exchange(
        flight.FlightDescriptor.for_command(json.dumps(command)),
        flight.FlightCallOptions(timeout=900),
    )
    with writer, concurrent.futures.ThreadPoolExecutor() as pool:
        reading = pool.submit(lambda: [json.loads(c.app_metadata.to_pybytes()) for c in reader])
        writer.begin(rows.schema)
        for number, batch in enumerate(rows.to_batches(peers.BATCH_ROWS)):
            writer.write_with_metadata(batch, json.dumps({"number": number}).encode())
        writer.done_writing()
        commits = [ack for ack in reading.result() if ack["snapshot"]]
    if sum(ack["rows"] for ack in commits) != len(rows):
        raise RuntimeError(f"{len(rows)} rows were sent, but the acknowledgements are {commits}")
    return len(commits)
