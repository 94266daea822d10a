"""A client of the admin API, which docs/api.md describes."""

import json
import ssl
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from typing import Any

from rig.daemon import Daemon
from rig.wait import DEADLINE


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body.decode())


class Admin:
    """Calls one daemon with one token, or with none.

    admin = Admin.of(daemon)
    admin.set_policies({"*": {"policy": "home"}})
    assert admin.request("GET", "/v1/nowhere").status == 404
    """

    def __init__(self, address: str, token: str | None, tls: ssl.SSLContext | None = None) -> None:
        self.address = address
        self.token = token
        self._tls = tls

    @classmethod
    def of(cls, daemon: Daemon, *, read_only: bool = False) -> "Admin":
        file = daemon.state_dir / "read.token" if read_only else daemon.admin_token_file
        return cls(daemon.http, file.read_text().strip())

    def request(self, method: str, path: str, body: object = None) -> Reply:
        """Takes any answer. A body that is not bytes goes as JSON."""
        headers = {} if self.token is None else {"Authorization": f"Bearer {self.token}"}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with closing(self._connect()) as connection:
            connection.request(method, path, data, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def call(self, method: str, path: str, body: object = None) -> Any:
        """Fails unless the answer is 200, and returns its JSON."""
        reply = self.request(method, path, body)
        if reply.status != HTTPStatus.OK:
            raise AssertionError(f"{method} {path} got {reply.status}: {reply.body!r}")
        return reply.json()

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def subclusters(self) -> dict[str, Any]:
        return {item["id"]: item for item in self.get("/v1/subclusters")["subclusters"]}

    def set_policies(self, queues: object, **fields: object) -> Any:
        """Replaces the policies, whatever their present version."""
        edit = {"version": self.get("/v1/policies")["version"], "queues": queues}
        return self.call("PUT", "/v1/policies", edit | fields)

    def drain(self, subcluster: str, reason: str = "maintenance", **fields: object) -> Any:
        return self.call("PUT", f"/v1/subclusters/{subcluster}/drain", {"reason": reason} | fields)

    def undrain(self, subcluster: str) -> Any:
        return self.call("DELETE", f"/v1/subclusters/{subcluster}/drain")

    def add_operator(self, name: str) -> str:
        """Returns the new token."""
        return str(self.call("PUT", f"/v1/operators/{name}")["token"])

    def metrics(self) -> dict[str, float]:
        """Each sample by its name and labels, as they are printed."""
        lines = self.request("GET", "/metrics").body.decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}

    def _connect(self) -> HTTPConnection:
        if self._tls is None:
            return HTTPConnection(self.address, timeout=DEADLINE)
        return HTTPSConnection(self.address, timeout=DEADLINE, context=self._tls)
