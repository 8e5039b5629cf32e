"""The peers that Python can call. Each imports its own library, as they need two environments."""

import abc
import concurrent.futures
import itertools
import os
import queue
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from bench.cases import GROUP_COLUMNS, Query

CORES = len(os.sched_getaffinity(0))
BATCH_ROWS = 65_536
# Paimon's defaults are batches of 1024 rows, and splits too large to keep every core busy.
READ_OPTIONS = {"read.batch-size": str(BATCH_ROWS), "source.split.target-size": "16mb"}

Batches = Iterable[pa.RecordBatch]
# A folder, or the options of a catalog.
Warehouse = Path | dict[str, str]


def catalog_options(warehouse: Warehouse) -> dict[str, str]:
    return warehouse if isinstance(warehouse, dict) else {"warehouse": str(warehouse)}


class Peer(abc.ABC):
    @abc.abstractmethod
    def __init__(self, warehouse: Path) -> None:
        """Imports and connects, but opens no table."""

    @abc.abstractmethod
    def run(self, query: Query) -> Batches:
        """Returns the answer; an insert is done once its batches are drained."""


def in_parallel(
    read: Callable[[Any], Batches], parts: Sequence[Any], threads: int = CORES
) -> Iterator[pa.RecordBatch]:
    """Reads the parts on some threads, and yields their batches as they come."""
    ready: queue.Queue[pa.RecordBatch | None] = queue.Queue(maxsize=64)

    def drain(part: Any) -> None:
        try:
            for batch in read(part):
                ready.put(batch)
        finally:
            ready.put(None)

    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        tasks = [pool.submit(drain, part) for part in parts]
        for _ in tasks:
            while (batch := ready.get()) is not None:
                yield batch
        for task in tasks:
            task.result()


class RustSql(Peer):
    """pypaimon-rust's own DataFusion context, which returns a result whole."""

    def __init__(self, warehouse: Warehouse, database: str = "bench", readers: int = CORES) -> None:
        from pypaimon_rust.datafusion import SQLContext

        self.context = SQLContext()
        self.context.register_catalog("paimon", catalog_options(warehouse), database)
        self.context.sql(f"SET datafusion.execution.target_partitions = {readers}")
        for key, value in READ_OPTIONS.items():
            self.context.sql(f"SET 'paimon.{key}' = '{value}'")

    def run(self, query: Query) -> Batches:
        return self.context.sql(query.sql())


class RustDataFusion(Peer):
    """pypaimon-rust as a catalog of DataFusion's Python package, which streams."""

    def __init__(self, warehouse: Warehouse, readers: int = CORES) -> None:
        from datafusion import SessionConfig, SessionContext
        from pypaimon_rust.datafusion import PaimonCatalog

        self.context = SessionContext(SessionConfig().with_target_partitions(readers))
        catalog = PaimonCatalog(catalog_options(warehouse))
        self.context.register_catalog_provider("paimon", catalog)

    def run(self, query: Query) -> Batches:
        streams = self.context.sql(query.sql()).execute_stream_partitioned()
        return in_parallel(
            lambda stream: (batch.to_pyarrow() for batch in stream), streams, len(streams)
        )


class Reader(Peer):
    """A Paimon reader without SQL. It projects and filters; DuckDB groups what it streams."""

    def __init__(self, readers: int) -> None:
        self._duckdb = duckdb.connect()
        self._readers = readers

    @abc.abstractmethod
    def scan(self, query: Query) -> Batches: ...

    @abc.abstractmethod
    def table(self, name: str) -> Any: ...

    def run(self, query: Query) -> Batches:
        batches = self.scan(query)
        if query.target:
            builder = self.table(query.target).new_batch_write_builder()
            writer = builder.new_write()
            for batch in batches:
                self.write(writer, batch)
            builder.new_commit().commit(writer.prepare_commit())
            return []
        return grouped(self._duckdb, query, batches) if query.grouped else batches

    def write(self, writer: Any, batch: pa.RecordBatch) -> None:
        writer.write_arrow(batch)


class RustReader(Reader):
    """pypaimon-rust's table reader, which streams. pypaimon's native mode calls the same code."""

    def __init__(self, warehouse: Warehouse, readers: int = CORES) -> None:
        from pypaimon_rust.datafusion import PaimonCatalog

        super().__init__(readers)
        self._catalog = PaimonCatalog(catalog_options(warehouse))

    def table(self, name: str) -> Any:
        return self._catalog.get_table(name)

    def scan(self, query: Query) -> Batches:
        builder = self.table(f"bench.{query.table}").new_read_builder(READ_OPTIONS)
        if query.grouped:
            builder = builder.with_projection(GROUP_COLUMNS)
        if query.column:
            parts = [{"method": m, "field": f, "literals": v} for m, f, v in query.comparisons()]
            builder = builder.with_filter({"method": "and", "children": parts})
        splits = builder.new_scan().plan().splits()
        return in_parallel(
            lambda split: builder.new_read().read_arrow([split]), splits, self._readers
        )


class Pypaimon(Reader):
    """pypaimon's own reader and writer, on pyarrow."""

    def __init__(self, warehouse: Warehouse, readers: int = CORES) -> None:
        from pypaimon import CatalogFactory

        super().__init__(readers)
        self._catalog = CatalogFactory.create(catalog_options(warehouse))

    def table(self, name: str) -> Any:
        return self._catalog.get_table(name)

    def scan(self, query: Query) -> Batches:
        builder = self.table(f"bench.{query.table}").copy(READ_OPTIONS).new_read_builder()
        if query.column:
            make = builder.new_predicate_builder()
            parts = [getattr(make, m)(field, *values) for m, field, values in query.comparisons()]
            builder = builder.with_filter(make.and_predicates(parts))
        if query.grouped:
            builder = builder.with_projection(GROUP_COLUMNS)
        splits = builder.new_scan().plan().splits()
        return in_parallel(
            lambda split: builder.new_read().to_arrow_batch_reader([split]), splits, self._readers
        )

    def write(self, writer: Any, batch: pa.RecordBatch) -> None:
        writer.write_arrow_batch(batch)


class Duckdb(Peer):
    """Not a Paimon reader: it is handed the Parquet files, and keeps each key's newest row."""

    def __init__(self, warehouse: Path) -> None:
        self._folder = warehouse / "bench.db"
        self._connection = duckdb.connect()
        self._connection.execute("SET preserve_insertion_order = false")
        self._connection.execute("SET parquet_metadata_cache = true")

    def run(self, query: Query) -> Batches:
        source = f"read_parquet('{self._folder / query.table}/bucket-*/*.parquet')"
        if query.table == "keyed":
            source = f"""(SELECT * EXCLUDE (_KEY_l_id, _SEQUENCE_NUMBER, _VALUE_KIND) FROM {source}
                QUALIFY row_number() OVER (PARTITION BY l_id ORDER BY _SEQUENCE_NUMBER DESC) = 1)"""
        return self._connection.sql(query.select(source)).to_arrow_reader(BATCH_ROWS)


class PyarrowOrc(Peer):
    """Not a Paimon reader: it is handed the ORC files, and decodes their stripes on every core."""

    def __init__(self, warehouse: Path) -> None:
        from pyarrow import orc

        self._open = orc.ORCFile
        self._folder = warehouse / "bench.db"
        self._duckdb = duckdb.connect()

    def run(self, query: Query) -> Batches:
        paths = (self._folder / query.table).glob("bucket-*/*.orc")
        stripes = [(path, i) for path in paths for i in range(self._open(path).nstripes)]
        columns = GROUP_COLUMNS if query.grouped else None

        def read(stripe: tuple[Path, int]) -> Batches:
            whole = self._open(stripe[0]).read_stripe(stripe[1], columns)
            return (whole.slice(row, BATCH_ROWS) for row in range(0, len(whole), BATCH_ROWS))

        batches = in_parallel(read, stripes)
        return grouped(self._duckdb, query, batches) if query.grouped else batches


class Replay(Peer):
    """Not a Paimon reader: it holds the append table in memory, so it costs the wire alone."""

    def __init__(self, warehouse: Path) -> None:
        from pyarrow import parquet

        rows = parquet.read_table(warehouse.parent / "appended.parquet")
        self._batches = rows.to_batches(BATCH_ROWS // 4)

    def run(self, query: Query) -> Batches:
        return self._batches


def grouped(connection: Any, query: Query, batches: Batches) -> Batches:
    connection.register("scanned", as_reader(coalesced(batches)))
    return connection.sql(query.select("scanned")).to_arrow_reader()


def coalesced(batches: Batches) -> Iterator[pa.RecordBatch]:
    """Joins small batches, as each one costs a call into Python or a message."""
    held: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        held.append(batch)
        rows += batch.num_rows
        if rows >= BATCH_ROWS // 4:
            yield pa.concat_batches(held) if len(held) > 1 else batch
            held, rows = [], 0
    if held:
        yield pa.concat_batches(held)


def as_reader(batches: Iterator[pa.RecordBatch]) -> pa.RecordBatchReader:
    first = next(batches, pa.record_batch([]))
    return pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches))
