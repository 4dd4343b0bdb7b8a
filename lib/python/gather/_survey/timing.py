"""One way to time a call, for both sides."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

WARM_UP_SECONDS = 0.005  # Also lets the other side's threads stop spinning.
SECONDS = 0.02
FEWEST_CALLS = 3


def median_seconds(call: Callable[[], object]) -> float:
    warm = time.perf_counter() + WARM_UP_SECONDS
    call()
    while time.perf_counter() < warm:
        call()
    times: list[float] = []
    end = time.perf_counter() + SECONDS
    while len(times) < FEWEST_CALLS or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _seconds_of_others() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - time.process_time()


class LoadMeter:
    """A framework's threads wait for each other, so one busy core can make its op hundreds of times slower."""

    def __init__(self) -> None:
        self._start, self._used = time.perf_counter(), _seconds_of_others()

    def cores(self) -> float:
        """How many other programs have kept busy since it was made."""
        seconds = max(time.perf_counter() - self._start, 0.1)  # The kernel counts in hundredths.
        return round(max(0.0, _seconds_of_others() - self._used) / seconds, 1)
