"""The calls that each proxy makes to each RM: over a job's life, and in each state of a job."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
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
    warm_up,
)
from bench.tasks import Tasks
from rig.daemon import Daemon, Machine
from rig.ipc import Am, Message
from rig.sim import Sim, SimApplication, default_machines
from rig.wait import DEADLINE, wait_until

SUBCLUSTERS = 4
CONTAINERS = 40
HEARTBEATS = 30  # a short job, so that the calls to start and end it weigh much
TAIL_HEARTBEATS = 11  # for what a proxy still sends once the job has ended
IDLE_HEARTBEATS = 5
LARGE_SUBCLUSTER = 2500
ONE_IN_EACH_SUBCLUSTER = "amrmproxy:spread=subcluster"

# What a job has at every RM while a rate is measured, and its AM's heartbeats in seconds.
STATES = ("asks", "containers", "nothing")
PAUSES = (1, 3)
SETTLING_SECONDS = 24  # until the daemon's pauses have grown to their longest
RATE_SECONDS = 60
SIDES = ("ours", "hadoop")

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
    with simulated(folder, machines) as sim, case.front(folder, sim) as endpoint:
        application = sim.submit(tags=case.tags)
        submitted = calls_so_far(sim)
        with running_am(endpoint, application) as am:
            am.allocate(asks=local_asks(machines))
            beat(am, HEARTBEATS - 1, seconds)
        if len(am.granted) < case.grants:
            raise RuntimeError(f"{folder.name} got only {len(am.granted)} containers")
        time.sleep(TAIL_HEARTBEATS * seconds)
        ended = calls_so_far(sim)
        time.sleep(IDLE_HEARTBEATS * seconds)
        return {
            "life": rates(submitted, ended, 1),
            "idle_per_second": rates(ended, calls_so_far(sim), IDLE_HEARTBEATS * seconds),
        }


def by_role(before: Calls, after: Calls) -> dict[str, float]:
    """The calls of all kinds at home, and their mean at the secondaries."""
    home, *others = ((after[name] - before[name]).total() for name in after)
    return {"home": home, "secondary": statistics.mean(others)}


def run_state(folder: Path, side: str, state: str, pause: float, scale: float) -> Figures:
    """A job's calls are a rate for as long as it runs, and a rest that is its start and end."""
    machines = default_machines(SUBCLUSTERS)
    with simulated(folder, machines) as sim, PROXIES[side](folder, sim) as endpoint:
        # A cold JVM starts its unmanaged AMs so slowly that the job may never use them.
        if side == "hadoop":
            warm_up(sim, endpoint)
        application = sim.submit()
        for member in sim.members if state == "asks" else ():
            sim.command("fill", subcluster=member.id)
        submitted = calls_so_far(sim)
        with running_am(endpoint, application) as am:
            start = time.monotonic()
            tasks = Tasks(sim, am, pause * scale)
            tasks.want(stock_ask(CONTAINERS))
            if state != "asks":
                tasks.obtain(DEADLINE)
            if state == "nothing":
                tasks.release_all()
            tasks.beat_for(SETTLING_SECONDS * scale)
            settled_at, settled = time.monotonic(), calls_so_far(sim)
            tasks.beat_for(RATE_SECONDS * scale)
            end, steady = time.monotonic(), by_role(settled, calls_so_far(sim))
            check_state(sim, application, state)
        wait_until(lambda: not any(sim.figure("applications").values()), "the job to end")
        life = by_role(submitted, calls_so_far(sim))
    per_second = {role: calls / (end - settled_at) for role, calls in steady.items()}
    return {
        "per_second": {role: rounded(rate) for role, rate in per_second.items()},
        "start_and_end": {r: round(life[r] - per_second[r] * (end - start), 1) for r in life},
    }


def check_state(sim: Sim, application: SimApplication, state: str) -> None:
    seen = sim.show(application.id)
    found = [
        "asks" if at_rm["pending"] else "containers" if at_rm["containers"] else "nothing"
        for at_rm in seen.values()
    ]
    if found != [state] * SUBCLUSTERS:
        raise RuntimeError(f"the RMs should all have {state}, and have {found}")


def worst_ratio(job: Figures, stock: Figures) -> float:
    """At the RM where the job makes the most calls, compared with the stock proxy."""
    totals = ((job["life"][name], calls) for name, calls in stock["life"].items())
    return rounded(max(sum(mine.values()) / sum(theirs.values()) for mine, theirs in totals))


def measure(folder: Path, quick: bool) -> Figures:
    cases = {side: Case(PROXIES[side]) for side in SIDES} | LISTING_CASES
    scale = 0.2 if quick else 1
    runs = {name: partial(run_job, folder / name, case, scale) for name, case in cases.items()}
    for side, state, pause in product(SIDES, STATES, PAUSES):
        name = f"{side}-{state}-{pause}"
        runs[name] = partial(run_state, folder / name, side, state, pause, scale)
    results = side_by_side(runs)
    jobs = {name: results.pop(name) for name in cases}
    for job in jobs.values():
        job["ratio"] = worst_ratio(job, jobs["hadoop"])
    ratio = max(job["ratio"] for name, job in jobs.items() if name != "hadoop")
    return {"rm_calls_ratio": ratio, "rm_calls": {**jobs, "states": results}}
