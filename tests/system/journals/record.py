"""Records a journal that holds every kind of record, with the token of its AM.

    PYTHONPATH=tests build/venv/bin/python tests/system/journals/record.py FOLDER

Run it once for each new format. Never record an old one again: later releases must open those very
bytes.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from rig.daemon import Daemon
from rig.ipc import Am, Token, ask, container_name
from rig.journal import RECORD_KINDS, Journal
from rig.sim import Sim
from rig.wait import wait_until

QUEUES = {"*": {"policy": "locality-multicast"}}
EXIT_STATUS = 42
# Any placement makes the keys placed. This one leaves relaxed asks as they are.
PLACED = "amrmproxy:ladder=rack=60s"


def leave_work_in_flight(sim: Sim, am: Am) -> None:
    """sc1 reports a completion too late for the AM's last call, and sc2 never answers it."""
    held = {container["node"]["host"][:3]: container["id"] for container in am.obtain(6)}
    sim.command("delay", subcluster="sc1", ms=500)
    sim.command("complete", container=container_name(held["sc1"]), exit_status=EXIT_STATUS)
    sim.command("freeze", subcluster="sc2")
    am.allocate(
        asks=[ask(1, priority=2) | {"name": name} for name in ("sc2-a", "/sc2-rack-a", "*")],
        blacklist={"additions": ["sc0-b"]},
        updates=[{"version": 0, "id": held["sc2"], "type": 0, "size": {"memory_mb": 2048}}],
    )


def main(target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, Sim(Path(folder, "sim")) as sim:
        daemon = Daemon(Path(folder)).configure(sim.members, sim.local_dirs, QUEUES, sim.machines)
        journal = Journal(daemon.state_dir)
        token = Token.read(sim.submit(tags=PLACED).tokens)
        with daemon:
            am = Am(daemon.ipc, token)
            am.register()
            leave_work_in_flight(sim, am)
            wait_until(lambda: {r.kind for r in journal.records()} >= RECORD_KINDS, "every kind")
        target.mkdir()
        shutil.copy(journal.file, target)
        shutil.copy(journal.redo_log, target)
        (target / "journal.marks").write_bytes(journal.marks.read_bytes()[:8])
        (target / "am.tokens").write_bytes(token.as_file())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
