"""Daemons on a ZooKeeper that knows its clients by Kerberos."""

from contextlib import closing

import pytest

from rig.driver import Driver
from rig.java import Java
from rig.ports import free_address
from rig.zookeeper import HadoopStore, ZooKeeper

ROOT = "/federationstore"


@pytest.fixture(scope="module")
def zookeeper(kdc, tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper"), kdc=kdc) as server:
        yield server


@pytest.fixture(scope="module")
def hadoop(zookeeper, tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    java = Java(folder)
    java.write_hosts({})
    with closing(Driver(java, folder)) as driver:
        store = HadoopStore(driver, zookeeper)
        store.add_member("sc0", free_address(), free_address())
        yield store


def test_hadoops_store_is_closed_to_a_tenant(zookeeper, hadoop):
    assert hadoop.active_members() == ["sc0"]
    assert "[sc0]" in zookeeper.run(f"ls {ROOT}/memberships")
    assert "Insufficient permission" in zookeeper.run(f"ls {ROOT}/memberships", principal="alice")
