"""The benchmark's command line."""

import argparse
import functools
import sys

from bench import peers, report
from bench.answers import Data
from bench.cases import CASES
from bench.contenders import CONTENDERS
from bench.measure import Settings, measure
from interop import toolchain


def parse_arguments() -> argparse.Namespace:
    products = list(dict.fromkeys(contender.product for contender in CONTENDERS))
    parser = argparse.ArgumentParser(
        "bench", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add(
        "--cases",
        nargs="+",
        choices=CASES,
        default=list(CASES),
        metavar="CASE",
        help="what to time",
    )
    add(
        "--only",
        nargs="+",
        choices=[*products, *map(str, CONTENDERS)],
        default=products,
        metavar="NAME",
        help="products, or single rows of the report such as flightd/adbc",
    )
    add("--rows", nargs="+", type=int, default=[10_000, 10_000_000], help="table sizes")
    add("--repeats", type=int, default=3, help="fresh processes for each contender")
    add("--warm-runs", type=int, default=2, help="runs in each process after the cold one")
    add("--timeout", type=float, default=60, help="seconds after which a run is stopped")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    settings = Settings(arguments.repeats, arguments.warm_runs, arguments.timeout)
    contenders = [c for c in CONTENDERS if {c.product, str(c)} & set(arguments.only)]
    print(
        f"Medians of {settings.repeats} rounds on {peers.CORES} cores. A ratio above 1 is faster."
    )
    toolchain.flightd()
    load = functools.cache(Data)
    failed = False
    for rows in arguments.rows:
        too_slow: set[tuple[str, str]] = set()
        for name in arguments.cases:
            case = CASES[name]
            data = load(rows, case.java_written)
            print(f"\n### {name}, {data.rows:,} rows", flush=True)
            results = measure(case, contenders, data, settings, too_slow)
            print(f"\n{report.table(case, results, settings.timeout)}", flush=True)
            failed |= any(report.is_fault(case, result) for result in results)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
