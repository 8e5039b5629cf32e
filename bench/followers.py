"""How soon followers get a single-row commit. README.md describes the method."""

import argparse
import dataclasses
import statistics

from bench import changes, contenders, page, report, writes
from bench.figures import Run, Samples, Section
from interop import toolchain

# The kind of table, and whether the changes are exact.
CASES = {"keyed": ("keyed", False), "exact": ("keyed", True), "appended": ("appended", False)}
TIMES = ["commit", "commit_followed", "p50", "p99"]


@dataclasses.dataclass(frozen=True)
class Load:
    followers: int = 100
    rate: float = 50
    seconds: float = 24


def one_round(case: str, load: Load) -> dict[str, float]:
    like, exact = CASES[case]
    with changes.scratch_warehouse() as warehouse:
        writes.create_small(warehouse, like, like)
        with contenders.flightd()(warehouse) as server:
            return writes.send_inserts(
                server,
                like,
                followers=load.followers,
                exact=exact,
                rate=load.rate,
                duration=f"{load.seconds}s",
            )


def measure(cases: list[str], load: Load, rounds: int) -> Section:
    lines = [["Table", "Commit", "Commit, followed", "Delay, p50", "Delay, p99", "p99 / commit"]]
    for case in cases:
        results = [one_round(case, load) for _ in range(rounds)]
        times = [page.spread(Samples([result[name] for result in results])) for name in TIMES]
        ratio = statistics.median(result["p99"] / result["commit"] for result in results)
        lines.append([case, *times, f"{ratio:.1f}"])
    about = (
        f"{load.followers} followers of a table that takes {load.rate:g} single-row commits a"
        " second. The delay runs from the writer's\nacknowledgement to a follower's batch."
    )
    return Section("Followers", "Followers", [], "\n".join([about, "", *report.markdown(lines)]))


def section(run: Run) -> Section:
    return measure(list(CASES), Load(seconds=8) if run.quick else Load(), run.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(
        "bench.followers",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--cases", nargs="+", choices=CASES, default=list(CASES), help="tables and modes")
    add("--followers", type=int, default=Load.followers, help="each on its own connection")
    add("--rate", type=float, default=Load.rate, help="commits a second")
    add(
        "--seconds",
        type=float,
        default=Load.seconds,
        help="of a case, half of them without followers",
    )
    arguments = parser.parse_args()
    toolchain.flightd()
    load = Load(arguments.followers, arguments.rate, arguments.seconds)
    print(page.body(measure(arguments.cases, load, rounds=1)))


if __name__ == "__main__":
    main()
