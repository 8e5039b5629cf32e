"""TPC-H through ADBC: its speed against the peers', or its memory under a limit."""

import argparse
import sys
from collections.abc import Callable, Iterable

from bench import measure, peers, queries, report, tpch_parameters
from bench.figures import Run, Section
from interop import toolchain
from interop.tpc import Suite

NUMBERS = list(range(1, 23))
# Resident memory may be this many times the limit.
MEMORY_ALLOWANCE = 1.25


def workload(suite: Suite, numbers: Iterable[int]) -> queries.Workload:
    def text(number: int) -> Callable[[int], str]:
        return lambda run: tpch_parameters.variants(number, suite.query(number), run + 1)[run]

    return queries.Workload(
        "TPC-H",
        f"SF{suite.scale:g}",
        suite.warehouse(),
        {f"Q{number}": text(number) for number in numbers},
        lambda sql: suite.oracle().sql(sql).fetchall(),
    )


def section(run: Run) -> Section:
    """The sizes are SF0.01, SF1 and SF10."""
    suites = [Suite("tpch", hundredths / 100) for hundredths in run.rows(100, small=1)]
    return queries.section([workload(suite, NUMBERS) for suite in suites], run)


def speed(suite: Suite, arguments: argparse.Namespace) -> bool:
    queries.speed(workload(suite, arguments.queries), arguments)
    return True


def memory(suite: Suite, arguments: argparse.Namespace) -> bool:
    """Runs the queries in turn on one server, so that its caches fill."""
    limit = f"{arguments.limit_mib}MiB"
    print(f"TPC-H SF{suite.scale:g} with --memory-limit {limit} on {peers.CORES} cores.\n")
    queries.fill_page_cache(suite.warehouse())
    rows, peak = [["", "ms", "peak MiB so far"]], 0
    with queries.start_flightd(suite.warehouse(), "--memory-limit", limit) as (server, ask):
        for number in arguments.queries:
            print(f"Q{number}", end=" ", file=sys.stderr, flush=True)
            with measure.time_limit(server, arguments.timeout):
                seconds, result = ask(suite.query(number))
            expected = suite.oracle().sql(suite.query(number)).fetchall()
            queries.check(queries.FLIGHTD, result, expected)
            peak = measure.peak_bytes(server.process.pid) >> 20
            rows.append([f"Q{number}", report.milliseconds(seconds), str(peak)])
    print("", *report.markdown(rows), sep="\n")
    print(f"\nPeak resident memory: {peak} MiB, {peak / arguments.limit_mib:.2f}x the limit.")
    return peak <= MEMORY_ALLOWANCE * arguments.limit_mib


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench.tpch", description=__doc__)
    commands = parser.add_subparsers(required=True)
    defaults = argparse.ArgumentDefaultsHelpFormatter
    timed, limited = (commands.add_parser(n, formatter_class=defaults) for n in ("speed", "memory"))
    for command, run, scale in (timed, speed, 1), (limited, memory, 10):
        command.set_defaults(run=run)
        add = command.add_argument
        add("--scale", type=float, default=scale, help="the scale factor")
        add("--queries", nargs="+", type=int, choices=NUMBERS, default=NUMBERS, metavar="N")
    queries.add_arguments(timed)
    add = limited.add_argument
    add("--timeout", type=float, default=600, help="seconds after which a run is stopped")
    add("--limit-mib", type=int, default=2048, help="the server's --memory-limit")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    toolchain.flightd()
    return 0 if arguments.run(Suite("tpch", arguments.scale), arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
