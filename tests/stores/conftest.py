"""One server of each kind, in which each test has a store of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from rig.driver import Driver
from rig.java import Java
from rig.kdc import Kdc
from rig.mariadb import JDBC_DRIVER, MariaDb
from rig.store_sites import FileSite, Site, SqlSite, ZooKeeperSite
from rig.zookeeper import ZooKeeper

EVEN = {"sc0": 1, "sc1": 1, "sc2": 1}


@pytest.fixture(scope="session")
def kdc(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kdc]:
    """Every program started meanwhile is in its realm."""
    with Kdc(tmp_path_factory.mktemp("kdc")) as kdc, pytest.MonkeyPatch.context() as patch:
        kdc.add("nm/localhost")
        patch.setenv("KRB5_CONFIG", str(kdc.config))
        patch.setenv("JAVA_TOOL_OPTIONS", f"-Djava.security.krb5.conf={kdc.config}")
        yield kdc


@pytest.fixture(scope="session")
def driver(kdc: Kdc, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Driver]:
    folder = tmp_path_factory.mktemp("driver")
    java = Java(folder)
    java.write_hosts({})
    java.plugins.append(JDBC_DRIVER)
    with closing(Driver(java, folder)) as driver:
        yield driver


@pytest.fixture(scope="session")
def zookeeper(kdc: Kdc, tmp_path_factory: pytest.TempPathFactory) -> Iterator[ZooKeeper]:
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper"), kdc=kdc) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory: pytest.TempPathFactory) -> Iterator[MariaDb]:
    with MariaDb(tmp_path_factory.mktemp("mariadb")) as server:
        yield server


def _new_site(kind: str, request: pytest.FixtureRequest, folder: Path) -> Iterator[Site]:
    need = request.getfixturevalue
    with ExitStack() as stack:
        site: Site
        if kind == "file":
            site = FileSite(folder, stack)
        elif kind == "zookeeper":
            site = ZooKeeperSite(folder, stack, need("driver"), need("zookeeper"))
        else:
            site = SqlSite(folder, stack, need("driver"), need("mariadb"))
        site.write_weights(**EVEN)
        yield site


@pytest.fixture(params=["file", "zookeeper", "sql"])
def site(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Site]:
    yield from _new_site(request.param, request, tmp_path)


@pytest.fixture(params=["zookeeper", "sql"])
def shared(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Site]:
    """A site whose store is Hadoop's."""
    yield from _new_site(request.param, request, tmp_path)


@pytest.fixture
def sql(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Site]:
    yield from _new_site("sql", request, tmp_path)
