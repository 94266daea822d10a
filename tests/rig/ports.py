"""Free ports on loopback."""

import errno
import socket
from collections import deque

LOOPBACK = "127.0.0.1"

# A bound socket that never listens keeps the kernel from giving its port to anybody else, yet
# lets a server that sets SO_REUSEADDR take it. So a port stays ours while its server restarts.
_reservations: deque[socket.socket] = deque()
_MAX_RESERVATIONS = 256
_DAEMONS_PRIORITY = 5


def _reserve(host: str, port: int) -> int:
    if len(_reservations) == _MAX_RESERVATIONS:
        _reservations.popleft().close()
    holder = socket.socket()
    _reservations.append(holder)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((host, port))
    return int(holder.getsockname()[1])


def free_port(host: str = LOOPBACK, *others: str) -> int:
    """A port on which nothing listens at these addresses, reserved for this process's servers."""
    while True:
        port = _reserve(host, 0)
        try:
            for other in others:
                _reserve(other, port)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return port


def free_address() -> str:
    """A free port, as "127.0.0.1:port"."""
    return f"{LOOPBACK}:{free_port()}"


def split_address(address: str) -> tuple[str, int]:
    """The host and the port of "host:port"."""
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def is_listening(address: str) -> bool:
    """Whether "host:port" accepts a connection."""
    with socket.socket() as probe:
        return probe.connect_ex(split_address(address)) == 0


def avoid_redirect(client: socket.socket) -> None:
    """Has a socket connect as the daemon's own do, to the very address that it names."""
    client.setsockopt(socket.SOL_SOCKET, socket.SO_PRIORITY, _DAEMONS_PRIORITY)
