"""How soon followers get a single-row commit. README.md describes the method."""

import argparse

from bench import contenders, writes
from interop import toolchain

# The kind of table, and whether the changes are exact.
CASES = {"keyed": ("keyed", False), "exact": ("keyed", True), "appended": ("appended", False)}
TIMES = ["commit", "commit_followed", "p50", "p99"]


def measure(case: str, arguments: argparse.Namespace) -> list[str]:
    like, exact = CASES[case]
    with writes.scratch_warehouse() as warehouse:
        writes.create_small(warehouse, like, like)
        with contenders.flightd()(warehouse) as server:
            result = writes.send_inserts(
                server,
                like,
                followers=arguments.followers,
                exact=exact,
                rate=arguments.rate,
                duration=f"{arguments.seconds}s",
            )
    times = [f"{result[name] * 1000:.2f}" for name in TIMES]
    return [case, *times, f"{result['p99'] / result['commit']:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(
        "bench.followers",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--cases", nargs="+", choices=CASES, default=list(CASES), help="tables and modes")
    add("--followers", type=int, default=100, help="each on its own connection")
    add("--rate", type=float, default=50, help="commits a second")
    add("--seconds", type=float, default=24, help="of a case, half of them without followers")
    arguments = parser.parse_args()
    toolchain.flightd()
    head = ["", "commit", "commit, followed", "delay, p50", "delay, p99", "p99 / commit"]
    rows = [measure(case, arguments) for case in arguments.cases]
    writes.show(f"{arguments.followers} followers, in ms", [head, *rows])


if __name__ == "__main__":
    main()
