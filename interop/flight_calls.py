"""Flight SQL's calls, spelled out over pyarrow.flight, for tests that need each one alone."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from adbc_driver_flightsql import DatabaseOptions
from pyarrow import flight

from interop.secured import SecuredServer

Value = str | bytes | int


def varint(n: int) -> bytes:
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def message(*values: Value | None) -> bytes:
    """Encodes a protobuf message whose fields are numbered from 1; None leaves one out."""
    encoded = b""
    for number, value in enumerate(values, 1):
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        elif value is not None:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def leading_fields(encoded: bytes) -> Iterator[bytes]:
    """Decodes a message's fields for as long as they are bytes."""
    while encoded and encoded[0] & 7 == 2:
        end = next(i for i in range(1, len(encoded)) if encoded[i] < 128) + 1
        size = sum((byte & 127) << 7 * i for i, byte in enumerate(encoded[1:end]))
        yield encoded[end : end + size]
        encoded = encoded[end + size :]


def packed(name: str, *values: Value | None) -> bytes:
    return message(f"type.googleapis.com/arrow.flight.protocol.sql.{name}", message(*values))


def command(name: str, *values: Value | None) -> flight.FlightDescriptor:
    return flight.FlightDescriptor.for_command(packed(f"Command{name}", *values))


class Caller:
    """A connection, and the credentials that go with each call."""

    def __init__(
        self, server: SecuredServer, client: flight.FlightClient, headers: dict[str, str]
    ) -> None:
        self.server, self.client, self.headers = server, client, headers
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        self.options = flight.FlightCallOptions(headers=pairs, timeout=60)

    def with_header(self, name: str, value: str) -> "Caller":
        return Caller(self.server, self.client, self.headers | {name: value})

    def poll(self, text: str) -> pa.Schema:
        """Only ADBC calls PollFlightInfo."""
        prefix = DatabaseOptions.RPC_CALL_HEADER_PREFIX.value
        options: dict[str, Any] = {prefix + name: value for name, value in self.headers.items()}
        with self.server.adbc(**options) as connection, connection.cursor() as cursor:
            cursor.adbc_statement.set_options(**{"adbc.statement.exec.incremental": "true"})
            return cursor.adbc_execute_partitions(text)[1]

    def info(self, descriptor: flight.FlightDescriptor) -> flight.FlightInfo:
        return self.client.get_flight_info(descriptor, self.options)

    def schema(self, descriptor: flight.FlightDescriptor) -> pa.Schema:
        return self.client.get_schema(descriptor, self.options).schema

    def get(self, ticket: str | bytes) -> list[dict[str, object]]:
        table = self.client.do_get(flight.Ticket(ticket), self.options).read_all()
        return list(table.to_pylist())

    def fetch(self, descriptor: flight.FlightDescriptor) -> list[dict[str, object]]:
        return [row for e in self.info(descriptor).endpoints for row in self.get(e.ticket.ticket)]

    def sql(self, text: str) -> list[dict[str, object]]:
        return self.fetch(flight.FlightDescriptor.for_command(text))

    def put(self, descriptor: flight.FlightDescriptor, rows: pa.Table | None = None) -> None:
        schema = pa.schema([]) if rows is None else rows.schema
        writer, answers = self.client.do_put(descriptor, schema, self.options)
        with writer:
            if rows is not None:
                writer.write_table(rows)
            writer.done_writing()
            answers.read()

    def action(self, name: str, body: bytes = b"") -> list[bytes]:
        results = self.client.do_action(flight.Action(name, body), self.options)
        return [result.body.to_pybytes() for result in results]

    def prepare(self, text: str) -> bytes:
        request = packed("ActionCreatePreparedStatementRequest", text)
        _, result = leading_fields(self.action("CreatePreparedStatement", request)[0])
        return next(leading_fields(result))

    def close(self, handle: bytes) -> None:
        self.action("ClosePreparedStatement", packed("ActionClosePreparedStatementRequest", handle))
