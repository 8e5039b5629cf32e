"""The loads, compactions and statements that are timed, and the tables that they change."""

import dataclasses
import functools
import subprocess
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import answers, peers
from bench.figures import Target
from interop import toolchain

KINDS = {"keyed": "key table", "named": "string keys", "appended": "append table"}
COLUMNS = """l_partkey INT, l_quantity INT, l_price DECIMAL(12, 2), l_discount DOUBLE,
    l_shipdate DATE, l_updated TIMESTAMP(6), l_flag STRING, l_mode STRING, l_comment STRING"""
NAMES = ["l_id", "l_partkey", "l_quantity", "l_price", "l_discount"]
NAMES += ["l_shipdate", "l_updated", "l_flag", "l_mode", "l_comment"]
A_TENTH = "l_partkey < 20000"
A_HALF = "l_partkey < 100000"
UPDATE_RUNS = 4
WRITERS = ("rust", "pypaimon", "java")


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    # What the table t starts as a copy of; with `empty`, without its rows.
    table: Path | None
    # DuckDB's query for the rows that t holds afterwards.
    model: str
    peers: tuple[str, ...]
    # Either a statement, which may read the tables `beside` by their names, or rows to load.
    statement: str = ""
    beside: tuple[Path, ...] = ()
    load: Path | None = None
    empty: bool = False
    adbc: bool = False
    target: Target = dataclasses.field(default_factory=Target)
    headline: bool = False


def run_sql(warehouse: Path, text: str) -> None:
    command = [str(toolchain.flightd()), "sql", "--warehouse", str(warehouse), "-c", text]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def shuffled(rows: pa.Table) -> pa.Table:
    return rows.take(np.random.default_rng(1).permutation(len(rows)))


def options(kind: str) -> str:
    keys = "" if kind == "appended" else ", 'primary-key' = 'l_id', 'bucket' = '4'"
    return f"WITH ('write-only' = 'true'{keys})"


def make_table(folder: Path, name: str, like: str, key: str, commits: list[pa.Table]) -> None:
    """pypaimon-rust writes the files."""
    warehouse = folder / "warehouse"
    run_sql(warehouse, f"CREATE TABLE {name} (l_id {key} NOT NULL, {COLUMNS}) {options(like)}")
    for rows in commits:
        builder = peers.RustReader(warehouse).table(f"default.{name}").new_batch_write_builder()
        writer = builder.new_write()
        schema = rows.schema.set(0, rows.schema[0].with_nullable(False))
        for batch in rows.cast(schema).to_batches(peers.BATCH_ROWS):
            writer.write_arrow(batch)
        builder.new_commit().commit(writer.prepare_commit())


def make_tables(source: Path, rows: int, folder: Path) -> None:
    """For each kind: a table, a source of all its keys, and changes of which half are new keys."""
    (folder / "warehouse").mkdir()
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    first = f"(FROM '{source}' WHERE l_id < {rows})"
    for kind in KINDS:
        key, spell = ("STRING", "md5(({})::VARCHAR)") if kind == "named" else ("BIGINT", "{}")

        def select(key: str, part: str, where: str = "true", spell: str = spell) -> pa.Table:
            changed = f"{spell.format(key)} AS l_id, (l_partkey + {part}) % 200000 AS l_partkey"
            query = f"SELECT * REPLACE ({changed}) FROM {first} AS r WHERE {where}"
            return connection.sql(query).to_arrow_table()

        commits = [select("l_id", "0")]
        models = {
            kind: commits[0],
            f"{kind}_source": select("l_id", "7"),
            f"{kind}_changes": select(f"l_id + {rows // 2}", "9", "r.l_id % 10 = 0"),
        }
        if kind != "appended":
            commits += [select("l_id", "1", f"r.l_id % 10 = {n}") for n in range(UPDATE_RUNS)]
            models[kind] = select("l_id", f"(l_id % 10 < {UPDATE_RUNS})::INT")
        for name, model in models.items():
            pq.write_table(model, folder / f"{name}.parquet")
            like, written = (kind, commits) if name == kind else ("appended", [model])
            make_table(folder, name, like, key, written)


@functools.cache
def generated(rows: int) -> Path:
    return answers.Data(rows, java_written=False).warehouse.parent


def made(rows: int, of: int) -> Path:
    """Returns the folder of the tables that hold the first rows of the generator's."""
    make = functools.partial(make_tables, generated(of) / "appended.parquet", rows)
    return toolchain.cached(f"bench-write_cases-{rows}-{of}", [Path(__file__)], make)


def load(name: str, table: Path, rows: Path, target: Target, **more: Any) -> Case:
    """An upsert goes into the key table as it is, an append into an empty table."""
    empty = table.name == "appended"
    return Case(
        name, table, f"FROM '{rows}'", WRITERS, load=rows, empty=empty, target=target, **more
    )


def compaction(name: str, table: Path, model: Path, headline: bool = False) -> Case:
    call = "CALL sys.compact(table => 'default.{t}')"
    target = Target(2, 2)
    return Case(name, table, f"FROM '{model}'", ("java",), call, target=target, headline=headline)


def bulk(rows: int) -> list[Case]:
    tables, sent = generated(rows) / "warehouse/bench.db", generated(rows) / "appended.parquet"
    return [
        load("Bulk upsert", tables / "keyed", sent, Target(3, 3), headline=True),
        load("Bulk append", tables / "appended", sent, Target(1.5, 1.5), headline=True),
    ]


def compact(rows: int) -> list[Case]:
    table = generated(rows) / "warehouse/bench.db/keyed"
    return [compaction("Full compaction", table, generated(rows) / "keyed.parquet", headline=True)]


def statements(rows: int, of: int) -> list[Case]:
    folder = made(rows, of)
    tables = folder / "warehouse/default.db"
    named = folder / "named_source.parquet"
    return [
        load("Bulk upsert, string keys", tables / "named", named, Target(3, 3)),
        compaction("Full compaction, string keys", tables / "named", folder / "named.parquet"),
        *(
            load(name, tables / kind, folder / f"{kind}_source.parquet", Target(), adbc=True)
            for name, kind in [("Ingest, key table", "keyed"), ("Ingest, append table", "appended")]
        ),
        *(case for kind in KINDS for case in statements_on(kind, folder)),
    ]


def statements_on(kind: str, folder: Path) -> list[Case]:
    tables = folder / "warehouse/default.db"
    old, new, changes = (f"'{folder / kind}{end}.parquet'" for end in ("", "_source", "_changes"))
    half = f"SELECT * FROM {kind}_source WHERE {A_HALF}"
    chosen = f"(FROM {new} WHERE {A_HALF})"
    kept = f"FROM {old}" + ("" if kind == "appended" else f" ANTI JOIN {chosen} USING (l_id)")
    merge = f"""MERGE INTO {{t}} AS t USING {kind}_changes AS c ON t.l_id = c.l_id
        WHEN MATCHED THEN UPDATE SET l_partkey = c.l_partkey
        WHEN NOT MATCHED THEN INSERT ({", ".join(NAMES)})
            VALUES ({", ".join(f"c.{name}" for name in NAMES)})"""
    merged = f"""SELECT t.* REPLACE (coalesce(c.l_partkey, t.l_partkey) AS l_partkey)
        FROM {old} AS t LEFT JOIN {changes} AS c USING (l_id)
        UNION ALL FROM {changes} ANTI JOIN {old} USING (l_id)"""
    work = {
        "INSERT SELECT": (f"INSERT INTO {{t}} {half}", f"{kept} UNION ALL {chosen}"),
        "INSERT OVERWRITE": (f"INSERT OVERWRITE {{t}} {half}", chosen),
        "CREATE TABLE AS": (f"CREATE TABLE {{t}} {options(kind)} AS {half}", chosen),
        "UPDATE": (
            f"UPDATE {{t}} SET l_quantity = 0 WHERE {A_TENTH}",
            f"SELECT * REPLACE (if({A_TENTH}, 0, l_quantity) AS l_quantity) FROM {old}",
        ),
        "DELETE": (f"DELETE FROM {{t}} WHERE {A_TENTH}", f"FROM {old} WHERE NOT {A_TENTH}"),
        "MERGE": (merge, merged),
    }
    beside = (tables / f"{kind}_source", tables / f"{kind}_changes")
    cases = []
    for name, (statement, model) in work.items():
        table = None if name == "CREATE TABLE AS" else tables / kind
        cases.append(Case(f"{name}, {KINDS[kind]}", table, model, ("rust-sql",), statement, beside))
    return cases
