"""Share the cores among independent pieces of work, which gains more than splitting each small product."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import chain, islice

import torch
from threadpoolctl import ThreadpoolController

_MOST = 8  # more threads would wait for Python's lock, and each holds a piece of work in memory
_pools = cache(ThreadpoolController)
_lock = threading.Lock()
_restores: list[Callable[[], None]] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy's idle threads would spin on the cores. The last to leave restores what the first found."""
    with _lock:
        _restores.append(_pools().select(user_api="blas").limit(limits=1).restore_original_limits)
    try:
        yield
    finally:
        with _lock:
            _restores.pop()()


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, on as many threads as PyTorch may use. Items are drawn by the caller's thread, as needed."""
    items = iter(items)
    first, count = list(islice(items, 2)), min(torch.get_num_threads(), _MOST)
    if min(len(first), count) < 2:
        yield from map(work, chain(first, items))
        return
    running: deque[Future[R]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(count, initializer=_work_alone) as pool:
        for item in chain(first, items):
            running.append(pool.submit(copy_context().run, work, item))
            if len(running) > count:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _work_alone() -> None:
    """OpenMP's limit holds for the calling thread only. PyTorch sets it once, when first asked for it."""
    torch.get_num_threads()
    _pools().select(user_api="openmp").limit(limits=1)
