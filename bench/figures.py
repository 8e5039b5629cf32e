"""What a suite is asked to run, and the figures that it hands to docs/performance.md."""

import dataclasses
import statistics
from typing import Protocol

PHASES = ("cold", "warm")
SIZES = ("small", "usual", "large")
SMALL_ROWS = 1000


@dataclasses.dataclass(frozen=True)
class Run:
    sizes: tuple[str, ...] = ("small", "usual")
    rounds: int = 3
    # Leaves out the peers that never set the bar, and the suite's slowest extras.
    quick: bool = False
    # Multiplies the usual size, and with it the large one.
    scale: float = 1

    def rows(self, usual: int, small: int = SMALL_ROWS) -> list[int]:
        """Returns the chosen sizes of a suite's data, each once."""
        scaled = max(small, round(usual * self.scale))
        counts = {"small": small, "usual": scaled, "large": 10 * scaled}
        return sorted({counts[size] for size in self.sizes})


@dataclasses.dataclass
class Samples:
    seconds: list[float] = dataclasses.field(default_factory=list)
    cpu_seconds: list[float] = dataclasses.field(default_factory=list)


class Timed(Protocol):
    cold: Samples
    warm: Samples
    peak_bytes: int


@dataclasses.dataclass
class Timing:
    """One contender's runs of one case. What was not measured stays empty."""

    name: str
    cold: Samples = dataclasses.field(default_factory=Samples)
    warm: Samples = dataclasses.field(default_factory=Samples)
    peak_bytes: int = 0

    @classmethod
    def of(cls, name: object, timed: Timed) -> "Timing":
        return cls(str(name), timed.cold, timed.warm, timed.peak_bytes)

    def samples(self, phase: str) -> Samples:
        return self.cold if phase == "cold" else self.warm

    def median(self, phase: str) -> float | None:
        seconds = self.samples(phase).seconds
        return statistics.median(seconds) if seconds else None


@dataclasses.dataclass(frozen=True)
class Target:
    """The least ratios that are aimed at, or None. "Within 3 times" is 1 / 3."""

    cold: float | None = 1
    warm: float | None = 1


NO_TARGET = Target(None, None)


@dataclasses.dataclass
class Row:
    """flightd, named by its interface, against the fastest of some peers in each phase.

    A peer may be flightd itself under other conditions, such as on one core.
    """

    case: str
    size: str
    ours: Timing
    peers: list[Timing]
    target: Target = dataclasses.field(default_factory=Target)
    # The row's label in the chart, which has room for two or three rows of a suite.
    headline: str = ""

    def peer(self, phase: str) -> Timing | None:
        timed = [peer for peer in self.peers if peer.median(phase)]
        return min(timed, key=lambda peer: peer.median(phase) or 0, default=None)

    def ratio(self, phase: str) -> float | None:
        peer, ours = self.peer(phase), self.ours.median(phase)
        return (peer.median(phase) or 0) / ours if peer and ours else None

    def goal(self, phase: str) -> float | None:
        return self.target.cold if phase == "cold" else self.target.warm


def geometric_mean(
    case: str, rows: list[Row], peer: str, target: Target, headline: str = ""
) -> Row:
    """Sums up the rows that have a ratio, each against its own fastest peer."""
    ours, theirs = Timing(rows[0].ours.name), Timing(peer)
    for phase in PHASES:
        pairs = [(row.ours, best) for row in rows if row.ratio(phase) and (best := row.peer(phase))]
        for mean, timings in zip((ours, theirs), zip(*pairs, strict=True), strict=False):
            medians = [timing.median(phase) for timing in timings]
            mean.samples(phase).seconds.append(statistics.geometric_mean(medians))
    return Row(case, rows[0].size, ours, [theirs], target, headline)


@dataclasses.dataclass
class Section:
    title: str
    # The heading in bench/README.md that describes the method.
    method: str
    rows: list[Row]
    # Markdown below the rows: figures that are no ratio of times, floors, peers that failed.
    notes: str = ""
    # The command, rounds, versions and machine, which bench.performance fills in.
    conditions: str = ""


def count(number: int, unit: str = "rows") -> str:
    """Spells a size: 1,000 rows, 10 M rows."""
    return f"{number / 1e6:g} M {unit}" if number >= 10**6 else f"{number:,} {unit}"
