"""The headline figures with their targets, and the table of a run."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bench.figures import Figures


@dataclass(frozen=True)
class Target:
    key: str
    meaning: str
    side: Literal["at least", "at most"]
    bound: float

    def is_met(self, figure: float) -> bool:
        return figure >= self.bound if self.side == "at least" else figure <= self.bound


TARGETS = (
    Target("latency_ratio", "Hadoop's p99 `allocate` time over ours", "at least", 3),
    Target("cpu_ratio", "Hadoop's CPU time for an `allocate` over ours", "at least", 10),
    Target("one_am_cpu_us", "CPU µs for an `allocate` of one AM, every 3 s", "at most", 1000),
    Target("one_am_written_kb", "kB written for that `allocate`", "at most", 8),
    Target("memory_ratio", "Hadoop's memory for an application over ours", "at least", 20),
    Target("split_ratio", "Hadoop's time to split an ask over ours", "at least", 5),
    Target("relay_ratio", "The latency that we add over what HAProxy adds", "at most", 2),
    Target("skew_ratio", "A job's wait with one sub-cluster full, over pooled", "at most", 1.25),
    Target("surplus", "Containers delivered beyond those asked for", "at most", 0),
    Target("rm_calls_ratio", "Our calls to an RM over Hadoop's", "at most", 1.25),
    Target("growth_ratio", "A row's cost at ten times the size, over the base", "at most", 3),
    Target("one_row_ratio", "Changing one of 100,000 rows, over one of 1,000", "at most", 1.25),
    Target("stall_ms", "Longest `allocate` beside the largest calls", "at most", 50),
    Target("worst_stall_ms", "A neighbour's longest wait beside the worst inputs", "at most", 100),
    Target("machine_list_ms", "Time to load 100,000 hosts", "at most", 200),
    Target("machine_list_mib", "Peak MiB more with 100,000 hosts", "at most", 16),
    Target("idle_rss_mib", "Resident MiB, idle after one job", "at most", 16),
    Target("retained_mib", "MiB more after 10,000 applications", "at most", 1),
    Target("policy_edit_seconds", "The slowest edit to move 50 daemons' asks", "at most", 1),
)


def describe_machine() -> Figures:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
    }


def markdown(rows: list[tuple[str, ...]]) -> str:
    """A table that reads well as plain text too. The first row is its heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], tuple("-" * width for width in widths), *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def table(figures: Figures) -> str:
    rows: list[tuple[str, ...]] = [("Key", "Measure", "Figure", "Target", "Met")]
    for target in TARGETS:
        if (figure := figures.get(target.key)) is not None:
            goal = f"{target.side} {target.bound:g}"
            verdict = "yes" if target.is_met(figure) else "**no**"
            rows.append((f"`{target.key}`", target.meaning, f"{figure:.3g}", goal, verdict))
    return markdown(rows)
