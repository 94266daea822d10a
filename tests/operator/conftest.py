"""One real federation over a real ZooKeeper. Each test has its own daemons and even weights."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.federation import running_cluster
from rig.stored_federation import StoredFederation
from rig.zookeeper import HadoopPolicy, HadoopStore


@pytest.fixture(scope="session")
def federation(tmp_path_factory: pytest.TempPathFactory) -> StoredFederation:
    federation = StoredFederation(tmp_path_factory.mktemp("hadoop"))
    # Each NodeManager has its own value. A daemon here serves all of home's.
    local_dirs = ",".join(map(str, federation.home.local_dirs))
    federation.configure(["default"], {"yarn.nodemanager.local-dirs": local_dirs})
    return federation


hadoop = pytest.fixture(running_cluster, scope="session")


@pytest.fixture
def store(federation: StoredFederation, hadoop: Cluster) -> HadoopStore:
    return federation.store


@pytest.fixture
def cluster(federation: StoredFederation, hadoop: Cluster) -> Iterator[Cluster]:
    even = dict.fromkeys(hadoop.clients, 1)
    federation.store.set_policy("*", HadoopPolicy(even, even))
    yield hadoop
    federation.zookeeper.start()
    hadoop.clear()


@pytest.fixture
def start_daemon(
    federation: StoredFederation, cluster: Cluster, tmp_path: Path
) -> Iterator[Callable[[], Daemon]]:
    """Starts the daemon of one more node. It learns of the federation from Hadoop's files alone."""
    secret_file = tmp_path / "federation.secret"
    secret_file.touch(mode=0o600)
    secret_file.write_text(secrets.token_hex())
    daemons: list[Daemon] = []

    def start() -> Daemon:
        daemons.append(Daemon(tmp_path / f"node-{len(daemons)}"))
        daemons[-1].configure_from_hadoop(
            federation.home.conf_dir, zookeeper={"secret_file": secret_file}, **PATIENT
        )
        return stack.enter_context(daemons[-1])

    with ExitStack() as stack:
        yield start


@pytest.fixture
def daemon(start_daemon: Callable[[], Daemon]) -> Daemon:
    return start_daemon()
