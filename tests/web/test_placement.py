"""The editor's choices, placement and tiers."""

import pytest
from playwright.sync_api import expect

from rig.page import button, change, forgive, open_editor, overflow, pick, queues, save

TIERS = [{"name": "cheap", "hosts": ["sc1-*"]}, {"name": "dear", "hosts": ["sc0-*"]}]
SPREAD = {"kind": "spread", "scope": "host"}


def unfold(page, title):
    page.locator("#editor summary", has_text=title).click()


def group(page, name):
    return page.get_by_role("group", name=name, exact=True)


def test_a_placement_is_saved_as_it_is_entered(admin, page, errors):
    before = admin.set_policies(queues(admin), tiers=TIERS)["queues"]["*"]
    page.set_viewport_size({"width": 360, "height": 640})
    open_editor(page, admin)
    unfold(page, "Placement")

    button(page, "Add a rule").click()
    expect(group(page, "rule 1").get_by_label("Kind")).to_be_focused()
    group(page, "rule 1").get_by_label("Priority").press_sequentially("-5")
    group(page, "rule 1").get_by_label("At most").press_sequentially(" 12")
    button(page, "Add a rule").click()
    second = group(page, "rule 2")
    second.get_by_label("At most").fill("3")
    second.get_by_label("Kind").select_option("gather")
    second.get_by_label("Scope").select_option("rack")
    second.get_by_label("Strength").select_option("preferred")
    second.get_by_label("Tag").fill("worker")
    second.get_by_label("Delay").press_sequentially("1.5 m")
    page.get_by_label("Packing").select_option("pack")
    page.get_by_label("First tier").select_option("dear")
    page.get_by_label("Next tier").select_option("other")
    page.get_by_label("To the rack").fill("10s")
    assert overflow(page) == 0
    save(page)

    gather = {"kind": "gather", "scope": "rack", "tag": "worker", "required": False}
    placement = {
        "rules": [SPREAD | {"priority": -5, "at_most": 12}, gather | {"delay": "1.5 m"}],
        "packing": "pack",
        "tiers": ["dear", "other"],
        "ladder": {"rack": "10s"},
    }
    assert queues(admin)["*"] == before | {"placement": placement}
    page.close()
    forgive(errors, "400")  # A preview may have seen half of the delay.


def test_fields_that_are_cleared_leave_no_keys_behind(admin, page):
    before = queues(admin)
    placement = {"rules": [SPREAD], "packing": "pack", "ladder": {"rack": "5s"}}
    change(admin, "*", placement=placement, small_job_containers=4)
    open_editor(page, admin)
    unfold(page, "Placement")

    button(page, "Remove rule 1").click()
    expect(button(page, "Add a rule")).to_be_focused()
    page.get_by_label("Packing").select_option("none")
    page.get_by_label("To the rack").clear()
    page.get_by_label("Keep a job in one sub-cluster").clear()
    save(page)

    assert queues(admin) == before


def test_the_size_of_a_small_job_is_saved_as_typed_or_refused(admin, page):
    before = queues(admin)["*"]
    open_editor(page, admin)
    field = page.get_by_label("Keep a job in one sub-cluster")

    for text in ["1,000", "2.5", "1e3"]:
        field.fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"Not saved. The size of a small job is “{text}”")).to_be_visible()
    field.fill("20")
    save(page)

    assert queues(admin)["*"] == before | {"small_job_containers": 20}


def test_what_the_daemon_refuses_stays_in_the_form(admin, page, errors):
    before = admin.get("/v1/policies")
    open_editor(page, admin)
    unfold(page, "Placement")

    page.get_by_label("To anywhere").fill("30")
    page.keyboard.press("Enter")

    expect(page.locator("#editor-status")).to_contain_text('"30" is not a duration')
    expect(group(page, "Preview")).to_contain_text('"30" is not a duration')
    expect(page.get_by_label("To anywhere")).to_have_value("30")
    assert admin.get("/v1/policies") == before
    page.close()
    forgive(errors, "400")


def test_a_choice_is_added_and_another_removed(admin, page):
    before = change(admin, "*", placement={"rules": [SPREAD]})["queues"]["*"]
    open_editor(page, admin)

    button(page, "Add choice…").click()
    page.keyboard.type("far\n")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_label("sc2 weight").fill("4")
    pick(page, "*, choice cheap")
    button(page, "Remove choice").click()
    save(page)

    far = {
        "policy": "locality-multicast",
        "weights": {"sc0": 1, "sc1": 1, "sc2": 4},
        "start_at_register": True,
    }
    assert queues(admin)["*"] == before | {"choices": {"far": far}}


def test_a_choice_with_an_empty_placement_differs_from_one_that_keeps_its_queues(admin, page):
    change(admin, "*", placement={"rules": [SPREAD]})
    open_editor(page, admin)
    pick(page, "*, choice cheap")
    unfold(page, "Placement")

    page.get_by_label("its own placement").check()
    button(page, "Remove rule 1").click()
    save(page)
    assert queues(admin)["*"]["choices"]["cheap"]["placement"] == {}

    page.get_by_label("its own placement").uncheck()
    save(page)
    assert "placement" not in queues(admin)["*"]["choices"]["cheap"]


def test_tiers_are_added_ordered_previewed_and_removed(admin, page):
    admin.set_policies(queues(admin), tiers=TIERS[1:])
    open_editor(page, admin)
    unfold(page, "Tiers")

    button(page, "Add a tier").click()
    expect(group(page, "Preview")).to_contain_text("Tier 2 needs a name")
    page.keyboard.type("rented")
    page.keyboard.press("Tab")
    page.keyboard.type("vm-*, spot-[12]\nbig")
    group(page, "tier 2").get_by_label("sc1").check()
    group(page, "tier 2").get_by_label("Elastic").check()
    button(page, "Move up tier 2").click()
    expect(group(page, "Preview")).to_contain_text("After saving sc0 4 sc1 96")
    save(page)

    rented = {"name": "rented", "hosts": ["vm-*", "spot-[12]", "big"], "subclusters": ["sc1"]}
    assert admin.get("/v1/policies")["tiers"] == [rented | {"elastic": True}, TIERS[1]]
    button(page, "Remove tier 1").click()
    button(page, "Remove tier 1").click()
    save(page)
    assert not admin.get("/v1/policies").get("tiers")


def test_edits_of_different_parts_of_a_placement_and_of_the_tiers_are_all_kept(admin, page):
    open_editor(page, admin)
    unfold(page, "Placement")
    page.get_by_label("To the rack").fill("5s")
    theirs = {"packing": "pack", "ladder": {"federation": "1m"}}
    admin.set_policies({"*": queues(admin)["*"] | {"placement": theirs}}, tiers=TIERS)

    expect(page.locator("#conflict")).to_contain_text("You have changed other fields")
    button(page, "Keep my edit").click()
    save(page)

    policies = admin.get("/v1/policies")
    ladder = {"rack": "5s", "federation": "1m"}
    assert policies["queues"]["*"]["placement"] == theirs | {"ladder": ladder}
    assert policies["tiers"] == TIERS


@pytest.mark.parametrize(
    ("answer", "kept"), [("Keep my edit", "mine"), ("Take theirs for these", "theirs")]
)
def test_two_edits_of_the_tiers_are_a_conflict(admin, page, answer, kept):
    admin.set_policies(queues(admin), tiers=TIERS[:1])
    open_editor(page, admin)
    unfold(page, "Tiers")
    group(page, "tier 1").get_by_label("Name").fill("mine")
    page.get_by_label("sc1 weight").fill("7")
    admin.set_policies(queues(admin), tiers=[TIERS[0] | {"name": "theirs"}])

    expect(page.locator("#conflict")).to_contain_text("Tiers: theirs is (name theirs")
    button(page, answer).click()
    save(page)

    assert admin.get("/v1/policies")["tiers"] == [TIERS[0] | {"name": kept}]
