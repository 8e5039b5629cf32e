"""Web analytics through ADBC: the queries of analytics.sql on one table of page views."""

import argparse
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq

from bench import figures, queries, sql_peers
from interop import compare, toolchain

HERE = Path(__file__).parent
TEMPLATES = dict(re.findall(r"-- (\S+)\n(.*?);\n", (HERE / "analytics.sql").read_text(), re.DOTALL))
USUAL_ROWS = 20_000_000
SYLLABLES = ["ka", "mo", "ti", "su", "be"]


def make_data(rows: int) -> Path:
    return toolchain.cached(
        f"bench-analytics-{rows}",
        [HERE / "analytics_data.py"],
        lambda out: toolchain.run(
            toolchain.python("interop"), "-m", "bench.analytics_data", out, str(rows)
        ),
    )


def answer(folder: Path, sql: str) -> list[compare.Row]:
    """Returns DuckDB's answer over the generator's file, and keeps it for later runs."""
    path = folder / f"answer-{hashlib.sha256(sql.encode()).hexdigest()}.parquet"
    if not path.exists():
        with sql_peers.connect_duckdb() as connection:
            connection.read_parquet(str(folder / "views.parquet")).create_view("views")
            result = connection.sql(sql).to_arrow_table()
        pq.write_table(result, path.with_suffix(".partial"))
        path.with_suffix(".partial").rename(path)
    return compare.tuples(pq.read_table(path))


def workload(rows: int, names: list[str]) -> queries.Workload:
    folder = make_data(rows)
    expected = functools.partial(answer, folder)
    users = expected("SELECT user_id FROM views ORDER BY view_id LIMIT 100")

    def text(name: str) -> Callable[[int], str]:
        def in_run(run: int) -> str:
            syllable, user = SYLLABLES[run % len(SYLLABLES)], users[run % len(users)][0]
            return TEMPLATES[name].format(
                run=run, syllable=syllable, word=f"{syllable}lo", user=user
            )

        return in_run

    texts = {name: text(name) for name in names}
    size = figures.count(rows)
    return queries.Workload("Web analytics", size, folder / "warehouse", texts, expected)


def section(run: figures.Run) -> figures.Section:
    return queries.section([workload(rows, list(TEMPLATES)) for rows in run.rows(USUAL_ROWS)], run)


def main() -> None:
    parser = argparse.ArgumentParser("bench.analytics", description=__doc__)
    add, names = parser.add_argument, list(TEMPLATES)
    add("--rows", type=queries.positive, default=USUAL_ROWS, help="the table's rows")
    add("--queries", nargs="+", choices=names, default=names, metavar="NAME")
    queries.add_arguments(parser)
    arguments = parser.parse_args()
    toolchain.flightd()
    queries.speed(workload(arguments.rows, arguments.queries), arguments)


if __name__ == "__main__":
    main()
