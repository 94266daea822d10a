"""What measures share: reading a process's costs, and summing up rounds."""

import os
import re
import statistics
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

Figures = dict[str, Any]


def rounded(value: float) -> float:
    """To four significant digits."""
    return float(f"{value:.4g}")


def spread(rounds: Iterable[float]) -> dict[str, float]:
    values = list(rounds)
    summary = {"median": statistics.median(values), "min": min(values), "max": max(values)}
    return {name: rounded(value) for name, value in summary.items()}


def memory_mib(pid: int | None, field: str) -> float:
    """A size from the process's status file, such as VmRSS or RssAnon."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def cpu_seconds(pid: int | None) -> float:
    """User and system time of all the process's threads, ended ones too, to the nanosecond."""
    assert pid is not None
    # Python lacks clock_getcpuclockid(), and this is the clock that it gives on Linux.
    return time.clock_gettime(~pid << 3 | 2)


def written_bytes(pid: int | None) -> int:
    """What the process has handed to the kernel, for files and for sockets."""
    return int(re.findall(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[0])


def compiler_seconds(pid: int) -> float:
    """The part of a JVM's CPU time that went into compiling. It is 0 for other processes."""
    ticks = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # it has ended meanwhile
            name, _, fields = (thread / "stat").read_text().rpartition(")")
            if "CompilerThre" in name:
                ticks += sum(map(int, fields.split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def ratio(over: dict[str, float], under: dict[str, float]) -> float:
    """Of the medians of two spreads."""
    return rounded(over["median"] / under["median"])
