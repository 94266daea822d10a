"""What one node's proxy asks of a real ZooKeeper, by the server's own counts."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from bench.figures import Figures
from bench.fronts import (
    Endpoint,
    hadoop,
    plain_server,
    running_am,
    side_by_side,
    simulated,
    stock_ask,
)
from bench.policy_edit import configured_daemon
from rig.driver import Driver
from rig.ipc import Am
from rig.java import Java
from rig.sim import Sim, default_machines
from rig.wait import wait_for_value, wait_until
from rig.zookeeper import HadoopPolicy, HadoopStore, ZooKeeper

SUBCLUSTERS = 20
CONTAINERS = 400  # enough for a random split to reach every sub-cluster
WINDOW_SECONDS = 10  # a whole number of either client's intervals between pings
SETTLE_SECONDS = 2  # our daemon keeps an unused session for one
END_SECONDS = 5  # and an application that has finished for three

# The server counts a ping as a read. Opening or closing a session is a write, as is one that fails.
COUNTERS = {"reads": "cnt_readlatency", "writes": "cnt_updatelatency"}
GAUGES = {"sessions": "global_sessions", "watches": "watch_count"}

StoreFront = Callable[[Path, Sim, ZooKeeper], AbstractContextManager[Endpoint]]


@contextmanager
def ours(folder: Path, sim: Sim, zookeeper: ZooKeeper) -> Iterator[Endpoint]:
    with configured_daemon(folder, sim, zookeeper) as daemon:
        yield plain_server(daemon.ipc)


FRONTS: dict[str, StoreFront] = {"ours": ours, "hadoop": hadoop}


class Meter:
    """Keeps each phase's requests, and what the server held at its end."""

    def __init__(self, zookeeper: ZooKeeper) -> None:
        self.phases: Figures = {}
        self._zookeeper = zookeeper
        self._last = self._read(COUNTERS)

    def end_phase(self, name: str) -> None:
        counts = self._read(COUNTERS)
        made = {kind: count - self._last[kind] for kind, count in counts.items()}
        self.phases[name] = made | self._read(GAUGES)
        self._last = counts

    def _read(self, figures: dict[str, str]) -> dict[str, int]:
        return {name: self._zookeeper.figure(figure) for name, figure in figures.items()}


def fill_store(folder: Path, sim: Sim, zookeeper: ZooKeeper, application: str) -> None:
    """Writes what the RMs, an operator and the Router would, and leaves no session behind."""
    java = Java(folder)
    java.write_hosts({})
    weights = {member.id: 1 / SUBCLUSTERS for member in sim.members}
    with closing(Driver(java, folder / "driver")) as driver:
        store = HadoopStore(driver, zookeeper)
        for member in sim.members:
            store.add_member(member.id, str(member.scheduler_address), str(member.client_address))
        store.set_policy("*", HadoopPolicy(weights, weights))
        store.add_application(application, sim.members[0].id, "stdout")
    wait_for_value(lambda: zookeeper.figure(GAUGES["sessions"]), 0)


def heartbeat_for(am: Am, seconds: int) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        am.allocate()
        time.sleep(min(left, 1))


def spread_everywhere(sim: Sim, am: Am) -> None:
    am.allocate(asks=[stock_ask(CONTAINERS)])
    wait_until(lambda: am.allocate() and len(am.granted) >= CONTAINERS, "the grants")
    if not all(sim.figure("containers").values()):
        raise RuntimeError("the job has not reached every sub-cluster")


def run_node(folder: Path, front: StoreFront, window: int) -> Figures:
    with ExitStack() as stack:
        zookeeper = stack.enter_context(ZooKeeper(folder / "zookeeper"))
        sim = stack.enter_context(simulated(folder, default_machines(SUBCLUSTERS)))
        application = sim.submit()
        fill_store(folder, sim, zookeeper, application.id)

        meter = Meter(zookeeper)
        endpoint = stack.enter_context(front(folder, sim, zookeeper))
        time.sleep(SETTLE_SECONDS)
        meter.end_phase("start")
        time.sleep(window)
        meter.end_phase("idle")
        with running_am(endpoint, application) as am:
            spread_everywhere(sim, am)
            heartbeat_for(am, SETTLE_SECONDS)
            meter.end_phase("job_start")
            heartbeat_for(am, window)
            meter.end_phase("running")
        time.sleep(END_SECONDS)
        meter.end_phase("job_end")
        return meter.phases


def measure(folder: Path, quick: bool) -> Figures:
    window = 1 if quick else WINDOW_SECONDS
    nodes = side_by_side(
        {side: partial(run_node, folder / side, front, window) for side, front in FRONTS.items()}
    )
    return {"zookeeper_load": {"window_seconds": window, **nodes}}
