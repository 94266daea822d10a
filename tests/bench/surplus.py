"""The containers that a job gets beyond its last count, as it grows and shrinks its asks."""

import random
import time
from collections import deque
from functools import partial
from pathlib import Path

from bench.figures import Figures
from bench.fronts import PROXIES, Front, direct, running_am, side_by_side, simulated, stock_ask
from rig.ipc import Am, Message

NODE_MB = 8 * 1024  # so that the largest asks wait for room
COUNTS = (0, 1, 2, 5, 20, 50, 100)
HEARTBEATS = 150
HEARTBEAT_SECONDS = 0.05
CHANGE_CHANCE = 0.3
TASK_HEARTBEATS = 4
SEED = 7


def count_grants(am: Am, heartbeats: int) -> dict[str, int]:
    """The AM restates its count after each grant, and gives surplus back at its next call."""
    script = random.Random(SEED)
    wanted = told = surplus = 0
    running: deque[list[Message]] = deque([] for _ in range(TASK_HEARTBEATS))
    start = time.monotonic()
    for _ in range(heartbeats):
        if script.random() < CHANGE_CHANCE:
            wanted = script.choice(COUNTS)
        asks = [stock_ask(wanted)] if wanted != told else []
        reply = am.allocate(asks=asks, releases=running.popleft())
        told = wanted
        granted = [container["id"] for container in reply["granted"]]
        used, spare = granted[:wanted], granted[wanted:]
        wanted -= len(used)
        surplus += len(spare)
        running.append(used)
        running[0] += spare
        time.sleep(HEARTBEAT_SECONDS)
    if len(am.granted) == surplus:
        raise RuntimeError("the job got no container that it wanted")
    return {
        "delivered": len(am.granted),
        "surplus": surplus,
        "seconds": round(time.monotonic() - start),
    }


def run_job(folder: Path, front: Front, heartbeats: int) -> dict[str, int]:
    with (
        simulated(folder, node_mb=NODE_MB) as sim,
        front(folder, sim) as endpoint,
        running_am(endpoint, sim.submit()) as am,
    ):
        return count_grants(am, heartbeats)


def measure(folder: Path, quick: bool) -> Figures:
    heartbeats = HEARTBEATS // 5 if quick else HEARTBEATS
    fronts = PROXIES | {"direct": direct}
    jobs = side_by_side(
        {side: partial(run_job, folder / side, front, heartbeats) for side, front in fronts.items()}
    )
    return {
        "surplus": jobs["ours"]["surplus"],
        **{f"{side}_surplus": jobs[side]["surplus"] for side in PROXIES if side != "ours"},
        "surplus_jobs": jobs,
    }
