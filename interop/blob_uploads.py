"""A client's side of a blob's upload, by Flight and by HTTP."""

import http.client
import json
import ssl
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any

import pyarrow as pa
from pyarrow import flight

from interop import processes
from interop.secured import SecuredServer

CHUNKS = pa.schema([("chunk", pa.binary())])


def batch_of(chunk: bytes | None) -> pa.RecordBatch:
    return pa.record_batch([[chunk]], schema=CHUNKS)


def by_flight(
    client: flight.FlightClient,
    chunks: Iterable[bytes | None],
    *size: str,
    options: flight.FlightCallOptions | None = None,
) -> Any:
    """Returns the receipt."""
    path = flight.FlightDescriptor.for_path("$upload", *size)
    writer, answers = client.do_put(path, CHUNKS, options)
    with writer:
        for chunk in chunks:
            writer.write_batch(batch_of(chunk))
        writer.done_writing()
        receipt = answers.read()
    return json.loads(receipt.to_pybytes())


def http_connection(server: processes.Server) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(server.wait_for(r"http://(127\.0\.0\.1:\d+)\D"), timeout=300)


def by_http(server: processes.Server, chunks: Iterable[bytes], **headers: str) -> Any:
    return put(http_connection(server), chunks, headers)


def by_https(server: SecuredServer, data: bytes, headers: dict[str, str]) -> Any:
    address = server.wait_for(r"https://(127\.0\.0\.1:\d+)\D")
    context = ssl.create_default_context(cafile=server.authority.cert)
    return put(http.client.HTTPSConnection(address, timeout=60, context=context), data, headers)


def put(
    connection: http.client.HTTPConnection, body: bytes | Iterable[bytes], headers: dict[str, str]
) -> Any:
    """Returns the receipt, or raises the status and the answer."""
    with closing(connection):
        with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):  # an early refusal
            connection.request("PUT", "/uploads", body, headers)
        response = connection.getresponse()
        if response.status != http.HTTPStatus.OK:
            raise http.client.HTTPException(f"{response.status} {response.read().decode()}")
        return json.load(response)
