"""The calls that each proxy makes to each RM: over a job's life, in a heartbeat, and when idle."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.figures import Figures, rounded
from bench.fronts import (
    PROXIES,
    Endpoint,
    Front,
    ours,
    plain_server,
    running_am,
    side_by_side,
    simulated,
    stock_ask,
)
from rig.daemon import Daemon, Machine
from rig.ipc import Am, Message
from rig.sim import Sim

SUBCLUSTERS = 4
CONTAINERS = 40
HEARTBEATS = 30  # a short job, so that the calls to start and end it weigh much
TAIL_HEARTBEATS = 11  # for what a proxy still sends once the job has ended
IDLE_HEARTBEATS = 5
LARGE_SUBCLUSTER = 2500
ONE_IN_EACH_SUBCLUSTER = "amrmproxy:spread=subcluster"

Calls = dict[str, Counter[str]]


@dataclass(frozen=True)
class Case:
    front: Front
    nodes: int = 3  # in each sub-cluster
    tags: str = "plain"
    grants: int = CONTAINERS


@contextmanager
def ours_without_machine_list(folder: Path, sim: Sim) -> Iterator[Endpoint]:
    with Daemon(folder).configure(sim.members, sim.local_dirs) as daemon:
        yield plain_server(daemon.ipc)


# Only our daemon lists nodes. Under the rule, most of the job's asks wait for its whole life.
LISTING_CASES = {
    "no_machine_list": Case(ours_without_machine_list),
    "placement_small": Case(ours, tags=ONE_IN_EACH_SUBCLUSTER, grants=SUBCLUSTERS),
    "placement_large": Case(ours, LARGE_SUBCLUSTER, ONE_IN_EACH_SUBCLUSTER, SUBCLUSTERS),
}


def calls_so_far(sim: Sim) -> Calls:
    return {name: +Counter(counts) for name, counts in sim.figure("calls").items()}


def rates(before: Calls, after: Calls, units: float) -> dict[str, dict[str, float]]:
    return {
        name: {method: rounded(n / units) for method, n in (after[name] - before[name]).items()}
        for name in after
    }


def local_asks(machines: Sequence[Machine]) -> list[Message]:
    """The job's containers, with an equal part preferring one host of each sub-cluster."""
    spots = {machine.subcluster: machine for machine in machines}.values()
    part = stock_ask(CONTAINERS // len(spots))
    names = (name for spot in spots for name in (spot.host, spot.rack))
    return [*(part | {"name": name} for name in names), stock_ask(CONTAINERS)]


def beat(am: Am, count: int, seconds: float) -> None:
    for _ in range(count):
        time.sleep(seconds)
        am.allocate()


def run_job(folder: Path, case: Case, seconds: float) -> Figures:
    machines = [
        Machine(f"sc{s}-{n}", f"sc{s}", f"/sc{s}-rack")
        for s in range(SUBCLUSTERS)
        for n in range(case.nodes)
    ]
    half = HEARTBEATS // 2
    with simulated(folder, machines) as sim, case.front(folder, sim) as endpoint:
        application = sim.submit(tags=case.tags)
        submitted = calls_so_far(sim)
        with running_am(endpoint, application) as am:
            am.allocate(asks=local_asks(machines))
            beat(am, half - 1, seconds)
            settled = calls_so_far(sim)
            beat(am, half, seconds)
            time.sleep(seconds / 2)
            worked = calls_so_far(sim)
        if len(am.granted) < case.grants:
            raise RuntimeError(f"{folder.name} got only {len(am.granted)} containers")
        time.sleep(TAIL_HEARTBEATS * seconds)
        ended = calls_so_far(sim)
        time.sleep(IDLE_HEARTBEATS * seconds)
        return {
            "life": rates(submitted, ended, 1),
            "per_heartbeat": rates(settled, worked, half),
            "idle_per_second": rates(ended, calls_so_far(sim), IDLE_HEARTBEATS * seconds),
        }


def worst_ratio(job: Figures, stock: Figures) -> float:
    """At the RM where the job makes the most calls, compared with the stock proxy."""
    totals = ((job["life"][name], calls) for name, calls in stock["life"].items())
    return rounded(max(sum(mine.values()) / sum(theirs.values()) for mine, theirs in totals))


def measure(folder: Path, quick: bool) -> Figures:
    cases = {side: Case(PROXIES[side]) for side in ("ours", "hadoop")} | LISTING_CASES
    seconds = 0.2 if quick else 1
    jobs = side_by_side(
        {name: partial(run_job, folder / name, case, seconds) for name, case in cases.items()}
    )
    for job in jobs.values():
        job["ratio"] = worst_ratio(job, jobs["hadoop"])
    ratio = max(job["ratio"] for name, job in jobs.items() if name != "hadoop")
    return {"rm_calls_ratio": ratio, "rm_calls": jobs}
