"""Hadoop's Router, in front of a federation whose store is in ZooKeeper."""

from collections.abc import Iterator
from contextlib import contextmanager

from rig.java import Settings, write_site
from rig.ports import free_address, is_listening
from rig.process import Process
from rig.stored_federation import StoredFederation


@contextmanager
def running_router(
    federation: StoredFederation, overrides: Settings | None = None
) -> Iterator[str]:
    """Gives the address at which it takes clients."""
    folder = federation.folder / "router"
    addresses = {
        f"yarn.router.{k}.address": free_address() for k in ("clientrm", "rmadmin", "webapp")
    }
    site = {
        **federation.zookeeper.hadoop_settings(),
        **addresses,
        "yarn.router.clientrm.interceptor-class.pipeline": (
            "org.apache.hadoop.yarn.server.router.clientrm.FederationClientInterceptor"
        ),
        # With the default of 5 minutes, a test would not see what an edit does to the Router.
        "yarn.federation.cache-ttl.secs": 0,
        **(overrides or {}),
    }
    write_site(folder / "yarn-site.xml", site)
    address = addresses["yarn.router.clientrm.address"]
    process = Process(folder, "router")
    process.start(federation.java.command(folder, "rig.RpcRouter"))
    try:
        process.wait_ready(lambda: is_listening(address))
        yield address
    finally:
        process.stop()
