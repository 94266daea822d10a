"""A KDC, and Kerberized sub-clusters whose jobs belong to alice."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from rig.cluster import Cluster
from rig.daemon import PATIENT, Daemon
from rig.federation import Federation
from rig.java import Settings, read_site, write_site
from rig.kdc import REALM, Kdc
from rig.secured_site import SecuredSite
from rig.subcluster import Host, node_address

# For whom the RMs let each principal act, and from where.
PROXY_USERS = {
    "nm": ("alice", "127.0.0.1"),
    "rotating": ("alice", "127.0.0.1"),
    "stranger": ("bob", "127.0.0.1"),
    "faraway": ("alice", "127.9.9.9"),
}
DAEMON_TICKET_SECONDS = 10


@pytest.fixture(scope="module")
def kdc(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kdc]:
    """Every program started meanwhile is in its realm. Only the JVMs get long-lived tickets."""
    with Kdc(tmp_path_factory.mktemp("kdc")) as kdc, pytest.MonkeyPatch.context() as patch:
        for name in ("rm", *PROXY_USERS):
            kdc.add(f"{name}/localhost")
        kdc.add("alice")
        brief = kdc.write_client_config("brief.conf", DAEMON_TICKET_SECONDS)
        patch.setenv("KRB5_CONFIG", str(brief))
        patch.setenv("KRB5CCNAME", str(kdc.log_in("alice")))
        patch.setenv("JAVA_TOOL_OPTIONS", f"-Djava.security.krb5.conf={kdc.config}")
        yield kdc


def _core_site(protection: str) -> Settings:
    settings = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.security.authorization": "true",
        "hadoop.rpc.protection": protection,
        "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
        "yarn.resourcemanager.principal": f"rm/_HOST@{REALM}",
    }
    for name, (users, hosts) in PROXY_USERS.items():
        settings[f"hadoop.proxyuser.{name}.users"] = users
        settings[f"hadoop.proxyuser.{name}.hosts"] = hosts
    return settings


def _yarn_site(kdc: Kdc) -> Settings:
    """Only its owner and the RMs' principal may see or kill an application."""
    return {
        "yarn.resourcemanager.keytab": kdc.keytab("rm/localhost"),
        "yarn.nodemanager.principal": f"nm/localhost@{REALM}",
        "yarn.nodemanager.keytab": kdc.keytab("nm/localhost"),
        "yarn.acl.enable": True,
        "yarn.admin.acl": "rm",
        "yarn.scheduler.capacity.root.acl_administer_queue": "rm",
    }


@pytest.fixture(scope="module")
def secured_federation(
    request: pytest.FixtureRequest, kdc: Kdc, tmp_path_factory: pytest.TempPathFactory
) -> Federation:
    """Its parameter is hadoop.rpc.protection."""
    folder = tmp_path_factory.mktemp(request.param)
    # The daemons cannot read Java's file of host names, so the hosts go by their addresses.
    federation = Federation(folder, size=2, hosts=lambda n: [Host(node_address(n, 0), "/rack")])
    federation.configure(["default"], _yarn_site(kdc))
    write_site(folder / "driver/core-site.xml", _core_site(request.param))
    for subcluster in federation.subclusters.values():
        file = subcluster.conf_dir / "core-site.xml"
        write_site(file, {**read_site(file), **_core_site(request.param)})
    return federation


@pytest.fixture(scope="module")
def secured_hadoop(secured_federation: Federation) -> Iterator[Cluster]:
    with secured_federation.running() as cluster:
        yield cluster


@pytest.fixture
def secured(secured_hadoop: Cluster) -> Iterator[Cluster]:
    yield secured_hadoop
    secured_hadoop.clear()


@pytest.fixture
def secured_node(
    secured: Cluster, secured_federation: Federation, tmp_path: Path
) -> Callable[..., Daemon]:
    """Configures a daemon, which has all that concerns security from home's Hadoop files."""

    def configure(name: str = "", **settings: object) -> Daemon:
        daemon = Daemon(tmp_path / name).configure(
            secured.members,
            secured.local_dirs,
            {"*": {"policy": "locality-multicast", "alpha": 0}},
            hadoop_conf_dir=secured_federation.home.conf_dir,
            log_level="debug",
            **PATIENT,
        )
        daemon.write_settings(**settings)
        return daemon

    return configure


@pytest.fixture(scope="module")
def site(kdc: Kdc, tmp_path_factory: pytest.TempPathFactory) -> Iterator[SecuredSite]:
    """It runs real jobs."""
    site = SecuredSite(tmp_path_factory.mktemp("site"), kdc, _core_site("privacy"), _yarn_site(kdc))
    with site.running():
        yield site
