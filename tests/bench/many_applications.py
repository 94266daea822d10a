"""The daemon's memory before and after many short applications."""

import time
from pathlib import Path

from bench.figures import Figures, rounded
from bench.idle_memory import when_idle
from rig.daemon import Daemon
from rig.journal import Journal
from rig.sim import Sim

SETTLE_SECONDS = 4  # the daemon gives memory back once it has been quiet for two
WARM_UP = 20
APPLICATIONS = 10_000


def memory_after(sim: Sim, daemon: Daemon, count: int) -> dict[str, float]:
    sim.jobs(daemon.ipc, count=count, at_once=20, containers=3)
    Journal(daemon.state_dir).wait_empty()
    time.sleep(SETTLE_SECONDS)
    return when_idle(daemon)


def measure(folder: Path, quick: bool) -> Figures:
    with Sim(folder / "sim") as sim:
        daemon = Daemon(folder).configure(sim.members, sim.local_dirs, machines=sim.machines)
        with daemon:
            before = memory_after(sim, daemon, WARM_UP)
            after = memory_after(sim, daemon, WARM_UP if quick else APPLICATIONS)
    return {
        "retained_mib": rounded(after["resident_mib"] - before["resident_mib"]),
        "many_applications": {"before": before, "after": after},
    }
