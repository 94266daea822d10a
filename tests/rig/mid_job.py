"""The first half of a job, which leaves the simulated RMs in the same state in every run."""

from collections.abc import Callable
from pathlib import Path

from rig.daemon import PATIENT, Daemon
from rig.ipc import Am, ask
from rig.sim import Sim
from rig.wait import wait_until

HOSTS = ("sc0-a", "sc1-a", "sc1-b", "sc2-a")
WAITING = 6
FIRST_QUEUES = {"*": {"policy": "locality-multicast"}}
EDITED_QUEUES = {"*": {"policy": "locality-multicast", "alpha": 0, "weights": {"sc1": 2, "sc2": 1}}}


def seeded_sim(folder: Path) -> Sim:
    return Sim(folder / "sim", settings={f"sc{i}": {"seed": i + 1} for i in range(3)})


def new_daemon(folder: Path, sim: Sim) -> Daemon:
    return Daemon(folder).configure(
        sim.members, sim.local_dirs, FIRST_QUEUES, sim.machines, **PATIENT
    )


def obtain_containers(am: Am) -> None:
    """Takes one container on each of HOSTS, in their order."""

    def holds(count: int) -> Callable[[], object]:
        return lambda: am.allocate() and len(am.granted) == count

    am.register()
    for number, host in enumerate(HOSTS, 1):
        row, rack = ask(1, priority=number), f"/{host.replace('-', '-rack-')}"
        strict = [row | {"name": name, "relax_locality": False} for name in (rack, "*")]
        am.allocate(asks=[row | {"name": host}, *strict])
        wait_until(holds(number), f"a container on {host}")


def leave_asks_waiting(sim: Sim, am: Am) -> None:
    for member in sim.members:
        sim.command("fill", subcluster=member.id)
    am.allocate(asks=[ask(WAITING, priority=10)])
