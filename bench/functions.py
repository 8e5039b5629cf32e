"""Times each function, operator, cast, aggregate and window function against the peers'."""

import contextlib
import dataclasses
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from adbc_driver_flightsql import dbapi

from bench import figures, function_cases, measure, queries, report
from bench.figures import NO_TARGET, Row, Run, Section, Target, Timing
from bench.function_cases import Case
from interop import compare, processes, toolchain

USUAL_ROWS = 1_000_000
TIMEOUT = 120
FLIGHTD, UNCACHED, RUST, DUCKDB = "flightd/adbc", "flightd/no-cache", "rust-sql", "duckdb"
DIALECTS = {DUCKDB: "duckdb", FLIGHTD: "flightd", UNCACHED: "flightd", RUST: "rust"}

Contenders = dict[str, tuple[processes.Server, queries.Ask]]


class WrongAnswerError(Exception):
    pass


@dataclasses.dataclass
class Result:
    case: Case
    timings: dict[str, Timing] = dataclasses.field(default_factory=dict)
    # Why pypaimon-rust has no timing.
    rust_failure: Exception | None = None

    def row(self, size: str, peer: str, ours: str = FLIGHTD) -> Row:
        peers = [self.timings[peer]] if peer in self.timings else []
        return Row(f"`{self.case.expression}`", size, self.timings[ours], peers, Target(None, 1))


def warehouse_of(rows: int) -> Path:
    sources = [toolchain.ROOT / "bench" / name for name in ("function_data.py", "data.py")]
    python = toolchain.python("interop")
    folder = toolchain.cached(
        f"bench-function_data-{rows}",
        sources,
        lambda out: toolchain.run(python, "-m", "bench.function_data", out, str(rows)),
    )
    return folder / "warehouse"


@contextlib.contextmanager
def start_all(warehouse: Path) -> Iterator[Contenders]:
    """DuckDB comes first, as its answers are the expected ones."""
    http = "--http", "127.0.0.1:0"  # for blob_url
    with (
        queries.start_peer(warehouse, DUCKDB) as duckdb,
        queries.start_flightd(warehouse, *http) as flightd,
        queries.start_flightd(warehouse, *http, "--cache-size", "0") as uncached,
        queries.start_peer(warehouse, RUST) as rust,
    ):
        yield {DUCKDB: duckdb, FLIGHTD: flightd, UNCACHED: uncached, RUST: rust}


def unnamed(value: Any) -> Any:
    """Engines name the fields of a row apart."""
    return tuple(value.values()) if isinstance(value, dict) else value


def compare_tables(got: pa.Table, expected: pa.Table) -> None:
    if got.columns == expected.columns:
        return
    ours, theirs = (
        [tuple(map(unnamed, row)) for row in compare.tuples(table)] for table in (got, expected)
    )
    if problem := compare.difference(ours, theirs):
        raise WrongAnswerError(problem)


def run_case(result: Result, contenders: Contenders, runs: int) -> None:
    """Adds a round. A failure is raised, unless it is pypaimon-rust's."""
    case, expected = result.case, dict[str, pa.Table]()
    _, empty = contenders[FLIGHTD][1](case.checked("flightd", "z") + " LIMIT 0")
    nested = pa.types.is_nested(empty.schema[0].type)

    def run(name: str, server: processes.Server, ask: queries.Ask) -> None:
        _, rows = ask(case.checked(DIALECTS[name]))
        if case.has_oracle:
            compare_tables(rows, expected.setdefault("rows", rows))
        elif set(rows.column(0).to_pylist()) - {None} != {True}:
            raise WrongAnswerError(f"{case.notes['check']} does not hold")
        samples, pid = result.timings.setdefault(name, Timing(name)).warm, server.process.pid
        for _ in range(runs):
            before = measure.cpu_seconds(pid)
            seconds, answer = ask(case.timed(DIALECTS[name], nested))
            samples.seconds.append(seconds)
            samples.cpu_seconds.append(measure.cpu_seconds(pid) - before)
            answer = answer.select([0]) if "check" in case.notes else answer
            compare_tables(answer, expected.setdefault("reduced", answer))

    for name, (server, ask) in contenders.items():
        if name in (RUST, DUCKDB) and not case.has_oracle:
            continue
        try:
            with measure.time_limit(server, TIMEOUT):
                run(name, server, ask)
        except (WrongAnswerError, pa.ArrowException, dbapi.Error) as error:
            if name != RUST:
                raise RuntimeError(f"{name} failed {case.expression}") from error
            result.rust_failure = error
            result.timings.pop(name, None)


def warm_up(contenders: Contenders) -> None:
    """Reads every column twice, after which flightd has cached its pages."""
    for _, ask in contenders.values():
        names = ask("SELECT * FROM sample LIMIT 1")[1].column_names
        for _ in range(2):
            ask(f"SELECT {', '.join(f'sum(CAST({n} IS NULL AS INT))' for n in names)} FROM t")


def time_all(cases: list[Case], rows: int, run: Run) -> list[Result]:
    warehouse, results = warehouse_of(rows), [Result(case) for case in cases]
    queries.fill_page_cache(warehouse)
    for _ in range(run.rounds):
        with start_all(warehouse) as contenders:
            warm_up(contenders)
            for result in results:
                print(".", end="", file=sys.stderr, flush=True)
                run_case(result, contenders, 1 if run.quick else 3)
    return results


def mean(results: list[Result], size: str, peer: str, ours: str = FLIGHTD) -> Row:
    rows = [result.row(size, peer, ours) for result in results if peer in result.timings]
    name = "pypaimon-rust" if peer == RUST else "DuckDB"
    target = Target(None, 2) if (peer, ours) == (RUST, FLIGHTD) else NO_TARGET
    return figures.geometric_mean(f"geometric mean of {len(rows)} cases", rows, name, target)


def family_table(results: list[Result], size: str) -> str:
    lines = [[f"Geometric means, {size}", "Cases", "pypaimon-rust", "DuckDB"]]
    for family in dict.fromkeys(result.case.family for result in results):
        own = [result for result in results if result.case.family == family]
        lines.append([family, str(len(own))])
        for peer in RUST, DUCKDB:
            timed = any(peer in result.timings for result in own)
            lines[-1].append(f"{mean(own, size, peer).ratio('warm'):.2f}" if timed else "-")
    return "\n".join(report.markdown(lines))


def losses(results: list[Result], size: str, peer: str) -> list[Row]:
    rows = (result.row(size, peer) for result in results)
    lost = (row for row in rows if (row.ratio("warm") or 1) < 1)
    return sorted(lost, key=lambda row: row.ratio("warm") or 0)


def notes(results: list[Result], size: str) -> list[str]:
    slower = [f"{row.case} {row.ratio('warm'):.2f}" for row in losses(results, size, DUCKDB)]
    differing = [
        f"`{r.case.expression}`" for r in results if isinstance(r.rust_failure, WrongAnswerError)
    ]
    return [
        family_table(results, size),
        f"Slower than DuckDB at {size}: {'; '.join(slower) or 'none'}.",
        f"pypaimon-rust answers otherwise, so has no ratio: {'; '.join(differing) or 'none'}.",
    ]


def section(run: Run) -> Section:
    cases = function_cases.read()
    if missing := function_cases.uncovered(cases):
        raise ValueError(f"bench/function_cases.txt has no case for: {'; '.join(missing)}")
    rows, texts = [], []
    for count in run.rows(USUAL_ROWS):
        results, size = time_all(cases, count, run), figures.count(count)
        rows += [
            mean(results, size, p, ours) for ours in (FLIGHTD, UNCACHED) for p in (RUST, DUCKDB)
        ]
        rows += losses(results, size, RUST)
        # Below a batch, a case's time is that of the statement and not of the function.
        texts += notes(results, size) if count > figures.SMALL_ROWS else []
    return Section("Functions", "Functions", rows, "\n\n".join(texts))
