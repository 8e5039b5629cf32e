"""Puts a peer behind Flight SQL: `python -m bench.lookup_peers CLASS WAREHOUSE`.

The server does as little as ADBC allows. It has one statement, the lookup, and one client, so it
parses neither SQL nor commands. java/LookupPeer.java does the same for Java Paimon.
"""

import functools
import sys
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import flight

from bench import peers
from bench.cases import Query


def field(number: int, value: bytes) -> bytes:
    """Encodes a protobuf field of fewer than 128 bytes."""
    return bytes([number << 3 | 2, len(value)]) + value


PREPARED = field(
    1, b"type.googleapis.com/arrow.flight.protocol.sql.ActionCreatePreparedStatementResult"
) + field(2, field(1, b"lookup"))


class Server(flight.FlightServerBase):
    def __init__(self, peer: peers.Peer) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self._peer = peer
        self._answer = pa.table({})
        if isinstance(peer, peers.Reader):  # keeps the table open
            vars(peer)["table"] = functools.cache(peer.table)

    def do_action(self, context: Any, action: flight.Action) -> list[bytes]:
        return [PREPARED] if action.type == "CreatePreparedStatement" else []

    def do_put(self, context: Any, descriptor: Any, reader: Any, writer: Any) -> None:
        key = reader.read_all()[0][0].as_py()
        batches = self._peer.run(Query("keyed", column="l_id", low=key, high=key))
        self._answer = pa.Table.from_batches([batch for batch in batches if len(batch)])

    def get_flight_info(self, context: Any, descriptor: Any) -> flight.FlightInfo:
        if b"CommandPreparedStatementQuery" not in descriptor.command:
            raise NotImplementedError
        return flight.FlightInfo(
            self._answer.schema, descriptor, [flight.FlightEndpoint(b"row", [])], -1, -1
        )

    def do_get(self, context: Any, ticket: flight.Ticket) -> flight.FlightDataStream:
        return flight.RecordBatchStream(self._answer)


if __name__ == "__main__":
    server = Server(getattr(peers, sys.argv[1])(Path(sys.argv[2])))
    print(f"grpc://127.0.0.1:{server.port}", flush=True)
    server.serve()
