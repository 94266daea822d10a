"""The daemon's resident memory when idle, before and after one job. Fails above the target.

scripts/setup test && PYTHONPATH=tests build/venv/bin/python tests/bench/idle_memory.py
"""

import os
import re
import sys
import tempfile
from pathlib import Path

from rig.daemon import Daemon
from rig.ipc import Am, Token
from rig.sim import Sim
from rig.wait import wait_for_value

TARGET_MIB = 16
CONTAINERS = 90


def memory_mib(daemon: Daemon, field: str) -> float:
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def count_sockets(daemon: Daemon) -> int:
    with os.scandir(f"/proc/{daemon.process.pid}/fd") as descriptors:
        return sum(Path(entry).is_socket() for entry in descriptors)


def report(daemon: Daemon, moment: str) -> float:
    """Waits until only the two listeners are open, then prints and returns the resident size."""
    wait_for_value(lambda: count_sockets(daemon), 2)
    resident, private = memory_mib(daemon, "VmRSS"), memory_mib(daemon, "RssAnon")
    print(f"{moment}: {resident:.1f} MiB resident, of which {private:.1f} MiB heap and stacks")
    return resident


def run_job(sim: Sim, daemon: Daemon) -> None:
    am = Am(daemon.ipc, Token.read(sim.submit().tokens))
    am.register()
    am.obtain(CONTAINERS)
    am.finish()
    am.connection.close()


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, Sim(Path(folder, "sim")) as sim:
        daemon = Daemon(Path(folder)).configure(sim.members, sim.local_dirs, machines=sim.machines)
        with daemon:
            report(daemon, "after the start")
            run_job(sim, daemon)
            resident = report(daemon, f"after a job of {CONTAINERS} containers")
    print(f"target: at most {TARGET_MIB} MiB")
    return int(resident > TARGET_MIB)


if __name__ == "__main__":
    sys.exit(main())
