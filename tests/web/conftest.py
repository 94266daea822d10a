"""Chromium, and a daemon before the simulator for it to visit."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from rig.admin import Admin
from rig.deployment import Deployment
from rig.wait import DEADLINE

POLICY = {
    "policy": "locality-multicast",
    "weights": {"sc0": 1, "sc1": 1},
    "start_at_register": True,
    "choices": {"cheap": {"policy": "locality-multicast", "weights": {"sc2": 1}}},
}


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; scripts/setup browser installs it"
    expect.set_options(timeout=DEADLINE * 1000)
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def deployment(tmp_path: Path) -> Iterator[Deployment]:
    with closing(Deployment(tmp_path)) as deployment:
        yield deployment.open(POLICY)


@pytest.fixture
def admin(deployment: Deployment) -> Admin:
    return Admin.of(deployment.daemon)


@pytest.fixture
def errors() -> list[str]:
    """The console's errors. A test that provokes some must take them out."""
    return []


@pytest.fixture
def page(browser: Browser, errors: list[str]) -> Iterator[Page]:
    """A blank tab. The test fails if it logs an error, or makes requests to a second origin."""
    origins = set()
    with browser.new_context() as context:
        context.set_default_timeout(DEADLINE * 1000)
        page = context.new_page()
        page.on("console", lambda m: errors.append(m.text) if m.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: origins.add(request.url.split("/")[2]))
        yield page
    assert errors == []
    assert len(origins) == 1
