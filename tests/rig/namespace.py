"""The network namespaces that scripts/loopback-only makes."""

import ctypes
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.forwarder import listeners, new_socket
from rig.paths import ROOT
from rig.process import Process
from rig.wait import wait_until

_MARK = "LOOPBACK_ONLY"
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000


def require_loopback_only() -> None:
    """Fails anywhere else. The machine's own namespace may have only loopback as well."""
    is_marked = os.environ.get(_MARK) == os.readlink("/proc/self/ns/net")
    if not is_marked or [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError(
            "this listens on every interface or loads firewall rules: "
            "run it under scripts/loopback-only"
        )


class Namespace:
    """One that outlives its maker. What listens in it on loopback can be reached outside too."""

    def __init__(self, folder: Path) -> None:
        self._holder = Process(folder, "namespace")
        self._forwarder = Process(folder, "forwarder")

    def start(self) -> None:
        command = [sys.executable, "-m", "rig.forwarder"]
        env = {"PYTHONPATH": str(ROOT / "tests")}
        inner, outer = socket.socketpair()
        with outer:
            with inner:
                holding = [str(ROOT / "scripts/loopback-only"), *command, str(inner.fileno())]
                self._holder.start(holding, env, [inner.fileno()])
            try:
                new_socket(outer).close()
            except ConnectionError:
                raise RuntimeError(f"no network namespace: {self._holder.log_tail()}") from None
            forwarding = [*command, str(outer.fileno()), str(self._holder.pid)]
            self._forwarder.start(forwarding, env, [outer.fileno()])

    def enter(self) -> None:
        """Moves this process into it for good. Sockets that it has made stay outside."""
        holder = os.pidfd_open(_pid_of(self._holder))
        try:
            if ctypes.CDLL(None, use_errno=True).setns(holder, _CLONE_NEWUSER | _CLONE_NEWNET):
                raise OSError(f"cannot enter the namespace: {os.strerror(ctypes.get_errno())}")
        finally:
            os.close(holder)
        os.environ[_MARK] = os.readlink("/proc/self/ns/net")

    @contextmanager
    def changing_ports(self) -> Iterator[None]:
        """After the block, waits until the ports that it opened or closed are so outside too."""
        before = listeners(_pid_of(self._holder))
        yield

        def have_followed() -> bool:
            inside, outside = (listeners(_pid_of(p)) for p in (self._holder, self._forwarder))
            return inside - before <= outside and not (before - inside) & outside

        wait_until(have_followed, f"ports to be forwarded; see {self._forwarder.log_file}")

    def stop(self) -> None:
        self._forwarder.stop()
        self._holder.stop()


def _pid_of(process: Process) -> int:
    if (pid := process.pid) is None:
        raise RuntimeError(f"the process '{process.name}' has ended; see {process.log_file}")
    return pid
