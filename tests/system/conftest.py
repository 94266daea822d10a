"""The daemon alone, or in front of amrmsim."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import pytest

from rig.daemon import PATIENT, Daemon, Member
from rig.deployment import Deployment, open_two_nodes
from rig.ipc import Am, Token
from rig.manager import Manager
from rig.paths import program
from rig.ports import free_address
from rig.process import Process
from rig.relay import Relay
from rig.sim import Sim

WEIGHTED = {"*": {"policy": "locality-multicast", "weights": {"sc0": 0.5, "sc1": 0.3, "sc2": 0.2}}}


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


@pytest.fixture
def manager(lone: Daemon) -> Iterator[Manager]:
    """The lone daemon's service manager, which holds no port yet."""
    with closing(Manager(lone)) as manager:
        yield manager


@pytest.fixture
def sim(tmp_path: Path) -> Iterator[Sim]:
    with Sim(tmp_path / "sim") as sim:
        yield sim


@pytest.fixture
def new_relay(sim: Sim) -> Iterator[Callable[[str], Relay]]:
    """Gives relays that close before the simulator does."""
    with ExitStack() as stack:
        yield lambda target: stack.enter_context(closing(Relay(target)))


@pytest.fixture
def relays(sim: Sim, new_relay: Callable[[str], Relay]) -> list[Relay]:
    """One for each sub-cluster's scheduler port, and after it one for its client port."""
    return [new_relay(str(a)) for m in sim.members for a in (m.scheduler_address, m.client_address)]


@pytest.fixture
def daemon(sim: Sim, relays: list[Relay], tmp_path: Path) -> Iterator[Daemon]:
    """A running daemon that reaches the simulator through `relays`."""
    addresses = (relay.address for relay in relays)
    members = [Member(member.id, next(addresses), next(addresses)) for member in sim.members]
    daemon = Daemon(tmp_path).configure(members, sim.local_dirs, WEIGHTED, sim.machines, **PATIENT)
    with daemon:
        yield daemon


@pytest.fixture
def new_token(sim: Sim) -> Callable[[], Token]:
    """Gives the token of a new application at home."""
    return lambda: Token.read(sim.submit().tokens)


@pytest.fixture
def new_am(daemon: Daemon, new_token: Callable[[], Token]) -> Callable[[], Am]:
    """Gives the unregistered AM of a new application, connected to the daemon."""
    return lambda: Am(daemon.ipc, new_token())


@pytest.fixture
def deployment(tmp_path: Path) -> Iterator[Deployment]:
    """Not yet open, so that the test can choose its settings."""
    with closing(Deployment(tmp_path)) as deployment:
        yield deployment


@pytest.fixture
def two_nodes(tmp_path: Path) -> Iterator[tuple[Sim, Daemon, Daemon]]:
    with open_two_nodes(tmp_path) as nodes:
        yield nodes


@pytest.fixture
def demo(tmp_path: Path) -> Iterator[tuple[Process, Any]]:
    """A running `amrmsim demo`, and its ready.json."""
    process = Process(tmp_path, "demo")
    process.start([program("amrmsim"), "demo", "--dir", tmp_path])
    try:
        process.wait_ready((tmp_path / "ready.json").exists)
        yield process, json.loads((tmp_path / "ready.json").read_text())
    finally:
        process.stop()
