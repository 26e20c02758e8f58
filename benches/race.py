"""One row of the benchmark: ultralink beside a peer, on the same input, in the same process."""

import ctypes
import gc
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A side is repeated until it has had this long, and its best time counts.
SECONDS_PER_SIDE = 0.8
# A virtual machine can take seconds to find fresh memory, which would flatter the other side. So a
# side also runs this many times in a row, unless it has already had the longest time.
LEAST_RUNS = 3
LONGEST_SECONDS = 8


@dataclass(frozen=True)
class Race:
    """`make()` builds the input, `ours` and `peer` take it, and `agree` takes it and both answers.

    Without a peer, `agree` gets None for its answer. `target` is the least wanted ratio of the
    peer's time to ours; `max_seconds` and `max_megabytes` limit our time and our extra memory.
    Memory is measured only for work that is `in_process`, and only on Linux with glibc.
    """

    name: str
    make: Callable[[], Any]
    ours: Callable[[Any], Any]
    agree: Callable[[Any, Any, Any], bool]
    peer: Callable[[Any], Any] | None = None
    peer_name: str = ""
    target: float | None = None
    max_seconds: float | None = None
    max_megabytes: float | None = None
    in_process: bool = True
    seconds_per_side: float = SECONDS_PER_SIDE


@dataclass(frozen=True)
class Result:
    race: Race
    seconds: float
    megabytes: float | None
    peer_seconds: float | None
    agrees: bool

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def meets_target(self) -> bool:
        race = self.race
        return (
            (race.target is None or self.ratio is None or self.ratio >= race.target)
            and (race.max_seconds is None or self.seconds <= race.max_seconds)
            and (race.max_megabytes is None or (self.megabytes or 0) <= race.max_megabytes)
        )


def _status_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def peak_megabytes(work: Callable[[], Any]) -> tuple[float | None, Any]:
    """How far the resident memory rises during `work`, as Linux counts it, and its answer."""
    if platform.libc_ver()[0] != "glibc":
        return None, work()
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_megabytes("VmRSS")
    answer = work()
    return max(_status_megabytes("VmHWM") - before, 0), answer


def best_seconds(work: Callable[[], Any], patience: float = SECONDS_PER_SIDE) -> tuple[float, Any]:
    """The best timing in about `patience` seconds, and the last answer."""
    times: list[float] = []
    while sum(times) < (patience if len(times) >= LEAST_RUNS else LONGEST_SECONDS):
        answer = None
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
        if len(times) == 1000:
            break
    return min(times), answer


def measure(race: Race) -> Result:
    data = race.make()

    def best(side: Callable[[Any], Any]) -> tuple[float, Any]:
        return best_seconds(lambda: side(data), race.seconds_per_side)

    megabytes, (seconds, ours) = peak_megabytes(lambda: best(race.ours))
    peer = race.peer
    peer_seconds, theirs = best(peer) if peer else (None, None)
    agrees = bool(race.agree(data, ours, theirs))
    return Result(race, seconds, megabytes if race.in_process else None, peer_seconds, agrees)
