"""Holds the admin API to docs/openapi.json."""

import json
import re
from typing import Any

from jsonschema import Draft202012Validator

from rig.admin import Admin, Reply
from rig.paths import ROOT

SPEC = json.loads((ROOT / "docs/openapi.json").read_text())

OPERATIONS: dict[tuple[str, str], Any] = {
    (method.upper(), path): operation
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
ADMIN_OPERATIONS = {key: it for key, it in OPERATIONS.items() if not key[1].startswith("/v1/am/")}


def _validate(value: object, content: Any) -> None:
    Draft202012Validator(content["schema"] | {"components": SPEC["components"]}).validate(value)


class CheckedAdmin(Admin):
    """Fails on a reply that the file does not describe, and on an accepted body that it forbids."""

    def request(self, method: str, path: str, body: object = None) -> Reply:
        reply = super().request(method, path, body)
        route = path.partition("?")[0]
        (operation,) = (
            operation
            for (its_method, pattern), operation in OPERATIONS.items()
            if its_method == method and re.fullmatch(re.sub("{.*?}", "[^/]+", pattern), route)
        )
        assert str(reply.status) in operation["responses"], reply
        response = operation["responses"][str(reply.status)]
        if "$ref" in response:
            response = SPEC["components"]["responses"][response["$ref"].rpartition("/")[2]]
        kind = reply.headers.get_content_type()
        value = reply.json() if kind == "application/json" else reply.body.decode()
        _validate(value, response["content"][kind])
        if reply.status == 200 and isinstance(body, dict):
            _validate(body, operation["requestBody"]["content"]["application/json"])
        return reply
