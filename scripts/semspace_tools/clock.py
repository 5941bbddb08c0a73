"""Times the parts of a peer's work that count, and stops it at a limit."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

Report = dict[str, Any]
DAY = 86_400


class Overdue(BaseException):
    """Not an `Exception`, which gensim catches and ignores for each document."""


def _stop(*_: object) -> NoReturn:
    raise Overdue


@dataclass
class Clock:
    limit: float
    seconds: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        start = time.perf_counter()
        signal.signal(signal.SIGALRM, _stop)
        signal.setitimer(signal.ITIMER_REAL, min(max(self.limit - self.seconds, 1e-3), DAY))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self.seconds += time.perf_counter() - start
