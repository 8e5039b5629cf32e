"""Puts a peer behind a Flight server: `python -m bench.peer_server CLASS WAREHOUSE`.

WAREHOUSE is a folder, or a JSON pair of a catalog's options and how many parts to read at once.
A ticket is a Query as JSON. An action with the same body runs it without the wire, and replies
with the seconds and the rows. java/PaimonPeer.java does the same for Java Paimon. ADBC sends
that JSON as the text of a statement.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyarrow import flight

from bench import peers
from bench.cases import Query


class Server(flight.FlightServerBase):
    def __init__(self, peer: peers.Peer) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self._peer = peer

    def get_flight_info(self, context: Any, descriptor: Any) -> flight.FlightInfo:
        command = descriptor.command
        if b"CommandStatementQuery" not in command:
            raise NotImplementedError
        ticket = command[command.index(b'{"') :]  # the text is the last field
        return flight.FlightInfo(None, descriptor, [flight.FlightEndpoint(ticket, [])], -1, -1)

    def do_get(self, context: Any, ticket: flight.Ticket) -> flight.FlightDataStream:
        batches = self._peer.run(Query(**json.loads(ticket.ticket)))
        return flight.RecordBatchStream(peers.as_reader(peers.coalesced(batches)))

    def do_action(self, context: Any, action: flight.Action) -> list[bytes]:
        if action.type != "time":
            raise NotImplementedError
        query = Query(**json.loads(action.body.to_pybytes()))
        start = time.perf_counter()
        rows = sum(batch.num_rows for batch in self._peer.run(query))
        return [json.dumps([time.perf_counter() - start, rows]).encode()]


def open_peer(name: str, warehouse: str) -> peers.Peer:
    make: Callable[..., peers.Peer] = getattr(peers, name)
    if not warehouse.startswith("["):
        return make(Path(warehouse))
    options, readers = json.loads(warehouse)
    return make(options, readers=readers)


if __name__ == "__main__":
    server = Server(open_peer(*sys.argv[1:]))
    print(f"grpc://127.0.0.1:{server.port}", flush=True)
    server.serve()
