"""The daemon's resident memory when idle, before and after one job."""

import os
from pathlib import Path

from bench.figures import Figures, memory_mib, rounded
from rig.daemon import Daemon
from rig.ipc import Am, Token
from rig.sim import Sim
from rig.wait import wait_for_value

CONTAINERS = 90
TCP_LISTEN = "0A"


def count_sockets(daemon: Daemon) -> int:
    with os.scandir(f"/proc/{daemon.process.pid}/fd") as descriptors:
        return sum(Path(entry).is_socket() for entry in descriptors)


def count_listeners(daemon: Daemon) -> int:
    """There is one for IPv6 only on a machine that has it."""
    ports = {f":{int(address.rpartition(':')[2]):04X}" for address in (daemon.ipc, daemon.http)}
    tables = (path.read_text() for path in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines()[1:])
    return sum(row[1][-5:] in ports and row[3] == TCP_LISTEN for row in rows)


def when_idle(daemon: Daemon) -> dict[str, float]:
    """Waits until only the listeners are open."""
    wait_for_value(lambda: count_sockets(daemon), count_listeners(daemon))
    fields = {"resident_mib": "VmRSS", "anonymous_mib": "RssAnon"}
    return {name: rounded(memory_mib(daemon.process.pid, field)) for name, field in fields.items()}


def run_job(sim: Sim, daemon: Daemon) -> None:
    am = Am(daemon.ipc, Token.read(sim.submit().tokens))
    am.register()
    am.obtain(CONTAINERS)
    am.finish()
    am.connection.close()


def measure(folder: Path, quick: bool) -> Figures:
    with Sim(folder / "sim") as sim:
        daemon = Daemon(folder).configure(sim.members, sim.local_dirs, machines=sim.machines)
        with daemon:
            started = when_idle(daemon)
            run_job(sim, daemon)
            used = when_idle(daemon)
    return {
        "idle_rss_mib": used["resident_mib"],
        "idle_memory": {"after_start": started, "after_job": used},
    }
