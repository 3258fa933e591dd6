"""Measure the time and memory that some work takes, by turns with a baseline."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import psutil

_SAMPLING_SECONDS = 0.02
_SAMPLES_PER_SEARCH = 20  # Finding a process's children is slow, and would take time from the work.


@dataclass(frozen=True)
class Cost:
    """The wall time and peak memory of some work."""

    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def watch(process: psutil.Process, is_done: Callable[[], bool], start: float) -> Cost:
    """Wait until `is_done`, and return the time since `start` and the peak memory of it and its workers."""
    peak, family = 0, [process]
    for sample in count():
        if is_done():
            break
        with suppress(psutil.Error):
            if not sample % _SAMPLES_PER_SEARCH:
                family = [process, *process.children()]
            family = [each for each in family if each.is_running()]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(_SAMPLING_SECONDS)
    return Cost(time.perf_counter() - start, peak / 1e6)


def run_python(*arguments: object) -> Cost:
    """Run Python, and return its cost, start-up included."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    cost = watch(process, lambda: process.poll() is not None, start)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return cost


def median(costs: list[Cost]) -> Cost:
    """Return the median time and the median memory of several runs."""
    return Cost(statistics.median(c.seconds for c in costs), statistics.median(c.megabytes for c in costs))


def side_by_side(steps: dict[str, Callable[[], Cost]], repeats: int) -> dict[str, str]:
    """Return each step's median cost, with its time as a multiple of that of the step `baseline`, if any.

    The steps take turns, so that a machine whose speed drifts treats them alike.
    """
    rounds = [{name: step() for name, step in steps.items()} for _ in range(repeats)]
    costs = {name: median([costs[name] for costs in rounds]) for name in steps}
    if "baseline" not in costs:
        return {name: str(cost) for name, cost in costs.items()}
    return {
        name: f"{cost} ({cost.seconds / costs['baseline'].seconds:.2f} ×)" for name, cost in costs.items()
    }
