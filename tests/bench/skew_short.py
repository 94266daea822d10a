"""The wait with one sub-cluster full, for tasks so short that each lost heartbeat shows."""

from pathlib import Path

from bench.figures import Figures
from bench.skew import Workload, compare

WORKLOAD = Workload(shortest_task=2, longest_task=3, time_limit=25)


def measure(folder: Path, quick: bool) -> Figures:
    return compare(folder, "skew_short", WORKLOAD, quick)
