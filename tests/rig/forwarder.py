"""Makes the loopback ports of a network namespace reachable outside it, at the same addresses.

    python -m rig.forwarder FD        inside: hands out unconnected sockets
    python -m rig.forwarder FD PID    outside: listens wherever the namespace of PID does

FD is each one's end of a socket pair. A socket belongs to the namespace in which it was made.
"""

import asyncio
import socket
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from rig.ports import avoid_redirect

Address = tuple[str, int]

_LISTENING = "0A"
_POLL_SECONDS = 0.2


def listeners(pid: int) -> set[Address]:
    """Where the namespace of that process listens on a loopback address."""
    found = set()
    for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:]:
        _, local, _, state, *_ = line.split()
        number, port = (int(part, 16) for part in local.split(":"))
        host = socket.inet_ntoa(number.to_bytes(4, sys.byteorder))
        if state == _LISTENING and host.startswith("127."):
            found.add((host, port))
    return found


def new_socket(line: socket.socket) -> socket.socket:
    """Asks the process inside for one."""
    line.sendall(b"?")
    _, descriptors, _, _ = socket.recv_fds(line, 1, 1)
    if not descriptors:
        raise ConnectionError("the namespace has gone")
    return socket.socket(fileno=descriptors[0])


def _hand_out_sockets(line: socket.socket) -> None:
    while line.recv(1):
        with socket.socket() as fresh:
            # To the federation the outside is another machine, which has no redirect.
            avoid_redirect(fresh)
            socket.send_fds(line, [b"!"], [fresh.fileno()])


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 16):
        sink.write(data)
        await sink.drain()
    sink.write_eof()


async def _connect(
    line: socket.socket,
    address: Address,
    from_client: asyncio.StreamReader,
    to_client: asyncio.StreamWriter,
) -> None:
    with suppress(OSError), closing(to_client), new_socket(line) as server:
        server.setblocking(False)
        await asyncio.get_running_loop().sock_connect(server, address)
        from_server, to_server = await asyncio.open_connection(sock=server.dup())
        with closing(to_server):
            await asyncio.gather(_copy(from_client, to_server), _copy(from_server, to_client))


async def _forward(line: socket.socket, pid: int) -> None:
    servers: dict[Address, asyncio.Server] = {}
    while True:
        wanted = listeners(pid)
        for address in servers.keys() - wanted:
            servers.pop(address).close()
        for address in wanted - servers.keys():
            try:
                serve = partial(_connect, line, address)
                servers[address] = await asyncio.start_server(serve, *address)
            except OSError as error:
                print(error, flush=True)
        await asyncio.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    descriptor, *holder = map(int, sys.argv[1:])
    if holder:
        asyncio.run(_forward(socket.socket(fileno=descriptor), *holder))
    else:
        _hand_out_sockets(socket.socket(fileno=descriptor))
