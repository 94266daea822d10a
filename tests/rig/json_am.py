"""An AM at the JSON server, which docs/json-am.md describes."""

import base64
from pathlib import Path
from typing import Any

from rig.admin import Reply
from rig.openapi import CheckedAdmin
from rig.wait import wait_until


class JsonAm:
    """It follows response ids and rolled tokens, and holds each call to docs/openapi.json."""

    def __init__(self, address: str, tokens: Path) -> None:
        self.client = CheckedAdmin(address, base64.b64encode(tokens.read_bytes()).decode())
        self.response_id = 0
        self.replies: list[Any] = []

    def post(self, route: str, body: object = None) -> Reply:
        """Takes any answer."""
        return self.client.request("POST", f"/v1/am/{route}", body)

    def register(self, **fields: object) -> Any:
        return self.client.call("POST", "/v1/am/register", fields)

    def allocate(self, **fields: object) -> Any:
        reply = self.client.call(
            "POST", "/v1/am/allocate", {"response_id": self.response_id} | fields
        )
        self.response_id = reply["response_id"]
        self.client.token = reply["token"] or self.client.token
        self.replies.append(reply)
        return reply

    def seen(self, field: str) -> list[Any]:
        """The items of one of the replies' arrays, so far."""
        return [item for reply in self.replies for item in reply[field]]

    def wait_for(self, field: str, count: int = 1) -> list[Any]:
        """Heartbeats until it has seen that many."""
        wait_until(lambda: self.allocate() and len(self.seen(field)) >= count, f"{count} {field}")
        return self.seen(field)

    def finish(self, status: str = "succeeded") -> None:
        body = {"status": status}
        wait_until(lambda: self.client.call("POST", "/v1/am/finish", body)["finished"], "the end")
