"""Wall time and peak resident memory, of a call or of a command."""

import ctypes
import gc
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event
from typing import Any, NamedTuple

import psutil

MIB = 2**20
_POLL_SECONDS = 0.01


class Cost(NamedTuple):
    """`extra_mib` is the peak over what the process held before; for a command, that is all of it."""

    seconds: float
    extra_mib: float
    total_mib: float
    result: Any = None


def _watch(process: psutil.Process, stop: Event) -> int:
    peak = 0
    with suppress(psutil.NoSuchProcess):
        while True:
            last = stop.wait(_POLL_SECONDS)
            peak = max(peak, process.memory_info().rss)
            if last:
                break
    return peak


def _timed(call: Callable[[], Any], process: psutil.Process, before: int) -> Cost:
    stop = Event()
    with ThreadPoolExecutor(1) as pool:
        peak, start = pool.submit(_watch, process, stop), time.perf_counter()
        try:
            result = call()
            seconds = time.perf_counter() - start
        finally:
            stop.set()
    return Cost(seconds, max(peak.result() - before, 0) / MIB, peak.result() / MIB, result)


def measure(call: Callable[[], Any], repeats: int = 1) -> Cost:
    """The median cost of a call in this process."""
    gc.collect()
    if sys.platform == "linux":  # freed memory that the allocator keeps would hide the call's own
        ctypes.CDLL(None).malloc_trim(0)
    process = psutil.Process()
    before = process.memory_info().rss
    costs = sorted((_timed(call, process, before) for _ in range(repeats)), key=lambda cost: cost.seconds)
    return costs[repeats // 2]


def measure_command(*args: object) -> Cost:
    """The cost of `viewmend ARGS` in a new process, its start and imports included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "viewmend", *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        cost = _timed(child.wait, psutil.Process(child.pid), 0)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return cost._replace(seconds=time.perf_counter() - start)
