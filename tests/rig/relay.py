"""A TCP relay in front of a server, to watch or disturb what the daemon sends it."""

import selectors
import socket
import threading
from contextlib import suppress

from rig.ports import LOOPBACK, avoid_redirect, split_address


class Relay:
    """While `frozen`, it swallows everything, like a server whose process has been stopped.

    It reaches the server itself even where the redirect is on, as the daemon does.
    """

    def __init__(self, target: str) -> None:
        self.frozen = False
        self.bytes_in = 0
        self.accepted = 0
        self._target = split_address(target)
        self._listener = socket.create_server((LOOPBACK, 0))
        self.address = f"{LOOPBACK}:{self._listener.getsockname()[1]}"
        self._peers: dict[socket.socket, socket.socket] = {}
        self._clients: set[socket.socket] = set()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    @property
    def open_connections(self) -> int:
        return len(self._clients)

    def redirect(self, target: str) -> None:
        """Drops every connection, as if another server had taken the address."""
        self._target = split_address(target)
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Drops every connection, and refuses new ones."""
        if self._thread.is_alive():
            self._listener.shutdown(socket.SHUT_RDWR)
            self._thread.join()

    def _serve(self) -> None:
        with self._selector, self._listener, suppress(OSError):
            while True:
                for key, _ in self._selector.select():
                    if key.fileobj is self._listener:
                        self._accept()
                    elif isinstance(key.fileobj, socket.socket) and key.fileobj in self._peers:
                        self._forward(key.fileobj)
        for end in self._peers:
            end.close()

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        server = socket.socket()
        avoid_redirect(server)
        server.connect(self._target)
        self.accepted += 1
        self._clients.add(client)
        self._peers |= {client: server, server: client}
        for end in (client, server):
            self._selector.register(end, selectors.EVENT_READ)

    def _forward(self, source: socket.socket) -> None:
        with suppress(ConnectionError):
            if data := source.recv(1 << 16):
                self.bytes_in += len(data) if source in self._clients else 0
                if not self.frozen:
                    self._peers[source].sendall(data)
                return
        for end in (source, self._peers[source]):
            self._selector.unregister(end)
            self._clients.discard(end)
            del self._peers[end]
            end.close()
