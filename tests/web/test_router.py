"""Authors, and the Router. Its store needs Java, so the page gets the file store's answers with the
Router's part added. tests/operator/test_router.py shows what the daemon does with such requests."""

from playwright.sync_api import expect

from rig.admin import Admin
from rig.page import (
    button,
    change,
    forgive,
    hold,
    open_editor,
    pick,
    region,
    save,
    take_held,
    visit,
)

RANDOM = {"*": {"policy": "uniform-random", "weights": None}}
WEIGHTED = RANDOM | {"root.etl": {"policy": "locality", "weights": {"sc0": 1, "sc2": 3}}}


def test_the_history_and_a_drain_name_their_author(admin, page):
    ann = Admin(admin.address, admin.add_operator("ann"))
    open_editor(page, ann)
    expect(page.get_by_text("signed in as ann")).to_be_visible()

    page.get_by_label("sc1 weight").fill("2")
    save(page)
    expect(page.locator("#history > li").first).to_contain_text("· ann ·")
    page.get_by_role("link", name="Federation").click()
    button(page, "Drain sc1").click()
    expect(page.get_by_label("Router too")).to_have_count(0)
    page.keyboard.type("new disks\n")

    expect(region(page, "Drains")).to_contain_text("By ann.")


def test_the_routers_weights_are_shown_and_no_save_names_them(admin, page):
    change(admin, "root.etl", alpha=0.5)
    policies = admin.get("/v1/policies") | {"router": WEIGHTED}
    page.route("**/v1/policies", lambda route: route.fulfill(json=policies))
    open_editor(page, admin)
    router = page.get_by_role("group", name="Router")
    expect(router).to_contain_text("Router uniform-random")

    pick(page, "root.etl")
    expect(router).to_contain_text("Router locality sc0 1 sc2 3")
    page.get_by_label("sc1 weight").fill("2")
    with page.expect_request(lambda request: request.method == "PUT") as sent:
        page.keyboard.press("Enter")

    assert sent.value.post_data_json.keys() == {"version", "queues"}


def test_a_rollback_shows_what_it_would_do_to_the_router(admin, page):
    change(admin, "*", alpha=0.5)
    newer, older = admin.get("/v1/policies/history")["history"]
    policies = admin.get("/v1/policies") | {"router": WEIGHTED}
    history = [newer | {"router": WEIGHTED}, older | {"router": RANDOM}]
    page.route("**/v1/policies", lambda route: route.fulfill(json=policies))
    page.route("**/v1/policies/history", lambda route: route.fulfill(json={"history": history}))
    open_editor(page, admin)

    button(page, f"Roll back to version {older['version']}").click()

    expect(page.get_by_role("dialog")).to_contain_text(
        "Router for root.etl: policy locality, weights (sc0 1, sc2 3) → policy uniform-random"
    )


def test_a_drain_of_the_router_is_sent_without_a_duration(admin, page, errors):
    status = admin.get("/v1/status")
    status["store"]["kind"] = "zookeeper"
    page.route("**/v1/status", lambda route: route.fulfill(json=status))
    visit(page, admin)
    held = hold(page, "subclusters/sc1/drain")
    dialog = page.get_by_role("dialog")

    button(page, "Drain sc1").click()
    dialog.get_by_label("Reason").fill("new disks")
    dialog.get_by_label("Duration").select_option(label="1 hour")
    dialog.get_by_label("Router too").check()
    dialog.get_by_label("Hadoop version").fill("3.4.2")
    page.keyboard.press("Enter")

    expect(dialog).to_contain_text("Waiting for the daemon")
    body = {"reason": "new disks", "router": True, "router_version": "3.4.2"}
    route = take_held(page, held)
    assert route.request.post_data_json == body
    route.continue_()
    # The daemon has understood the request, and knows its real store.
    expect(dialog.get_by_role("alert")).to_contain_text("Router")
    forgive(errors, "400")
