"""The daemon alone, or in front of amrmsim."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from rig.daemon import Daemon, Member
from rig.ports import free_address


@pytest.fixture
def lone(tmp_path: Path) -> Iterator[Daemon]:
    """A daemon that is not yet started, with two empty local dirs and no RM that listens."""
    disks = [tmp_path / "disk0", tmp_path / "disk1"]
    for disk in disks:
        (disk / "nmPrivate").mkdir(parents=True)
    members = [Member(name, free_address(), free_address()) for name in ("sc0", "sc1")]
    daemon = Daemon(tmp_path).configure(members, disks, {"*": {"policy": "home"}}, [])
    yield daemon
    daemon.stop()
