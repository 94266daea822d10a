"""The calls that a mix of jobs costs all RMs under each proxy, and how long those jobs run."""

import random
import statistics
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Barrier, Lock

from bench.figures import Figures, rounded
from bench.fronts import (
    Endpoint,
    Front,
    hadoop,
    ours,
    running_am,
    side_by_side,
    simulated,
    stock_ask,
    warm_up,
)
from bench.tasks import Tasks
from rig.daemon import Machine
from rig.ipc import Token
from rig.sim import Sim, SimApplication
from rig.wait import DEADLINE, wait_until

NODES = 10  # in each sub-cluster
NODE_MB = 64 * 1024  # so that no job waits for room
CONTAINERS = (20, 100)  # of a job, from and to
SECOND_STAGE_PART = 4
KINDS = ("batch", "steady")
# Thousands of Hadoop's threads need the large heap.
FRONTS: dict[str, Front] = {"ours": ours, "hadoop": partial(hadoop, tuned=True)}


@dataclass(frozen=True)
class Workload:
    """Times are in seconds. The spacings are between the starts of jobs of one kind."""

    subclusters: int = 20
    jobs_of_each_kind: int = 50
    heartbeat: float = 1
    shortest_task: float = 8
    longest_task: float = 12
    steady_time: float = 180
    steady_spacing: float = 2
    batch_spacing: float = 4


QUICK = Workload(4, 2, 0.2, 0.5, 1, 4, 0.2, 1)


@dataclass(frozen=True)
class Run:
    application: str
    seconds: float
    longest_call: float


def obtain_all(tasks: Tasks) -> None:
    tasks.obtain(2 * DEADLINE)
    if tasks.wanted:
        raise RuntimeError(f"a job still lacks {tasks.wanted} containers")


def run_batch(tasks: Tasks, workload: Workload, draws: random.Random) -> None:
    """Each stage begins when the AM has heard that the last task of the one before has ended."""
    count = draws.randint(*CONTAINERS)
    length = partial(draws.uniform, workload.shortest_task, workload.longest_task)
    for priority, size in enumerate((count, count // SECOND_STAGE_PART), 1):
        tasks.want(stock_ask(size, priority), length)
        obtain_all(tasks)
        deadline = time.monotonic() + 2 * DEADLINE
        while tasks.running:
            if time.monotonic() > deadline:
                raise RuntimeError(f"a job never heard of the end of {list(tasks.running)}")
            tasks.beat()


def run_steady(tasks: Tasks, workload: Workload, draws: random.Random) -> None:
    tasks.want(stock_ask(draws.randint(*CONTAINERS)))
    obtain_all(tasks)
    tasks.beat_for(workload.steady_time)


def run_job(sim: Sim, endpoint: Endpoint, workload: Workload, kind: str, number: int) -> Run:
    is_batch = kind == "batch"
    # No two start together: a start costs Hadoop's proxy more CPU time than many heartbeats.
    batch_start = number * workload.batch_spacing + workload.steady_spacing / 2
    time.sleep(batch_start if is_batch else number * workload.steady_spacing)
    application = sim.submit()
    admitted = endpoint(application)
    start = time.monotonic()
    with running_am(lambda _: admitted, application) as am:
        tasks = Tasks(sim, am, workload.heartbeat)
        (run_batch if is_batch else run_steady)(tasks, workload, random.Random(f"{kind}{number}"))
    return Run(application.id, time.monotonic() - start, tasks.longest_call)


def one_at_a_time(endpoint: Endpoint) -> Endpoint:
    lock = Lock()

    def admit(application: SimApplication) -> tuple[str, Token]:
        with lock:
            return endpoint(application)

    return admit


def all_calls(sim: Sim) -> Counter[str]:
    return sum(map(Counter, sim.figure("calls").values()), Counter[str]())


def sum_up(sim: Sim, runs: list[Run]) -> Figures:
    """Its calls are those that name one of these applications."""
    seen = [at_rm for run in runs for at_rm in sim.show(run.application).values()]
    return {
        "calls": sum(sum(at_rm["calls"].values()) for at_rm in seen),
        "seconds": rounded(statistics.mean(run.seconds for run in runs)),
        "longest_call_seconds": rounded(max(run.longest_call for run in runs)),
        "subclusters": rounded(len(seen) / len(runs)),
    }


def run_fleet(folder: Path, front: Front, workload: Workload, ready: Barrier) -> Figures:
    machines = [
        Machine(f"sc{s}-{n}", f"sc{s}", f"/sc{s}-rack")
        for s in range(workload.subclusters)
        for n in range(NODES)
    ]
    jobs = [(kind, n) for kind in KINDS for n in range(workload.jobs_of_each_kind)]
    with simulated(folder, machines, NODE_MB) as sim, front(folder, sim) as endpoint:
        warm_up(sim, endpoint)
        ready.wait()
        before = all_calls(sim)
        run = partial(run_job, sim, one_at_a_time(endpoint), workload)
        runs = side_by_side({job: partial(run, *job) for job in jobs})
        wait_until(lambda: not any(sim.figure("applications").values()), "the jobs to end")
        calls = all_calls(sim) - before
        return {
            "all": sum_up(sim, list(runs.values())) | {"calls": calls.total()},
            **{k: sum_up(sim, [runs[job] for job in jobs if job[0] == k]) for k in KINDS},
            "calls_by_method": dict(calls),
        }


def measure(folder: Path, quick: bool) -> Figures:
    workload = QUICK if quick else Workload()
    ready = Barrier(len(FRONTS), timeout=2 * DEADLINE)
    sides = side_by_side(
        {s: partial(run_fleet, folder / s, front, workload, ready) for s, front in FRONTS.items()}
    )
    ratios = {
        part: {
            name: rounded(sides["ours"][part][name] / sides["hadoop"][part][name])
            for name in ("calls", "seconds")
        }
        for part in ("all", *KINDS)
    }
    return {
        "fleet_calls_ratio": ratios["all"]["calls"],
        "job_time_ratio": ratios["all"]["seconds"],
        "fleet": {"workload": vars(workload), **sides, "ratio": ratios},
    }
