"""flightd and its peers behind one interface, so that any of them can read what another wrote."""

import abc
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pypaimon import Schema
from pypaimon.common.json_util import JSON

from interop import literals, model, spelling
from interop.processes import Java
from interop.pypaimon_tables import Warehouse


class Engine(abc.ABC):
    """Works in one database, which exists."""

    @abc.abstractmethod
    def create(self, table: model.Table) -> None: ...

    @abc.abstractmethod
    def write(self, name: str, rows: pa.Table) -> None:
        """Commits the rows as one snapshot."""

    @abc.abstractmethod
    def read(self, name: str) -> list[spelling.Row]: ...

    def fill(self, table: model.Table) -> model.Table:
        """Creates the table and makes its commits."""
        self.create(table)
        for rows in table.commits:
            self.write(table.name, rows)
        return table


class Pypaimon(Engine):
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse

    def create(self, table: model.Table) -> None:
        options = dict(table.options)
        self.warehouse.create(table.name, table.schema, table.keys, table.partitions, options)

    def write(self, name: str, rows: pa.Table) -> None:
        self.warehouse.write(name, rows)

    def read(self, name: str) -> list[spelling.Row]:
        return spelling.rows(self.warehouse.read(name))


class JavaPaimon(Engine):
    """Compacts only when asked, so that a test decides which runs a table has."""

    def __init__(self, program: Java, database: str) -> None:
        self._program = program
        self._database = database

    def call(self, operation: str, name: str, **arguments: object) -> Any:
        """Sends a request of Paimon.java about a table."""
        return self._program.call(operation, table=f"{self._database}.{name}", **arguments)

    def create(self, table: model.Table) -> None:
        schema = Schema.from_pyarrow_schema(
            table.schema, list(table.partitions), list(table.keys), dict(table.options)
        )
        self.call("create", table.name, schema=JSON.to_json(schema))

    def write(self, name: str, rows: pa.Table, kinds: Sequence[str] = ()) -> None:
        options = {"write-only": "true"}
        self.call("write", name, rows=spelling.rows(rows), kinds=kinds, options=options)

    def read(self, name: str) -> list[spelling.Row]:
        return self.call("read", name)


class Adbc(Engine):
    """flightd through Python's ADBC driver. Rows go in as parameters."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    def query(self, sql: str, *parameters: object) -> pa.Table:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters or None)
            return cursor.fetch_arrow_table()

    def rows(self, sql: str, *parameters: object) -> list[spelling.Row]:
        return spelling.rows(self.query(sql, *parameters))

    def execute(self, sql: str) -> None:
        """Runs a statement as most programs do: as a query whose result is never fetched."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql)

    def create(self, table: model.Table) -> None:
        self.execute(literals.create_table(table))

    def write(self, name: str, rows: pa.Table) -> None:
        marks = ", ".join("?" * rows.num_columns)
        with self.connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)

    def read(self, name: str) -> list[spelling.Row]:
        return self.rows(f"SELECT * FROM {name}")


class AdbcLiterals(Adbc):
    """The same, with rows in the text of the statement."""

    def write(self, name: str, rows: pa.Table) -> None:
        self.execute(literals.insert(name, rows))
