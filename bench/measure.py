"""Times the contenders of one case in turn, each round in fresh processes."""

import contextlib
import dataclasses
import re
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from bench.answers import Data, WrongAnswerError
from bench.cases import Case
from bench.contenders import Contender
from interop import processes

# Checking an answer fetches it again and hashes it, so it may take this many times the time limit.
CHECK_TIMEOUTS = 5


@dataclasses.dataclass(frozen=True)
class Settings:
    repeats: int
    warm_runs: int
    timeout: float


@dataclasses.dataclass
class Samples:
    seconds: list[float] = dataclasses.field(default_factory=list)
    cpu_seconds: list[float] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Result:
    contender: Contender
    cold: Samples = dataclasses.field(default_factory=Samples)
    warm: Samples = dataclasses.field(default_factory=Samples)
    peak_bytes: int = 0
    timed_out: bool = False
    # An error or a wrong answer; the times do not count then.
    failure: str | None = None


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
        if check and not query.target:
            with time_limit(server, CHECK_TIMEOUTS * settings.timeout):
                data.check(query, client.batches(query))


def measure(
    case: Case, contenders: list[Contender], data: Data, settings: Settings
) -> list[Result]:
    results = [Result(contender) for contender in contenders if contender.enters(case)]
    for repeat in range(settings.repeats):
        print(".", end="", file=sys.stderr, flush=True)
        for result in results:
            if result.timed_out or result.failure:
                continue
            try:
                one_round(result, case, data, settings, check=repeat == 0)
            except TimeoutError:
                result.timed_out = True
            except WrongAnswerError as error:
                result.failure = f"WRONG ANSWER: {error}"
            except Exception as error:
                result.failure = f"FAILED: {error!r}"
    print(file=sys.stderr)
    return results
