"""A Spark data source with a partition for each endpoint of one flightd query.

spark.dataSource.register(Flightd)
frame = spark.read.format("flightd").options(servers="grpc://a:32010,grpc://b:32010",
                                             query="SELECT * FROM shop.orders").load()
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import flight
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType


@dataclass
class Endpoint(InputPartition):
    """A ticket, and the server to take it to. Any server with the same key would do."""

    server: str
    ticket: bytes


class Reader(DataSourceReader):
    def __init__(self, endpoints: list[Endpoint]) -> None:
        self.endpoints = endpoints

    def partitions(self) -> list[Endpoint]:
        return self.endpoints

    def read(self, partition: Endpoint) -> Iterator[pa.RecordBatch]:
        """Runs in an executor. A task that Spark repeats gets the same rows."""
        with flight.connect(partition.server) as client:
            yield from client.do_get(flight.Ticket(partition.ticket)).to_reader()


class Flightd(DataSource):
    """The options are servers, query and endpoints."""

    @classmethod
    def name(cls) -> str:
        return "flightd"

    def schema(self) -> StructType:
        with flight.connect(self._servers()[0]) as client:
            return from_arrow_schema(client.get_schema(self._descriptor()).schema)

    def reader(self, schema: StructType) -> Reader:
        """Plans the query once, on the first server, so that all partitions read one snapshot."""
        servers = self._servers()
        wanted = self.options.get("endpoints", str(4 * len(servers)))
        call = flight.FlightCallOptions(headers=[(b"endpoints", wanted.encode())])
        with flight.connect(servers[0]) as client:
            info = client.get_flight_info(self._descriptor(), call)
        tickets = [endpoint.ticket.ticket for endpoint in info.endpoints]
        return Reader([Endpoint(servers[i % len(servers)], t) for i, t in enumerate(tickets)])

    def _servers(self) -> list[str]:
        return self.options["servers"].split(",")

    def _descriptor(self) -> flight.FlightDescriptor:
        return flight.FlightDescriptor.for_command(self.options["query"])
