"""What an operator types is what takes effect, and nobody else's edit is lost."""

import pytest
from playwright.sync_api import expect

from rig.page import (
    button,
    change,
    forgive,
    hold,
    open_editor,
    pick,
    queues,
    save,
    take_held,
    visit,
)

TIERS = [{"name": "cheap", "hosts": ["sc1-*"]}, {"name": "dear", "hosts": ["sc0-*"]}]


def type_weight(page, subcluster, text):
    page.get_by_label(f"{subcluster} weight").select_text()
    page.keyboard.press("Backspace")
    page.keyboard.type(text)


def test_a_weight_is_saved_as_typed_or_refused(admin, page):
    open_editor(page, admin)

    for text, weight in [("0,5", 0.5), ("1,5", 1.5), (" 2.25 ", 2.25)]:
        type_weight(page, "sc1", text)
        save(page)
        assert queues(admin)["*"]["weights"]["sc1"] == weight
    for text in ["1/3", "1,000", "1 000", "50%", "-1", "0x10"]:
        type_weight(page, "sc1", text)
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"Not saved. The weight of sc1 is “{text}”")).to_be_visible()
    assert queues(admin)["*"]["weights"]["sc1"] == 2.25


def test_the_wheel_and_the_arrows_leave_a_weight_alone(admin, page):
    open_editor(page, admin)
    weight = page.get_by_label("sc1 weight")
    weight.click()

    page.mouse.wheel(0, -100)
    page.keyboard.press("ArrowUp")

    expect(weight).to_have_value("1")


@pytest.mark.parametrize("text", ["", "0"])
def test_a_faulty_weight_stops_the_save_from_another_queue_too(admin, page, text):
    before = change(admin, "root.etl", alpha=0.5)
    open_editor(page, admin)
    type_weight(page, "sc0", "0")
    type_weight(page, "sc1", text)

    pick(page, "root.etl")
    button(page, "Save").click()

    expect(page.get_by_text("Not saved. In *:")).to_be_visible()
    assert admin.get("/v1/policies") == before
    pick(page, "* (every other queue)")
    expect(page.get_by_label("sc1 weight")).to_have_value(text)


def test_edits_of_different_fields_of_one_queue_are_both_kept(admin, page):
    open_editor(page, admin)
    type_weight(page, "sc1", "7")
    weights = {"sc0": 1, "sc1": 1, "sc2": 5}
    theirs = change(admin, "*", alpha=0.5, weights=weights, choices={})["queues"]["*"]

    expect(page.locator("#conflict")).to_contain_text("*, choice cheap: removed")
    button(page, "Keep my edit").click()
    save(page)

    assert queues(admin)["*"] == theirs | {"weights": weights | {"sc1": 7}}


@pytest.mark.parametrize(("answer", "kept"), [("Keep my edit", 7), ("Take theirs for these", 3)])
def test_a_real_conflict_is_shown_and_the_operator_decides(admin, page, answer, kept):
    open_editor(page, admin)
    type_weight(page, "sc1", "7")
    type_weight(page, "sc2", "2")
    change(admin, "*", weights={"sc0": 4, "sc1": 3})

    expect(page.locator("#conflict")).to_contain_text("weight of sc1: theirs is 3; yours is 7")
    button(page, answer).click()
    save(page)

    assert queues(admin)["*"]["weights"] == {"sc0": 4, "sc1": kept, "sc2": 2}


def test_choices_placement_and_tiers_show_wherever_versions_are_compared(admin, page):
    first = admin.set_policies(queues(admin), tiers=TIERS)
    open_editor(page, admin)
    type_weight(page, "sc1", "7")
    entry = first["queues"]["*"] | {"placement": {"packing": "pack"}}
    entry["choices"]["cheap"]["alpha"] = 0.25
    admin.set_policies({"*": entry}, tiers=[TIERS[0] | {"hosts": ["vm-*"]}, TIERS[1]])

    button(page, f"Roll back to version {first['version']}").click()

    for where in ("#conflict", "#history > li:first-child", "#question"):
        for text in ("choice cheap alpha", "placement packing", "vm-*"):
            expect(page.locator(where)).to_contain_text(text)


def test_the_form_stays_on_a_queue_that_someone_removes(admin, page):
    before = queues(admin)
    change(admin, "root.etl", alpha=0.5)
    open_editor(page, admin)
    pick(page, "root.etl")
    page.get_by_label("sc1 weight").focus()

    admin.set_policies(before)

    expect(page.get_by_text("root.etl has been removed")).to_be_visible()
    page.keyboard.type("9\n")
    expect(button(page, "Save")).to_be_disabled()
    assert queues(admin) == before


def test_an_edit_of_a_queue_that_someone_removes_is_a_conflict(admin, page):
    before = queues(admin)
    change(admin, "root.etl", alpha=0.5)
    open_editor(page, admin)
    pick(page, "root.etl")
    type_weight(page, "sc1", "7")

    admin.set_policies(before)

    expect(page.locator("#conflict")).to_contain_text("root.etl: theirs is none")
    button(page, "Keep my edit").click()
    save(page)
    etl = {"alpha": 0.5, "weights": {"sc0": 1, "sc1": 7, "sc2": 1}}
    assert queues(admin) == before | {"root.etl": etl}


def test_fill_is_saved_with_the_order_that_was_picked(admin, page):
    open_editor(page, admin)

    page.get_by_role("combobox", name="Policy").select_option("fill")
    page.get_by_role("combobox", name="First").select_option("sc1")
    page.get_by_role("combobox", name="Then").last.select_option("sc2")

    expect(page.get_by_role("group", name="Preview")).to_contain_text("After saving sc1 100")
    save(page)
    assert queues(admin)["*"]["order"] == ["sc1", "sc0", "sc2"]


def test_the_preview_follows_the_tiers_and_their_room(deployment, admin, page):
    admin.set_policies(queues(admin), tiers=TIERS)
    deployment.do("fill", "sc1", host="sc1-a")
    open_editor(page, admin)

    expect(page.get_by_role("group", name="Preview")).to_contain_text("Now sc0 36 sc1 64")


def test_during_a_conflict_now_is_what_is_in_force(admin, page):
    open_editor(page, admin)
    type_weight(page, "sc1", "2")

    change(admin, "*", weights={"sc0": 3, "sc1": 1})

    preview = page.get_by_role("group", name="Preview")
    expect(preview).to_contain_text("Now sc0 75 sc1 25")
    expect(preview).to_contain_text("After saving sc0 60 sc1 40")


def test_a_slow_save_shows_progress_and_keeps_what_is_typed_meanwhile(admin, page):
    open_editor(page, admin)
    held = hold(page, "policies")
    type_weight(page, "sc1", "7\n")
    expect(page.get_by_text("Saving…")).to_be_visible()
    type_weight(page, "sc0", "4")

    take_held(page, held).continue_()

    expect(page.get_by_text("Your later changes are not")).to_be_visible()
    expect(page.get_by_label("sc0 weight")).to_have_value("4")
    assert queues(admin)["*"]["weights"] == {"sc0": 1, "sc1": 7, "sc2": 0}


def test_a_save_whose_answer_is_lost_is_reported_once_it_is_in_force(admin, page, errors):
    open_editor(page, admin)
    held = hold(page, "policies")
    type_weight(page, "sc1", "7\n")
    expect(page.get_by_text("Saving…")).to_be_visible()
    route = take_held(page, held)
    body = route.request.post_data_json
    route.abort()
    expect(page.get_by_text("If it was saved all the same")).to_be_visible()

    version = admin.call("PUT", "/v1/policies", body)["version"]

    expect(page.get_by_text(f"Saved as version {version}.")).to_be_visible()
    expect(page.locator("#conflict")).to_be_empty()
    forgive(errors, "net::ERR_")


def test_a_slow_drain_may_still_happen_and_its_end_closes_no_other_dialog(admin, page):
    visit(page, admin)
    held = hold(page, "subclusters/sc1/drain")
    dialog = page.get_by_role("dialog")
    button(page, "Drain sc1").click()
    page.keyboard.type("new disks\n")
    expect(dialog).to_contain_text("Waiting for the daemon")

    button(dialog, "Close").click()
    expect(page.get_by_text("Drain sc1: it has been sent, and may still happen")).to_be_visible()
    button(page, "Drain sc2").click()
    page.keyboard.type("typed meanwhile")
    take_held(page, held).continue_()

    expect(page.get_by_text("Drain sc1: done")).to_be_visible()
    expect(dialog.get_by_label("Reason")).to_have_value("typed meanwhile")


def test_another_operators_drain_is_neither_replaced_nor_lifted_unseen(admin, page, errors):
    visit(page, admin)
    dialog = page.get_by_role("dialog")
    button(page, "Drain sc1").click()
    admin.drain("sc1", "new switches")
    page.keyboard.type("new disks\n")
    expect(dialog).to_contain_text('is drained already, until undrain: "new switches"')
    forgive(errors, "409")

    button(dialog, "Cancel").click()
    button(page, "Undrain sc1").click()
    admin.undrain("sc1")
    admin.drain("sc1", "fire")
    button(dialog, "Undrain").click()

    expect(dialog).to_contain_text("fire")
    assert admin.subclusters()["sc1"]["drain"]["reason"] == "fire"


def test_a_rollback_that_someone_overtakes_shows_the_new_changes_and_goes_on(admin, page, errors):
    first = admin.get("/v1/policies")
    change(admin, "*", alpha=0.5)
    open_editor(page, admin)
    dialog = page.get_by_role("dialog")
    button(page, f"Roll back to version {first['version']}").click()
    change(admin, "root.etl", policy="home")

    button(dialog, "Roll back").click()
    expect(dialog).to_contain_text("root.etl: removed")
    button(dialog, "Roll back").click()

    expect(dialog).to_be_hidden()
    assert queues(admin) == first["queues"]
    forgive(errors, "409")


def test_a_reload_asks_before_it_drops_an_edit(admin, page):
    open_editor(page, admin)
    type_weight(page, "sc1", "7")
    page.on("dialog", lambda dialog: dialog.dismiss())

    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")

    assert asked.value.type == "beforeunload"
    expect(page.get_by_label("sc1 weight")).to_have_value("7")


def test_a_name_that_no_queue_can_have_is_refused_where_it_is_typed(admin, page, errors):
    open_editor(page, admin)
    dialog = page.get_by_role("dialog")
    button(page, "Add queue…").click()

    page.keyboard.type("root..x\n")
    expect(dialog.get_by_role("alert")).to_contain_text("root..x")
    forgive(errors, "400")
    dialog.get_by_label("Name").fill("root.x")
    page.keyboard.press("Enter")

    expect(dialog).to_be_hidden()
    save(page)
    assert queues(admin).keys() == {"*", "root.x"}
