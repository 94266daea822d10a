"""The daemon's memory before and after many short applications. Fails if it has grown.

scripts/setup test && PYTHONPATH=tests build/venv/bin/python tests/bench/many_applications.py
"""

import sys
import tempfile
import time
from pathlib import Path

from bench.idle_memory import report
from rig.daemon import Daemon
from rig.journal import Journal
from rig.sim import Sim
from rig.wait import wait_until

SETTLE_SECONDS = 4  # the daemon gives memory back once it has been quiet for two
WARM_UP = 20
APPLICATIONS = 10_000
ALLOWED_GROWTH_MIB = 1


def measure_after(sim: Sim, daemon: Daemon, count: int) -> float:
    sim.jobs(daemon.ipc, count=count, at_once=20, containers=3)
    journal = Journal(daemon.state_dir)
    journal.wait_settled()
    wait_until(lambda: not journal.rows(), "every application to end")
    time.sleep(SETTLE_SECONDS)
    return report(daemon, f"after {count} applications")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, Sim(Path(folder, "sim")) as sim:
        daemon = Daemon(Path(folder)).configure(sim.members, sim.local_dirs, machines=sim.machines)
        with daemon:
            before = measure_after(sim, daemon, WARM_UP)
            after = measure_after(sim, daemon, APPLICATIONS)
    print(f"target: at most {ALLOWED_GROWTH_MIB} MiB more")
    return int(after - before > ALLOWED_GROWTH_MIB)


if __name__ == "__main__":
    sys.exit(main())
