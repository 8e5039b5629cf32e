"""The cases of cases.py as sections of docs/performance.md. transfers.py has the transfers."""

import functools
import statistics

from bench import page, report
from bench.answers import Data
from bench.cases import CASES, FILE_ROWS, PARTITION_FILES
from bench.contenders import CONTENDERS
from bench.figures import SMALL_ROWS, Row, Run, Section, Target, count
from bench.measure import Settings, measure

ROWS = 10_000_000
TIMEOUT = 120
PLANNING_WARM_RUNS = 5
KEYED = Target(4, 10)
TARGETS = {
    "key-group": KEYED,
    "key-filter": KEYED,
    "partial-group": KEYED,
    "aggregation-group": KEYED,
    "vectors-group": KEYED,
    "append-group": Target(),
    "append-filter": Target(),
    "orc-group": Target(),
}
HEADLINES = {
    "key-group": "Key table in five runs, GROUP BY",
    "key-filter": "Key table in five runs, filter",
}
SMALL_CASES = ["key-group", "key-filter", "key-lookup", "append-group", "key-insert"]
INTERFACES = ["flight", "adbc", "jdbc", "cli", "console"]
QUICK_PEERS = ["rust-sql", "rust-reader"]


def rows(name: str, data: Data, run: Run, routes: list[str], warm_runs: int = 3) -> list[Row]:
    case = CASES[name]
    # Once warm, Java is the fastest at planning and at folding rows.
    needs_java = name.startswith(("plan", "partial", "aggregation"))
    quick = [*QUICK_PEERS, *["java"] * needs_java]
    entrants = [c for c in CONTENDERS if c.product == "flightd" and c.route in routes]
    entrants += [
        c for c in CONTENDERS if c.sets_the_bar(case) and (c.product in quick or not run.quick)
    ]
    results = measure(case, entrants, data, Settings(run.rounds, warm_runs, TIMEOUT), set())
    return report.rows(name, count(data.rows), case, results, TARGETS.get(name, Target()))


def large_sizes(run: Run) -> list[int]:
    """The small size has a section of its own."""
    return [size for size in run.rows(ROWS) if size > SMALL_ROWS] or [SMALL_ROWS]


def section(run: Run) -> Section:
    load, sizes, found = functools.cache(Data), large_sizes(run), []
    for size in sizes:
        for name in TARGETS:
            is_java = CASES[name].java_written
            if is_java and size != sizes[0]:
                continue
            routes = ["flight"] if run.quick or is_java else INTERFACES[:3]
            measured = rows(name, load(size, is_java), run, routes)
            measured[0].headline = HEADLINES.get(name, "") if size == sizes[0] else ""
            found += measured
    return Section("Filters and aggregates", "Data and cases", found)


def planning(run: Run) -> Section:
    data = Data(max(large_sizes(run)[0], FILE_ROWS * PARTITION_FILES), java_written=True)
    found, fills = [], []
    for name in "plan-value", "plan-partition":
        [row] = rows(name, data, run, ["flight"], PLANNING_WARM_RUNS)
        row.size = count(data.rows // FILE_ROWS, "files")
        row.headline = f"Planning over {row.size}" if name == "plan-value" else ""
        found.append(row)
        fills.append(statistics.median(row.ours.warm.seconds[::PLANNING_WARM_RUNS]))
    notes = (
        f"The first of flightd's {PLANNING_WARM_RUNS} warm runs decodes the manifests whole and"
        f" fills the cache.\nIt takes {' and '.join(map(page.milliseconds, fills))} ms."
    )
    return Section("Planning", "Data and cases", found, notes)


def small(run: Run) -> Section:
    data, found = Data(SMALL_ROWS, java_written=False), []
    for name in SMALL_CASES:
        found += rows(name, data, run, INTERFACES[:1] if CASES[name].target_like else INTERFACES)
    for row in found:
        row.target = Target()
        if (row.case, row.ours.name) == ("key-group", "flightd/flight"):
            row.headline = f"GROUP BY on {row.size}"
    notes = (
        "The peers run in the caller's process, with no client. JDBC's times are mostly its"
        " driver's, and the command's include its start."
    )
    return Section("Small inputs", "Data and cases", found, notes)
