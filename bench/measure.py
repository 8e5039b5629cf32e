"""Times the contenders of one case in turn, each round in fresh processes."""

import contextlib
import dataclasses
import math
import re
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from bench.answers import Data, WrongAnswerError
from bench.cases import Case
from bench.contenders import Contender
from bench.figures import Samples
from interop import processes

# Checking an answer fetches it again and hashes it, so it may take this many times the time limit.
CHECK_TIMEOUTS = 5
# A peer whose run takes this many seconds has one warm run in a round. It has no second round if it
# is also this many times slower than the fastest peer, since it cannot set the bar.
SLOW_SECONDS = 3
SLOW_RATIO = 2


@dataclasses.dataclass(frozen=True)
class Settings:
    repeats: int
    warm_runs: int
    timeout: float


@dataclasses.dataclass
class Result:
    contender: Contender
    cold: Samples = dataclasses.field(default_factory=Samples)
    warm: Samples = dataclasses.field(default_factory=Samples)
    peak_bytes: int = 0
    timed_out: bool = False
    # Left out of a transfer, having run out of time on the same table before.
    skipped: bool = False
    # An error or a wrong answer; the times do not count then.
    failure: str | None = None

    def best(self) -> float:
        return min(self.cold.seconds + self.warm.seconds, default=math.inf)

    def slow(self) -> bool:
        return self.contender.product != "flightd" and SLOW_SECONDS < self.best() < math.inf


def cpu_seconds(pid: int) -> float:
    """Reads Linux's CPU clock of a process, whose id is what clock_getcpuclockid computes."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_bytes(pid: int) -> int:
    match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert match
    return int(match[1]) * 1024


@contextlib.contextmanager
def time_limit(server: processes.Server, seconds: float) -> Iterator[None]:
    """Ends the server when the time is up, which ends the call that waits for it."""
    start, timer = time.monotonic(), threading.Timer(seconds, server.process.kill)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if time.monotonic() - start >= seconds:
            raise TimeoutError


def one_round(result: Result, case: Case, data: Data, settings: Settings, check: bool) -> None:
    """Adds a cold run and the warm ones. Rows are counted always, and their values checked once."""
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(result.contender.start(data.warehouse))
        client, pid = result.contender.client(server, stack), server.process.pid
        for run in range(1 + settings.warm_runs):
            with data.query(case, run) as query:
                cpu_before = cpu_seconds(pid)
                with time_limit(server, settings.timeout):
                    seconds, rows = client.time(query)
                samples = result.warm if run else result.cold
                samples.seconds.append(seconds)
                samples.cpu_seconds.append(cpu_seconds(pid) - cpu_before)
                result.peak_bytes = max(result.peak_bytes, peak_bytes(pid))
                if not query.target:
                    data.check_count(query, rows)
                elif check:
                    data.check_target(query)
            if run and result.slow():
                break
        if check and not query.target:
            with time_limit(server, CHECK_TIMEOUTS * settings.timeout):
                data.check(query, client.batches(query))


def measure(
    case: Case,
    contenders: list[Contender],
    data: Data,
    settings: Settings,
    too_slow: set[tuple[str, str]],
) -> list[Result]:
    """`too_slow` gathers, from case to case, each peer and table on which the time ran out."""
    results = [Result(contender) for contender in contenders if contender.enters(case)]
    for repeat in range(settings.repeats):
        print(".", end="", file=sys.stderr, flush=True)
        peers = [r for r in results if r.contender.sets_the_bar(case) and not r.failure]
        bar = min((peer.best() for peer in peers), default=math.inf)
        for result in results:
            product = result.contender.product
            if repeat == 0 and case.transfer and product != "flightd":
                result.skipped = (product, case.table) in too_slow
            outrun = result.slow() and result.best() > SLOW_RATIO * bar
            if result.timed_out or result.failure or result.skipped or outrun:
                continue
            try:
                one_round(result, case, data, settings, check=repeat == 0)
            except TimeoutError:
                result.timed_out = True
                too_slow.add((product, case.table))
            except WrongAnswerError as error:
                result.failure = f"WRONG ANSWER: {error}"
            except Exception as error:
                result.failure = (
                    f"FAILED: {type(error).__name__}: {' '.join(str(error).split()):.300}"
                )
    print(file=sys.stderr)
    return results
