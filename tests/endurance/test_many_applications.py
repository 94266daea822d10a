"""The default build over the applications of many days."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from rig.daemon import Daemon
from rig.journal import Journal
from rig.sim import Sim
from rig.wait import wait_for_value


@pytest.fixture
def sim(tmp_path):
    with Sim(tmp_path / "sim") as sim:
        yield sim


def open_files(daemon: Daemon) -> Counter[Path]:
    """A socket goes by its inode, so a new one cannot pass for one that has closed."""
    files: Counter[Path] = Counter()
    for descriptor in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            files[descriptor.readlink()] += 1
    return files


def test_many_short_applications_leave_nothing_behind(sim, tmp_path):
    daemon = Daemon(tmp_path).configure(sim.members, sim.local_dirs, machines=sim.machines)
    journal = Journal(daemon.state_dir)
    with daemon:
        files, size = open_files(daemon), journal.size()

        sim.jobs(daemon.ipc, count=10_000, at_once=20, containers=3)

        wait_for_value(lambda: (open_files(daemon) - files, journal.size()), (Counter(), size))
    assert journal.records() == []
    assert "on SIGTERM, with 0 applications" in daemon.log()
