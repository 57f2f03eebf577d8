"""Measure the wall-clock time of calls."""

import math
import time
from collections.abc import Callable, Mapping


def time_call(call: Callable[[], object], repeat_count: int = 3, loop_count: int = 1) -> float:
    """Return the minimum seconds per call, over `repeat_count` loops of `loop_count` calls."""
    return time_interleaved({"call": call}, repeat_count, loop_count)["call"]


def time_interleaved(
    calls: Mapping[str, Callable[[], object]], repeat_count: int, loop_count: int = 1
) -> dict[str, float]:
    """Time each call as `time_call` does, interleaved so that system load affects all equally."""
    min_times = dict.fromkeys(calls, math.inf)
    for _ in range(repeat_count):
        for name, call in calls.items():
            start_time = time.perf_counter()
            for _ in range(loop_count):
                call()
            min_times[name] = min(min_times[name], (time.perf_counter() - start_time) / loop_count)
    return min_times
