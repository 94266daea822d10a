"""How long a job waits for GPUs that only the sub-cluster with the least free memory has free."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Barrier

from bench.figures import Figures, spread
from bench.fronts import PROXIES, direct, running_am, side_by_side, simulated, stock_ask, warm_up
from bench.tasks import Tasks
from rig.java import write_site
from rig.sim import GPU, default_machines
from rig.wait import DEADLINE

CONTAINERS = 16
NODE_GPUS = 8
WITH_FREE_GPUS = "sc2"
FREE_MB = 8 * 1024  # on each of its nodes; the others have 32 GiB
POOLED = "pooled"
ROUNDS = 3
ROUND_SPACING = 0.3  # so that no first call waits for a core behind the others
TIME_LIMIT_HEARTBEATS = 20


def run_job(folder: Path, side: str, heartbeat: float, ready: Barrier) -> tuple[float, int]:
    """Returns how long the job asked, and how many containers it still lacked then."""
    machines = default_machines()
    free = [machine.host for machine in machines if machine.subcluster == WITH_FREE_GPUS]
    if side == POOLED:
        machines = [replace(machine, subcluster="sc0") for machine in machines]
    front = direct if side == POOLED else PROXIES[side]
    # Hadoop's proxy would drop a resource that it does not know.
    write_site(folder / "resource-types.xml", {"yarn.resource-types": GPU})
    with simulated(folder, machines, gpus=NODE_GPUS) as sim, front(folder, sim) as endpoint:
        warm_up(sim, endpoint)
        application = sim.submit()
        for machine in machines:
            taken = {"leave_mb": FREE_MB} if machine.host in free else {"resource": GPU}
            sim.command("fill", subcluster=machine.subcluster, host=machine.host, **taken)
        row = stock_ask(CONTAINERS)
        row["size"]["amounts"] = [{"name": GPU, "value": 1, "units": ""}]
        with running_am(endpoint, application) as am:
            time.sleep(ready.wait() * ROUND_SPACING)
            tasks = Tasks(sim, am, heartbeat)
            tasks.want(row)
            seconds = tasks.obtain(TIME_LIMIT_HEARTBEATS * heartbeat)
    hosts = {container["node"]["host"] for container in am.granted}
    if not hosts or not hosts <= set(free):
        raise RuntimeError(f"{folder.name} got containers on {hosts}, and GPUs are free on {free}")
    return seconds, tasks.wanted


def measure(folder: Path, quick: bool) -> Figures:
    heartbeat, rounds = (0.2, 1) if quick else (1, ROUNDS)
    # Each of Hadoop's rounds takes a JVM.
    counts = dict.fromkeys(PROXIES, 1) | {"ours": rounds, POOLED: rounds}
    cases = [(side, n) for side, count in counts.items() for n in range(count)]
    ready = Barrier(len(cases), timeout=2 * DEADLINE)
    results = side_by_side(
        {(s, n): partial(run_job, folder / f"{s}-{n}", s, heartbeat, ready) for s, n in cases}
    )
    by_side = {side: [results[side, n] for n in range(count)] for side, count in counts.items()}
    pooled = spread(seconds for seconds, _ in by_side.pop(POOLED))
    sides: Figures = {
        side: {
            "seconds": spread(seconds for seconds, _ in jobs),
            "ratio": spread(seconds / pooled["median"] for seconds, _ in jobs),
            "lacking_at_time_limit": max(lacking for _, lacking in jobs),
        }
        for side, jobs in by_side.items()
    }
    ratios = {side: figures["ratio"]["median"] for side, figures in sides.items()}
    return {
        "gpu_wait_ratio": ratios.pop("ours"),
        **{f"{side}_gpu_wait_ratio": ratio for side, ratio in ratios.items()},
        "gpu_wait": {"pooled_seconds": pooled, **sides},
    }
