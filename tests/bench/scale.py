"""The load of 250,000 nodes, worked out from the rates that rm_calls measures.

docs/performance.md states these assumptions, so a change here needs one there.
"""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from bench.figures import Figures
from bench.rm_calls import PAUSES

SUBCLUSTERS = 50
JOBS = 25_000
JOB_SECONDS = 300
MIXED = {"asks": 0.3, "containers": 0.5, "nothing": 0.2}


@dataclass(frozen=True)
class Mix:
    states: Mapping[str, float]  # the part of the time that a job is in each, at one RM
    secondaries: int = 19  # of a job


MIXES = {
    "Every job is busy everywhere": Mix({"asks": 1}),
    "Mixed: 30% busy, 50% containers only, 20% nothing": Mix(MIXED),
    "Every job only holds containers": Mix({"containers": 1}),
    "Mixed, and each job uses 4 sub-clusters": Mix(MIXED, 3),
}


def calls_per_second(states: Figures, side: str, mix: Mix) -> float:
    """At one RM."""

    def of_job(state: str, pause: int) -> float:
        measured = states[f"{side}-{state}-{pause}"]
        return sum(
            rms
            * float(measured["per_second"][role] + measured["start_and_end"][role] / JOB_SECONDS)
            for role, rms in (("home", 1), ("secondary", mix.secondaries))
        )

    each = sum(
        part * statistics.mean(of_job(state, pause) for pause in PAUSES)
        for state, part in mix.states.items()
    )
    return each * JOBS / SUBCLUSTERS
