"""How long a job waits for its containers when one of three sub-clusters is full."""

import random
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Barrier
from typing import NamedTuple

from bench.figures import Figures, spread
from bench.fronts import PROXIES, direct, running_am, side_by_side, simulated, stock_ask, warm_up
from bench.tasks import Tasks
from rig.ipc import Am
from rig.sim import Sim, default_machines
from rig.wait import DEADLINE

NODE_MB = 16 * 1024
FREE_CONTAINERS = 95  # on six nodes
FULL = {"home_full": "sc0", "secondary_full": "sc2"}
POOLED = "pooled"  # one RM has all nine nodes, of which the same three are full
ROUNDS = 3


class Case(NamedTuple):
    side: str
    full: str
    seed: int


@dataclass(frozen=True)
class Workload:
    """Times are in seconds. Few waves of short tasks leave a proxy the least time to catch up."""

    waves: int = 2
    heartbeat: float = 1
    shortest_task: float = 8
    longest_task: float = 12
    time_limit: float = 45


QUICK = Workload(heartbeat=0.2, shortest_task=0.5, longest_task=1, time_limit=8)


def run_tasks(sim: Sim, am: Am, workload: Workload, seed: int) -> tuple[float, int]:
    """Returns how long the job asked, and how many containers it still lacked then."""
    lengths = partial(random.Random(seed).uniform, workload.shortest_task, workload.longest_task)
    tasks = Tasks(sim, am, workload.heartbeat)
    tasks.want(stock_ask(workload.waves * FREE_CONTAINERS), lengths)
    seconds = tasks.obtain(workload.time_limit)
    if len(am.granted) < FREE_CONTAINERS // 2:
        raise RuntimeError(f"the job got only {len(am.granted)} containers")
    return seconds, tasks.wanted


def run_job(folder: Path, case: Case, workload: Workload, ready: Barrier) -> tuple[float, int]:
    machines = default_machines()
    taken = [machine.host for machine in machines if machine.subcluster == case.full]
    if case.side == POOLED:
        machines = [replace(machine, subcluster="sc0") for machine in machines]
    front = direct if case.side == POOLED else PROXIES[case.side]
    with simulated(folder, machines, NODE_MB) as sim, front(folder, sim) as endpoint:
        warm_up(sim, endpoint)
        application = sim.submit()
        for machine in machines:
            if machine.host in taken:
                sim.command("fill", subcluster=machine.subcluster, host=machine.host)
        # The room is the same, whether the AM's own container lies on a full node or not.
        if sum(sim.figure("available_mb").values()) > FREE_CONTAINERS * 1024:
            spot = next(machine for machine in machines if machine.host not in taken)
            sim.command("fill", subcluster=spot.subcluster, host=spot.host, leave_mb=NODE_MB - 1024)
        with running_am(endpoint, application) as am:
            ready.wait()  # no JVM starts while a clock runs
            return run_tasks(sim, am, workload, case.seed)


def compare(folder: Path, key: str, workload: Workload, quick: bool) -> Figures:
    workload, seeds = (QUICK, range(1)) if quick else (workload, range(ROUNDS))
    cases = [Case(POOLED, "sc2", seed) for seed in seeds]
    # Each of Hadoop's rounds takes a JVM.
    cases += [
        Case(side, full, seed)
        for side in PROXIES
        for full in FULL.values()
        for seed in (seeds if side == "ours" else seeds[:1])
    ]
    ready = Barrier(len(cases), timeout=2 * DEADLINE)
    results = side_by_side(
        {c: partial(run_job, folder / "-".join(map(str, c)), c, workload, ready) for c in cases}
    )
    pooled = [seconds for case, (seconds, _) in results.items() if case.side == POOLED]

    def sum_up(side: str, full: str) -> Figures:
        rounds = {c.seed: result for c, result in results.items() if c[:2] == (side, full)}
        return {
            "seconds": spread(seconds for seconds, _ in rounds.values()),
            "ratio": spread(seconds / pooled[seed] for seed, (seconds, _) in rounds.items()),
            "lacking_at_time_limit": max(lacking for _, lacking in rounds.values()),
        }

    sides = {side: {name: sum_up(side, full) for name, full in FULL.items()} for side in PROXIES}
    worst = {side: max(case["ratio"]["median"] for case in sides[side].values()) for side in sides}
    return {
        f"{key}_ratio": worst.pop("ours"),
        **{f"{side}_{key}_ratio": ratio for side, ratio in worst.items()},
        key: {"workload": vars(workload), "pooled_seconds": spread(pooled), **sides},
    }


def measure(folder: Path, quick: bool) -> Figures:
    return compare(folder, "skew", Workload(), quick)
