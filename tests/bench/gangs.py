"""How long 20 gangs on 20 nodes take to share too little room, over a scheduler that sees all."""

import math
import random
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.figures import Figures, spread
from bench.fronts import ours, running_am, side_by_side, simulated, stock_ask
from bench.tasks import sleep_until
from rig.daemon import Machine
from rig.ipc import Am, container_name
from rig.sim import Sim, SimApplication

SUBCLUSTERS = 4
HOSTS = 4  # in each of them
NODE_MB = 24 * 1024
CONTAINER_MB = 3 * 1024
ROOM = SUBCLUSTERS * HOSTS * (NODE_MB // CONTAINER_MB)
# It has the AMs and is otherwise full, so that they take none of the room.
AM_HOST = Machine("sc0-ams", "sc0", "/sc0")

SIZES = (4, 4, 4, 8, 8, 8, 8, 12, 12, 16, 16, 16, 24, 24, 32, 40, 40, 48, 72, 80)
ARRIVAL_SECONDS = (0, 2)
RUN_SECONDS = (10, 16)
HEARTBEAT = 1
SEEDS = (1, 2, 3, 4, 5)
TIME_LIMIT = 240
SAMPLE_PAUSE = 0.05


@dataclass(frozen=True)
class Gang:
    size: int
    arrival: float
    seconds: float  # that it runs, once its AM has it


def workload(seed: int, quick: bool) -> list[Gang]:
    """In the order of arrival."""
    draw = random.Random(seed).uniform
    sizes, lengths = (SIZES[-3:], (1, 2)) if quick else (SIZES, RUN_SECONDS)
    gangs = [Gang(size, draw(*ARRIVAL_SECONDS), draw(*lengths)) for size in sizes]
    return sorted(gangs, key=lambda gang: gang.arrival)


def first_come(gangs: list[Gang], backfills: bool) -> float:
    """When the last gang ends. A gang is placed the moment that it fits the pooled room, and runs
    from its AM's next heartbeat. With `backfills`, it may pass earlier gangs that do not fit."""
    waiting = list(gangs)
    ends: dict[Gang, float] = {}
    now = 0.0
    while waiting:
        now = min(t for t in (*(gang.arrival for gang in waiting), *ends.values()) if t > now)
        free = ROOM - sum(gang.size for gang, end in ends.items() if end > now)
        for gang in [gang for gang in waiting if gang.arrival <= now]:
            if gang.size <= free:
                beats = math.floor((now - gang.arrival) / HEARTBEAT) + 1
                ends[gang] = gang.arrival + beats * HEARTBEAT + gang.seconds
                free -= gang.size
                waiting.remove(gang)
            elif not backfills:
                break
    return max(ends.values())


def submit_all(sim: Sim, gangs: list[Gang]) -> list[SimApplication]:
    sim.command("fill")
    sim.command("free", host=AM_HOST.host)
    applications = [sim.submit(tags=f"amrmproxy:gang={gang.size}") for gang in gangs]
    sim.command("free")
    sim.command("fill", host=AM_HOST.host)
    return applications


def run_gang(sim: Sim, am: Am, gang: Gang, start: float) -> tuple[float, float]:
    """Returns when the AM got its gang, and when that ended."""
    row = stock_ask(gang.size)
    row["size"]["memory_mb"] = CONTAINER_MB
    sleep_until(start + gang.arrival)
    granted = am.allocate(asks=[row])["granted"]
    while not granted:
        if time.monotonic() > start + TIME_LIMIT:
            raise TimeoutError(f"{gang} has not come")
        time.sleep(HEARTBEAT)
        granted = am.allocate()["granted"]
    got_at = time.monotonic()
    asks = [row | {"count": 0}]
    for beat in range(1, math.ceil(gang.seconds / HEARTBEAT)):
        sleep_until(got_at + beat * HEARTBEAT)
        am.allocate(asks=asks)
        asks = []
    if not len(granted) == len(am.granted) == gang.size:
        raise RuntimeError(f"{gang} got {len(granted)} in one reply, and {len(am.granted)} in all")
    sleep_until(got_at + gang.seconds)
    for container in granted:
        sim.command("complete", container=container_name(container["id"]), exit_status=0)
    return got_at - start, time.monotonic() - start


def run_round(folder: Path, gangs: list[Gang]) -> Figures:
    machines = [
        Machine(f"sc{s}-{n}", f"sc{s}", f"/sc{s}") for s in range(SUBCLUSTERS) for n in range(HOSTS)
    ]
    with ExitStack() as stack:
        sim = stack.enter_context(simulated(folder, [AM_HOST, *machines], NODE_MB))
        nodes = [stack.enter_context(ours(folder / f"node-{n}", sim)) for n in range(len(gangs))]
        applications = submit_all(sim, gangs)
        ams = map(stack.enter_context, map(running_am, nodes, applications))
        pairs = list(zip(ams, gangs, strict=True))
        pool = stack.enter_context(ThreadPoolExecutor(len(gangs)))
        start = sampled_at = time.monotonic()
        jobs = [pool.submit(run_gang, sim, am, gang, start) for am, gang in pairs]
        granted_seconds = 0.0
        while wait(jobs, SAMPLE_PAUSE).not_done:
            granted = sum(sim.figure("containers").values()) - len(gangs)
            before, sampled_at = sampled_at, time.monotonic()
            granted_seconds += granted * (sampled_at - before)
        runs = [(gang.size, *job.result()) for gang, job in zip(gangs, jobs, strict=True)]
    first = gangs[0].arrival
    seconds = max(end for _, _, end in runs) - first
    idle_seconds = granted_seconds - sum(size * (end - got_at) for size, got_at, end in runs)
    baseline = first_come(gangs, backfills=True) - first
    strict = first_come(gangs, backfills=False) - first
    return {
        "seconds": seconds,
        "first_come_seconds": baseline,
        "strict_order_seconds": strict,
        "ratio": seconds / baseline,
        "strict_order_ratio": seconds / strict,
        "held_idle_share": idle_seconds / (ROOM * seconds),
    }


def measure(folder: Path, quick: bool) -> Figures:
    seeds = SEEDS[:1] if quick else SEEDS
    rounds = side_by_side(
        {seed: partial(run_round, folder / f"seed-{seed}", workload(seed, quick)) for seed in seeds}
    )
    summary = {name: spread(one[name] for one in rounds.values()) for name in rounds[seeds[0]]}
    return {
        "gang_makespan_ratio": summary["ratio"]["median"],
        "gang_held_idle_share": summary["held_idle_share"]["median"],
        "gangs": {"all": summary, "by_seed": rounds},
    }
