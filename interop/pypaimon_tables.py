"""Creates, writes and reads tables with pypaimon."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pypaimon import CatalogFactory, Schema


class Warehouse:
    """One database of a warehouse, created if it is missing. Options name its catalog."""

    def __init__(self, path: Path, database: str, options: dict[str, str] | None = None) -> None:
        self.folder = path / f"{database}.db"
        self._database = database
        self._catalog = CatalogFactory.create(options or {"warehouse": str(path)})
        self._catalog.create_database(database, ignore_if_exists=True)

    def create(
        self,
        name: str,
        schema: pa.Schema,
        keys: Sequence[str] = (),
        partitions: Sequence[str] = (),
        options: dict[str, str] | None = None,
    ) -> None:
        definition = Schema.from_pyarrow_schema(
            schema, primary_keys=list(keys), partition_keys=list(partitions), options=options
        )
        self._catalog.create_table(f"{self._database}.{name}", definition, ignore_if_exists=False)

    def table(self, name: str, options: dict[str, str] | None = None) -> Any:
        table = self._catalog.get_table(f"{self._database}.{name}")
        return table.copy(options) if options else table

    def write(self, name: str, rows: pa.Table, options: dict[str, str] | None = None) -> None:
        """Commits the rows as one snapshot."""
        builder = self.table(name, options).new_batch_write_builder()
        writer, commit = builder.new_write(), builder.new_commit()
        writer.write_arrow(rows)
        commit.commit(writer.prepare_commit())
        writer.close()
        commit.close()

    def read(self, name: str) -> pa.Table:
        builder = self.table(name).new_read_builder()
        return builder.new_read().to_arrow(builder.new_scan().plan().splits())
