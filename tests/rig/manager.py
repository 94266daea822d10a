"""systemd's side of the daemon's life: the sockets that it hands over, and the notices it takes."""

import socket
from collections.abc import Sequence
from contextlib import ExitStack

from rig.daemon import Daemon
from rig.paths import program
from rig.ports import split_address
from rig.wait import DEADLINE

_FIRST_DESCRIPTOR = 3


class Manager:
    """Starts the daemon as the units do. Its sockets outlive each run."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self._stack = ExitStack()
        self._news = self._stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        # The kernel picks an abstract name, since a path under the test's folder may be too long.
        self._news.bind("")
        self.sockets: list[socket.socket] = []

    def hold(self, *addresses: str) -> "Manager":
        """Listens there, as the socket unit does."""
        for address in addresses:
            listener = socket.create_server(split_address(address), backlog=socket.SOMAXCONN)
            self.hand_over(listener)
        return self

    def hand_over(self, any_socket: socket.socket) -> None:
        """Adds to what each run gets."""
        self.sockets.append(self._stack.enter_context(any_socket))

    def launch(self, **env: str) -> None:
        """Does not wait for the daemon."""
        descriptors = [held.fileno() for held in self.sockets]
        script = f'LISTEN_PID=$$ exec "$@" {_renumbering(descriptors)}'
        command = ["bash", "-c", script, "-", program("amrmproxy"), "-c", self.daemon.config]
        name = "@" + self._news.getsockname()[1:].decode()
        handed = {"LISTEN_FDS": str(len(descriptors))} if descriptors else {}
        self.daemon.process.start(
            list(map(str, command)), {"NOTIFY_SOCKET": name} | handed | env, descriptors
        )

    def start(self, **env: str) -> None:
        """Returns once the daemon says that it is ready, which must be its first word."""
        self.launch(**env)
        notices = self.hear()
        if notices.get("READY") != "1":
            raise AssertionError(f"the daemon began with {notices}")

    def stop(self) -> list[dict[str, str]]:
        """Returns all that had not been heard."""
        self.daemon.stop()
        return self.unheard()

    def hear(self, timeout: float = DEADLINE) -> dict[str, str]:
        """The next message."""
        self._news.settimeout(timeout)
        return dict(line.split("=", 1) for line in self._news.recv(4096).decode().splitlines())

    def unheard(self) -> list[dict[str, str]]:
        """The messages that are waiting."""
        messages = []
        try:
            while True:
                messages.append(self.hear(timeout=0))
        except BlockingIOError:
            return messages

    def close(self) -> None:
        # First, since the daemon would block on a socket that is full and unread.
        self._stack.close()
        self.daemon.stop()


def _renumbering(descriptors: Sequence[int]) -> str:
    """Bash's words for moving them to where systemd puts them. They must be in rising order."""
    return " ".join(f"{new}<&{old}-" for new, old in enumerate(descriptors, _FIRST_DESCRIPTOR))
