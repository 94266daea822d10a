"""Hadoop's Router, in front of a federation that has a store."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from rig.java import Settings, read_site, write_site
from rig.ports import free_address, is_listening
from rig.process import Process
from rig.stored_federation import StoredFederation


class Router:
    """All its state is in its folder, so any run can find it or stop it."""

    def __init__(self, federation: StoredFederation) -> None:
        self._federation = federation
        self._folder = federation.folder / "router"
        self._process = Process(self._folder, "router")

    @property
    def address(self) -> str:
        """Where it takes clients."""
        return read_site(self._folder / "yarn-site.xml")["yarn.router.clientrm.address"]

    def client_site(self) -> Settings:
        """The yarn-site.xml of a client that knows nothing else of the federation."""
        return {"yarn.resourcemanager.address": self.address}

    def configure(self, overrides: Settings | None = None) -> None:
        """Chooses ports and writes the settings."""
        kinds = ("clientrm", "rmadmin", "webapp")
        site = {
            **self._federation.server.hadoop_settings(),
            **{f"yarn.router.{kind}.address": free_address() for kind in kinds},
            "yarn.router.clientrm.interceptor-class.pipeline": (
                "org.apache.hadoop.yarn.server.router.clientrm.FederationClientInterceptor"
            ),
            # With the default of 5 minutes, a test would not see what an edit does to the Router.
            "yarn.federation.cache-ttl.secs": 0,
            **(overrides or {}),
        }
        write_site(self._folder / "yarn-site.xml", site)

    def start(self) -> None:
        self._process.start(self._federation.java.command(self._folder, "rig.RpcRouter"))
        self._process.wait_ready(lambda: is_listening(self.address))

    def stop(self) -> None:
        self._process.stop(signal.SIGKILL)


@contextmanager
def running_router(
    federation: StoredFederation, overrides: Settings | None = None
) -> Iterator[str]:
    """Gives the address at which it takes clients."""
    router = Router(federation)
    router.configure(overrides)
    try:
        router.start()
        yield router.address
    finally:
        router.stop()
