"""What the tests of the web page share."""

import re
from typing import Any

from playwright.sync_api import Locator, Page, Route, expect

from rig.admin import Admin
from rig.wait import wait_until


def visit(page: Page, admin: Admin, view: str = "") -> None:
    """Signs in, and goes to the address that `view` gives without its "#"."""
    page.goto(f"http://{admin.address}/#token={admin.token}")
    expect(page.get_by_role("article", name="sc0")).to_be_visible()
    if view:
        page.goto(f"http://{admin.address}/#{view}")


def open_editor(page: Page, admin: Admin) -> None:
    visit(page, admin, "policies")
    expect(page.get_by_label("sc0 weight")).to_have_value("1")


def button(within: Page | Locator, name: str) -> Locator:
    return within.get_by_role("button", name=name, exact=True)


def region(page: Page, name: str) -> Locator:
    return page.get_by_role("region", name=name, exact=True)


def pick(page: Page, queue: str) -> None:
    page.get_by_role("combobox", name="Queue").select_option(label=queue)


def save(page: Page) -> None:
    button(page, "Save").click()
    expect(page.get_by_text("Saved as version")).to_be_visible()


def change(admin: Admin, queue: str, **fields: object) -> Any:
    """Another operator's save."""
    present = queues(admin)
    return admin.set_policies(present | {queue: present.get(queue, {}) | fields})


def overflow(page: Page) -> int:
    """By how many pixels the page is wider than its window."""
    return int(page.locator("html").evaluate("html => html.scrollWidth - html.clientWidth"))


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


def take_held(page: Page, held: list[Route]) -> Route:
    """Waits for a PUT. Playwright runs a route's handler only during one of its own calls."""
    wait_until(lambda: page.evaluate("true") and held, "the page's PUT")
    return held.pop()
