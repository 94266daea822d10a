"""How long an edit of the weights takes to move the asks of 50 busy daemons."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from bench.figures import Figures, spread
from rig.admin import Admin
from rig.daemon import Daemon
from rig.deployment import Job
from rig.driver import Driver
from rig.ipc import ask
from rig.java import Java, write_site
from rig.sim import Sim
from rig.wait import DEADLINE
from rig.zookeeper import HadoopStore, ZooKeeper

DAEMONS = 50
EDITS = 20
PAUSE_SECONDS = 0.5
# The weights, and so also each job's asks. Both sub-clusters are full, so the asks stay pending.
SPLITS = ({"sc1": 30, "sc2": 10}, {"sc1": 10, "sc2": 30})


def register_members(folder: Path, sim: Sim, zookeeper: ZooKeeper) -> None:
    java = Java(folder)
    java.write_hosts({})
    with closing(Driver(java, folder / "driver")) as driver:
        store = HadoopStore(driver, zookeeper)
        for member in sim.members:
            store.add_member(member.id, str(member.scheduler_address), str(member.client_address))


def configured_daemon(folder: Path, sim: Sim, zookeeper: ZooKeeper) -> Daemon:
    site = {
        **zookeeper.hadoop_settings(),
        "yarn.resourcemanager.cluster-id": sim.members[0].id,
        "yarn.nodemanager.local-dirs": sim.local_dirs[0],
    }
    write_site(folder / "hadoop" / "core-site.xml", {})
    write_site(folder / "hadoop" / "yarn-site.xml", site)
    return Daemon(folder).configure_from_hadoop(folder / "hadoop", rebalance_after="off")


def edit(admin: Admin, split: Mapping[str, int]) -> None:
    admin.set_policies({"*": {"policy": "locality-multicast", "weights": split, "alpha": 0}})


def heartbeat_until_split(sim: Sim, jobs: Sequence[Job], split: Mapping[str, int]) -> None:
    deadline = time.monotonic() + DEADLINE
    expected = {"sc0": 0} | {name: count * len(jobs) for name, count in split.items()}
    while (pending := sim.figure("pending")) != expected:
        if time.monotonic() > deadline:
            raise TimeoutError(f"the RMs have {pending}, and not {expected}")
        for job in jobs:
            job.allocate()


def time_edits(folder: Path, stack: ExitStack, daemon_count: int, edits: int) -> list[float]:
    zookeeper = stack.enter_context(ZooKeeper(folder / "zookeeper"))
    sim = stack.enter_context(Sim(folder / "sim"))
    register_members(folder, sim, zookeeper)
    for subcluster in SPLITS[0]:
        sim.command("fill", subcluster=subcluster)
    editor, *daemons = (
        stack.enter_context(configured_daemon(folder / f"node-{n}", sim, zookeeper))
        for n in range(1 + daemon_count)
    )
    admin = Admin.of(editor)
    edit(admin, SPLITS[0])
    jobs = [Job(sim, daemon, sim.submit()) for daemon in daemons]
    for job in jobs:
        stack.enter_context(closing(job.connection))
        job.allocate(asks=[ask(sum(SPLITS[0].values()))])
    heartbeat_until_split(sim, jobs, SPLITS[0])

    seconds = []
    for number in range(1, 1 + edits):
        split = SPLITS[number % len(SPLITS)]
        time.sleep(PAUSE_SECONDS)
        start = time.monotonic()
        edit(admin, split)
        heartbeat_until_split(sim, jobs, split)
        seconds.append(time.monotonic() - start)
    return seconds


def measure(folder: Path, quick: bool) -> Figures:
    daemons, edits = (2, 2) if quick else (DAEMONS, EDITS)
    with ExitStack() as stack:
        seconds = spread(time_edits(folder, stack, daemons, edits))
    return {"policy_edit_seconds": seconds["max"], "policy_edit": {"seconds": seconds}}
