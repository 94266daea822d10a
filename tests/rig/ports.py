"""Free ports on loopback."""

import socket
from collections import deque

LOOPBACK = "127.0.0.1"

# A bound socket that never listens keeps the kernel from giving its port to anybody else, yet
# lets a server that sets SO_REUSEADDR take it. So a port stays ours while its server restarts.
_reservations: deque[socket.socket] = deque()
_MAX_RESERVATIONS = 256


def free_port(host: str = LOOPBACK) -> int:
    """A port on which nothing listens, reserved for this process's servers."""
    if len(_reservations) == _MAX_RESERVATIONS:
        _reservations.popleft().close()
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((host, 0))
    _reservations.append(holder)
    return int(holder.getsockname()[1])


def free_address() -> str:
    """A free port, as "127.0.0.1:port"."""
    return f"{LOOPBACK}:{free_port()}"


def split_address(address: str) -> tuple[str, int]:
    """The host and the port of "host:port"."""
    host, _, port = address.rpartition(":")
    return host, int(port)


def is_listening(address: str) -> bool:
    """Whether "host:port" accepts a connection."""
    with socket.socket() as probe:
        return probe.connect_ex(split_address(address)) == 0
