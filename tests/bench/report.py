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
    rivals: tuple[str, ...] = ()  # the keys of Hadoop's figures, which ours may not exceed

    def is_met(self, figures: Figures) -> bool:
        figure: float = figures[self.key]
        # A wait is a whole number of heartbeats, and its fourth digit is chance.
        if any(round(figure, 2) > round(figures[rival], 2) for rival in self.rivals):
            return False
        return figure >= self.bound if self.side == "at least" else figure <= self.bound


TARGETS = (
    Target(
        "skew_ratio",
        "A job's wait with one sub-cluster full, over pooled",
        "at most",
        1.03,
        ("hadoop_skew_ratio", "hadoop_broadcast_skew_ratio"),
    ),
    Target("skew_short_ratio", "The same with tasks of 2 to 3 seconds", "at most", 1.15),
    Target("gpu_wait_ratio", "A job's wait for 16 GPUs, over pooled", "at most", 1.15),
    Target("fleet_calls_ratio", "Our calls to all RMs for 100 jobs, over Hadoop's", "at most", 0.3),
    Target("job_time_ratio", "Those jobs' run time, over that under Hadoop's", "at most", 1.03),
    Target("latency_ratio", "Hadoop's p99 `allocate` time over ours", "at least", 4),
    Target("cpu_ratio", "Hadoop's CPU time for an `allocate` over ours", "at least", 6),
    Target("node_cpu_ratio", "The same at a node's real load of two AMs", "at least", 10),
    Target("node_written_kb", "kB that we write for an `allocate` at that load", "at most", 8),
    Target("memory_ratio", "Hadoop's memory for an application over ours", "at least", 30),
    Target("split_ratio", "Hadoop's time to split an ask over ours", "at least", 9),
    Target("relay_ratio", "The latency that we add over what HAProxy adds", "at most", 2),
    Target("surplus", "Containers delivered beyond those asked for", "at most", 0),
    Target("rm_calls_ratio", "Our calls to an RM over Hadoop's", "at most", 1.25),
    Target("growth_ratio", "A row's cost at ten times the size, over the base", "at most", 1.5),
    Target("one_row_ratio", "Changing one of 100,000 rows, over one of 1,000", "at most", 1.25),
    Target("rm_cpu_ratio", "A secondary's CPU time for idle jobs, over Hadoop's", "at most", 0.3),
    Target("stall_ms", "Longest `allocate` beside the largest calls", "at most", 50),
    Target("worst_stall_ms", "A neighbour's longest wait beside the worst inputs", "at most", 100),
    Target("machine_list_ms", "Time to load 100,000 hosts", "at most", 200),
    Target("machine_list_mib", "Peak MiB more with 100,000 hosts", "at most", 16),
    Target("idle_rss_mib", "Resident MiB, idle after one job", "at most", 16),
    Target("retained_mib", "MiB more after 10,000 applications", "at most", 1),
    Target("policy_edit_seconds", "The slowest edit to move 50 daemons' asks", "at most", 1),
    Target("gang_makespan_ratio", "20 gangs' time, over a central scheduler's", "at most", 1.3),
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
            goal = f"{target.side} {target.bound:g}" + (", and Hadoop's" if target.rivals else "")
            verdict = "yes" if target.is_met(figures) else "**no**"
            rows.append((f"`{target.key}`", target.meaning, f"{figure:.3g}", goal, verdict))
    return markdown(rows)
