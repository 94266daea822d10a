"""Whatever the manual points to is there."""

import re

import pytest

from rig import manual
from rig.paths import ROOT

FOLDERS = ("common", "etc", "examples", "policies", "proxy", "scripts", "tests")
# The file that a recipe has its reader write.
IMAGINED = {"policies/split/away.c"}

each_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in manual.anchors(target))


@each_page
def test_every_link_and_anchor_resolves(page):
    own = [link for link in manual.links(page) if not link.startswith("https://")]
    assert [link for link in own if not resolves(page, link)] == []


@each_page
def test_every_path_into_the_project_exists(page):
    path = re.compile(rf"({'|'.join(FOLDERS)})/[a-z0-9_./-]+(?= |$)")
    named = {match[0] for span in manual.spans(page) if (match := path.match(span))}
    assert {name for name in named - IMAGINED if not (ROOT / name).exists()} == set()


def test_the_readme_lists_every_page():
    index = manual.README.read_text().partition("\n## Manual\n")[2]
    listed = {ROOT / path for path in re.findall(r"\((docs/[\w-]+\.md)\)", index)}
    assert listed == set(manual.PAGES) - {manual.README}


def test_every_page_that_the_sources_name_exists():
    files = (file for folder in FOLDERS for file in (ROOT / folder).rglob("*") if file.is_file())
    sources = b"\n".join(file.read_bytes() for file in files if file.suffix != ".pyc")
    named = {name.decode() for name in re.findall(rb"\bdocs/[\w-]+\.(?:md|json)", sources)}
    assert "docs/settings.md" in named
    assert {name for name in named if not (ROOT / name).exists()} == set()
