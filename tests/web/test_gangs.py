"""A job's gang, and the editor's controls for a queue's."""

import re

import pytest
from playwright.sync_api import expect

from rig.admin import Admin
from rig.deployment import open_two_nodes
from rig.gangs import HELD, hold_12_of_16
from rig.page import button, change, open_editor, overflow, pick, queues, region, save, visit
from rig.wait import DEADLINE

GANG = {"size": 16, "timeout": "2m"}


def open_placement(page, admin):
    open_editor(page, admin)
    page.locator("#editor summary", has_text="Placement").click()


def set_gang(admin, gang):
    change(admin, "*", placement={"gang": gang} if gang else {})


def saved_gang(admin):
    return queues(admin)["*"].get("placement", {}).get("gang")


def test_a_jobs_view_says_how_much_is_held_on_the_ams_node_and_on_another(tmp_path, browser):
    with open_two_nodes(tmp_path) as (sim, own, other), hold_12_of_16(sim, own) as job:
        for node in (own, other):
            with browser.new_page() as page:
                page.set_default_timeout(DEADLINE * 1000)
                visit(page, Admin.of(node), f"job?id={job.id}")
                expect(region(page, "Why it waits")).to_contain_text(re.compile(f"Gang: {HELD}"))


def test_a_gang_is_saved_as_typed_or_refused(admin, page):
    before = queues(admin)["*"]
    page.set_viewport_size({"width": 360, "height": 640})
    open_placement(page, admin)
    status = page.locator("#editor-status")

    page.get_by_label("Soft").check()
    page.get_by_label("Gang timeout").fill("1.5 m")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("Not saved. The gang needs a size.")
    for text in ["1,000", "2.5", "1e3"]:
        page.get_by_label("Gang size").fill(text)
        page.keyboard.press("Enter")
        expect(status).to_contain_text(f"Not saved. The size of the gang is “{text}”")
    page.get_by_label("Gang size").clear()
    page.get_by_label("Gang size").press_sequentially(" 16")
    expect(page.locator("#placement-summary")).to_have_text("soft gang of 16")
    assert overflow(page) == 0
    save(page)

    gang = {"size": 16, "timeout": "1.5 m", "soft": True}
    assert queues(admin)["*"] == before | {"placement": {"gang": gang}}


def test_other_edits_keep_a_gang_and_clearing_its_fields_leaves_no_key(admin, page):
    gang = GANG | {"soft": False}
    set_gang(admin, gang)
    open_placement(page, admin)

    page.get_by_label("Packing").select_option("pack")
    page.get_by_label("sc2 weight").fill("3")
    pick(page, "*, choice cheap")
    page.get_by_label("its own placement").check()
    expect(page.get_by_label("Gang timeout")).to_have_value("2m")
    page.get_by_label("Gang size").clear()
    page.get_by_label("Gang timeout").clear()
    save(page)

    assert saved_gang(admin) == gang
    assert queues(admin)["*"]["choices"]["cheap"]["placement"] == {"packing": "pack"}


def test_edits_of_different_fields_of_a_gang_are_all_kept_and_can_be_rolled_back(admin, page):
    set_gang(admin, GANG)
    open_placement(page, admin)
    page.get_by_label("Gang size").fill("8")
    set_gang(admin, GANG | {"soft": True})

    expect(page.locator("#conflict")).to_contain_text("placement gang soft: false → true")
    expect(page.locator("#conflict")).to_contain_text("You have changed other fields")
    button(page, "Keep my edit").click()
    save(page)
    assert saved_gang(admin) == GANG | {"size": 8, "soft": True}

    expect(page.locator("#history")).to_contain_text("placement gang: set to size 16, timeout 2m")
    expect(page.locator("#history")).to_contain_text("placement gang size: 16 → 8")
    button(page, "Roll back to version 2").click()
    expect(page.get_by_role("dialog")).to_contain_text("placement gang size: 8 → 16")
    button(page.get_by_role("dialog"), "Roll back").click()
    expect(page.get_by_label("Gang size")).to_have_value("16")
    assert saved_gang(admin) == GANG


@pytest.mark.parametrize(
    ("answer", "kept"),
    [("Keep my edit", GANG | {"timeout": "30s"}), ("Take theirs for these", None)],
)
def test_an_edit_of_a_gang_that_another_has_removed_is_a_conflict(admin, page, answer, kept):
    set_gang(admin, GANG)
    open_placement(page, admin)
    page.get_by_label("Gang timeout").fill("30s")
    page.get_by_label("sc1 weight").fill("7")
    set_gang(admin, None)

    notice = "placement gang: theirs is none; yours is size 16, timeout 30s"
    expect(page.locator("#conflict")).to_contain_text(notice)
    button(page, answer).click()
    save(page)

    assert saved_gang(admin) == kept
