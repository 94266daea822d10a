"""The web page, as an operator uses it."""

import re

from playwright.sync_api import expect

from rig.admin import Admin
from rig.ipc import ask
from rig.page import forgive, open_editor, overflow, queues, region, visit
from rig.paths import program
from rig.process import Process
from rig.wait import wait_until

HTML_NAME = "<img/src=x/onerror=alert(1)><b>bold</b>" + "long" * 30


def start_waiting_job(deployment, **submission):
    """Ten asks wait at sc0, and ten at sc1."""
    job = deployment.start_job(**submission)
    deployment.do("fill", "sc0", "sc1", "sc2")
    job.allocate(asks=[ask(20)])
    job.await_pending(sc0=10, sc1=10)
    return job


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {target}")


def test_an_edit_by_keyboard_is_previewed_and_then_moves_asks(deployment, admin, page):
    job = start_waiting_job(deployment)
    before = queues(admin)["*"]
    open_editor(page, admin)

    tab_to(page, page.get_by_label("sc1 weight"))
    page.keyboard.type("3")
    preview = page.get_by_role("group", name="Preview")
    expect(preview).to_contain_text("After saving sc0 25 sc1 75")
    expect(preview).to_contain_text("sc0 10 → 5 sc1 10 → 15")
    assert queues(admin)["*"] == before
    page.keyboard.press("Enter")

    expect(page.get_by_text("Saved as version")).to_be_visible()
    assert queues(admin)["*"] == before | {"weights": {"sc0": 1, "sc1": 3, "sc2": 0}}
    job.await_pending(sc0=5, sc1=15)


def test_a_choice_is_edited_apart_from_its_queue(admin, page):
    expected = queues(admin)
    expected["*"]["choices"]["cheap"]["alpha"] = 0.01
    open_editor(page, admin)

    page.get_by_role("combobox", name="Queue").select_option(index=1)
    page.get_by_role("slider", name="Alpha").press("ArrowRight")
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_text("Saved as version")).to_be_visible()
    assert queues(admin) == expected


def test_weights_that_are_all_zero_are_not_saved(admin, page):
    before = admin.get("/v1/policies")
    open_editor(page, admin)

    page.get_by_label("sc0 weight").fill("0")
    page.get_by_label("sc1 weight").fill("0")
    page.keyboard.press("Enter")

    expect(page.get_by_text("Not saved. One weight must be above 0.")).to_be_visible()
    assert admin.get("/v1/policies") == before


def test_an_edit_outlives_a_refresh_and_another_operators_save(admin, page, errors):
    open_editor(page, admin)
    weight = page.get_by_label("sc1 weight")
    weight.fill("7")

    admin.set_policies(queues(admin) | {"root.etl": {"policy": "home"}})

    expect(page.get_by_text("while you were editing")).to_be_visible()
    expect(weight).to_be_focused()
    expect(weight).to_have_value("7")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Keep my edit")).to_be_focused()
    assert queues(admin)["*"]["weights"]["sc1"] == 1
    forgive(errors, "409")

    page.keyboard.press("Enter")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved as version")).to_be_visible()
    assert queues(admin)["*"]["weights"]["sc1"] == 7
    assert queues(admin)["root.etl"] == {"policy": "home"}


def test_a_rollback_restores_an_earlier_version(admin, page):
    first = admin.get("/v1/policies")
    admin.set_policies({"*": {"policy": "home"}}, comment=HTML_NAME)
    open_editor(page, admin)
    expect(page.get_by_role("list", name="History")).to_contain_text(HTML_NAME)

    page.get_by_role("button", name=f"Roll back to version {first['version']}").click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()

    expect(page.get_by_role("combobox", name="Policy")).to_have_value("locality-multicast")
    assert queues(admin) == first["queues"]


def test_a_drain_is_set_and_lifted_by_keyboard(admin, page):
    visit(page, admin)

    tab_to(page, page.get_by_role("button", name="Drain sc1"))
    page.keyboard.type("\nnew disks\n")
    expect(page.get_by_role("region", name="Drains")).to_contain_text("sc1: new disks")
    assert admin.subclusters()["sc1"]["drain"]["reason"] == "new disks"

    expect(page.get_by_role("button", name="Undrain sc1")).to_be_focused()
    page.keyboard.type("\n\n")
    expect(page.get_by_role("region", name="Drains")).to_be_hidden()
    assert admin.subclusters()["sc1"]["drain"] is None


def test_an_application_named_in_html_is_text_and_says_why_it_waits(deployment, admin, page):
    job = start_waiting_job(deployment, name=HTML_NAME)
    visit(page, admin, "node")
    expect(page.get_by_role("region", name="Applications")).to_contain_text(
        "20 pending sc0 10 sc1 10"
    )

    page.get_by_role("link", name=HTML_NAME).click()

    expect(page.get_by_role("heading", name=HTML_NAME)).to_be_visible()
    key = admin.get(f"/v1/applications/{job.id}")["keys"][0]
    expect(region(page, "Why it waits")).to_contain_text(key["shares"][0]["reason"])
    expect(region(page, "What the ResourceManagers say")).to_contain_text("RUNNING")
    expect(page.locator("main img")).to_have_count(0)


def test_nothing_overflows_a_narrow_screen(deployment, admin, page):
    job = start_waiting_job(deployment, name=HTML_NAME, queue="root." + "long" * 30)
    admin.drain("sc0", reason=HTML_NAME)
    page.set_viewport_size({"width": 360, "height": 640})
    visit(page, admin)

    for view, texts in {
        "federation": [" left", "weight 50%", "1 job"],
        "jobs": ["1 job"],
        f"job?id={job.id}": ["priority 1"],
        "node": ["20 pending"],
        "policies": ["Now sc1 100"],
    }.items():
        page.goto(f"http://{admin.address}/#{view}")
        for text in texts:
            expect(page.locator(".view:visible")).to_contain_text(text)
        assert overflow(page) == 0, view


def test_the_form_refuses_a_wrong_token_and_the_read_only_one_cannot_edit(deployment, page, errors):
    page.goto(f"http://{deployment.daemon.http}/#policies")
    expect(page.get_by_label("Token")).to_be_focused()

    page.keyboard.type("wrong\n")
    expect(page.get_by_text("does not accept this token")).to_be_visible()
    forgive(errors, "401")
    page.keyboard.type(f"{Admin.of(deployment.daemon, read_only=True).token}\n")

    expect(page.get_by_role("group", name="Preview")).to_contain_text("Now sc0 50 sc1 50")
    expect(page.get_by_label("sc0 weight")).to_be_disabled()
    expect(page.get_by_role("button", name=re.compile("Save|Add"))).to_have_count(0)
    page.get_by_role("link", name="Federation").click()
    expect(page.get_by_role("article", name="sc0")).to_be_visible()
    expect(page.get_by_role("button", name="Drain")).to_have_count(0)


def test_an_unreachable_daemon_is_shown_until_it_is_back(deployment, admin, page, errors):
    visit(page, admin)
    alert = page.locator("#alerts")

    deployment.daemon.stop()
    expect(alert).to_contain_text("The daemon is unreachable.")
    deployment.daemon.start()

    expect(alert).to_be_empty()
    forgive(errors, "net::ERR_")


def test_the_demos_link_opens_on_flowing_jobs_and_hides_its_token(tmp_path, page):
    demo = Process(tmp_path, "demo")
    demo.start([program("amrmsim"), "demo", "--dir", tmp_path])
    try:
        link = wait_until(lambda: re.search(r"(http\S+)#token=\S+", demo.log()), "the link")
        page.goto(link[0])

        expect(region(page, "Queues")).to_contain_text("root.streaming")
        expect(region(page, "Running jobs")).to_contain_text("1 orphaned")
        expect(region(page, "Running jobs")).to_contain_text(re.compile("AM on sc1-.*, in sc1"))
        assert page.url == link[1]
        page.get_by_role("link", name="This node").click()
        expect(page.get_by_role("link", name="nightly-backfill")).to_be_visible()
        expect(page.get_by_role("img", name=re.compile("Pending asks: [1-9]"))).to_be_visible()
        page.close()
    finally:
        demo.stop()
