"""Runs suites, and rewrites their sections of docs/performance.md."""

import argparse
import os
import pkgutil
import re
import subprocess
import sys
import traceback
from pathlib import Path

from bench import page
from bench.figures import SIZES, Run, Section
from interop import toolchain
from interop.toolchain import ROOT

# In the page's order. Each function takes a Run and returns a Section, or raises at a wrong answer.
SUITES = {
    "reading": "bench.reading:section",
    "shapes": "bench.shapes:section",
    "transfers": "bench.transfers:section",
    "tpch": "bench.tpch:section",
    "analytics": "bench.analytics:section",
    "functions": "bench.functions:section",
    "planning": "bench.reading:planning",
    "lookups": "bench.lookups:section",
    "small": "bench.reading:small",
    "writes": "bench.changes:section",
    "commits": "bench.writes:section",
    "imports": "bench.imports:section",
    "followers": "bench.followers:section",
    "blobs": "bench.blobs:section",
    "remote": "bench.remote:section",
    "startup": "bench.startup:section",
}
# Where each peer's version is pinned, and a pattern that finds it there.
PINS = {
    "pypaimon-rust": ("bench/requirements.txt", r"^pypaimon-rust==(\S+)"),
    "pypaimon": ("interop/requirements.txt", r"^pypaimon==(\S+)"),
    "Java Paimon": ("interop/java/pom.xml", r"paimon-bundle</artifactId>\s*<version>(.+?)<"),
    "DuckDB": ("bench/requirements.txt", r"^duckdb==(\S+)"),
}


def versions() -> str:
    pinned = [
        f"{name} {re.findall(pattern, (ROOT / file).read_text(), re.MULTILINE)[0]}"
        for name, (file, pattern) in PINS.items()
    ]
    ours = subprocess.check_output([toolchain.flightd(), "version"], text=True).splitlines()[0]
    return ", ".join([ours, *pinned])


def machine() -> str:
    models = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    model = models[0] if models else os.uname().machine
    return f"{len(os.sched_getaffinity(0))} cores of {model} with {memory:.0f} GiB"


def conditions(suite: str, run: Run) -> str:
    words = [suite, "--rounds", str(run.rounds)]
    words += ["--sizes", *run.sizes] if run.sizes != Run.sizes else []
    words += ["--scale", f"{run.scale:g}"] if run.scale != 1 else []
    words += ["--quick"] if run.quick else []
    rounds = "One round" if run.rounds == 1 else f"{run.rounds} rounds"
    return f'`make performance ARGS="{" ".join(words)}"`. {rounds} on {machine()}.\n{versions()}.'


def publish(root: Path, suite: str, run: Run, dry_run: bool) -> bool:
    """Says whether the suite ran to its end. If not, its section stays as it is."""
    try:
        section: Section = pkgutil.resolve_name(SUITES[suite])(run)
    except Exception:
        traceback.print_exc()
        return False
    section.conditions = conditions(suite, run)
    print(f"\n{page.body(section)}", flush=True)
    if not dry_run:
        page.save(root, suite, section)
        page.write(root, SUITES)
    return True


def main() -> int:
    parser = argparse.ArgumentParser("bench.performance", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"all unless named: {', '.join(SUITES)}")
    add(
        "--sizes",
        nargs="+",
        choices=SIZES,
        default=Run.sizes,
        help="1,000 rows, a suite's usual size, and ten times that; the first two unless named",
    )
    add("--scale", type=float, default=Run.scale, help="multiplies the usual size")
    add("--rounds", type=int, default=Run.rounds, help="fresh processes for each contender")
    add("--quick", action="store_true", help="only the fastest peers")
    add("--dry-run", action="store_true", help="print the sections and write nothing")
    add("--redraw", action="store_true", help="run nothing; write the page from bench/results")
    arguments = parser.parse_args()
    if unknown := [suite for suite in arguments.suites if suite not in SUITES]:
        parser.error(f"no suite is named {unknown[0]}; choose from {', '.join(SUITES)}")
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be above 0")
    if arguments.redraw:
        page.write(ROOT, SUITES)
        return 0
    run = Run(tuple(arguments.sizes), arguments.rounds, arguments.quick, arguments.scale)
    toolchain.flightd()
    failed = [s for s in arguments.suites or SUITES if not publish(ROOT, s, run, arguments.dry_run)]
    if failed:
        print(f"Failed, and left as they were: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
