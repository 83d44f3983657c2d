"""A fitted part that is worked out when it is first needed."""

from collections.abc import Callable
from typing import Any

from viewmend.data.threads import one_blas_thread
from viewmend.prepare.torch_state import default_settings


class Deferred[T]:
    """The result of `work`, which is then dropped with all that it holds. A pickle has only the result."""

    def __init__(self, work: Callable[[], T] | None, result: Any = None) -> None:
        self._work, self._result = work, result

    def result(self) -> T:
        if (work := self._work) is not None:
            with one_blas_thread(), default_settings():
                self._result, self._work = work(), None
        return self._result

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred, (None, self.result())
