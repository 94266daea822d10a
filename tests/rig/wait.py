"""Waiting for conditions. Deadlines are generous: they end a hang, and measure nothing."""

import select
import time
from collections.abc import Callable
from typing import IO, Any, TypeVar

T = TypeVar("T")

DEADLINE = 60.0
_FIRST_PAUSE = 0.01
_LONGEST_PAUSE = 0.1


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = DEADLINE) -> T:
    """Calls `probe` until its result is true, and returns that result."""
    deadline = time.monotonic() + timeout
    pause = _FIRST_PAUSE
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)
    return result


def wait_for_value(probe: Callable[[], T], expected: T, timeout: float = DEADLINE) -> None:
    """Calls `probe` until it returns `expected`. A failure shows what it returns instead."""
    try:
        wait_until(lambda: probe() == expected, repr(expected), timeout)
    except TimeoutError as error:
        raise AssertionError(f"{error}, but have {probe()!r}") from None


def is_readable(file: IO[Any], timeout: float) -> bool:
    """Unlike select, it takes descriptors above 1,023."""
    poll = select.poll()
    poll.register(file, select.POLLIN)
    return bool(poll.poll(timeout * 1000))
