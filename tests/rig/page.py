"""What the tests of the web page share."""

import re
from typing import Any

from playwright.sync_api import Page, Route, expect

from rig.admin import Admin


def visit(page: Page, admin: Admin) -> None:
    page.goto(f"http://{admin.address}/#token={admin.token}")
    expect(page.get_by_label("sc0 weight")).to_have_value("1")


def forgive(errors: list[str], cause: str) -> None:
    errors[:] = [error for error in errors if not re.search(cause, error)]


def queues(admin: Admin) -> Any:
    return admin.get("/v1/policies")["queues"]


def hold(page: Page, path: str) -> list[Route]:
    """From now on the page's PUTs to `path` wait in this list, until the test sends them on."""
    held: list[Route] = []

    def take(route: Route) -> None:
        if route.request.method == "PUT":
            held.append(route)
        else:
            route.continue_()

    page.route(f"**/v1/{path}", take)
    return held
